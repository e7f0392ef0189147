"""Training the network with 1-bit weights."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import torch

from tumordet.baselines.binary_cnn.model import Settings
from tumordet.baselines.binary_cnn.network import Network, Signs, packed, unpacked
from tumordet.baselines.binary_cnn.preprocessing import Preprocessing
from tumordet.baselines.training.batches import Augment, Batches
from tumordet.baselines.training.data import preprocess_slices
from tumordet.baselines.training.fitting import (
    AdamConfig,
    CosinePlan,
    CrossEntropy,
    example_input,
    load_initial_weights,
)
from tumordet.training.export import Graph, export, read_weights
from tumordet.training.job import TrainingJob
from tumordet.training.recipes import Recipe
from tumordet.training.trainer import Trainer

# The stored weights are signs, so the batch statistics must be theirs by the end.
_STOCHASTIC_UNTIL = 0.8


class Config(Recipe):
    preprocessing: Preprocessing = Preprocessing()
    binarisation: Literal["sign", "stochastic"] = "sign"
    augment: Augment
    training: AdamConfig


@dataclass(kw_only=True)
class _ClippedWeightsPlan(CosinePlan):
    stochastic: bool

    def before_step(self, progress: float) -> None:
        super().before_step(progress)
        for module in self.objective.modules():
            if isinstance(module, Signs):
                module.real.data.clamp_(-1, 1)
                module.stochastic = self.stochastic and progress < _STOCHASTIC_UNTIL


def train(job: TrainingJob) -> tuple[dict[str, Any], float]:
    config = Config.model_validate(job.config)
    data = preprocess_slices(job, config.preprocessing.apply, config.preprocessing)
    torch.manual_seed(config.seed)
    network = Network(len(data.training[0]), len(data.labels))
    if job.init:
        load_initial_weights(network, unpacked(read_weights(job.init)), job.init, data.labels)
    plan = _ClippedWeightsPlan(
        CrossEntropy(network).to(job.device.torch_device),
        torch.optim.Adam(network.parameters()),
        Batches(data.training, config.augment, cv2.INTER_NEAREST),
        len(data.training),
        config=config.training,
        stochastic=config.binarisation == "stochastic",
    )
    seconds = Trainer(plan, config.training, config.seed, job.device).fit(job.folder)
    if job.device.leads:
        graph = Graph(Network.forward, example_input(network.side), ["logits"])
        export(packed(network), {"network": graph}, job.model_folder)
    return Settings(size=config.size, labels=data.labels, preprocessing=config.preprocessing).model_dump(), seconds
