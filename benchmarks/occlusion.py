"""Is the heat map faithful? Cover its hottest area, and then the same shape elsewhere in the head, and read again.

    python benchmarks/occlusion.py PICTURES [--model DIR]

The cover is the same place in the other half of the head, so the pictures should be axial or coronal. A flat or
inpainted cover would not do: it looks like a lesion itself. Tumours across the midline are left out.
"""

import copy
from pathlib import Path

import cv2
import numpy as np
import typer

from tumordet.core.boxes import Box, box_iou
from tumordet.datasets.head import head_mask
from tumordet.datasets.labelled.reading import read_sets
from tumordet.datasets.scan import Scan
from tumordet.detector import Detector
from tumordet.detector.model import CANDIDATE_FROM

HOT_FROM = 0.3  # of the peak
TRIES = 200


def mirrored(plane: np.ndarray, head: np.ndarray) -> np.ndarray:
    middle = np.nonzero(head)[1].mean()
    return plane[:, np.rint(2 * middle - np.arange(plane.shape[1])).astype(int).clip(0, plane.shape[1] - 1)]


def covered(scan: Scan, area: np.ndarray, head: np.ndarray) -> Scan:
    plane = scan.pixels[0].astype(np.float32)
    alpha = (2 * cv2.GaussianBlur(area.astype(np.float32), (0, 0), len(plane) / 100)).clip(0, 1)
    return copy.replace(scan, pixels=(plane + alpha * (mirrored(plane, head) - plane))[None])


def score_at(detector: Detector, scan: Scan, box: Box) -> float:
    """Of the best finding that overlaps the box; 0 where there is none, however weak."""
    findings = detector.predict(scan).slices[0].findings
    return max((one.score for one in findings if box_iou(np.array([one.box]), np.array([box])) > 0.1), default=0)


def elsewhere(area: np.ndarray, head: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    for _ in range(TRIES):
        moved = np.roll(area, rng.integers(area.shape), (0, 1))
        if not (moved & area).any() and head[moved].mean() > 0.9:
            return moved
    return None


def command(pictures: Path, model: str = "bundled") -> None:
    detector, rng, scores = Detector.load(model, threshold=CANDIDATE_FROM), np.random.default_rng(0), []
    for labelled in read_sets([pictures]).scans:
        scan = labelled.load()[0]
        findings, heat, head = detector.predict(scan).slices[0].findings, detector.heat(scan), head_mask(scan.pixels[0])
        if not findings or findings[0].score < 0.5 or heat is None:
            continue
        hottest = heat >= HOT_FROM * heat.max()
        other = elsewhere(hottest, head, rng)
        if other is not None and not (mirrored(hottest, head) & hottest).any():
            after = [score_at(detector, covered(scan, area, head), findings[0].box) for area in (hottest, other)]
            scores.append([findings[0].score, *after])
    whole, hot, elsewhere_covered = np.mean(scores, 0)
    typer.echo(f"{len(scores)} findings. Mean score {whole:.3f};")
    typer.echo(f"with the hottest area covered {hot:.3f}; with another covered {elsewhere_covered:.3f}")


if __name__ == "__main__":
    typer.run(command)
