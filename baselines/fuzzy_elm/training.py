"""Choosing features by entropy, and fitting the learner in one pass."""

import time
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import Field
from sklearn.metrics import mutual_info_score

from tumordet.baselines.fuzzy_elm.features import NAMES, extract_features
from tumordet.baselines.fuzzy_elm.learners import Learner
from tumordet.baselines.fuzzy_elm.model import ARRAYS, Selection, Settings
from tumordet.baselines.fuzzy_elm.preprocessing import Segmentation
from tumordet.baselines.training.data import Slices, preprocess_slices
from tumordet.core.errors import UsageError
from tumordet.core.files import write_file
from tumordet.training.calibration import fit_temperature
from tumordet.training.job import TrainingJob
from tumordet.training.recipes import Recipe

_BINS = 10


class Config(Recipe):
    segmentation: Segmentation = Segmentation()
    keep_from: float = Field(0.1, ge=0, le=1)  # a feature's information gain, as a share of the best one's
    learner: Learner = Learner()


def select(features: np.ndarray, targets: np.ndarray, keep_from: float) -> Selection:
    """Keep the features that most lower the labels' entropy, when each is cut into bins of equal counts."""
    edges = np.quantile(features, np.arange(1, _BINS) / _BINS, axis=0).T
    gains = np.array([mutual_info_score(targets, np.digitize(x, at)) for x, at in zip(features.T, edges, strict=True)])
    kept = np.flatnonzero(gains >= keep_from * gains.max())
    chosen = features[:, kept].astype(np.float64)
    return Selection(
        names=[NAMES[index] for index in kept],
        means=chosen.mean(0).tolist(),
        deviations=chosen.std(0).clip(1e-9).tolist(),
    )


def _table(slices: Slices) -> np.ndarray:
    return np.stack([slices[index] for index in range(len(slices))])


def train(job: TrainingJob) -> tuple[dict[str, Any], float]:
    config = Config.model_validate(job.config)
    if job.init:
        raise UsageError("--init: fuzzy-elm is fitted in one pass, and cannot start from another model")
    data = preprocess_slices(job, lambda image: extract_features(config.segmentation.apply(image)), config.segmentation)
    began = time.monotonic()
    features, targets, holdout = _table(data.training), data.training.targets, data.holdout
    selection = select(features, targets, config.keep_from)
    arrays = config.learner.fit(selection.apply(features), targets, config.seed)
    temperature = 1.0
    if len(holdout):
        temperature = fit_temperature(config.learner.open(arrays)(selection.apply(_table(holdout))), holdout.targets)
    if job.device.leads:
        write_file(job.model_folder / ARRAYS, safetensors.numpy.save(arrays))
    settings = Settings(
        size=config.size,
        labels=data.labels,
        segmentation=config.segmentation,
        selection=selection,
        learner=config.learner,
        temperature=temperature,
    )
    return settings.model_dump(), time.monotonic() - began
