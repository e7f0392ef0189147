"""The training loop against the same model in default fp32 PyTorch."""

import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import output_of
from table import Entry, Row
from workload import Workload


def training(work: Workload) -> Iterator[Entry]:
    # Each in a process of its own, since the speed-ups change the allocator for good.
    ours, plain = (
        float(output_of(sys.executable, __file__, work.usual_set, work.steps, *overrides))
        for overrides in ([], ["training.accelerate=false"])
    )
    yield Row("Training, whole loop", "images/s", ours, plain, "the same model in default fp32 PyTorch", 2.5, True)


if __name__ == "__main__":
    from tumordet.training.two_stage.throughput import images_per_second

    print(images_per_second(Path(sys.argv[1]), sys.argv[3:], int(sys.argv[2])))
