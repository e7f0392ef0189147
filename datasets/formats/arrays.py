"""NumPy arrays as scans: a picture, an RGB picture, or (slices, rows, columns)."""

from pathlib import Path

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size, shape_text
from tumordet.datasets.formats.decoding import decoding, finite, grey
from tumordet.datasets.scan import Scan

CHANNELS = (3, 4)


def read_npy(path: Path) -> Scan:
    with decoding(path, "a NumPy array of numbers"):
        return read_array(np.load(path, mmap_mode="r", allow_pickle=False), str(path))


def read_array(array: np.ndarray, source: str = "array") -> Scan:
    """Slices are taken as upright. The array is neither changed nor kept."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim == 3 and array.shape[2] not in CHANNELS:
        _refuse_doubtful_stack(array, source)
    return Scan(source, as_slices(array, source))


def as_slices(array: np.ndarray, source: object) -> np.ndarray:
    """A finite (slices, rows, columns) copy of a picture, an RGB picture or a stack, in a type that OpenCV takes."""
    if array.dtype.kind not in "buif":
        raise InputError(source, f"holds {array.dtype.name} values, not real numbers")
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(
            source,
            f"has shape ({shape_text(array.shape)}); give rows x columns, rows x columns x RGB, "
            "or slices x rows x columns",
        )
    coloured = array.ndim == 3 and array.shape[2] in CHANNELS
    check_size(source, array.shape[:2] if coloured else array.shape)
    plain = grey(array) if coloured else array
    return finite(np.array(plain, working_type(plain.dtype), order="C", ndmin=3))


def working_type(stored: np.dtype) -> np.dtype:
    """Integers of up to 16 bits stay as they are, in this machine's byte order. The rest become float32."""
    return stored.newbyteorder("=") if stored.kind in "ui" and stored.itemsize <= 2 else np.dtype(np.float32)


def _refuse_doubtful_stack(array: np.ndarray, source: str) -> None:
    first, middle, last = array.shape
    shape = shape_text(array.shape)
    if first == 3:
        raise InputError(
            source, f"{shape} may be RGB or three slices; put colour last, or pass the slices one at a time"
        )
    if first == middle > last or 2 * last < min(first, middle):
        raise InputError(source, f"{shape} seems to have its slices last; put them first, with np.moveaxis(a, -1, 0)")
