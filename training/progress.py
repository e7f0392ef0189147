"""Showing how training goes: a bar with the time left, a line an epoch for logs, and the curves."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import Progress, TaskID

from tumordet.core.files import replacing, write_file


@dataclass(frozen=True)
class Bar:
    """A progress bar of one task."""

    progress: Progress
    task: TaskID

    def advance(self, steps: int = 1) -> None:
        self.progress.advance(self.task, steps)

    def report(self, title: str, metrics: dict[str, float]) -> None:
        """Print a line that stays, and that also reaches a log file."""
        task = self.progress.tasks[0]
        values = "  ".join(f"{name} {value:.3f}" for name, value in metrics.items())
        left = timedelta(seconds=task.time_remaining or 0)
        self.progress.console.out(f"{task.description} {title}  {values}  ({left} left)", highlight=False)


@contextmanager
def progress_bar(title: str, total: int, done: int = 0, shown: bool = True) -> Iterator[Bar]:
    console = Console(stderr=True, quiet=not shown)
    with Progress(console=console, transient=True, speed_estimate_period=120, disable=not console.is_terminal) as bar:
        yield Bar(bar, bar.add_task(title, total=total, completed=done))


def write_curves(folder: Path, curves: list[dict[str, float]]) -> None:
    """Write curves.csv, with one row an epoch."""
    if not curves:
        return
    table = io.StringIO()
    writer = csv.DictWriter(table, ["epoch", *curves[0]])
    writer.writeheader()
    writer.writerows({"epoch": epoch, **row} for epoch, row in enumerate(curves, 1))
    write_file(folder / "curves.csv", table.getvalue())


def draw_curves(folder: Path, curves: list[dict[str, float]]) -> None:
    """Write curves.png."""
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name in curves[0]:
        axes.plot(range(1, len(curves) + 1), [row[name] for row in curves], marker=".", label=name)
    axes.set(xlabel="epoch", yscale="log", title=folder.name)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    with replacing(folder / "curves.png") as draft:
        figure.savefig(draft, dpi=110)
