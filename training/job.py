"""What a system is given to train one model."""

from dataclasses import dataclass
from pathlib import Path

from tumordet.datasets.labelled.labels import LabelledScan
from tumordet.training.device import Device
from tumordet.training.examples import Example
from tumordet.training.recipes import Recipe


@dataclass(frozen=True)
class Part:
    """Some people's scans, and the same slices already prepared at the recipe's size."""

    scans: list[LabelledScan]
    examples: list[Example]


@dataclass(frozen=True)
class TrainingJob:
    config: Recipe  # of the system's own Config type
    classes: list[str]
    training: Part
    holdout: Part  # people to calibrate or validate on; may be empty. The test fold is never here.
    folder: Path  # for the checkpoint and curves
    device: Device
    init: Path | None = None  # a model folder of the same kind to start from

    @property
    def model_folder(self) -> Path:
        """Where the leader writes the model's files. The caller adds model.json, from the settings returned."""
        return self.folder / "model"
