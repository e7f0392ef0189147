"""Is the heat map faithful? Cover its hottest area, and then the same shape elsewhere in the head, and read again.

    python benchmarks/occlusion.py PICTURES [--model DIR]

The cover is filled in from its surroundings, so that it hides what was there without adding an edge.
"""

import copy
from pathlib import Path

import cv2
import numpy as np
import typer

from tumordet.datasets.head import head_mask
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.labelled.reading import read_sets
from tumordet.datasets.scan import Scan
from tumordet.detector import Detector

HOT_FROM = 0.3  # of the peak
TRIES = 200


def covered(scan: Scan, area: np.ndarray) -> Scan:
    grey = cv2.normalize(scan.pixels[0], np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return copy.replace(scan, pixels=cv2.inpaint(grey, area.astype(np.uint8), 3, cv2.INPAINT_TELEA)[None])


def elsewhere(area: np.ndarray, head: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    for _ in range(TRIES):
        moved = np.roll(area, rng.integers(area.shape), (0, 1))
        if not (moved & area).any() and head[moved].mean() > 0.9:
            return moved
    return None


def command(pictures: Path, model: str = "bundled") -> None:
    detector, rng, scores = Detector.load(model), np.random.default_rng(0), []
    for labelled in read_sets([pictures]).scans:
        scan = labelled.load()[0]
        before, heat = detector.predict(scan), detector.heat(scan)
        if before.slices[0].findings and heat is not None:
            hottest = heat >= HOT_FROM * heat.max()
            if (other := elsewhere(hottest, head_mask(scan.pixels[0]), rng)) is not None:
                results = [before, *(detector.predict(covered(scan, area)) for area in (hottest, other))]
                scores.append([1 - result.probabilities[NO_TUMOR] for result in results])
    whole, hot, other = np.mean(scores, 0)
    typer.echo(f"{len(scores)} pictures with a finding. Mean score {whole:.3f};")
    typer.echo(f"with the hottest area covered {hot:.3f}; with another covered {other:.3f}")


if __name__ == "__main__":
    typer.run(command)
