"""tumordet compare: how each lesion has changed between two scans of one patient."""

from typing import Annotated

import typer

from tumordet.tools.cli import run


def command(
    earlier: Annotated[str, typer.Argument(help="The earlier scan: a volume's file, or a DICOM folder or zip.")],
    later: Annotated[str, typer.Argument(help="The later scan of the same patient.")],
    out: Annotated[str, typer.Option("--out", "-o", metavar="DIR|URL", help="The folder to write.")],
    model: Annotated[
        str | None, typer.Option(metavar="DIR|URL", help="A model folder or run; by default the bundled model.")
    ] = None,
    earlier_series: Annotated[
        str | None, typer.Option(help="The earlier study's DICOM series: number, UID or description.")
    ] = None,
    later_series: Annotated[str | None, typer.Option(help="The same for the later study.")] = None,
    frame: Annotated[int | None, typer.Option(min=0, help="The index on a fourth axis in both, from 0.")] = None,
    ignore_headers: Annotated[
        bool,
        typer.Option("--ignore-headers", help="Do not check patient IDs and dates, for scans anonymised apart."),
    ] = False,
) -> None:
    """Register two scans, match their lesions, and give each as new, gone or changed.

    Writes follow_up.png, follow_up.pdf, follow_up.csv and follow_up.json.

    Example: tumordet compare earlier.nii.gz later.nii.gz -o out
    """
    from tumordet.core.remote import fetch, locate
    from tumordet.datasets.reading import read_scan
    from tumordet.detector import Detector
    from tumordet.inference.follow_up.files import PDF, compare_scans
    from tumordet.reporting.follow_up.wording import summary_lines
    from tumordet.reporting.wording import NOTICE

    scans = [
        read_scan(fetch(path), series=series, frame=frame)
        for path, series in ((earlier, earlier_series), (later, later_series))
    ]
    follow_up = compare_scans(scans[0], scans[1], out, detector=Detector.load(model), ignore_headers=ignore_headers)
    typer.echo("\n".join([*summary_lines(follow_up), f"Wrote {locate(out) / PDF}", NOTICE]))


if __name__ == "__main__":
    run(command)
