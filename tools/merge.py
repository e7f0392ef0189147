"""tumordet merge: join the shards of an infer job."""

from pathlib import Path
from typing import Annotated

import typer

from tumordet.core.errors import UsageError
from tumordet.inference.shards import merge_shards
from tumordet.reporting.tables import RESULTS
from tumordet.reporting.wording import counted, failure_line
from tumordet.tools.cli import run


def command(
    folders: Annotated[list[Path], typer.Argument(help="The output folders that the shards were given.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Where to join them; by default in the one folder given.")
    ] = None,
) -> None:
    """Join the shards of `tumordet infer --shard I/N` into one results.json, results.csv and COCO file.

    Example: tumordet merge out
    """
    if out is None and len(folders) > 1:
        raise UsageError("with several folders, say with -o where to join them")
    out = out or folders[0]
    scans, failed = merge_shards(folders, out)
    for scan in failed:
        typer.echo(failure_line(scan), err=True)
    typer.echo(f"{counted(scans, 'scan')}{f', {len(failed)} failed' if failed else ''}: {out / RESULTS}")
    if failed:
        raise typer.Exit(1)


if __name__ == "__main__":
    run(command)
