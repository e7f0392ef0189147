"""tumordet's side of the warm jobs, through the public API. Each runs in a process of its own, and prints JSON."""

import os
import statistics
from pathlib import Path

from measuring import answer, median_seconds, spread, timed

import tumordet


def one_by_one(pictures: str, count: str) -> float:
    """The median seconds a slice."""
    detector, files = tumordet.Detector.load(), spread(Path(pictures), int(count))
    median_seconds(detector.predict, files[:5])
    return median_seconds(detector.predict, files)


def folder(pictures: str, cores: str, repeats: str) -> tuple[float, int]:
    """The median seconds for the folder on that many cores, and the masks found in it."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])  # before any library starts a thread
    detector = tumordet.Detector.load()

    def masks_in(inputs: object) -> int:
        masks = 0
        for result in detector.predict_many(inputs):
            if result.error:
                raise SystemExit(result.error)
            masks += sum(finding.mask is not None for finding in result.slices[0].findings)
        return masks

    masks_in(spread(Path(pictures), 32))
    runs = [timed(masks_in, pictures) for _ in range(int(repeats))]
    return statistics.median(seconds for seconds, _ in runs), runs[0][1]


if __name__ == "__main__":
    answer(one_by_one, folder)
