"""The largest inputs that are read. Readers check them against a header, before they decode anything."""

import math
from collections.abc import Sequence

from tumordet.core.errors import InputError
from tumordet.core.messages.files import Unreadable

MAX_PIXELS = 64_000_000  # in one slice
MAX_VOXELS = 400_000_000  # in one scan
MAX_SLICES = 10_000
MIN_SIDE = 8
MAX_STRUCT_BYTES = 256_000_000  # of a MATLAB 5 struct, whose header gives no shapes
MAX_UNPACKED_BYTES = 10_000_000_000  # of a zip, with the zips inside it
MAX_ZIP_DEPTH = 3
MAX_LABELLED_SCANS = 500_000  # in all data folders together, since the search for copies compares every pair


def check_size(source: object, shape: Sequence[int]) -> None:
    """Refuse (rows, columns) or (slices, rows, columns) beyond the limits."""
    sides = [int(side) for side in shape]
    for count, limit, unit in (
        (math.prod(sides[-2:]), MAX_PIXELS, "pixels a slice"),
        (math.prod(sides), MAX_VOXELS, "voxels"),
        (math.prod(sides[:-2]), MAX_SLICES, "slices"),
    ):
        if count > limit:
            raise InputError(source, Unreadable.TOO_LARGE(shape=shape_text(sides), limit=limit, unit=unit))


def shape_text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))
