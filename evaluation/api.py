"""Scoring a run or a model in one call. `tumordet evaluate` and `tumordet.evaluate` are both this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tumordet.core.errors import UsageError
from tumordet.core.files import write_file
from tumordet.core.remote import Location, fetch, fetch_set, locate, locate_all, writing_to
from tumordet.datasets.labelled.labels import LabelledSet
from tumordet.datasets.labelled.reading import read_sets
from tumordet.evaluation.comparison import Comparison, compare
from tumordet.evaluation.loading import data_of, find_predictions, is_run, predict
from tumordet.evaluation.metrics.groups import Metrics, measure
from tumordet.evaluation.predictions import Predictions
from tumordet.evaluation.report import html as report
from tumordet.evaluation.scoring import Failure, Scorer

METRICS, REPORT = "metrics.json", "report.html"


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics | Comparison  # what metrics.json holds; a Comparison where two runs were given
    folder: Location  # holds metrics.json and report.html
    failures: list[Failure]  # scans that could not be read or predicted

    def __repr__(self) -> str:
        return f"<Evaluation in {self.folder}>"


def evaluate(
    *runs: Location | str,
    data: Location | str | Sequence[Location | str] | None = None,
    model: Location | str | None = None,
    out: Location | str | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Evaluation:
    """Score one run, compare two, or score `model` on `data`, and write metrics.json and report.html in `out`.

    `data` defaults to the runs' own labelled sets, and `out` to the run or else a folder under `out/`. Each may be a
    URL. `progress` is called once for each scan, with "Predicting" or "Scoring".
    """
    sets = locate_all(data or [])
    if len(runs) > 2 or bool(runs) == bool(model) or (model and not sets):
        raise UsageError("give one run, two runs to compare, or --data with --model (a folder, or bundled)")
    folders = [fetch(run) for run in runs]
    found = [find_predictions(folder) for folder in folders]
    if out is None:
        name = "-vs-".join(one.name for one in found) or "evaluation"
        out = runs[0] if len(runs) == 1 and is_run(folders[0]) else Path("out", name)
    labelled, place = read_sets([fetch_set(one) for one in sets or data_of(folders)]), locate(out)
    with writing_to(place, last=[METRICS]) as folder:
        if model:
            found = [predict(model, labelled, folder, partial(progress, "Predicting"))]
        metrics, failures = _score(found, labelled, folder, partial(progress, "Scoring"))
    return Evaluation(metrics, place, failures)


def _score(
    found: list[Predictions], labelled: LabelledSet, folder: Path, advance: Callable[[], None]
) -> tuple[Metrics | Comparison, list[Failure]]:
    scorer = Scorer(labelled)
    scored = [scorer.score(one, advance) for one in found]
    metrics = measure(scored[0]) if len(scored) == 1 else compare(*scored)
    write_file(folder / METRICS, metrics.model_dump_json())
    if isinstance(metrics, Metrics):
        write_file(folder / REPORT, report.metrics_page(metrics, scored[0], labelled))
    else:
        write_file(folder / REPORT, report.comparison_page(metrics))
    return metrics, [failure for one in scored for failure in one.failures]
