"""A lesion's side, volume and diameters."""

from typing import Literal

import cv2
import numpy as np

from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.results import Finding
from tumordet.detector.volume.lesions import Part, Stack, size_of

HALF_PIXELS = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])
DIRECTIONS = 400
MIDLINE_SHARE = 1 / 3  # a lesion with this much of its width on each side lies on the midline


def outline_of(finding: Finding) -> np.ndarray:
    """(N, 2) x and y of the convex outline, along the pixels' edges, where (0, 0) is the first pixel's centre."""
    if finding.mask is None or not finding.area_px:
        x0, y0, x1, y1 = finding.box
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) - 0.5
    # A decoded mask is column-major, so its transpose is what OpenCV takes without a copy.
    contours, _ = cv2.findContours(finding.mask.decode().T.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    centres = cv2.convexHull(np.concatenate(contours))[:, 0, ::-1]
    return cv2.convexHull((centres[:, None] + HALF_PIXELS).reshape(-1, 2).astype(np.float32))[:, 0]


def in_patient(geometry: Geometry, index: int, points: np.ndarray) -> np.ndarray:
    """(N, 2) x and y in a slice, as (N, 3) LPS millimetres."""
    return geometry.origins[index] + points @ np.stack([geometry.across, geometry.down])


def longest_span(points: np.ndarray) -> float:
    """The greatest distance between (N, 2) or (N, 3) points. Many points are first thinned to the outermost."""
    if len(points) > DIRECTIONS:
        reach = points @ np.random.default_rng(0).normal(size=(points.shape[1], DIRECTIONS))
        points = points[np.union1d(reach.argmin(0), reach.argmax(0))]
    return float(np.sqrt(((points[:, None] - points) ** 2).sum(-1).max()))


def volume_ml(parts: list[Part], stack: Stack | None) -> float | None:
    """Areas times thickness. A gap inside the lesion is filled from both sides; one at its end adds nothing."""
    if stack is None or not all(finding.mask for _, finding in parts):
        return None
    indices, total = {index for index, _ in parts}, 0.0
    for index, finding in parts:
        for neighbour, edge in ((index - 1, stack.edges[index]), (index + 1, stack.edges[index + 1])):
            half = abs(edge - stack.centres[index])
            total += (finding.area_mm2 or 0) * (half if neighbour in indices else min(half, stack.step / 2))
    return round(float(total) / 1000, 3)


def coarse_pixels(scan: Scan) -> tuple[np.ndarray, int]:
    """Every slice at 64 to 127 pixels on its shorter side, and the stride that gives that."""
    stride = max(1, min(scan.pixels.shape[1:]) // 64)
    return scan.pixels[:, ::stride, ::stride].astype(np.float32), stride


def midline_of(scan: Scan, geometry: Geometry) -> float | None:
    """The patient x of the head's centre, as the scanner's own x = 0 can be centimetres off. None for sagittal
    slices that do not reach across the head."""
    sample, stride = coarse_pixels(scan)
    darkest = sample.min()
    head = sample > darkest + (sample.mean() - darkest) / 2
    by_slice, by_row, by_column = head.sum((1, 2)), head.sum((0, 2)), head.sum((0, 1))
    sagittal = np.abs(np.cross(geometry.across, geometry.down)).argmax() == 0
    if not head.any() or (sagittal and max(by_slice[0], by_slice[-1]) > 0.75 * by_slice.max()):
        return None
    row, column = (stride * np.average(np.arange(len(counts)), weights=counts) for counts in (by_row, by_column))
    start = np.average(geometry.origins[:, 0], weights=by_slice)
    return float(start + row * geometry.down[0] + column * geometry.across[0])


def side_of(parts: list[Part], outlines: list[np.ndarray], midline: float) -> Literal["left", "right", "midline"]:
    """From each part's outline in LPS millimetres, where x grows towards the patient's left."""
    shares = [np.clip((points[:, 0].max() - midline) / max(np.ptp(points[:, 0]), 1e-6), 0, 1) for points in outlines]
    left = np.average(shares, weights=[size_of(finding) for _, finding in parts])
    return "left" if left > 1 - MIDLINE_SHARE else "right" if left < MIDLINE_SHARE else "midline"
