"""Fitting a classifier of whole slices with the shared loop."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from tumordet.baselines.training.batches import Batch
from tumordet.core.errors import UsageError
from tumordet.detector.model import read_manifest
from tumordet.training.recipes import TrainerConfig
from tumordet.training.trainer import TrainingPlan

_LAST_LAYER = "classify."


class AdamConfig(TrainerConfig):
    learning_rate: float = Field(gt=0)
    schedule: Literal["cosine", "constant"] = "cosine"


class CrossEntropy(nn.Module):
    def __init__(self, network: nn.Module, class_weights: Tensor | None = None) -> None:
        super().__init__()
        self.network = network
        self.class_weights: Tensor | None
        self.register_buffer("class_weights", class_weights)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        logits = self.network(batch.inputs).float()
        return {"cross_entropy": functional.cross_entropy(logits, batch.targets, self.class_weights)}


@dataclass(kw_only=True)
class CosinePlan(TrainingPlan):
    """Lowers the learning rate along a cosine, unless the schedule is constant."""

    config: AdamConfig

    def before_step(self, progress: float) -> None:
        share = math.cos(math.pi / 2 * progress) ** 2 if self.config.schedule == "cosine" else 1.0
        self.optimizer.param_groups[0]["lr"] = share * self.config.learning_rate


def load_initial_weights(network: nn.Module, weights: dict[str, Tensor], folder: Path, labels: list[str]) -> None:
    """Take the weights of the model in a folder. Where its labels are others, the last layer stays new."""
    if read_manifest(folder).settings["labels"] != labels:
        weights = weights | {name: x for name, x in network.state_dict().items() if _LAST_LAYER in name}
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise UsageError(f"--init {folder}: its network is not this config's") from error


def example_input(side: int) -> dict[str, Tensor]:
    """The example input for exporting."""
    return {"image": torch.zeros(1, 1, side, side)}
