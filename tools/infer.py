"""tumordet infer: find tumours in files, folders, zips or buckets."""

from typing import Annotated

import typer
from typer import Argument, Option

from tumordet.detector import Detector
from tumordet.detector.model import FINDING_FROM
from tumordet.detector.results import ScanResult
from tumordet.reporting.wording import NOTICE, counted, failure_line, summary_lines
from tumordet.tools.cli import run


def command(
    paths: Annotated[list[str], Argument(help="Scans, or folders, zips or URLs that hold them.")],
    out: Annotated[str, Option("--out", "-o", metavar="DIR|URL", help="The folder to write.")],
    model: Annotated[str | None, Option(metavar="DIR|URL", help="A model or run. Default: the bundled model.")] = None,
    threshold: Annotated[
        float, Option(help="Lower misses fewer tumours, and raises more false alarms.")
    ] = FINDING_FROM,
    series: Annotated[str | None, Option(help="The DICOM series to read: number, UID or description.")] = None,
    frame: Annotated[int | None, Option(min=0, help="The index on a fourth axis, from 0.")] = None,
    explain: Annotated[bool, Option("--explain", help="Draw the heat map over the whole slice.")] = False,
    masked: Annotated[bool, Option("--explain-masked", help="Draw the heat map inside the outline only.")] = False,
    stages: Annotated[bool, Option("--stages", help="Draw the steps from enhancement to boxes.")] = False,
    report: Annotated[bool, Option("--report", help="Write a PDF report for each scan.")] = False,
    nifti: Annotated[bool, Option("--nifti", help="For DICOM, also write the image and masks as NIfTI.")] = False,
    rtstruct: Annotated[bool, Option("--rtstruct", help="For DICOM, also write an RT structure set.")] = False,
    no_pictures: Annotated[bool, Option("--no-pictures", help="Write results and masks only.")] = False,
    shard: Annotated[str | None, Option(metavar="I/N", help="Do part I of N, from 1; see `merge`.")] = None,
) -> None:
    """Find tumours, and write each scan's overlay, mask and label map, with results.json, results.csv and lesions.csv.

    An interrupted job picks up where it stopped when the same command is run again.

    Example: tumordet infer scans/ -o out
    """
    summary = Detector.load(model, threshold).infer(
        paths,
        out,
        shard=shard,
        on_result=_announce,
        series=series,
        frame=frame,
        pictures=not no_pictures,
        explain=explain,
        masked=masked,
        stages=stages,
        report=report,
        nifti=nifti,
        rtstruct=rtstruct,
    )
    if summary.masks:
        typer.echo(f"Passed over {counted(summary.masks, 'mask')}. To read such a file as a scan, name it itself.")
    remarks = ((summary.kept, "done before"), (summary.failed, "failed"))
    counts = "".join(f", {number} {remark}" for number, remark in remarks if number)
    typer.echo(f"{counted(summary.scans, 'scan')}{counts}: {summary.results}\n{NOTICE}")
    if summary.failed:
        raise typer.Exit(1)


def _announce(result: ScanResult) -> None:
    typer.echo(failure_line(result) if result.error else "\n".join(summary_lines(result)), err=bool(result.error))


if __name__ == "__main__":
    run(command)
