"""The four-block CNN of the paper's Table VII, and its training."""

from itertools import pairwise
from typing import Any

import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn

from tumordet.baselines.fuzzy_cnn.images import Preprocessing, Segmentation
from tumordet.baselines.fuzzy_cnn.model import Settings
from tumordet.baselines.training.batches import Augment, Batches
from tumordet.baselines.training.fitting import AdamConfig, Annealed, CrossEntropy, blank_image, start_from
from tumordet.baselines.training.material import gather
from tumordet.training.export import Graph, export, read_weights
from tumordet.training.job import TrainingJob
from tumordet.training.recipes import Recipe
from tumordet.training.trainer import Trainer

_CHANNELS = (3, 32, 64, 128, 256)


class Config(Recipe):
    preprocessing: Preprocessing = Preprocessing()
    segmentation: Segmentation = Segmentation()
    augment: Augment
    training: AdamConfig


class Network(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential()
        for inputs, outputs in pairwise(_CHANNELS):
            # Pooling before the ReLU gives the same maps as after it, for a quarter of the ReLUs.
            pool = nn.MaxPool2d(2) if outputs < _CHANNELS[-1] else nn.Identity()
            norm = BatchNormAct2d(outputs, apply_act=False)
            self.blocks.append(nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), norm, pool, nn.ReLU()))
        self.classify = nn.Linear(_CHANNELS[-1], labels)

    def maps(self, images: Tensor) -> Tensor:
        """From (B, 1, S, S), 0 to 1, to (B, 256, S/8, S/8)."""
        return self.blocks(torch.cat([images] * 3, 1))

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.maps(images).mean((2, 3)))

    def explain(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and each one's Grad-CAM before its ReLU. A logit's gradient is its weight over the area."""
        maps = self.maps(image)
        grad_cam = torch.einsum("lc,bchw->blhw", self.classify.weight, maps) / (maps.shape[2] * maps.shape[3])
        return self.classify(maps.mean((2, 3))), grad_cam


def train(job: TrainingJob) -> tuple[dict[str, Any], float]:
    config = Config.model_validate(job.config)
    material = gather(job, config.preprocessing.apply, config.preprocessing)
    torch.manual_seed(config.seed)
    network = Network(len(material.labels))
    if job.init:
        start_from(network, read_weights(job.init), job.init, material.labels)
    plan = Annealed(
        CrossEntropy(network).to(job.device.torch_device),
        torch.optim.Adam(network.parameters()),
        Batches(material.training, config.augment),
        len(material.training),
        config=config.training,
    )
    seconds = Trainer(plan, config.training, config.seed, job.device).fit(job.folder)
    if job.device.leads:
        plain = Network(len(material.labels))
        plain.load_state_dict(network.state_dict())
        graph = Graph(Network.explain, blank_image(config.size), ["logits", "grad_cam"])
        export(plain, {"network": graph}, job.model_folder)
    settings = Settings(
        size=config.size, labels=material.labels, preprocessing=config.preprocessing, segmentation=config.segmentation
    )
    return settings.model_dump(), seconds
