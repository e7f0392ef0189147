"""A lesion's side, volume and diameters, from its masks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from tumordet.datasets.head import coarse_head_mask
from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.volume.planes import slice_positions

Side = Literal["left", "right", "midline"]

_HALF_PIXELS = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])
_DIRECTIONS = 400
_MIDLINE_SLICES = 40  # on which the head's centre is found
_MIDLINE_SHARE = 1 / 3  # a lesion with this much of its width on each side lies on the midline


@dataclass(frozen=True)
class Sizes:
    """Each is None where the scan's geometry does not give it."""

    volume_ml: float | None
    diameter_mm: float | None  # the longest, in any direction
    in_plane_diameter_mm: float | None  # the longest within one slice
    side: Side | None


def measure(scan: Scan, masks: dict[int, np.ndarray]) -> Sizes:
    """Measure one lesion. `masks` holds its bool mask, in the pixels as given, by slice index."""
    return Ruler(scan).measure(masks)


@dataclass(frozen=True)
class Ruler:
    """Measures any number of lesions in one scan."""

    scan: Scan

    @cached_property
    def midline(self) -> float | None:
        geometry = self.scan.geometry
        return _midline(self.scan, geometry) if geometry and geometry.oriented else None

    def measure(self, masks: dict[int, np.ndarray]) -> Sizes:
        scan = self.scan
        areas = {index: area for index, mask in masks.items() if (area := int(np.count_nonzero(mask)))}
        if not areas:
            return Sizes(None, None, None, None)
        outlines = {index: _convex_outline(masks[index]) for index in areas}
        in_plane = diameter = side = None
        if scan.spacing:
            in_plane = round(max(longest_span(points * scan.spacing[::-1]) for points in outlines.values()), 1)
        if scan.geometry:
            placed = np.concatenate([in_patient(scan.geometry, index, points) for index, points in outlines.items()])
            diameter = max(round(longest_span(placed), 1), in_plane) if in_plane else None
            side = None if self.midline is None else _side(placed[:, 0], self.midline)
        return Sizes(_volume_ml(scan, areas), diameter, in_plane, side)


def _convex_outline(mask: np.ndarray) -> np.ndarray:
    """(N, 2) x and y along the pixels' edges, where (0, 0) is the first pixel's centre."""
    contours, _ = cv2.findContours(np.ascontiguousarray(mask, np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    centres = cv2.convexHull(np.concatenate(contours))[:, 0]
    return cv2.convexHull((centres[:, None] + _HALF_PIXELS).reshape(-1, 2).astype(np.float32))[:, 0]


def in_patient(geometry: Geometry, index: int, points: np.ndarray) -> np.ndarray:
    """(N, 2) x and y in a slice, as (N, 3) LPS millimetres."""
    return geometry.origins[index] + points @ np.stack([geometry.across, geometry.down])


def longest_span(points: np.ndarray) -> float:
    """The greatest distance between (N, 2) or (N, 3) points. Many points are first thinned to the outermost."""
    if len(points) > _DIRECTIONS:
        reach = points @ np.random.default_rng(0).normal(size=(points.shape[1], _DIRECTIONS))
        points = points[np.union1d(reach.argmin(0), reach.argmax(0))]
    return float(np.sqrt(((points[:, None] - points) ** 2).sum(-1).max()))


def _volume_ml(scan: Scan, areas: dict[int, int]) -> float | None:
    """Areas times thickness. A gap inside the lesion is filled from both sides; one at its end adds nothing."""
    positions = slice_positions(scan)
    if positions is None or not scan.spacing or not scan.geometry or not (step := scan.geometry.step):
        return None
    total = 0.0
    for index, area in areas.items():
        for neighbour in (index - 1, index + 1):
            apart = abs(positions[neighbour] - positions[index]) if 0 <= neighbour < len(scan) else step
            total += area * (apart if neighbour in areas else min(apart, step)) / 2
    return round(float(total * scan.spacing[0] * scan.spacing[1]) / 1000, 3)


def _midline(scan: Scan, geometry: Geometry) -> float | None:
    """The patient x of the head's centre, as the scanner's own x = 0 can be centimetres off. None for sagittal
    slices that do not reach across the head."""
    sampled = np.linspace(0, len(scan) - 1, min(len(scan), _MIDLINE_SLICES)).round().astype(int)
    head, stride = coarse_head_mask(scan.pixels[sampled])
    by_slice, by_row, by_column = head.sum((1, 2)), head.sum((0, 2)), head.sum((0, 1))
    sagittal = np.abs(np.cross(geometry.across, geometry.down)).argmax() == 0
    if not head.any() or (sagittal and max(by_slice[0], by_slice[-1]) > 0.75 * by_slice.max()):
        return None
    row, column = (
        stride * np.average(np.arange(len(counts)), weights=counts) + stride // 2 for counts in (by_row, by_column)
    )
    start = np.average(geometry.origins[sampled, 0], weights=by_slice)
    return float(start + row * geometry.down[0] + column * geometry.across[0])


def _side(across: np.ndarray, midline: float) -> Side:
    """From the patient x of a lesion's outline, which grows towards the patient's left."""
    left = (across.max() - midline) / max(np.ptp(across), 1e-6)
    return "left" if left > 1 - _MIDLINE_SHARE else "right" if left < _MIDLINE_SHARE else "midline"
