"""tumordet merge: join the shards of an infer job."""

from typing import Annotated

import typer

from tumordet.inference.merging import merge_shards
from tumordet.reporting.wording import counted, failure_line
from tumordet.tools.cli import run


def command(
    folders: Annotated[list[str], typer.Argument(help="The output folders or URLs that the shards were given.")],
    out: Annotated[
        str | None, typer.Option("--out", "-o", help="Where to join them; by default in the one folder given.")
    ] = None,
) -> None:
    """Join the shards of `tumordet infer --shard I/N` into one set of tables.

    Example: tumordet merge out
    """
    summary, failed = merge_shards(folders, out)
    for scan in failed:
        typer.echo(failure_line(scan), err=True)
    typer.echo(f"{counted(summary.scans, 'scan')}{f', {len(failed)} failed' if failed else ''}: {summary.results}")
    if failed:
        raise typer.Exit(1)


if __name__ == "__main__":
    run(command)
