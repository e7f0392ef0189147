"""The few lines that `evaluate` prints."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from tumordet.evaluation.comparison import Comparison
from tumordet.evaluation.metrics.groups import POOLED, SEEN, UNSEEN, Metrics
from tumordet.evaluation.report.tables import (
    HEADLINE,
    OF_CASES,
    TITLES,
    Cell,
    Table,
    cell,
    honest_subset,
    paired_table,
    run_title,
    subset_words,
)

PRINTED = [*HEADLINE, "accuracy", "calibration_error", "tier/high/share", "tier/high/accuracy", *OF_CASES]
COLUMNS_AT_ONCE = 4


def _print(console: Console, table: Table, intervals_in: int | None) -> None:
    """A terminal has room for the intervals of one column."""
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in table.columns:
        grid.add_column(Text(title), overflow="fold")
    for title, cells in table.rows:
        texts = [Text(title), *(Text(one.text, "bold" if one.strong else "") for one in cells)]
        if intervals_in and intervals_in <= len(cells) and (detail := cells[intervals_in - 1].detail):
            texts[intervals_in].append(f" ({detail})", "dim")
        grid.add_row(*texts)
    console.print(grid, "")


def print_metrics(console: Console, metrics: Metrics) -> None:
    """A column for each data folder, and two for one that the model has partly seen."""
    columns = [
        (origin if subset == POOLED else f"{origin}, {subset_words(subset)}", subsets[subset])
        for origin, subsets in metrics.by_data.items()
        for subset in ((UNSEEN, SEEN) if SEEN in subsets else (POOLED,))
        if subset in subsets
    ]
    console.print(Text(f"{run_title(metrics)}, by slice\n", "bold"))
    for start in range(0, len(columns), COLUMNS_AT_ONCE):
        titles, groups = zip(*columns[start : start + COLUMNS_AT_ONCE], strict=True)
        sizes = ("Slices (people)", [Cell(f"{group.slices:,} ({group.people:,})") for group in groups])
        rows = [(TITLES[metric], [cell(metric, group.by_slice[metric]) for group in groups]) for metric in PRINTED]
        _print(console, Table(["", *titles], [sizes, *rows]).scored(), intervals_in=1 if len(groups) == 1 else None)


def print_comparison(console: Console, comparison: Comparison) -> None:
    console.print(Text(f"A: {run_title(comparison.a)}\nB: {run_title(comparison.b)}\n", "bold"))
    for origin, subsets in comparison.by_data.items():
        subset = honest_subset(subsets)
        group = subsets[subset]
        console.print(Text(f"{origin}, {subset_words(subset)}: slices {group.slices:,}, people {group.people:,}"))
        _print(console, paired_table(group, PRINTED), intervals_in=3)
