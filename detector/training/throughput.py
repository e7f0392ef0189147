"""Timing the whole training loop, from cached slices to updated weights, for the benchmarks."""

import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from tumordet.datasets.labelled.folds import people
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector.config import load_config
from tumordet.detector.network.two_stage import TwoStageNetwork
from tumordet.detector.training.config import Config
from tumordet.detector.training.examples import prepare_examples
from tumordet.detector.training.loop import Loop
from tumordet.detector.training.machine import open_machine
from tumordet.detector.training.two_stage import plan

_WARM_UP_STEPS = 3


def images_per_second(data: Path, overrides: Sequence[str] = (), steps: int = 20) -> float:
    """The default recipe at full image size. Call it once a process, since acceleration retunes the allocator."""
    config = Config.model_validate(load_config("default", ["training.small_share=0", *overrides]))
    labelled = read_sets([Path(data)])
    examples = [one for scan in prepare_examples(labelled.scans, people(labelled), config.size) for one in scan]
    with open_machine() as machine:
        network = TwoStageNetwork(config.network, len(labelled.classes)).to(machine.device)
        loop = Loop(plan(network, config, labelled.classes, examples), config.training, config.seed, machine)
        ends = [time.perf_counter() for _ in islice(loop.run(), _WARM_UP_STEPS + steps)][_WARM_UP_STEPS - 1 :]
    return (len(ends) - 1) * config.training.batch / (ends[-1] - ends[0])
