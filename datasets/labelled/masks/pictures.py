"""Masks saved as pictures: in grey, in colour, or painted on a transparent layer."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.pictures import read_pages
from tumordet.datasets.labelled.masks.values import binary

_COLOUR = 1 << 24  # marks a value as red, green and blue, a byte each
_VOC_VOID = (224, 224, 192)  # the border that Pascal VOC draws round an object


def colour_value(red: int, green: int, blue: int) -> int:
    """The value that a colour has in a mask. A grey has its own level."""
    return red if red == green == blue else _COLOUR | red << 16 | green << 8 | blue


def voc_value(index: int) -> int:
    """The value of the colour that Pascal VOC's palette gives a class."""
    return colour_value(*(sum((index >> 3 * bit + at & 1) << 7 - bit for bit in range(3)) for at in range(3)))


def value_name(value: int) -> str:
    return f"#{value - _COLOUR:06x}" if value >= _COLOUR else str(value)


def brightness(values: np.ndarray) -> np.ndarray:
    """Each colour's strongest channel, so that a dark blue counts as much as a dark red."""
    if values.dtype != np.int32 or values.max() < _COLOUR:
        return values
    return np.maximum.reduce([values >> shift & 255 for shift in (0, 8, 16)])


def _colours(path: Path) -> np.ndarray:
    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    assert bgr is not None
    if bgr.dtype != np.uint8:
        return bgr.max(-1)
    blue, green, red = np.moveaxis(bgr.astype(np.int32), -1, 0)
    values = np.where((red == green) & (green == blue), red, _COLOUR | red << 16 | green << 8 | blue)
    values[values == colour_value(*_VOC_VOID)] = 0
    return values


def _with_alpha(path: Path, values: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    if alpha.min() == alpha.max():  # some programs leave an unused alpha channel at zero
        return values if alpha.any() or values.min() < values.max() else np.zeros_like(values)
    painted = binary(alpha)
    if painted.mean() <= 0.5:
        keeps_colours = binary(brightness(values * painted))[painted].all()
        return values * painted if keeps_colours else painted * np.uint8(255)
    if not (visible := values * (alpha > 0)).any() and painted[[0, 0, -1, -1], [0, -1, 0, -1]].any():
        raise InputError(path, Masks.TRANSPARENT_HOLE())
    return visible


def read_mask_picture(path: Path) -> np.ndarray:
    """(pages, rows, columns) of grey levels and `colour_value`s. What is transparent is 0."""
    pages = read_pages(path)
    with decoding(path, "a picture"), suppress(UnidentifiedImageError), Image.open(path) as picture:
        if len(pages) > 1 or picture.format == "JPEG":
            return pages
        values = pages[0] if Image.getmodebase(picture.mode) == "L" and picture.mode != "P" else _colours(path)
        if picture.has_transparency_data:
            alpha = np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))[..., 3]
            values = _with_alpha(path, values, alpha)
        return values[None]
    return pages
