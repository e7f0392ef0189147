"""Timing the whole training loop, from cached slices to updated weights, for the benchmarks."""

import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import torch

from tumordet.datasets.labelled.folds import people
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector.two_stage.network.assembly import TwoStageNetwork
from tumordet.training.device import open_device
from tumordet.training.examples import prepare_examples
from tumordet.training.recipes import load_config
from tumordet.training.trainer import Trainer
from tumordet.training.two_stage.config import Config
from tumordet.training.two_stage.system import make_plan

_WARM_UP_STEPS = 3


def images_per_second(data: Path, overrides: Sequence[str] = (), steps: int = 20, fp32: bool = False) -> float:
    """The default recipe at full image size. Call it once a process, since acceleration retunes the allocator."""
    config = Config.model_validate(load_config("default", ["training.small_share=0", *overrides]))
    labelled = read_sets([Path(data)])
    examples = [one for scan in prepare_examples(labelled.scans, people(labelled), config.size) for one in scan]
    with open_device() as device:
        network = TwoStageNetwork(config.network, len(labelled.classes)).to(device.torch_device)
        loop = Trainer(make_plan(network, config, labelled.classes, examples), config.training, config.seed, device)
        loop.precision = torch.float32 if fp32 else loop.precision
        ends = [time.perf_counter() for _ in islice(loop.run(), _WARM_UP_STEPS + steps)][_WARM_UP_STEPS - 1 :]
    return (len(ends) - 1) * config.training.batch / (ends[-1] - ends[0])
