"""Predict a run's fold 1 again on the same weights, with one part of the proposals switched off at a time."""

from pathlib import Path
from typing import Annotated

import typer
from figures import RESULTS

from tumordet.core.remote import fetch
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector import Detector
from tumordet.detector.model import find_model, open_model, read_manifest
from tumordet.detector.result_files import write_results
from tumordet.evaluation.loading import data_of
from tumordet.evaluation.runs import fold_folder, read_run
from tumordet.tools.cli import run

SWITCHES = {"no-edge-score": "edge_score", "no-superpixels": "superpixels"}


def command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A two-stage run whose fold 1 has finished.")],
    results: Annotated[Path, typer.Option(help="Gets a folder for each switch.")] = RESULTS,
) -> None:
    """Write fold 1's predictions without the edge score, and without superpixel boxes.

    Example: python benchmarks/ablations.py runs/default
    """
    study, model = read_run(folder), find_model(fold_folder(folder, 1))
    labelled = read_sets([fetch(one) for one in data_of([folder])])
    scans = [scan for scan in labelled.scans if study.folds[scan.source] == 1]
    for name, switch in SWITCHES.items():
        manifest = read_manifest(model)
        manifest.name, manifest.settings["proposals"][switch] = name, False
        detector = Detector(open_model(model, manifest), manifest.info())
        path = results / f"{name}.{study.split}" / "fold1.json.gz"
        write_results(path, detector.info, detector.predict_labelled(scans))
        typer.echo(f"Wrote {path}")


if __name__ == "__main__":
    run(command)
