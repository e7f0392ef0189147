"""The two phases of the paper's Table 4: the head alone, then the backbones' tops with it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional
from torch.optim.lr_scheduler import ReduceLROnPlateau

from tumordet.baselines.ensemble.network import Network
from tumordet.baselines.training.batches import Augment, Batch, as_images
from tumordet.baselines.training.data import Slices
from tumordet.core.settings import Section
from tumordet.training.device import Device
from tumordet.training.recipes import TrainerConfig
from tumordet.training.trainer import TrainingPlan


class WarmUp(Section):
    epochs: int = Field(10, gt=0)
    learning_rate: float = Field(1e-3, gt=0)
    views: int = Field(4, gt=0)  # augmented forms of each slice, whose features are worked out once


class FineTuning(TrainerConfig):
    learning_rate: float = Field(gt=0)
    l2: float = Field(1e-4, ge=0)
    plateau_patience: int = Field(5, gt=0)  # epochs without a lower validation loss, before the rate is cut
    plateau_factor: float = Field(0.5, gt=0, le=1)
    stopping_patience: int = Field(10, gt=0)  # the same, before training stops


@dataclass(frozen=True)
class BatchedInference:
    """Runs a network on many images, without learning."""

    device: Device
    config: TrainerConfig

    def __call__(self, function: Callable[[Tensor], Tensor], images: Iterable[np.ndarray]) -> Iterator[Tensor]:
        device, precision = self.device.torch_device, self.device.precision
        mixed = self.config.accelerate and precision != torch.float32
        for chunk in batched(images, 16, strict=False):
            with torch.no_grad(), torch.autocast(device.type, precision, enabled=mixed):
                outputs = function(as_images(chunk).to(device))
            yield outputs.float().cpu()


def augmented_views(slices: Slices, augment: Augment, views: int, seed: int) -> Iterator[np.ndarray]:
    """`views` passes over the slices, with each slice augmented anew in each pass."""
    rng = np.random.default_rng(seed)
    return (augment.apply(rng, slices[index % len(slices)]) for index in range(views * len(slices)))


@dataclass(frozen=True)
class FeatureBatches:
    file: Path  # the features of `augmented_views` the slices
    targets: np.ndarray

    def __call__(self, rngs: list[Generator], progress: float) -> Batch:
        features = np.load(self.file, mmap_mode="r")
        drawn = np.array([rng.integers(len(features)) for rng in rngs])
        return Batch(torch.from_numpy(features[drawn]), torch.from_numpy(self.targets[drawn % len(self.targets)]))


@dataclass(kw_only=True)
class EarlyStoppingPlan(TrainingPlan):
    """The validation loss cuts the rate and stops training; macro F1 chooses the weights. Without people to
    validate on, every epoch runs and the last is kept."""

    network: Network
    config: FineTuning
    holdout: Slices
    device: Device

    def validate(self) -> tuple[float, float]:
        """The loss and macro F1 on the held-out people."""
        images = (self.holdout[index] / np.float32(255) for index in range(len(self.holdout)))
        logits = torch.cat(list(BatchedInference(self.device, self.config)(self.network, images)))
        targets = self.holdout.targets
        loss = functional.cross_entropy(logits, torch.from_numpy(targets))
        return float(loss), float(f1_score(targets, logits.argmax(1), labels=np.unique(targets), average="macro"))

    def after_epoch(self) -> dict[str, float]:
        if not len(self.holdout):
            return {}
        self.objective.eval()
        # Each process has its own batch statistics, and all must make the same choices.
        loss, f1 = self.device.from_leader(self.validate() if self.device.leads else (0.0, 0.0))
        state = self.state
        if (f1, -loss) > state.get("best", (-1.0, 0.0)):
            learning = {name: x for name, x in self.network.state_dict().items() if ".base." not in name}
            state.update(best=(f1, -loss), weights={name: x.clone() for name, x in learning.items()})
        if loss < state.get("least_loss", math.inf):
            state.update(least_loss=loss, stale=0)
        else:
            state["stale"] = state.get("stale", 0) + 1
        if self.config.plateau_factor < 1:
            self._reduce_rate_on_plateau(loss)
        return {"validation_loss": loss, "validation_f1": f1}

    def _reduce_rate_on_plateau(self, loss: float) -> None:
        patience = self.config.plateau_patience - 1  # torch counts the epochs that it lets pass without a cut
        scheduler = ReduceLROnPlateau(self.optimizer, factor=self.config.plateau_factor, patience=patience, threshold=0)
        if "scheduler" in self.state:
            scheduler.load_state_dict(self.state["scheduler"])
        scheduler.step(loss)
        self.state["scheduler"] = scheduler.state_dict()

    def finished_early(self) -> bool:
        return self.state.get("stale", 0) >= self.config.stopping_patience

    def best_weights(self) -> dict[str, Tensor]:
        return self.network.state_dict() | self.state.get("weights", {})
