"""A training run on disk.

RUN/run.json                     the settings, and the fold of every scan
RUN/fold<K>/model/               that fold's model
RUN/fold<K>/predictions.json.gz  its results on the people of fold K; written last
RUN/full/model/                  the model trained on everything
"""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from tumordet.core.errors import InputError
from tumordet.core.messages.scoring import ScoringError
from tumordet.datasets.labelled.folds import Split

RUN_FILE = "run.json"
PREDICTIONS = "predictions.json.gz"


class Run(BaseModel):
    format: Literal[1] = 1
    config: dict[str, Any]  # resolved
    data: list[str]  # the --data paths, absolute
    data_digest: str  # of the scans and labels themselves, wherever they lie
    init: str | None = None  # the digest of the model that it started from
    split: Split
    classes: list[str]
    folds: dict[str, int]  # by source; 0 for a scan that is never tested on


def fold_folder(run: Path, fold: int | None) -> Path:
    return run / ("full" if fold is None else f"fold{fold}")


def read_run(run: Path) -> Run:
    try:
        return Run.model_validate_json((run / RUN_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(run, ScoringError.NOT_A_RUN(name=RUN_FILE)) from error
