"""Training in one call. `tumordet train` and `tumordet.train` are both this."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic_core import to_jsonable_python

from tumordet.core.errors import UsageError
from tumordet.core.files import make_output_folder
from tumordet.core.remote import Location, Url, fetch_folder, fetch_set, list_objects, locate, locate_all
from tumordet.datasets.labelled.download import fetch_figshare
from tumordet.datasets.labelled.folds import Split
from tumordet.datasets.labelled.labels import LabelledSet
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector.model import find_model
from tumordet.evaluation.runs import RUN_FILE
from tumordet.training.recipes import load_config
from tumordet.training.remote_run import synced_fold, working_folder


@dataclass(frozen=True)
class TrainedRun:
    folder: Location  # what `evaluate` takes
    models: list[Location]  # one for each fold that was asked for; what `Detector.load` takes


def require_train_extra() -> None:
    """Stop with one line in an install that can only predict."""
    if not all(map(find_spec, ("torch", "timm", "onnxscript"))):
        raise UsageError('this needs the `train` extra; run `pip install ".[train]"` in the source folder')


def train(
    data: Location | str | Sequence[Location | str] | None,
    out: Location | str,
    *,
    config: Path | str = "default",
    overrides: Mapping[str, Any] | Sequence[str] = (),
    split: Split = "person",
    fold: int | str | None = "all",
    init: Location | str | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    log: Callable[[str], None] = print,
) -> TrainedRun:
    """Train and cross-validate on labelled sets, or on Figshare where `data` is None. The same call resumes a run.

    `overrides` changes settings, as in {"training.epochs": 5}. `fold` is a fold's number, "all", or "none" (or None)
    for one model trained on everything. `init` is a model to fine-tune. `data`, `out` and `init` may be URLs.
    """
    require_train_extra()
    from tumordet.training.cross_validation import CrossValidation
    from tumordet.training.device import open_device

    fold = str(fold).lower()
    if not (fold in ("all", "none") or fold.isdecimal()):
        raise UsageError(f"--fold {fold}: give a fold's number, all or none")
    if split not in get_args(Split):
        raise UsageError(f"--split {split}: give one of {', '.join(get_args(Split))}")
    recipe = load_config(str(config), _as_options(overrides))
    origin = find_model(fetch_folder(init)) if init else None
    sets, place = locate_all(data or []), locate(out)
    folder = working_folder(place) if isinstance(place, Url) else place
    if isinstance(place, Url):
        list_objects(place / RUN_FILE)  # a wrong key or bucket should show before the data are prepared
    with open_device(device) as opened:
        say = log if opened.leads else lambda text: None
        sets = sets or [opened.from_leader(fetch_figshare() if opened.leads else Path())]
        paths = [fetch_set(one) for one in sets]
        labelled = read_sets(paths)
        _describe(labelled, split, str(opened.torch_device), say)
        study = CrossValidation.open(folder, recipe, paths, labelled, split, opened, origin)
        where = [str(one if isinstance(one, Url) else one.resolve()) for one in sets]  # not the cache's copies
        study = copy.replace(study, run=study.run.model_copy(update={"data": where}))
        if fold.isdecimal() and int(fold) not in study.folds:
            raise UsageError(f"--fold {fold}: the folds of this set are {', '.join(map(str, study.folds))}")
        chosen: list[int | None] = [None] if fold == "none" else [*study.folds] if fold == "all" else [int(fold)]
        make_output_folder(folder)
        models: list[Location] = []
        for number in chosen:
            try:
                with ExitStack() as stack:
                    if isinstance(place, Url) and opened.leads:
                        stack.enter_context(synced_fold(place, study.run, number, say))
                    model = study.train(number)
            except KeyboardInterrupt:
                say("Stopped. Run the same command to go on.")
                raise
            models.append(place / model.relative_to(folder).as_posix())
            say(f"Model: {models[-1]}")
        if fold != "none":
            say(f"Next: tumordet evaluate {place}")
    return TrainedRun(place, models)


def _as_options(overrides: Mapping[str, Any] | Sequence[str]) -> list[str]:
    if isinstance(overrides, Mapping):
        plain = to_jsonable_python(dict(overrides), fallback=lambda value: value.item())  # NumPy's numbers too
        return [f"{key}={yaml.safe_dump(value)}" for key, value in plain.items()]
    return [overrides] if isinstance(overrides, str) else list(overrides)


def _describe(labelled: LabelledSet, split: Split, device: str, say: Callable[[str], None]) -> None:
    say(f"{len(labelled.scans)} labelled scans of {', '.join(labelled.classes)}; training on {device}")
    if labelled.unlabelled:
        say(f"Passed over for want of a label: {len(labelled.unlabelled)}, such as {labelled.unlabelled[0]}")
    if split == "slice":
        say("The slice split leaks: a person's slices are both trained and tested on, which flatters every figure.")
