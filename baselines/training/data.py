"""What a baseline learns from: a label for each slice, and its preprocessed form, worked out once and kept on disk."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tumordet.baselines.classifier import grey_levels
from tumordet.core.errors import UsageError
from tumordet.core.files import replacing
from tumordet.core.parallel import ordered_map
from tumordet.core.settings import Section
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.training.examples import Example
from tumordet.training.job import Part, TrainingJob
from tumordet.training.progress import progress_bar

_VERSION = 2  # raise it when any baseline's preprocessing changes


@dataclass(frozen=True)
class Slices:
    """Preprocessed slices, each read from its file when it is asked for."""

    files: list[Path]
    targets: np.ndarray  # indices into the labels

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> np.ndarray:
        return np.load(self.files[index])


@dataclass(frozen=True)
class TrainingData:
    labels: list[str]  # those that the training part has; no_tumor is last, if there
    training: Slices
    holdout: Slices


def preprocess_slices(
    job: TrainingJob, preprocess: Callable[[np.ndarray], np.ndarray], settings: Section
) -> TrainingData:
    """Preprocess a job's slices, or find them in the cache.

    `preprocess` takes the prepared square as uint8, and must depend on nothing else but `settings`.
    Slices with a label that the model lacks are left out, such as tumours of no given type in a set with types.
    """
    key = hashlib.sha256(repr((_VERSION, job.config.kind, settings)).encode()).hexdigest()[:12]

    def label_of(example: Example) -> str:
        return UNTYPED if job.classes == [UNTYPED] and example.summary.label != NO_TUMOR else example.summary.label

    def cached(example: Example) -> Path:
        file = example.file.with_suffix(f".{example.row}.{key}.npy")
        if not file.exists():
            with replacing(file) as draft:
                np.save(draft, preprocess(grey_levels(example.load()[0])))
        return file

    def slices_of(part: Part) -> Slices:
        examples, files = [example for example in part.examples if label_of(example) in labels], []
        with progress_bar("preprocessing", len(examples), shown=job.device.leads) as bar:
            for file in ordered_map(cached, examples):
                files.append(file)
                bar.advance()
        return Slices(files, np.array([labels.index(label_of(example)) for example in examples], np.int64))

    seen = set(map(label_of, job.training.examples))
    labels = [label for label in (*job.classes, NO_TUMOR) if label in seen]
    if len(labels) < 2:
        raise UsageError(
            f"{job.config.kind} learns to tell labels apart, and the training part has only {', '.join(labels)}; "
            "add scans of another type, or without a tumour"
        )
    return TrainingData(labels, slices_of(job.training), slices_of(job.holdout))
