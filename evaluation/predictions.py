"""What is to be scored: one file of predictions, or one for each fold."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tumordet.datasets.errors import InputError
from tumordet.detector.results import ModelInfo, Results, ScanResult


@dataclass(frozen=True)
class Part:
    """One model's predictions."""

    path: Path
    fold: int = 0  # 0 outside cross-validation
    due: list[str] = field(default_factory=list)  # the sources that it must hold, where that is known
    fingerprints: np.ndarray | None = None  # of the slices that the model was trained on, where they are known


@dataclass(frozen=True)
class Predictions:
    name: str
    parts: list[Part]
    split: str | None = None
    missing_folds: list[int] = field(default_factory=list)

    @property
    def leaking(self) -> bool:
        return self.split == "slice"


@contextmanager
def _lines(path: Path) -> Iterator[gzip.GzipFile]:
    """`write_results` puts the model on the first line and a scan on each of the next, so memory can stay flat."""
    try:
        with gzip.open(path) as file:
            yield file
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = str(error).splitlines()[0]
        raise InputError(path, f"not predictions as tumordet writes them, one scan a line ({cause})") from error


def read_model(path: Path) -> ModelInfo:
    with _lines(path) as lines:
        return Results.model_validate_json(lines.readline() + b"]}").model


def read_scans(path: Path) -> Iterator[ScanResult]:
    with _lines(path) as lines:
        lines.readline()
        for line in lines:
            if line.strip() != b"]}":
                yield ScanResult.model_validate_json(line.rstrip().removesuffix(b","))
