"""Rescore the committed predictions, and rewrite the docs' tables of figures.

A table lies between two comments, the first of which says what is in it (docs/evaluation.md lists the settings):

    <!-- figures runs=default.person data=figshare subsets=pooled,without_fold1 show=type_accuracy,dice -->
    <!-- /figures -->
"""

import json
import re
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import BaseModel, BeforeValidator, ValidationError

from tumordet.core.errors import InputError, UsageError
from tumordet.core.files import write_file
from tumordet.core.messages.scoring import ScoringError
from tumordet.datasets.labelled.reading import read_sets
from tumordet.evaluation.comparison import Comparison, Difference, PairedGroup, compare
from tumordet.evaluation.loading import find_predictions
from tumordet.evaluation.metrics.groups import POOLED, Group, Metrics, measure
from tumordet.evaluation.report.tables import HEADLINE, TITLES, cell, change_cell, subset_words
from tumordet.evaluation.scoring import Scored, Scorer
from tumordet.tools.cli import run

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"
BLOCK = re.compile(r"^(<!-- figures\b([^>]*)-->\n).*?^(<!-- /figures -->)", re.DOTALL | re.MULTILINE)
ALL = "all"
FACTS = "facts.json"  # in a run's folder: what its predictions cannot tell
FACT_TITLES = {"claim": "Its paper claims", "megabytes": "MB", "milliseconds": "ms a slice"}
DOC_TITLES = {  # of figures that the report shows in grids, without a title each
    **{f"tier/{tier}/share": f"In the {tier} tier" for tier in ("moderate", "low")},
    **{f"tier/{tier}/accuracy": f"Right in the {tier} tier" for tier in ("moderate", "low")},
    "any_tumor/accuracy": "Tumour or none",
    "class/grade_3/auc": "ROC AUC",
    "scans": "Volumes",
    "lesions/before_rule/found": "Lesions found or set aside",
    "lesions/after_rule/found": "Lesions found",
    "lesions/after_rule/largest_found": "Each volume's largest lesion found",
    "lesions/before_rule/false_per_scan": "False lesions a volume, with those set aside",
    "lesions/after_rule/false_per_scan": "False lesions a volume",
}

Names = Annotated[list[str], BeforeValidator(lambda text: text.split(","))]


class Request(BaseModel, extra="forbid"):
    """What a marker asks for: a line for each run, data folder and subset."""

    runs: Names
    data: Names = [ALL]
    subsets: Names = [POOLED]
    show: Names = HEADLINE  # FIGURE, or FIGURE@DATA to take it from another data folder than the line's
    by: Literal["slice", "person"] = "slice"
    against: str | None = None  # give each run's paired difference from this one
    rows: Literal["runs", "figures"] = "runs"


class Book:
    """Every committed run, scored."""

    def __init__(self, folder: Path, data: list[Path]) -> None:
        self._folder, scorer = folder, Scorer(read_sets(data))
        self._scored: dict[str, Scored] = {}
        self._reports: dict[tuple[str, str | None], Metrics | Comparison] = {}
        for path in sorted(path for path in folder.iterdir() if path.is_dir()):
            self._scored[path.name] = scored = scorer.score(find_predictions(path))
            for failure in scored.failures:
                if not failure.counted_as_wrong:
                    raise InputError(path, ScoringError.DATA_MISSING(source=failure.source, cause=failure.cause))
            typer.echo(f"{path.name}: {len(scored.outcomes.slices):,} slices, {len(scored.failures)} scans failed")

    def _run(self, name: str) -> Scored:
        if name not in self._scored:
            raise ValueError(f"no run {name}; there are {', '.join(self._scored)}")
        return self._scored[name]

    def fact(self, name: str, key: str) -> str:
        path = self._folder / name / FACTS
        return json.loads(path.read_bytes()).get(key, "") if path.exists() else ""

    def caveat(self, name: str, subset: str) -> str:
        """What must be said wherever the run's figures appear."""
        predictions = self._run(name).predictions
        words = ["leaking"] if predictions.leaking else []
        if predictions.missing_folds and not subset.startswith("fold"):
            words.append(f"fold {', '.join(str(part.fold) for part in predictions.parts)} only")
        return f" ({'; '.join(words)})" if words else ""

    def group(self, name: str, against: str | None, data: str, subset: str) -> Group | PairedGroup:
        if (name, against) not in self._reports:
            scored = self._run(name)
            self._reports[name, against] = compare(self._run(against), scored) if against else measure(scored)
        report = self._reports[name, against]
        scopes = {**report.by_data, ALL: report.overall}
        if subset not in scopes.get(data, {}):
            raise ValueError(f"{name} has no {subset} of {data}; its data are {', '.join(scopes)}")
        return scopes[data][subset]


