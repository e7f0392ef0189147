"""The training loop against the same model in default fp32 PyTorch."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import answer, output_of
from table import Entry, Row, processor
from workload import Workload

SLICES = 320
AGAINST = "the same model in default fp32 PyTorch"


def training(work: Workload) -> Iterator[Entry]:
    data = work.labelled_set(min(work.count, SLICES))

    def rate(precision: str, *overrides: str) -> float:
        """In a process of its own, since the speed-ups change the allocator for good."""
        return json.loads(output_of(sys.executable, __file__, "loop", data, work.steps, precision, *overrides))

    plain = rate("fp32", "training.accelerate=false")
    yield Row("Training, whole loop, fp32", "images/s", rate("fp32"), plain, AGAINST, 2.5, more_is_better=True)
    if any("bf16" in feature for feature in processor()):
        yield Row("Training, whole loop, bf16", "images/s", rate("native"), plain, AGAINST, more_is_better=True)


def loop(data: str, steps: str, precision: str, *overrides: str) -> float:
    from tumordet.training.two_stage.throughput import images_per_second

    return images_per_second(Path(data), overrides, int(steps), fp32=precision == "fp32")


if __name__ == "__main__":
    answer(loop)
