"""The two perpendicular diameters of the RANO criteria, measured in the same planes at both visits."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from tumordet.datasets.orientation import PLANES
from tumordet.inference.follow_up.visits import Visit
from tumordet.reporting.reslicing import Voxels, normal_of, own_axes, transformed

THICK_FROM_MM = 2.0  # thicker slices are measured as acquired, since other planes through them are blurred
SAMPLES_ACROSS = 120  # a lesion
FINEST_MM = 0.2
MOST_PLANES = 60


@dataclass(frozen=True)
class Planes:
    """Parallel planes through a head, in one scan's millimetres."""

    origin: np.ndarray  # a point in one of them
    axes: np.ndarray  # unit rows: the normal, then two directions in the planes
    step: float

    def moved(self, transform: np.ndarray) -> Planes:
        return Planes(transformed(transform, self.origin), self.axes @ transform[:3, :3].T, self.step)


def measuring_planes(earlier: Visit, later: Visit) -> tuple[Visit, str, Planes]:
    """The scan that sets the planes, their name, and the planes. They are the slices of the scan with the thicker
    ones, or axial planes where both scans have thin slices."""
    reference = later if later.step > max(1.05 * earlier.step, THICK_FROM_MM) else earlier
    axes = own_axes(reference.geometry)
    acquired = int(np.abs(axes @ normal_of(reference.geometry)).argmax())
    axis = acquired if reference.step > THICK_FROM_MM else PLANES.index("axial")
    return reference, PLANES[axis], Planes(reference.geometry.origins[0], np.roll(axes, -axis, 0), reference.step)


def perpendicular_diameters(visit: Visit, number: int, planes: Planes) -> tuple[float, float]:
    """The longest diameter and the longest at right angles to it, in mm, in the plane where their product is greatest.

    The mask is interpolated to far finer pixels, so that neither scan's own pixels set the result.
    """
    geometry = visit.geometry
    places = (visit.points[number] - planes.origin) @ planes.axes.T
    margin = np.abs(planes.axes @ np.transpose([geometry.down, geometry.across, normal_of(geometry) * visit.step]))
    least, greatest = places.min(0) - margin.sum(1), places.max(0) + margin.sum(1)
    pixel_mm = max((greatest - least)[1:].max() / SAMPLES_ACROSS, FINEST_MM)
    across = np.stack(np.meshgrid(*(np.arange(least[axis], greatest[axis], pixel_mm) for axis in (1, 2))), -1)
    flat = planes.origin + across @ planes.axes[1:]
    mask = (visit.labels == number).view(np.uint8)

    def in_plane(depth: float) -> tuple[float, float]:
        return _diameters(Voxels.at(visit.scan, flat + depth * planes.axes[0]).linear(mask) >= 0.5, pixel_mm)

    numbers = np.arange(np.ceil(least[0] / planes.step), greatest[0] / planes.step)
    found = [in_plane(depth) for depth in numbers[:: len(numbers) // MOST_PLANES + 1] * planes.step]
    best = max(found, key=np.prod, default=(0.0, 0.0))
    return best if best[0] else in_plane(places[0, 0])  # a lesion can lie wholly between two planes


def _diameters(region: np.ndarray, pixel_mm: float) -> tuple[float, float]:
    """Of the largest piece, since a diameter does not cross from one piece to another."""
    pieces, count = ndimage.label(region)
    if not count:
        return 0.0, 0.0
    points = np.argwhere(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax())
    hull = cv2.convexHull(points.astype(np.int32))[:, 0]
    spans = (hull[:, None] - hull).reshape(-1, 2)
    longest = spans[np.linalg.norm(spans, axis=1).argmax()]
    length = float(np.linalg.norm(longest))
    along = longest / length if length else np.array((1.0, 0.0))
    strips, offsets = (points @ along).round(), points @ (-along[1], along[0])
    strips = (strips - strips.min() + 1).astype(int)
    used = np.unique(strips)
    width = np.subtract(ndimage.maximum(offsets, strips, used), ndimage.minimum(offsets, strips, used)).max()
    # The outermost samples lie about a quarter of a pixel inside the edge.
    return (length + 0.5) * pixel_mm, (float(width) + 0.5) * pixel_mm
