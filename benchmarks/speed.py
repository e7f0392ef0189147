"""Measure tumordet and its peers in one run, and print the figures as Markdown. Linux only."""

import os
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import growth
import heads
import predicting
import typer
from measuring import JobError
from proposing import proposals
from table import Entry, hardware, markdown
from training_speed import training
from workload import Workload

from tumordet.core.errors import InputError, UsageError
from tumordet.tools.cli import run

Job = Callable[[Workload], Iterable[Entry]]

# The first holds back our side more than the peers'. With the second, every command may compile its imports anew.
UNUSUAL_SETTINGS = ("OMP_NUM_THREADS", "PYTHONDONTWRITEBYTECODE")

JOBS: dict[str, Job] = {
    "slice": predicting.warm_slice,
    "folder": predicting.folder,
    "head": heads.against_3d,
    "earlier": heads.against_earlier,
    "cold": predicting.cold_command,
    "training": training,
    "memory": heads.memory,
    "first-run": predicting.first_run,
    "proposals": proposals,
    "sets": growth.labelled_sets,
    "drawing": growth.drawing,
    "python": growth.volumes_in_python,
    "commands": growth.volumes_by_command,
    "http": growth.volumes_over_http,
}


def command(
    data: Annotated[Path, typer.Option(help="Labelled tumour slices with masks, such as the Figshare set.")],
    head: Annotated[Path | None, typer.Option(exists=True, help="A 1 mm NIfTI head with a tumour.")] = None,
    tumor_free: Annotated[Path | None, typer.Option(exists=True, help="A 1 mm NIfTI head without one.")] = None,
    earlier: Annotated[str | None, typer.Option(metavar="COMMIT", help="A git revision to time the heads on.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="JOB", help=f"Repeatable: {', '.join(JOBS)}.")] = None,
    slices: Annotated[int, typer.Option(min=20, help="Pictures in the folder.")] = 1000,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of a command, of which the median counts.")] = 3,
    steps: Annotated[int, typer.Option(min=1, help="Training steps timed.")] = 8,
    cores: Annotated[int, typer.Option(min=1, help="Cores that everything is confined to.")] = 2,
) -> None:
    """Measure tumordet and its peers, and print a Markdown table. Each row also goes to stderr as it is measured.

    The first run installs the peers under benchmarks/.peers and exports their models.

    Example: python benchmarks/speed.py --data figshare/ --only slice --only cold
    """
    names = [name for listed in only or JOBS for name in listed.split(",")]
    if unknown := [name for name in names if name not in JOBS]:
        raise UsageError(f"no job is called {unknown[0]}; choose from {', '.join(JOBS)}")
    _confine(cores)
    for name in UNUSUAL_SETTINGS:
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TUMORDET_CACHE"] = str(Path(scratch, "cache"))
        work = Workload(data, head, tumor_free, earlier, slices, repeats, steps, Path(scratch))
        entries, failed = measure({name: JOBS[name] for name in names}, work)
    source = f"{slices:,} slices from outside the development fold, as JPEG files. A ratio above 1 favours tumordet."
    typer.echo(markdown([*entries, *(f"The {name} job failed." for name in failed), source, hardware()]))
    if failed:
        raise typer.Exit(1)


def measure(jobs: dict[str, Job], work: Workload) -> tuple[list[Entry], list[str]]:
    """Every entry, and the names of the jobs that failed. A job that fails keeps the entries that it had given."""
    entries, failed = [], []
    for name, job in jobs.items():
        typer.echo(f"Measuring {name}", err=True)
        start = time.perf_counter()
        try:
            for entry in job(work):
                entries.append(entry)
                typer.echo(f"  {entry if isinstance(entry, str) else ' | '.join(entry.cells())}", err=True)
        except Exception as error:
            is_explained = isinstance(error, JobError | InputError | UsageError)
            typer.echo(f"error: {name}: {error if is_explained else traceback.format_exc()}", err=True)
            failed.append(name)
        typer.echo(f"  ({time.perf_counter() - start:.0f} s)", err=True)
    return entries, failed


def _confine(cores: int) -> None:
    """Pin every thread, those that libraries started on import included. Child processes inherit it."""
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), chosen)


if __name__ == "__main__":
    run(command)
