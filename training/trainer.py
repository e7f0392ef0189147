"""The training loop that every network shares.

A step's images and dropout follow from the seed and the step's number alone. So a resumed run equals an unbroken
one without any generator being saved, and several processes see the very images that one would.
"""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset

from tumordet.core.errors import UsageError
from tumordet.core.files import replacing
from tumordet.training.device import Device, start_loader
from tumordet.training.interrupts import children_ignore_interrupts, deferred_interrupt
from tumordet.training.progress import draw_curves, progress_bar, write_curves
from tumordet.training.recipes import TrainerConfig

CHECKPOINT = "checkpoint.pt"
SAVE_EVERY = 60.0  # seconds; a checkpoint is also written as each epoch ends, and on Ctrl-C
_PROGRESS_KEY = "tally"  # in checkpoints


@dataclass
class TrainingPlan:
    """What to train. Subclasses steer it; whatever they must remember goes into `state`, which is checkpointed."""

    objective: nn.Module  # from a batch to its named losses; already on the device
    optimizer: torch.optim.Optimizer
    # From one generator an image, and the share of training done, to a named tuple. Must be picklable.
    batches: Callable[[list[np.random.Generator], float], Any]
    images_per_epoch: int
    state: dict[str, Any] = field(default_factory=dict)  # numbers, strings and tensors

    def before_step(self, progress: float) -> None:
        """Called before each step with the share of training done, for example to set the learning rate."""

    def after_epoch(self) -> dict[str, float]:
        """Called in every process after each epoch, for example to validate. Returns metrics for the curves."""
        return {}

    def finished_early(self) -> bool:
        """Whether to stop before the last epoch."""
        return False


@dataclass
class _Progress:
    step: int = 0
    seconds: float = 0.0
    sums: dict[str, Tensor] = field(default_factory=dict)  # of this epoch's losses
    curves: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class _BatchesByStep(Dataset[Any]):
    batches: Callable[[list[np.random.Generator], float], Any]
    seed: int
    positions: range  # this process's part of a batch
    steps: int

    def __getitem__(self, step: int) -> Any:
        rngs = [np.random.default_rng([self.seed, step, position]) for position in self.positions]
        return self.batches(rngs, step / self.steps)


def _unchanged(batch: Any) -> Any:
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
        self.progress = _Progress()
        if config.accelerate:
            device.accelerate(plan.objective)

    def fit(self, folder: Path) -> float:
        """Train to the end, from the folder's checkpoint if it has one. Returns the seconds spent, over all starts."""
        if (folder / CHECKPOINT).exists():
            self._load(folder / CHECKPOINT)
        progress, saved = self.progress, time.monotonic()
        with (
            deferred_interrupt() as interrupted,
            progress_bar(folder.name, self.steps, progress.step, self.device.leads) as bar,
            closing(self.run()) as steps,  # closing it ends the loader processes
        ):
            for _ in steps:
                bar.advance()
                epoch_ended = progress.step % self.steps_per_epoch == 0
                if epoch_ended:
                    losses = {name: float(total) / self.steps_per_epoch for name, total in progress.sums.items()}
                    progress.curves.append({"loss": sum(losses.values()), **losses, **self.plan.after_epoch()})
                    progress.sums.clear()
                    bar.report(f"epoch {len(progress.curves)}/{self.config.epochs}", progress.curves[-1])
                stopping = interrupted.is_set()
                if self.device.leads and (epoch_ended or stopping or time.monotonic() - saved > SAVE_EVERY):
                    write_curves(folder, progress.curves)
                    self._save(folder / CHECKPOINT)
                    saved = time.monotonic()
                if stopping:
                    break
        if self.device.leads:
            draw_curves(folder, progress.curves)
        self.plan.objective.eval()
        return progress.seconds

    def run(self) -> Generator[None]:
        """Take the remaining steps, yielding after each."""
        plan, device, progress = self.plan, self.device, self.progress
        objective = DistributedDataParallel(plan.objective) if device.processes > 1 else plan.objective
        began = time.monotonic() - progress.seconds
        with children_ignore_interrupts():
            batches = iter(self._loader())
        for batch in batches:
            if plan.finished_early():
                return
            torch.manual_seed(int(np.random.default_rng([self.seed, progress.step]).integers(2**62)) + device.rank)
            if not plan.objective.training:
                plan.objective.train()
            plan.before_step(progress.step / self.steps)
            batch = batch._make(
                x.to(device.torch_device, non_blocking=True) if torch.is_tensor(x) else x for x in batch
            )
            with torch.autocast(device.torch_device.type, self.precision, enabled=self.precision != torch.float32):
                losses = objective(batch)
            self._optimizer_step(torch.stack(list(losses.values())).sum())
            for name, loss in losses.items():
                progress.sums[name] = progress.sums.get(name, 0) + loss.detach()
            progress.step, progress.seconds = progress.step + 1, time.monotonic() - began
            yield

    def _optimizer_step(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise UsageError(f"training diverged at step {self.progress.step}; start again with a lower learning rate")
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
            _BatchesByStep(
                self.plan.batches, self.seed, range(device.rank, self.config.batch, device.processes), self.steps
            ),
            batch_size=None,
            sampler=range(self.progress.step, self.steps),
            collate_fn=_unchanged,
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
            torch.save({**saved, _PROGRESS_KEY: vars(self.progress), "state": self.plan.state}, file)

    def _load(self, path: Path) -> None:
        saved = torch.load(path, self.device.torch_device, weights_only=True)
        for name, part in self._parts().items():
            if saved[name]:  # a scaler that was switched off has no state
                part.load_state_dict(saved[name])
        self.progress, self.plan.state = _Progress(**saved[_PROGRESS_KEY]), saved["state"]
