"""Scans that are already in memory. An object's library is never imported here: whoever holds one has loaded it."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.core.messages.files import BadArray, BadPicture
from tumordet.datasets.formats.arrays import read_array, read_placed_array
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.native import PillowSource
from tumordet.datasets.scan import Orientation, Scan

EXIF_ORIENTATIONS = {
    2: Orientation(flip_columns=True),
    3: Orientation(flip_rows=True, flip_columns=True),
    4: Orientation(flip_rows=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_columns=True),
    7: Orientation(transpose=True, flip_rows=True, flip_columns=True),
    8: Orientation(transpose=True, flip_rows=True),
}


def read_object(given: Any, frame: int | None, spacing: ArrayLike | None, affine: ArrayLike | None) -> Scan:
    """An array, or a Pillow, nibabel or SimpleITK image."""
    if isinstance(given, np.ndarray):
        if spacing is not None and affine is not None:
            raise InputError("array", BadArray.SPACING_AND_AFFINE())
        return read_array(given, spacing=spacing) if affine is None else read_placed_array(given, affine)
    if isinstance(given, Image.Image) and affine is None:
        return _read_pillow(given, spacing)
    source = type(given).__name__
    if spacing is not None or affine is not None:
        raise InputError(source, BadArray.HAS_OWN_GEOMETRY())
    if _is_a(given, "nibabel.spatialimages", "SpatialImage"):
        from tumordet.datasets.formats.nifti import read_nibabel

        return read_nibabel(given, frame)
    if _is_a(given, "SimpleITK", "Image"):
        from tumordet.datasets.formats.itk import read_itk_image

        with decoding("SimpleITK image", "an image of numbers"):
            return read_itk_image(given, "SimpleITK image", frame)
    raise InputError("input", BadArray.UNKNOWN_TYPE(type=source))


def dicom_datasets(given: object) -> list[Any]:
    """The pydicom datasets in one dataset, or in a list or tuple of them. Empty for anything else."""
    items = list(given) if isinstance(given, list | tuple) else [given]
    return items if all(_is_a(item, "pydicom", "Dataset") for item in items) else []


def _is_a(given: object, module: str, name: str) -> bool:
    return isinstance(given, getattr(sys.modules.get(module), name, ()))


def _read_pillow(image: Image.Image, spacing: ArrayLike | None) -> Scan:
    """The pixels stay on the image's own grid, and its EXIF rotation becomes the scan's orientation."""
    source = str(getattr(image, "filename", "") or "Pillow image")
    check_size(source, (image.height, image.width))
    with decoding(source, "a picture"):
        if getattr(image, "is_animated", False) and image.format != "MPO":  # a camera's JPEG may carry a preview
            raise InputError(source, BadPicture.PAGES_IN_MEMORY())
        is_grey = image.mode in ("L", "F") or image.mode.startswith("I")
        pixels = np.asarray(image if is_grey else image.convert("RGBA"))
        orientation = EXIF_ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), Orientation())
    return replace(read_array(pixels, source, spacing), orientation=orientation, native=PillowSource())
