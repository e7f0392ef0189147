"""A volume in one standard axis order, and the slices of it that are read.

The standard order is the same however the scan was stored: axis 0 runs from the top of the head down, axis 1 from
front to back, and axis 2 from the patient's right to left. A slice across any axis is then upright as it is: axial,
coronal and sagittal in that order.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tumordet.datasets.scan import Scan, Slice
from tumordet.detector.volume.windows import Window

_AXES_IN_LPS = np.array([(0, 0, -1), (0, 1, 0), (1, 0, 0)])
_UNPLACED_STEP_MM = 5.0  # assumed between slices that have no distances, only to choose how they are read
_UNPLACED_FIELD_MM = 240.0  # likewise, across a slice

SHARP_UP_TO_MM = 2.0  # a plane whose pixels are this fine has a whole vote
USABLE_BELOW_MM = 3.5  # and its vote falls to nothing here
NARROWEST_PLANE_MM = 80.0  # a thinner slab does not look like a head from the side
READ_EVERY_MM = 2.0  # where there are several planes; a lone plane is read twice as closely


def slice_positions(scan: Scan) -> np.ndarray | None:
    """Each slice's distance from the first along their normal, in mm. None where the scan has no distances."""
    geometry = scan.geometry
    if geometry is None or not geometry.step or len(scan) < 2:
        return None
    normal = np.cross(geometry.across, geometry.down)
    return np.abs((geometry.origins - geometry.origins[0]) @ normal) / np.linalg.norm(normal)


@dataclass(frozen=True)
class StandardVolume:
    pixels: np.ndarray  # a view of the scan's, in the standard order
    positions: tuple[np.ndarray, ...]  # for each axis, of its voxels' centres in mm, rising
    steps: tuple[float, ...]  # for each axis, the usual distance between them
    stored_axis: int  # the axis across which the scan's own slices lie
    reversed: bool  # the scan's slices run against that axis
    regular: bool  # the slices are evenly spaced, so that other planes can be cut

    @classmethod
    def of(cls, scan: Scan) -> Self:
        along, geometry, axis, backwards = slice_positions(scan), scan.geometry, 0, False
        placed = along is not None and scan.spacing is not None
        if geometry is not None:
            axis = int(np.abs(_AXES_IN_LPS @ np.cross(geometry.across, geometry.down)).argmax())
            backwards = bool(_AXES_IN_LPS[axis] @ (geometry.origins[-1] - geometry.origins[0]) < 0)
        step = geometry.step if geometry and geometry.step else _UNPLACED_STEP_MM
        along = np.arange(len(scan)) * step if along is None else along
        stored = scan.pixels[:: -1 if backwards else 1]
        # An orientation flips the first two axes, so the slices wait on the last.
        turned = stored.transpose((2, 1, 0) if scan.orientation.transpose else (1, 2, 0))
        upright = copy.replace(scan.orientation, transpose=False).apply(turned)
        in_plane = list(scan.upright(0).spacing or [_UNPLACED_FIELD_MM / max(upright.shape[:2])] * 2)
        positions = [np.arange(count) * pixel for count, pixel in zip(upright.shape, in_plane, strict=False)]
        positions.insert(axis, along[-1] - along[::-1] if backwards else along)
        in_plane.insert(axis, step)
        regular = placed and bool(np.abs(np.diff(along) - step).max() < 0.25 * step)
        steps = tuple(round(float(side), 3) for side in in_plane)  # formats round them differently
        pixels = np.moveaxis(upright, 2, axis)
        return cls(pixels, tuple(positions), steps, axis, backwards, regular)

    def plane_weights(self) -> dict[int, float]:
        """The share of the vote that each usable plane has, by the axis that it lies across."""
        if not self.regular:
            return {self.stored_axis: 1.0}
        coarsest = [max(self.steps[other] for other in range(3) if other != axis) for axis in range(3)]
        narrowest = [min(self.positions[other][-1] for other in range(3) if other != axis) for axis in range(3)]
        weights = np.interp(coarsest, (SHARP_UP_TO_MM, USABLE_BELOW_MM), (1, 0))
        weights[np.less(narrowest, NARROWEST_PLANE_MM)] = 0
        if not weights.any():
            # The plane with the most of the head in it, counted in pixels; among equals, the scan's own.
            return {min(range(3), key=lambda axis: (self.pixels.shape[axis], axis != self.stored_axis)): 1.0}
        return {axis: float(weight / weights.sum()) for axis, weight in enumerate(weights) if weight}

    def sampled(self, axis: int, first: int) -> range:
        """The slices to read across an axis. One of them is `first`, the head's edge, so margins change nothing."""
        every_mm = READ_EVERY_MM / (1 if len(self.plane_weights()) > 1 else 2)
        stride = max(1, int(every_mm / self.steps[axis] + 0.05)) if self.regular else 1
        return range(first % stride, self.pixels.shape[axis], stride)

    def slice(self, axis: int, index: int) -> Slice:
        down, across = (step for other, step in enumerate(self.steps) if other != axis)
        return Slice(np.ascontiguousarray(np.moveaxis(self.pixels, axis, 0)[index]), (down, across))

    def stored_index(self, index: int) -> int:
        """The number in the scan of a slice across the stored axis."""
        return self.pixels.shape[self.stored_axis] - 1 - index if self.reversed else index

    def upright_masks(self, block: np.ndarray, window: Window) -> Iterator[tuple[int, np.ndarray]]:
        """Cut a block of bool, which fills a window, along the scan's own slices: each index and mask."""
        axis = self.stored_axis
        top, left = (span.start for other, span in enumerate(window) if other != axis)
        for index, cut in enumerate(np.moveaxis(block, axis, 0), window[axis].start):
            if cut.any():
                mask = np.zeros(np.moveaxis(self.pixels, axis, 0).shape[1:], bool)
                mask[top : top + cut.shape[0], left : left + cut.shape[1]] = cut
                yield self.stored_index(index), mask
