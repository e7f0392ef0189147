"""Training the ensemble: warm the head up, fine-tune, and export the best epoch."""

import time
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tumordet.baselines.ensemble.model import Settings
from tumordet.baselines.ensemble.network import BACKBONES, Network, NetworkConfig
from tumordet.baselines.ensemble.phases import (
    BatchedInference,
    EarlyStoppingPlan,
    FeatureBatches,
    FineTuning,
    WarmUp,
    augmented_views,
)
from tumordet.baselines.ensemble.preprocessing import Preprocessing
from tumordet.baselines.training.batches import Augment, Batches
from tumordet.baselines.training.data import Slices, preprocess_slices
from tumordet.baselines.training.fitting import CrossEntropy, example_input, load_initial_weights
from tumordet.core.files import replacing
from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.training.export import Graph, export, read_weights
from tumordet.training.job import TrainingJob
from tumordet.training.progress import progress_bar
from tumordet.training.recipes import Recipe
from tumordet.training.trainer import Trainer, TrainingPlan

_WARM_UP = "warm-up"
_FEATURES = f"{_WARM_UP}/features.npy"


class Config(Recipe):
    two_classes: bool = False  # tumour or none, whatever types the labels name
    preprocessing: Preprocessing = Preprocessing()
    network: NetworkConfig = NetworkConfig()
    augment: Augment
    warm_up: WarmUp = WarmUp()
    training: FineTuning

    def classes_of(self, labelled: list[str]) -> list[str]:
        return [UNTYPED] if self.two_classes else labelled

    def pretrained_networks(self) -> list[str]:
        return list(BACKBONES[self.network.backbones]) if self.network.pretrained else []


def class_weights(targets: np.ndarray) -> Tensor:
    """Inversely proportional to each label's frequency."""
    counts = np.bincount(targets)
    return torch.tensor(counts.mean() / counts, dtype=torch.float32)


def _z_score(slices: Slices) -> Tensor:
    images = (slices[index] / 255 for index in range(len(slices)))
    mean, square = np.mean([(image.mean(), np.square(image).mean()) for image in images], 0)
    return torch.tensor([mean, max(square - mean**2, 1e-6) ** 0.5])


def _adam(network: nn.Module, learning_rate: float, config: FineTuning) -> torch.optim.Adam:
    learning = [p for p in network.parameters() if p.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in learning if p.ndim > 1], "weight_decay": 2 * config.l2},  # the penalty's gradient
        {"params": [p for p in learning if p.ndim == 1]},
    ]
    return torch.optim.Adam(groups, learning_rate, eps=1e-7, fused=config.accelerate)


def _warm_up(network: Network, slices: Slices, config: Config, job: TrainingJob) -> float:
    """The backbones are frozen, so each view passes through them once, and the head learns from their features."""
    file, began = job.folder / _FEATURES, time.monotonic()
    if job.device.leads and not file.exists():
        views, features = augmented_views(slices, config.augment, config.warm_up.views, config.seed), []
        with progress_bar("features", config.warm_up.views * len(slices)) as bar:
            for chunk in BatchedInference(job.device, config.training)(network.eval().features, views):
                features.append(chunk)
                bar.advance(len(chunk))
        with replacing(file) as draft:
            np.save(draft, torch.cat(features).numpy())
    seconds = job.device.from_leader(time.monotonic() - began)
    plan = TrainingPlan(
        CrossEntropy(network.head, class_weights(slices.targets)).to(job.device.torch_device),
        _adam(network.head, config.warm_up.learning_rate, config.training),
        FeatureBatches(file, slices.targets),
        len(slices),
    )
    loop = config.training.model_copy(update={"epochs": config.warm_up.epochs})
    return seconds + Trainer(plan, loop, config.seed, job.device).fit(job.folder / _WARM_UP)


def train(job: TrainingJob) -> tuple[dict[str, Any], float]:
    config = Config.model_validate(job.config)
    data = preprocess_slices(job, config.preprocessing.apply, config.preprocessing)
    slices, labels = data.training, data.labels
    torch.manual_seed(config.seed)
    network = Network(config.network, len(labels), config.network.pretrained and job.init is None)
    if job.init:
        load_initial_weights(network, read_weights(job.init), job.init, labels)
    else:
        network.z_score.copy_(_z_score(slices))
    plan = EarlyStoppingPlan(
        CrossEntropy(network, class_weights(slices.targets)).to(job.device.torch_device),
        _adam(network, config.training.learning_rate, config.training),
        Batches(slices, config.augment),
        len(slices),
        network=network,
        config=config.training,
        holdout=data.holdout,
        device=job.device,
    )
    fine_tuning = Trainer(plan, config.training, config.seed, job.device)  # accelerates the network for both phases
    seconds = _warm_up(network, slices, config, job)
    plan.objective.train()
    seconds += fine_tuning.fit(job.folder)
    if job.device.leads:
        best = Network(config.network, len(labels))
        best.load_state_dict(plan.best_weights())
        graph = Graph(Network.explain, example_input(config.size), ["logits", "grad_cam"])
        export(best, {"network": graph}, job.model_folder)
        (job.folder / _FEATURES).unlink()
    return Settings(size=config.size, labels=labels, preprocessing=config.preprocessing).model_dump(), seconds
