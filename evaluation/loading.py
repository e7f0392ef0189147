"""Finding the predictions that `evaluate` is asked to score, or making them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

import numpy as np

from tumordet.core.errors import InputError, UsageError
from tumordet.core.files import write_file
from tumordet.core.messages.runs import Runs
from tumordet.core.remote import Location, fetch_folder, locate
from tumordet.datasets.labelled.folds import FOLDS, Split
from tumordet.datasets.labelled.labels import LabelledSet
from tumordet.detector import Detector
from tumordet.detector.model import FINGERPRINTS, find_model
from tumordet.detector.result_files import read_model, write_results
from tumordet.detector.results import ScanResult
from tumordet.evaluation.predictions import Part, Predictions
from tumordet.evaluation.runs import PREDICTIONS, RUN_FILE, fold_folder, read_run

KEPT = "results.json.gz"  # a model's predictions outside cross-validation


def is_run(folder: Path) -> bool:
    return (folder / RUN_FILE).exists()


def data_of(folders: list[Path]) -> list[Location]:
    """The data that the runs among these folders were trained and tested on."""
    paths = list(dict.fromkeys(locate(path) for folder in folders if is_run(folder) for path in read_run(folder).data))
    if not paths:
        raise UsageError(f"{folders[0]} does not say where its labelled scans are: give them with --data")
    for path in paths:
        if isinstance(path, Path) and not path.exists():
            raise InputError(path, Runs.DATA_MOVED())
    return paths


def find_predictions(folder: Path) -> Predictions:
    """Of a training run, of a folder of fold<K>.json.gz named <config>.<split>, or of an earlier `predict`."""
    name = folder.resolve().name
    if is_run(folder):
        return _of_run(folder, name)
    folds = {
        int(match[1]): path for path in folder.glob("*") if (match := re.fullmatch(r"fold(\d+)\.json\.gz", path.name))
    }
    if folds:
        named = next((split for split in get_args(Split) if name.endswith(f".{split}")), None)
        split = read_model(folds[min(folds)]).training.get("split", named)
        missing = [fold for fold in range(1, max(FOLDS, *folds) + 1) if fold not in folds]
        return Predictions(name, [Part(folds[fold], fold) for fold in sorted(folds)], split, missing)
    if (folder / KEPT).is_file():
        return Predictions(name, [Part(folder / KEPT, fingerprints=_fingerprints(folder))])
    if not folder.is_dir():
        raise InputError(folder, Runs.NO_FOLDER())
    raise InputError(folder, Runs.NO_PREDICTIONS())


def _of_run(folder: Path, name: str) -> Predictions:
    run = read_run(folder)
    parts, missing = [], []
    for fold in sorted(set(run.folds.values()) - {0}):
        home = fold_folder(folder, fold)
        if (home / PREDICTIONS).is_file():
            due = [source for source, its_fold in run.folds.items() if its_fold == fold]
            parts.append(Part(home / PREDICTIONS, fold, due, _fingerprints(home / "model")))
        else:
            missing.append(fold)
    if not parts:
        raise InputError(folder, Runs.NO_FOLD_FINISHED())
    return Predictions(name, parts, run.split, missing)


def _fingerprints(folder: Path) -> np.ndarray | None:
    if not (folder / FINGERPRINTS).is_file():
        return None
    try:
        return np.load(folder / FINGERPRINTS)
    except (ValueError, EOFError) as error:
        raise InputError(folder / FINGERPRINTS, Runs.DAMAGED()) from error


def predict(model: Location | str, labelled: LabelledSet, out: Path, advance: Callable[[], None]) -> Predictions:
    """Keep the model's predictions and fingerprints in `out`, where `find_predictions` finds them again."""
    folder = fetch_folder(model)
    detector = Detector.load(folder)

    def results() -> Iterator[ScanResult]:
        for result in detector.predict_labelled(labelled.scans):
            advance()
            yield result

    write_results(out / KEPT, detector.info, results())
    fingerprints = find_model(folder) / FINGERPRINTS
    if fingerprints.is_file():
        write_file(out / FINGERPRINTS, fingerprints.read_bytes())
    else:
        (out / FINGERPRINTS).unlink(missing_ok=True)
    return Predictions(detector.info.name, [Part(out / KEPT, fingerprints=_fingerprints(out))])
