"""Training the four-block CNN. The fuzzy mask has nothing to learn."""

from typing import Any

import torch

from tumordet.baselines.fuzzy_cnn.model import Settings
from tumordet.baselines.fuzzy_cnn.network import Network
from tumordet.baselines.fuzzy_cnn.preprocessing import Preprocessing, Segmentation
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


class Config(Recipe):
    preprocessing: Preprocessing = Preprocessing()
    segmentation: Segmentation = Segmentation()
    augment: Augment
    training: AdamConfig


def train(job: TrainingJob) -> tuple[dict[str, Any], float]:
    config = Config.model_validate(job.config)
    data = preprocess_slices(job, config.preprocessing.apply, config.preprocessing)
    torch.manual_seed(config.seed)
    network = Network(len(data.labels))
    if job.init:
        load_initial_weights(network, read_weights(job.init), job.init, data.labels)
    plan = CosinePlan(
        CrossEntropy(network).to(job.device.torch_device),
        torch.optim.Adam(network.parameters()),
        Batches(data.training, config.augment),
        len(data.training),
        config=config.training,
    )
    seconds = Trainer(plan, config.training, config.seed, job.device).fit(job.folder)
    if job.device.leads:
        plain = Network(len(data.labels))
        plain.load_state_dict(network.state_dict())
        graph = Graph(Network.explain, example_input(config.size), ["logits", "grad_cam"])
        export(plain, {"network": graph}, job.model_folder)
    settings = Settings(
        size=config.size, labels=data.labels, preprocessing=config.preprocessing, segmentation=config.segmentation
    )
    return settings.model_dump(), seconds
