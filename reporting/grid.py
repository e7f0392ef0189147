"""The regular grid on which a NIfTI file or a DICOM SEG holds a scan's slices."""

from dataclasses import dataclass

import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.exports import Unfit
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult
from tumordet.reporting.reslicing import normal_of

EVEN_WITHIN = 0.1  # of the step; headers round positions
SHEARED_FROM = 0.25  # pixels, from the first slice to the last
SLOTS_A_SLICE = 4  # at most, which bounds the size of a grid that is mostly gaps


class UnfitSourceError(Exception):
    """The scan cannot be written truthfully in a format."""

    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Grid:
    """Evenly spaced slots for slices. A missing slice leaves its slot empty."""

    affine: np.ndarray  # 4 x 4, from column, row and slot to LPS millimetres
    slots: np.ndarray  # (slices,)
    step: float  # along the normal; 1 for a lone slice
    is_sheared: bool

    @classmethod
    def of(cls, scan: Scan, result: ScanResult) -> Grid:
        """Raises UnfitSourceError where no grid would give the result's lesions their place and volume."""
        geometry = scan.geometry
        if geometry is None:
            raise UnfitSourceError(Unfit.UNPLACED())
        offsets, normal = geometry.origins - geometry.origins[0], normal_of(geometry)
        steps = np.diff(offsets @ normal, prepend=0) / (geometry.step or 1)
        slots = steps.round().cumsum().astype(int)
        onward = offsets[-1] / slots[-1] if slots[-1] else normal
        step = float(onward @ normal)
        misplaced = np.abs(np.outer(slots, onward) - offsets).max()
        if misplaced > EVEN_WITHIN * step or (np.diff(slots) < 1).any() or slots[-1] >= SLOTS_A_SLICE * len(slots):
            raise UnfitSourceError(Unfit.UNEVEN())
        shift = np.linalg.norm(onward - step * normal) * slots[-1]
        is_sheared = bool(shift > SHEARED_FROM * np.linalg.norm([geometry.down, geometry.across], axis=1).min())
        columns = [geometry.across, geometry.down, onward if is_sheared else step * normal, geometry.origins[0]]
        grid = cls(np.vstack([np.column_stack(columns), (0, 0, 0, 1)]), slots, step, is_sheared)
        if grid.missing and not grid._keeps_volumes(result):
            raise UnfitSourceError(Unfit.GAP_IN_LESION())
        return grid

    @property
    def missing(self) -> int:
        return int(self.slots[-1]) + 1 - len(self.slots)

    def filled(self, volume: np.ndarray, blank: float = 0) -> np.ndarray:
        """(slices, rows, columns) as (slots, rows, columns)."""
        if not self.missing:
            return volume
        whole = np.full((self.slots[-1] + 1, *volume.shape[1:]), blank, volume.dtype)
        whole[self.slots] = volume
        return whole

    def _keeps_volumes(self, result: ScanResult) -> bool:
        """A lesion's volume counts the gaps inside it, which a grid leaves empty."""
        voxels = sum(finding.area_px or 0 for one in result.slices for finding in one.findings)
        measured = sum(lesion.volume_ml or 0 for lesion in result.lesions)
        on_grid = voxels * abs(np.linalg.det(self.affine)) / 1000
        return bool(np.isclose(on_grid, measured, rtol=0.002, atol=0.001 * len(result.lesions)))
