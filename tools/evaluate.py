"""Score a run, a model or committed predictions against labelled scans, or compare two runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from tumordet.core.errors import UsageError
from tumordet.core.files import write_file
from tumordet.tools.cli import run

if TYPE_CHECKING:
    from tumordet.evaluation.scoring import Failure

FAILURES_SHOWN = 20


def command(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="RUN", help="A training run or a folder of predictions; two are compared."),
    ] = None,
    data: Annotated[
        list[Path] | None, typer.Option(help="Labelled scans; repeat for several. Default: the run's own.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="DIR|bundled", help="Predict --data with this model.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Where to write. Default: the run, or else under out/.")
    ] = None,
) -> None:
    """Score predictions against labels, and write metrics.json and report.html.

    \b
    Examples:
      tumordet evaluate runs/default
      tumordet evaluate runs/default runs/paper
      tumordet evaluate --data my_scans --model bundled -o out/mine
    """
    from tumordet.datasets.labelled.reading import read_sets
    from tumordet.evaluation.comparison import compare
    from tumordet.evaluation.loading import data_of, find_predictions, is_run, predict
    from tumordet.evaluation.metrics.groups import measure
    from tumordet.evaluation.report import html as report
    from tumordet.evaluation.report import summary
    from tumordet.evaluation.scoring import Scorer

    runs = runs or []
    if len(runs) > 2 or bool(runs) == bool(model) or (model and not data):
        raise UsageError("give one run, two runs to compare, or --data with --model (a folder, or bundled)")
    found = [find_predictions(folder) for folder in runs]
    if out is None:
        name = "-vs-".join(one.name for one in found) or "evaluation"
        out = runs[0] if len(runs) == 1 and is_run(runs[0]) else Path("out", name)
    labelled = read_sets(data or data_of(runs))
    out.mkdir(parents=True, exist_ok=True)
    if model:
        with _progress("Predicting") as advance:
            found = [predict(model, labelled, out, advance)]
    with _progress("Scoring") as advance:
        scorer = Scorer(labelled)
        scored = [scorer.score(one, advance) for one in found]

    console = Console()
    if len(scored) == 1:
        metrics = measure(scored[0])
        write_file(out / "metrics.json", metrics.model_dump_json())
        summary.print_metrics(console, metrics)
        page, warnings = report.metrics_page(metrics, scored[0], labelled), metrics.warnings
    else:
        comparison = compare(*scored)
        write_file(out / "metrics.json", comparison.model_dump_json())
        summary.print_comparison(console, comparison)
        page, warnings = report.comparison_page(comparison), comparison.warnings
    write_file(out / "report.html", page)
    typer.echo(f"Wrote {out / 'metrics.json'} and {out / 'report.html'}")
    _finish(warnings, [failure for one in scored for failure in one.failures])


@contextmanager
def _progress(title: str) -> Iterator[Callable[[], None]]:
    console = Console(stderr=True)
    columns = (TextColumn(title), BarColumn(), TextColumn("{task.completed:,} scans"), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(title, total=None)
        yield lambda: progress.advance(task)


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
