"""Score a run, a model or committed predictions against labelled scans, or compare two runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from tumordet.tools.cli import run

if TYPE_CHECKING:
    from tumordet.evaluation.scoring import Failure

FAILURES_SHOWN = 20


def command(
    runs: Annotated[
        list[str] | None,
        typer.Argument(metavar="RUN", help="A training run or a folder of predictions; two are compared."),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH|URL", help="Labelled scans; repeat for several. Default: the run's own."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="DIR|URL|bundled", help="Predict --data with this model.")
    ] = None,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="DIR|URL", help="Where to write. Default: the run, or else under out/."),
    ] = None,
) -> None:
    """Score predictions against labels, and write metrics.json and report.html.

    \b
    Examples:
      tumordet evaluate runs/default
      tumordet evaluate runs/default runs/paper
      tumordet evaluate --data my_scans --model bundled -o out/mine
    """
    from tumordet.evaluation.api import METRICS, REPORT, evaluate
    from tumordet.evaluation.metrics.groups import Metrics
    from tumordet.evaluation.report.summary import print_comparison, print_metrics

    with _progress() as advance:
        done = evaluate(*runs or [], data=data, model=model, out=out, progress=advance)
    if isinstance(done.metrics, Metrics):
        print_metrics(Console(), done.metrics)
    else:
        print_comparison(Console(), done.metrics)
    typer.echo(f"Wrote {done.folder / METRICS} and {done.folder / REPORT}")
    _finish(done.metrics.warnings, done.failures)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A count of scans for each stage, on a terminal only."""
    console = Console(stderr=True)
    counts = TextColumn("{task.completed:,} scans")
    columns = (TextColumn("{task.description}"), BarColumn(), counts, TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task_of = cache(lambda stage: progress.add_task(stage, total=None))
        yield lambda stage: progress.advance(task_of(stage))


def _finish(warnings: list[str], failures: list[Failure]) -> None:
    for warning in warnings:
        typer.echo(f"warning: {warning}", err=True)
    for failure in failures[:FAILURES_SHOWN]:
        fate = "counted as wrong" if failure.counted_as_wrong else "not scored"
        typer.echo(f"error: {failure.source}: {failure.cause} ({fate})", err=True)
    if len(failures) > FAILURES_SHOWN:
        typer.echo(f"error: {len(failures) - FAILURES_SHOWN:,} more scans failed; metrics.json lists them", err=True)
    if failures:
        raise typer.Exit(1)


if __name__ == "__main__":
    run(command)
