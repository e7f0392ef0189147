"""Training the network with 1-bit weights."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import torch

from tumordet.baselines.binary_cnn.images import Preprocessing
from tumordet.baselines.binary_cnn.model import Settings
from tumordet.baselines.binary_cnn.network import Network, Signs, packed, unpacked
from tumordet.baselines.training.batches import Augment, Batches
from tumordet.baselines.training.fitting import AdamConfig, Annealed, CrossEntropy, blank_image, start_from
from tumordet.baselines.training.material import gather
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
class _Clipped(Annealed):
    stochastic: bool

    def before_step(self, progress: float) -> None:
        super().before_step(progress)
        for module in self.objective.modules():
            if isinstance(module, Signs):
                module.real.data.clamp_(-1, 1)
                module.stochastic = self.stochastic and progress < _STOCHASTIC_UNTIL


def train(job: TrainingJob) -> tuple[dict[str, Any], float]:
    config = Config.model_validate(job.config)
    material = gather(job, config.preprocessing.apply, config.preprocessing)
    torch.manual_seed(config.seed)
    network = Network(len(material.training[0]), len(material.labels))
    if job.init:
        start_from(network, unpacked(read_weights(job.init)), job.init, material.labels)
    plan = _Clipped(
        CrossEntropy(network).to(job.device.torch_device),
        torch.optim.Adam(network.parameters()),
        Batches(material.training, config.augment, cv2.INTER_NEAREST),
        len(material.training),
        config=config.training,
        stochastic=config.binarisation == "stochastic",
    )
    seconds = Trainer(plan, config.training, config.seed, job.device).fit(job.folder)
    if job.device.leads:
        graph = Graph(Network.forward, blank_image(network.side), ["logits"])
        export(packed(network), {"network": graph}, job.model_folder)
    return Settings(size=config.size, labels=material.labels, preprocessing=config.preprocessing).model_dump(), seconds