def _text(book: Book, request: Request, name: str, data: str, subset: str, shown: str) -> str:
    metric, _, other_data = shown.partition("@")
    if metric in FACT_TITLES:
        return book.fact(name, metric)
    group = book.group(name, request.against, other_data or data, subset)
    if metric in ("scans", "slices", "people"):
        return f"{getattr(group, metric):,}"
    found = (group.by_person if request.by == "person" else group.by_slice).get(metric)
    if found is None and not metric.startswith("class/"):
        raise ValueError(f"no figure {metric}")
    one = change_cell(metric, found) if isinstance(found, Difference) else cell(metric, found)
    return f"{one.text} ({one.detail})" if one.detail else one.text


def _column_title(shown: str) -> str:
    metric, _, data = shown.partition("@")
    spelled = metric.removeprefix("class/").replace("/", ", ").replace("_", " ").replace("dice", "Dice")
    words = (TITLES | FACT_TITLES | DOC_TITLES).get(metric, spelled[:1].upper() + spelled[1:])
    return f"{words}, `{data}`" if data and data != ALL else words


def table(book: Book, request: Request) -> str:
    """Markdown. A line's title names what sets it apart from the others, and always a run with a caveat."""
    grid = [["", *map(_column_title, request.show)]]
    for name, data, subset in product(request.runs, request.data, request.subsets):
        runs = [f"`{one}`{book.caveat(one, subset)}" for one in (name, request.against) if one]
        words = [" less ".join(runs)] if len(request.runs) > 1 or runs != [f"`{name}`"] else []
        words += ["all data" if data == ALL else f"`{data}`"] * (len(request.data) > 1)
        words += [subset_words(subset)] * (len(request.subsets) > 1)
        title = ", ".join(words) or runs[0]
        grid.append([title, *(_text(book, request, name, data, subset, shown) for shown in request.show)])
    head, *rows = grid if request.rows == "runs" else map(list, zip(*grid, strict=True))
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def _filled(book: Book, page: Path, block: re.Match[str]) -> str:
    try:
        request = Request.model_validate(dict(setting.partition("=")[::2] for setting in block[2].split()))
        return f"{block[1]}\n{table(book, request)}\n{block[3]}"
    except ValueError as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f"{first['loc'][0]}: {first['msg']}" if first else error
        raise UsageError(f"{page}, line {block.string.count(chr(10), 0, block.start()) + 1}: {cause}") from error


def command(
    data: Annotated[list[Path], typer.Option(help="Labelled scans; repeat for every set that was predicted.")],
    results: Annotated[Path, typer.Option(help="A folder for each run.")] = RESULTS,
    page: Annotated[list[Path] | None, typer.Option(help="Default: README.md and docs/*.md.")] = None,
) -> None:
    """Rescore the committed predictions and rewrite the tables between the pages' markers.

    Example: python benchmarks/figures.py --data figshare --data tumor_free --data volumes --data br35h ...
    """
    pages = {path: path.read_text("utf-8") for path in page or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
    for path, text in pages.items():
        if len(BLOCK.findall(text)) != len(re.findall("^<!-- figures", text, re.MULTILINE)):
            raise UsageError(f"{path}: a figures marker lacks its closing comment")
    book = Book(results, data)
    rewritten = {path: BLOCK.sub(partial(_filled, book, path), text) for path, text in pages.items()}
    for path, text in rewritten.items():
        if text != pages[path]:
            write_file(path, text)
            typer.echo(f"Rewrote {path}")


if __name__ == "__main__":
    run(command)
