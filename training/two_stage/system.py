"""Training the two-stage detector: build, fit, export, calibrate."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from tumordet.detector.model import Manifest
from tumordet.detector.two_stage.network import graphs
from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.detector.two_stage.predicting import TwoStageModel
from tumordet.detector.two_stage.settings import HeadCheck, Learned, Settings
from tumordet.training.calibration import calibrate
from tumordet.training.examples import Example
from tumordet.training.export import Graph, export
from tumordet.training.job import TrainingJob
from tumordet.training.trainer import Trainer, TrainingPlan
from tumordet.training.two_stage.batches import Batches
from tumordet.training.two_stage.config import Config, TrainingConfig
from tumordet.training.two_stage.inheriting import start_from, with_types_of
from tumordet.training.two_stage.objective import Objective

_WARM_UP = 0.08
_NOT_HEADS_NEEDED = 1000  # pictures drawn, before the model's word on what is a head is taken


@dataclass(kw_only=True)
class _Scheduled(TrainingPlan):
    config: TrainingConfig

    def before_step(self, progress: float) -> None:
        share = 1.0
        if self.config.schedule == "one-cycle":
            falling = (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2
            share = 0.04 + 0.96 * progress / _WARM_UP if progress < _WARM_UP else falling
        for group in self.optimizer.param_groups:
            group["lr"] = share * self.config.learning_rate


def make_plan(network: TwoStageNetwork, config: Config, classes: list[str], examples: list[Example]) -> TrainingPlan:
    training, parameters = config.training, list(network.parameters())
    groups: list[dict[str, Any]] = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": training.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer: torch.optim.Optimizer
    if training.optimizer == "adamw":
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=training.accelerate)
    else:
        optimizer = torch.optim.Adagrad(groups)
    batches = Batches(config, classes, examples)
    return _Scheduled(Objective(network, config), optimizer, batches, len(examples), config=training)


def train(job: TrainingJob) -> tuple[dict[str, Any], float]:
    config = Config.model_validate(job.config)
    torch.manual_seed(config.seed)
    network = TwoStageNetwork(config.network, len(job.classes), config.network.pretrained and job.init is None)
    inherited = start_from(network, job.init, job.classes) if job.init else None
    examples = with_types_of(job.init, job.training.examples, job.classes) if job.init else job.training.examples
    plan = make_plan(network.to(job.device.torch_device), config, job.classes, examples)
    seconds = Trainer(plan, config.training, config.seed, job.device).fit(job.folder)

    settings = Settings(
        size=config.size,
        trim_margins=True,
        enhancement=config.enhancement,
        proposals=config.proposals,
        learned=_learned(config, examples, inherited.learned if inherited else None),
        head_check=inherited.head_check if inherited else HeadCheck(),
    )
    if job.device.leads:
        export_network(network, config.size, len(job.classes), job.model_folder)
        raw = Manifest(name=config.name, kind=config.kind, classes=job.classes, settings=settings.model_dump())
        before = inherited.calibration if inherited else None
        calibration = calibrate(TwoStageModel(job.model_folder, raw), job.holdout.scans, job.classes, before)
        settings = settings.model_copy(update={"calibration": calibration})
    return settings.model_dump(), seconds


def export_network(trained: TwoStageNetwork, size: int, classes: int, folder: Path) -> None:
    network = TwoStageNetwork(trained.config, classes).eval()
    network.load_state_dict(trained.state_dict())
    image, box = torch.zeros(1, 1, size, size), torch.tensor([[0.2, 0.3, 0.5, 0.7]])
    with torch.no_grad():
        features, tumour, context, _, _ = graphs.trunk(network, image)
    free = {name: {1: "count"} for name in ("boxes", "objectness", "refined")}
    maps = {"features": features, "tumour": tumour, "context": context}
    steps = {
        "trunk": Graph(graphs.trunk, {"image": image}, [*maps, "slice", "grad_cam"]),
        "refine": Graph(
            graphs.refine, {"features": features, "boxes": box.repeat(1, 3, 1)}, ["objectness", "refined"], free
        ),
        "decide": Graph(graphs.decide, {**maps, "box": box}, ["final", "window", "masks", "types"]),
    }
    export(network, steps, folder)


def _learned(config: Config, examples: list[Example], inherited: Learned | None) -> Learned:
    before = inherited or Learned(boxes=False, outlines=False, heads=False)
    placed = [example.summary for example in examples if example.summary.regions]
    not_heads = config.mix.not_heads * config.training.epochs * len(examples)
    return Learned(
        boxes=before.boxes or bool(placed),
        outlines=before.outlines or any(summary.outlined for summary in placed),
        heads=before.heads or not_heads >= _NOT_HEADS_NEEDED,
    )
