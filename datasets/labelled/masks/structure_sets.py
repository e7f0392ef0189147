"""DICOM RTSTRUCT objects as masks: closed contours in patient space, filled by the even-odd rule."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.core.messages.labelled import Masks
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import text
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.masks.alignment import aligned, grid_coordinates
from tumordet.datasets.scan import Geometry, Scan

_ON_SLICE = 0.2  # of the step between slices: a contour this close to a slice was drawn on it
_FINE = 0.25  # mm; the pixel of the grid on which contours of other planes are filled


def _closed(item: Dataset) -> list[Dataset]:
    contours = item.get("ContourSequence") or ()
    return [one for one in contours if text(one, "ContourGeometricType").startswith("CLOSED")]


def structure_names(header: Dataset) -> list[tuple[int, str]]:
    """The number and name of each structure that has a closed contour. Plans list many that nobody drew."""
    drawn = {int(item.ReferencedROINumber) for item in header.get("ROIContourSequence") or () if _closed(item)}
    names = ((int(item.ROINumber), text(item, "ROIName")) for item in header.StructureSetROISequence)
    return [(number, name) for number, name in names if number in drawn]


def _filled(contours: list[np.ndarray], grid: Geometry, shape: tuple[int, ...]) -> np.ndarray:
    """Each contour on its nearest slice. One inside another is a hole."""
    mask = np.zeros(shape, bool)
    for points in contours:
        slices, offsets = grid_coordinates(points, grid)
        mask[slices[0]] ^= shapes.filled([offsets[:, :0:-1] + 0.5], shape[1:])
    return mask


def _own_grid(contours: list[np.ndarray], step: float) -> tuple[Geometry, tuple[int, int, int]]:
    """A fine grid in the planes of the contours. `step` is the thickness of a lone plane."""
    widest = max(contours, key=lambda points: np.ptp(points, axis=0).sum())
    axes = np.linalg.svd(widest - widest.mean(0), full_matrices=False)[2][::-1]  # the normal, down and across
    places = np.vstack(contours) @ axes.T
    depths = np.sort([points.mean(0) @ axes[0] for points in contours])
    depths = depths[np.diff(depths, prepend=-np.inf) > _FINE / 2]
    low = places.min(0)[1:] - _FINE
    rows, columns = np.ceil((places.max(0)[1:] - low) / _FINE).astype(int) + 2
    origins = depths[:, None] * axes[0] + low @ axes[1:]
    thickness = float(np.diff(depths).min()) if len(depths) > 1 else step
    return Geometry(origins, axes[1] * _FINE, axes[2] * _FINE, thickness), (len(depths), rows, columns)


def _structure(contours: list[np.ndarray], grid: Geometry, shape: tuple[int, ...]) -> np.ndarray:
    step = grid.step or 1
    slices, offsets = grid_coordinates(np.vstack(contours), grid)
    gaps = np.diff(np.unique(slices))
    skips_slices = len(gaps) > 1 and gaps.min() == gaps.max() > 1  # as when drawn on a series with thicker slices
    if abs(offsets[:, 0]).max() <= _ON_SLICE * step and not skips_slices:
        return _filled(contours, grid, shape)
    own, own_shape = _own_grid(contours, step)
    check_size("", own_shape)
    return aligned(_filled(contours, own, own_shape), own, shape, grid)


def structures_over(path: Path, numbers: tuple[int, ...], scan: Scan) -> np.ndarray:
    """The union of these structures on the scan's grid."""
    if scan.geometry is None:
        raise InputError("", Masks.SCAN_NOT_PLACED())
    with decoding(path, "a DICOM RTSTRUCT"):
        items = pydicom.dcmread(path, force=True).ROIContourSequence
        structures = [
            # A contour that is listed twice would erase itself.
            [np.reshape(flat, (-1, 3)) for flat in {tuple(shapes.numbers(one.ContourData)) for one in _closed(item)}]
            for item in items
            if int(item.ReferencedROINumber) in numbers
        ]
    mask = np.zeros(scan.pixels.shape, bool)
    for contours in structures:
        if outlines := [points for points in contours if len(points) >= 3]:
            mask |= _structure(outlines, scan.geometry, mask.shape)
    if numbers and not mask.any():
        raise InputError("", Masks.ELSEWHERE())
    return mask
