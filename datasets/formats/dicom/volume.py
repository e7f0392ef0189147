"""Decoding one stack into a scan."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.datasets.formats.arrays import working_type
from tumordet.datasets.formats.decoding import decoding, finite, grey
from tumordet.datasets.formats.dicom.frames import Frame, number, of_frame
from tumordet.datasets.formats.dicom.stacks import depths, in_order
from tumordet.datasets.orientation import WIDEST_STEP, orientation_for
from tumordet.datasets.scan import Geometry, Orientation, Scan

MISSING_FROM = 1.5  # a step this many times the usual one
SPARSE_FROM = 1.75  # a usual step this many times the slice thickness; clinical gaps reach half a slice
PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


@dataclass(frozen=True)
class DicomSource:
    """`Scan.native` of DICOM input. Both have one entry a slice, so a multi-frame file's dataset repeats."""

    datasets: tuple[Dataset, ...]  # without their pixels
    frames: tuple[int, ...]  # each slice's frame in its dataset, from 0


def read_volume(stack: list[Frame], frame: int | None, lost_files: bool) -> Scan:
    ordered, notes = in_order(stack, frame)
    first = ordered[0]
    check_size("", (len(ordered), *first.shape))
    pixels, datasets = _decode(ordered)
    along = depths(ordered)
    step, gaps = _step_and_gaps(along, datasets[0], first.index)
    if lost_files:
        gaps.append("Slices may be missing: files beside this series could not be read.")
    if first.spacing is None:
        notes.append("The headers give no pixel spacing, so sizes are in pixels.")
    if along is None and len(ordered) > 1:
        notes.append("The headers do not place the slices, so they are in their numbered order.")

    orientation, geometry = Orientation(), None
    if first.orientation:
        across, down = np.reshape(first.orientation, (2, 3))
        orientation = orientation_for(down, across)
        if first.spacing and first.position:
            origins = np.array([item.position for item in ordered])
            geometry = Geometry(origins, down * first.spacing[0], across * first.spacing[1], step)
    return Scan(
        str(first.path),
        pixels,
        (first.spacing[0], first.spacing[1]) if first.spacing else None,
        geometry,
        orientation,
        notes=(*notes, *gaps),
        has_gaps=bool(gaps),
        patient=first.person,
        native=DicomSource(datasets, tuple(item.index for item in ordered)),
    )


def _step_and_gaps(along: np.ndarray | None, header: Dataset, index: int) -> tuple[float | None, list[str]]:
    """The usual step between slices, and a sentence for each sign that anatomy was skipped."""
    if along is None or len(along) < 2:
        return None, []
    steps = np.sort(np.diff(along))
    step = float(steps[(len(steps) - 1) // 2])
    thickness = number(of_frame(header, index, "PixelMeasuresSequence", "SliceThickness"))
    gaps = []
    if steps[-1] > MISSING_FROM * step:
        gaps.append(f"Slices are missing: most are {step:.1f} mm apart, but the widest gap is {steps[-1]:.1f} mm.")
    if 0 < SPARSE_FROM * (thickness or number(header.get("SpacingBetweenSlices"))) < step or step > WIDEST_STEP:
        thick = f" and {thickness:.1f} mm thick" if thickness else ""
        gaps.append(f"The slices are {step:.1f} mm apart{thick}, so there are gaps between them.")
    return step, gaps


def _decode(ordered: list[Frame]) -> tuple[np.ndarray, tuple[Dataset, ...]]:
    """One file at a time into one array, which keeps the stored integer type unless a rescale needs float32."""
    places: defaultdict[Path, dict[int, int]] = defaultdict(dict)
    for place, frame in enumerate(ordered):
        places[frame.path][frame.index] = place
    pixels = np.empty(0)
    datasets: dict[Path, Dataset] = {}
    for path, wanted in places.items():
        with decoding(path, "a DICOM image"):
            dataset = datasets[path] = pydicom.dcmread(path, force=True)
            for index, plane in enumerate(_planes(path, dataset)):
                if index in wanted:
                    if not pixels.size:
                        pixels = np.zeros((len(ordered), *plane.shape), plane.dtype)
                    elif not np.can_cast(plane.dtype, pixels.dtype):
                        pixels = pixels.astype(working_type(np.result_type(plane, pixels)))
                    pixels[wanted.pop(index)] = plane
            if wanted:
                raise EOFError
        for keyword in PIXEL_KEYWORDS:
            dataset.pop(keyword, None)
    if dataset.get("PhotometricInterpretation") == "MONOCHROME1":
        np.subtract(finite(pixels).max(), pixels, out=pixels)
        pixels = pixels.view(f"u{pixels.itemsize}") if pixels.dtype.kind == "i" else pixels  # it may have wrapped
    return finite(pixels), tuple(datasets[frame.path] for frame in ordered)


def _can_decode(dataset: Dataset) -> bool:
    syntax = dataset.file_meta.TransferSyntaxUID
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        return False
    # pydicom decodes lossy JPEG above 8 bits only with pylibjpeg, whose JPEG part is GPL and so is not installed.
    is_deep_lossy = syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8
    return "pylibjpeg" in decoder.available_plugins if is_deep_lossy else decoder.is_available


def _planes(path: Path, dataset: Dataset) -> Iterator[np.ndarray]:
    """Each frame in grey, with its own slope and intercept applied."""
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little_endian = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    if not _can_decode(dataset):
        kind = f"{dataset.file_meta.TransferSyntaxUID.name}, {dataset.BitsStored} bits"
        raise InputError(path, f"its compression is not read ({kind}); export it uncompressed")
    for index, stored in enumerate(iter_pixels(dataset)):
        plane = apply_color_lut(stored, dataset) if dataset.PhotometricInterpretation == "PALETTE COLOR" else stored
        plane = grey(plane) if plane.ndim == 3 else plane
        slope = number(of_frame(dataset, index, "PixelValueTransformationSequence", "RescaleSlope")) or 1.0
        intercept = number(of_frame(dataset, index, "PixelValueTransformationSequence", "RescaleIntercept"))
        if (slope, intercept) != (1, 0):
            plane = plane.astype(np.float32) * slope + intercept
        yield plane.astype(working_type(plane.dtype), copy=False)
