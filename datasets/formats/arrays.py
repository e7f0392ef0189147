"""NumPy arrays as scans: a picture, an RGB picture, (slices, rows, columns), or any volume with its affine."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size, shape_text
from tumordet.core.messages.files import BadArray
from tumordet.core.messages.scans import ScanNote
from tumordet.datasets.formats.colour import not_mri
from tumordet.datasets.formats.decoding import decoding, finite, grey, working_type
from tumordet.datasets.formats.grids import RAS_TO_LPS, geometry_of, is_grid, scan_on_grid
from tumordet.datasets.native import ArraySource
from tumordet.datasets.orientation import WIDEST_STEP
from tumordet.datasets.scan import Scan

CHANNELS = (3, 4)


def read_npy(path: Path) -> Scan:
    with decoding(path, "a NumPy array of numbers"):
        return read_array(np.load(path, mmap_mode="r", allow_pickle=False), str(path))


def read_array(array: np.ndarray, source: str = "array", spacing: ArrayLike | None = None) -> Scan:
    """Slices are taken as upright. `spacing` is in mm, along each axis. The array is neither changed nor kept."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim == 3 and array.shape[2] not in CHANNELS:
        _refuse_doubtful_stack(array, source)
    scan = scan_of(array, source)
    if len(scan) > 1:
        scan = replace(scan, notes=(ScanNote.BARE_ARRAY(),))
    if spacing is None:
        return scan
    return _with_spacing(scan, spacing, 3 if array.ndim == 3 and array.shape[2] not in CHANNELS else 2)


def read_placed_array(array: np.ndarray, affine: ArrayLike, source: str = "array") -> Scan:
    """`affine` leads from the array's indices to RAS millimetres, as nibabel's does."""
    matrix = _numbers(affine)
    if matrix.shape != (4, 4) or not is_grid(matrix):
        raise InputError(source, BadArray.AFFINE())
    _refuse_odd_array(array, source)
    check_size(source, array.shape[::-1])
    voxels = finite(np.array(array.T, working_type(array.dtype), order="C", ndmin=3)).T
    scan, axes = scan_on_grid(source, voxels, RAS_TO_LPS @ matrix[:3])
    return replace(scan, native=ArraySource(array.shape, matrix, axes))


def scan_of(array: np.ndarray, source: str) -> Scan:
    """A finite copy of a picture, an RGB picture or a stack, in a type that OpenCV takes."""
    _refuse_odd_array(array, source)
    coloured = array.ndim == 3 and array.shape[2] in CHANNELS
    check_size(source, array.shape[:2] if coloured else array.shape)
    plain = grey(array) if coloured else array
    pixels = finite(np.array(plain, working_type(plain.dtype), order="C", ndmin=3))
    return Scan(source, pixels, not_mri=not_mri(array) if coloured else None)


def _with_spacing(scan: Scan, spacing: ArrayLike, count: int) -> Scan:
    steps = _numbers(spacing)
    steps = steps if steps.ndim else steps.repeat(count)
    if steps.shape != (count,) or not (np.isfinite(steps) & (steps > 0)).all():
        raise InputError(scan.source, BadArray.SPACING(count=count))
    scan = replace(scan, spacing=(float(steps[-2]), float(steps[-1])))
    if len(scan) == 1:
        return scan
    geometry = replace(geometry_of(np.eye(3, 4) * [*steps[::-1], 0], (2, 1, 0), len(scan)), oriented=False)
    if steps[0] > WIDEST_STEP:
        scan = replace(scan, notes=(*scan.notes, ScanNote.WIDE_STEP(step=float(steps[0]))), has_gaps=True)
    return replace(scan, geometry=geometry)


def _numbers(given: ArrayLike) -> np.ndarray:
    """Empty where `given` is not numbers."""
    try:
        return np.array(given, float)
    except TypeError, ValueError:
        return np.empty(0)


def _refuse_odd_array(array: np.ndarray, source: str) -> None:
    if array.dtype.kind not in "buif":
        raise InputError(source, BadArray.NOT_REAL(type=array.dtype.name))
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(source, BadArray.SHAPE(shape=shape_text(array.shape)))


def _refuse_doubtful_stack(array: np.ndarray, source: str) -> None:
    first, middle, last = array.shape
    if first == 3:
        raise InputError(source, BadArray.RGB_OR_SLICES(shape=shape_text(array.shape)))
    if first == middle > last or 2 * last < min(first, middle):
        raise InputError(source, BadArray.SLICES_LAST(shape=shape_text(array.shape)))
