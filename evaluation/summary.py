"""The few lines that `evaluate` prints."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from tumordet.evaluation.comparison import Comparison
from tumordet.evaluation.metrics import POOLED, SEEN, UNSEEN, Group, Metrics
from tumordet.evaluation.tables import (
    HEADLINE,
    TITLES,
    Cell,
    Table,
    cell,
    honest_subset,
    paired_table,
    run_title,
    subset_words,
)

FIGURES = [*HEADLINE, "accuracy", "calibration_error", "tier/high/share", "tier/high/accuracy"]
COLUMNS_AT_ONCE = 3


def _print(console: Console, table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in table.columns:
        grid.add_column(Text(title), overflow="fold")
    for title, cells in table.rows:
        texts = [
            Text.assemble((one.text, "bold" if one.strong else ""), (one.detail and f" ({one.detail})", "dim"))
            for one in cells
        ]
        grid.add_row(Text(title), *texts)
    console.print(grid, "")


def print_metrics(console: Console, metrics: Metrics) -> None:
    """A column for each data folder, and two for one that the model has partly seen."""
    groups: list[tuple[str, Group]] = []
    for origin, subsets in metrics.by_data.items():
        for subset in [name for name in (UNSEEN, SEEN) if name in subsets] if SEEN in subsets else [POOLED]:
            groups.append((origin if subset == POOLED else f"{origin}, {subset_words(subset)}", subsets[subset]))
    console.print(Text(f"{run_title(metrics)}: by slice, with 95% intervals over people\n", "bold"))
    for start in range(0, len(groups), COLUMNS_AT_ONCE):
        titles, some = zip(*groups[start : start + COLUMNS_AT_ONCE], strict=True)
        sizes = ("Slices (people)", [Cell(f"{group.slices:,}", f"{group.people:,}") for group in some])
        rows = [(TITLES[figure], [cell(figure, group.by_slice[figure]) for group in some]) for figure in FIGURES]
        _print(console, Table(["", *titles], [sizes, *rows]).scored())


def print_comparison(console: Console, comparison: Comparison) -> None:
    console.print(Text(f"A: {run_title(comparison.a)}\nB: {run_title(comparison.b)}\n", "bold"))
    for origin, subsets in comparison.by_data.items():
        subset = honest_subset(subsets)
        group = subsets[subset]
        console.print(Text(f"{origin}, {subset_words(subset)}: {group.slices:,} slices of {group.people:,} people"))
        _print(console, paired_table(group, FIGURES))
