"""What is to be scored: one file of predictions, or one for each fold."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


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
