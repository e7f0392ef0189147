"""Measure several models' sizes and times in one run, for the docs' table of systems."""

import json
from pathlib import Path
from typing import Annotated

import typer
from figures import FACTS, RESULTS
from measuring import median_seconds

from tumordet.core.files import write_file
from tumordet.core.folders import walk
from tumordet.detector import Detector
from tumordet.detector.model import find_model
from tumordet.tools.cli import run

PICTURES, WARM_UP = 100, 5


def command(
    models: Annotated[list[Path], typer.Argument(help="Model folders. Each is filed under its config and split.")],
    pictures: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of slices.")],
    results: Annotated[Path, typer.Option(help="A folder for each run.")] = RESULTS,
) -> None:
    """Record each model's megabytes, and its median milliseconds from a file to an answer, beside its predictions.

    Example: python benchmarks/costs.py runs/*/fold1 --pictures slices/
    """
    slices = list(walk(pictures))[:PICTURES]
    for folder in map(find_model, models):
        detector = Detector.load(folder)
        median_seconds(detector.predict, slices[:WARM_UP])
        costs = {
            "megabytes": f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:.2g}",
            "milliseconds": f"{1e3 * median_seconds(detector.predict, slices):.1f}",
        }
        path = results / f"{detector.info.name}.{detector.info.training['split']}" / FACTS
        write_file(path, json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | costs, indent=1) + "\n")
        typer.echo(f"{path}: {costs}")


if __name__ == "__main__":
    run(command)
