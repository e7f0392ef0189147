"""Decoding the pixels of DICOM files, in grey and with their rescale applied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels

from tumordet.core.errors import InputError
from tumordet.core.messages import Message
from tumordet.core.messages.dicom import BadDicom
from tumordet.datasets.formats.colour import not_mri
from tumordet.datasets.formats.decoding import decoding, finite, grey, working_type
from tumordet.datasets.formats.dicom.frames import Frame, number, of_frame
from tumordet.datasets.formats.isolation import run_isolated

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


def decode(ordered: list[Frame]) -> tuple[np.ndarray, tuple[Dataset, ...], Message | None]:
    """The pixels, each slice's dataset, and whether the middle slice's colours show that this is no MRI.

    One file at a time goes into one array, which keeps the stored integer type unless a rescale needs float32.
    """
    places: defaultdict[Path, dict[int, int]] = defaultdict(dict)
    for place, frame in enumerate(ordered):
        places[frame.path][frame.index] = place
    pixels, colours = np.empty(0), None
    datasets: dict[Path, Dataset] = {}
    paddings: dict[int, np.ndarray] = {}  # by place, as packed bits
    for path, wanted in places.items():
        with decoding(path, "a DICOM image"):
            dataset = datasets[path] = pydicom.dcmread(path, force=True)
            for index, stored in enumerate(stored_planes(path, dataset)):
                if (place := wanted.pop(index, -1)) < 0:
                    continue
                plane = _rescaled(stored, dataset, index)
                if not pixels.size:
                    pixels = np.zeros((len(ordered), *plane.shape), plane.dtype)
                elif not np.can_cast(plane.dtype, pixels.dtype):
                    pixels = pixels.astype(working_type(np.result_type(plane, pixels)))
                pixels[place] = plane
                if (padding := _padding(stored, dataset)) is not None:
                    paddings[place] = np.packbits(padding)
                if stored.ndim == 3 and place == len(ordered) // 2:
                    colours = not_mri(stored)
            if wanted:
                raise EOFError
            is_inverted = dataset.get("PhotometricInterpretation") == "MONOCHROME1"
        for keyword in PIXEL_KEYWORDS:
            dataset.pop(keyword, None)
    _fill_padding(finite(pixels), paddings, is_inverted)
    if is_inverted:
        np.subtract(pixels.max(), pixels, out=pixels)
        pixels = pixels.view(f"u{pixels.itemsize}") if pixels.dtype.kind == "i" else pixels  # it may have wrapped
    return pixels, tuple(datasets[frame.path] for frame in ordered), colours


def stored_planes(path: Path, dataset: Dataset) -> Iterable[np.ndarray]:
    """Each frame of the file that `dataset` was read from, as stored.

    The JPEG decoders abort their process on some damaged frames, so compressed files are decoded in a worker.
    """
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    syntax = dataset.file_meta.TransferSyntaxUID
    if not _can_decode(dataset):
        raise InputError(path, BadDicom.COMPRESSION(syntax=syntax.name, bits=int(dataset.BitsStored)))
    return run_isolated(_decode_file, path.absolute()) if syntax.is_compressed else iter_pixels(dataset)


def _decode_file(path: Path) -> list[np.ndarray]:
    return list(iter_pixels(pydicom.dcmread(path, force=True)))


def _can_decode(dataset: Dataset) -> bool:
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        return False
    # pydicom decodes lossy JPEG above 8 bits only with pylibjpeg, whose JPEG part is GPL and so is not installed.
    is_deep_lossy = syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8
    return "pylibjpeg" in decoder.available_plugins if is_deep_lossy else decoder.is_available


def _rescaled(stored: np.ndarray, dataset: Dataset, index: int) -> np.ndarray:
    """The frame in grey, with its own slope and intercept applied."""
    plane = apply_color_lut(stored, dataset) if dataset.PhotometricInterpretation == "PALETTE COLOR" else stored
    plane = grey(plane) if plane.ndim == 3 else plane
    slope = number(of_frame(dataset, index, "PixelValueTransformationSequence", "RescaleSlope")) or 1.0
    intercept = number(of_frame(dataset, index, "PixelValueTransformationSequence", "RescaleIntercept"))
    if (slope, intercept) != (1, 0):
        plane = plane.astype(np.float32) * slope + intercept
    return plane.astype(working_type(plane.dtype), copy=False)


def _padding(stored: np.ndarray, dataset: Dataset) -> np.ndarray | None:
    """The pixels that the header calls padding. Writers mix up its sign, so it is taken in the pixels' own type."""
    value = dataset.get("PixelPaddingValue")
    if not isinstance(value, int) or stored.ndim != 2 or stored.dtype.kind == "f":
        return None
    limit = dataset.get("PixelPaddingRangeLimit")
    low, high = np.sort(np.array([value, limit if isinstance(limit, int) else value]).astype(stored.dtype))
    return (stored >= low) & (stored <= high)


def _fill_padding(pixels: np.ndarray, paddings: dict[int, np.ndarray], is_inverted: bool) -> None:
    """Give padding the value of air: zero, or the darkest value where that is below zero or the scale is inverted."""

    def masks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for place, bits in paddings.items():
            yield pixels[place], np.unpackbits(bits, count=pixels[place].size).view(bool).reshape(pixels[place].shape)

    rests = (plane[~mask] for plane, mask in masks() if not mask.all())
    air = max((rest.max() for rest in rests), default=0) if is_inverted else min([0, *(rest.min() for rest in rests)])
    for plane, mask in masks():
        plane[mask] = air
