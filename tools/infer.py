"""tumordet infer: find tumours in files, folders or zips."""

from pathlib import Path
from typing import Annotated

import typer

from tumordet.core.errors import UsageError
from tumordet.detector import Detector
from tumordet.detector.results import ScanResult
from tumordet.inference.job import InferenceJob
from tumordet.inference.outputs import Options
from tumordet.inference.shards import Shard
from tumordet.reporting.tables import RESULTS
from tumordet.reporting.wording import NOTICE, counted, failure_line, summary_lines
from tumordet.tools.cli import run


def command(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, DICOM, NIfTI or .mat files, folders or zips.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write.")],
    model: Annotated[Path | None, typer.Option(help="A model folder or run; by default the bundled model.")] = None,
    series: Annotated[str | None, typer.Option(help="The DICOM series to read: number, UID or description.")] = None,
    frame: Annotated[int | None, typer.Option(min=0, help="The index on a fourth axis, from 0.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Draw Grad-CAM over the whole slice.")] = False,
    masked: Annotated[bool, typer.Option("--explain-masked", help="Draw Grad-CAM inside the outline only.")] = False,
    stages: Annotated[bool, typer.Option("--stages", help="Draw the steps from enhancement to boxes.")] = False,
    report: Annotated[bool, typer.Option("--report", help="Write a PDF report for each scan.")] = False,
    no_pictures: Annotated[bool, typer.Option("--no-pictures", help="Write results and masks only.")] = False,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Do part I of N, from 1; see `merge`.")] = None,
) -> None:
    """Find tumours, and write an overlay and a mask for each scan, results.json, results.csv and COCO JSON.

    An interrupted job picks up where it stopped when the same command is run again.

    Example: tumordet infer scans/ -o out
    """
    if no_pictures and (masked or stages or report):
        raise UsageError("--no-pictures cannot go with --explain-masked, --stages or --report, which only draw")
    if out.exists() and not out.is_dir():
        raise UsageError(f"-o takes a folder, and {out} is a file")
    part = None if shard is None else Shard.parse(shard)
    options = Options(series, frame, not no_pictures, explain or masked, masked, stages, report)
    job = InferenceJob(Detector.load(model), paths, out, options, part)
    tally = job.run(_announce)
    remarks = ((tally.kept, "done before"), (tally.failed, "failed"))
    counts = "".join(f", {number} {remark}" for number, remark in remarks if number)
    typer.echo(f"{counted(tally.scans, 'scan')}{counts}: {job.folder / RESULTS}\n{NOTICE}")
    if tally.failed:
        raise typer.Exit(1)


def _announce(result: ScanResult) -> None:
    typer.echo(failure_line(result) if result.error else "\n".join(summary_lines(result)), err=bool(result.error))


if __name__ == "__main__":
    run(command)
