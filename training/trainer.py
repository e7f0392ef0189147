"""The training loop that every network shares.

A step's images and dropout follow from the seed and the step's number alone. So a resumed run equals an unbroken
one without any generator being saved, and several processes see the very images that one would.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset

from tumordet.core.errors import UsageError
from tumordet.core.files import replacing
from tumordet.training.device import Device, start_loader
from tumordet.training.progress import draw_curves, progress_bar, write_curves
from tumordet.training.recipes import TrainerConfig

CHECKPOINT = "checkpoint.pt"
SAVE_EVERY = 60.0  # seconds; a checkpoint is also written as each epoch ends


@dataclass
class TrainingPlan:
    """What to train. Subclasses steer it; whatever they must remember goes into `state`, which is checkpointed."""

    objective: nn.Module  # from a batch to its named losses; already on the device
    optimizer: torch.optim.Optimizer
    # From one generator an image, and the share of training done, to a named tuple. Must be picklable.
    batches: Callable[[list[Generator], float], Any]
    images_per_epoch: int
    state: dict[str, Any] = field(default_factory=dict)  # numbers, strings and tensors

    def before_step(self, progress: float) -> None:
        """Set the learning rate, say."""

    def after_epoch(self) -> dict[str, float]:
        """Validate, say. Returns more figures for the curves. Runs in every process."""
        return {}

    def finished_early(self) -> bool:
        return False


@dataclass
class _Progress:
    step: int = 0
    seconds: float = 0.0
    sums: dict[str, Tensor] = field(default_factory=dict)  # of this epoch's losses
    curves: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class _Steps(Dataset[Any]):
    batches: Callable[[list[Generator], float], Any]
    seed: int
    positions: range  # this process's part of a batch
    steps: int

    def __getitem__(self, step: int) -> Any:
        rngs = [np.random.default_rng([self.seed, step, position]) for position in self.positions]
        return self.batches(rngs, step / self.steps)


def _same(batch: Any) -> Any:
    return batch


class Trainer:
    def __init__(self, plan: TrainingPlan, config: TrainerConfig, seed: int, device: Device) -> None:
        if config.batch < 2 * device.processes:
            raise UsageError(f"training.batch: {device.processes} processes need at least {2 * device.processes}")
        self.plan, self.config, self.seed, self.device = plan, config, seed, device
        self.steps_per_epoch = max(1, round(plan.images_per_epoch / config.batch))
        self.steps = self.steps_per_epoch * config.epochs
        self.precision = device.precision if config.accelerate else torch.float32
        self.scaler = torch.amp.GradScaler("cuda", enabled=self.precision == torch.float16)
        self.tally = _Progress()
        if config.accelerate:
            device.accelerate(plan.objective)

    def fit(self, folder: Path) -> float:
        """Train to the end, from the folder's checkpoint if it has one. Returns the seconds spent, over all starts."""
        if (folder / CHECKPOINT).exists():
            self._load(folder / CHECKPOINT)
        tally, saved = self.tally, time.monotonic()
        with progress_bar(folder.name, self.steps, tally.step, self.device.leads) as bar:
            for _ in self.run():
                bar.advance()
                epoch_ended = tally.step % self.steps_per_epoch == 0
                if epoch_ended:
                    losses = {name: float(total) / self.steps_per_epoch for name, total in tally.sums.items()}
                    tally.curves.append({"loss": sum(losses.values()), **losses, **self.plan.after_epoch()})
                    tally.sums.clear()
                    bar.report(f"epoch {len(tally.curves)}/{self.config.epochs}", tally.curves[-1])
                if self.device.leads and (epoch_ended or time.monotonic() - saved > SAVE_EVERY):
                    write_curves(folder, tally.curves)
                    self._save(folder / CHECKPOINT)
                    saved = time.monotonic()
        if self.device.leads:
            draw_curves(folder, tally.curves)
        self.plan.objective.eval()
        return tally.seconds

    def run(self) -> Iterator[None]:
        """Take the remaining steps, yielding after each."""
        plan, device, tally = self.plan, self.device, self.tally
        objective = DistributedDataParallel(plan.objective) if device.processes > 1 else plan.objective
        began = time.monotonic() - tally.seconds
        for batch in self._loader():
            if plan.finished_early():
                return
            torch.manual_seed(int(np.random.default_rng([self.seed, tally.step]).integers(2**62)) + device.rank)
            if not plan.objective.training:
                plan.objective.train()
            plan.before_step(tally.step / self.steps)
            batch = batch._make(
                x.to(device.torch_device, non_blocking=True) if torch.is_tensor(x) else x for x in batch
            )
            with torch.autocast(device.torch_device.type, self.precision, enabled=self.precision != torch.float32):
                losses = objective(batch)
            self._descend(torch.stack(list(losses.values())).sum())
            for name, loss in losses.items():
                tally.sums[name] = tally.sums.get(name, 0) + loss.detach()
            tally.step, tally.seconds = tally.step + 1, time.monotonic() - began
            yield

    def _descend(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise UsageError(f"training diverged at step {self.tally.step}; start again with a lower learning rate")
        optimizer = self.plan.optimizer
        self.scaler.scale(loss).backward()
        if self.config.clip_norm:
            self.scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(self.plan.objective.parameters(), self.config.clip_norm)
        self.scaler.step(optimizer)
        self.scaler.update()
        optimizer.zero_grad()

    def _loader(self) -> DataLoader[Any]:
        device = self.device
        return DataLoader(
            _Steps(self.plan.batches, self.seed, range(device.rank, self.config.batch, device.processes), self.steps),
            batch_size=None,
            sampler=range(self.tally.step, self.steps),
            collate_fn=_same,
            num_workers=device.loaders,
            multiprocessing_context="spawn" if device.loaders else None,  # forks hang after OpenCV's or Numba's threads
            worker_init_fn=start_loader,
            pin_memory=device.torch_device.type == "cuda",
        )

    def _parts(self) -> dict[str, Any]:
        return {"objective": self.plan.objective, "optimizer": self.plan.optimizer, "scaler": self.scaler}

    def _save(self, path: Path) -> None:
        saved = {name: part.state_dict() for name, part in self._parts().items()}
        with replacing(path) as draft, draft.open("wb") as file:
            torch.save({**saved, "tally": vars(self.tally), "state": self.plan.state}, file)

    def _load(self, path: Path) -> None:
        saved = torch.load(path, self.device.torch_device, weights_only=True)
        for name, part in self._parts().items():
            if saved[name]:  # a scaler that was switched off has no state
                part.load_state_dict(saved[name])
        self.tally, self.plan.state = _Progress(**saved["tally"]), saved["state"]
