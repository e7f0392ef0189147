"""Measure tumordet and its peers in one run, and print the figures as Markdown. Linux only."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import growth
import predicting
import typer
from measuring import JobError
from proposing import proposals
from table import Entry, hardware, markdown
from training_speed import training
from workload import Workload

from tumordet.core.errors import InputError, UsageError
from tumordet.tools.cli import run

JOBS = {
    "slice": predicting.warm_slice,
    "folder": predicting.folder,
    "cold": predicting.cold_command,
    "first-run": predicting.first_run,
    "proposals": proposals,
    "volume": predicting.volume,
    "training": training,
    "evaluate": growth.evaluate,
    "audit": growth.audit,
    "drawing": growth.drawing,
    "dicom": growth.dicom,
}


def command(
    data: Annotated[Path, typer.Option(help="Labelled tumour slices with masks, such as the Figshare set.")],
    only: Annotated[list[str] | None, typer.Option(metavar="JOB", help=f"Repeatable: {', '.join(JOBS)}.")] = None,
    slices: Annotated[int, typer.Option(min=16, help="Slices in the usual job.")] = 320,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of a command, of which the median counts.")] = 3,
    steps: Annotated[int, typer.Option(min=1, help="Training steps timed.")] = 12,
    cores: Annotated[int, typer.Option(min=1, help="Cores that everything is confined to.")] = 2,
) -> None:
    """Measure tumordet and its peers, and print a Markdown table.

    The first run installs the peers under benchmarks/.peers and exports their models.

    Example: python benchmarks/speed.py --data figshare/ --only slice --only cold
    """
    names = [name for listed in only or JOBS for name in listed.split(",")]
    if unknown := [name for name in names if name not in JOBS]:
        raise UsageError(f"no job is called {unknown[0]}; choose from {', '.join(JOBS)}")
    _confine(cores)
    entries: list[Entry] = []
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TUMORDET_CACHE"] = str(Path(scratch, "cache"))
        work = Workload(data, slices, repeats, steps, Path(scratch))
        for name in names:
            typer.echo(f"Measuring {name}", err=True)
            try:
                entries += JOBS[name](work)
            except (JobError, InputError) as error:
                typer.echo(f"error: {name}: {error}", err=True)
                failed.append(f"The {name} job failed.")
    source = f"{slices} slices from outside the development fold, as JPEG files. A ratio above 1 favours tumordet."
    typer.echo(markdown([*entries, *failed, source, hardware()]))
    if failed:
        raise typer.Exit(1)


def _confine(cores: int) -> None:
    """Pin every thread, those that libraries started on import included. Child processes inherit it."""
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), chosen)
    os.environ.pop("OMP_NUM_THREADS", None)  # It would hold back our side more than the peers'.


if __name__ == "__main__":
    run(command)
