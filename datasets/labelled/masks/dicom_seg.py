"""DICOM SEG objects as masks, and the way in to RTSTRUCT objects."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import pydicom
from pydicom import Dataset

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.core.messages.labelled import Masks
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import number, of_frame, read_header, text
from tumordet.datasets.formats.dicom.pixels import stored_planes
from tumordet.datasets.labelled.masks.alignment import aligned
from tumordet.datasets.labelled.masks.structure_sets import structure_names, structures_over
from tumordet.datasets.scan import Geometry, Scan


def _source_image(dataset: Dataset, index: int) -> tuple[str, int]:
    """The SOP instance, and its frame from 0, that a frame of the SEG was drawn on."""
    source = (of_frame(dataset, index, "DerivationImageSequence", "SourceImageSequence") or [Dataset()])[0]
    return text(source, "ReferencedSOPInstanceUID"), int(number(source.get("ReferencedFrameNumber"), 1)) - 1


def _grid(dataset: Dataset, positions: list[tuple[float, ...]]) -> Geometry | None:
    spacing = of_frame(dataset, 0, "PixelMeasuresSequence", "PixelSpacing")
    orientation = of_frame(dataset, 0, "PlaneOrientationSequence", "ImageOrientationPatient")
    if not (spacing and orientation and all(positions)):
        return None
    across, down = np.array(orientation, float).reshape(2, 3)
    step = number(of_frame(dataset, 0, "PixelMeasuresSequence", "SpacingBetweenSlices"))
    return Geometry(np.array(positions), down * float(spacing[0]), across * float(spacing[1]), abs(step) or None)


def _frames(path: Path, dataset: Dataset) -> Iterator[np.ndarray]:
    """Each frame, with the number of its segment where that is present and 0 elsewhere."""
    for index, values in enumerate(stored_planes(path, dataset)):
        if dataset.SegmentationType == "LABELMAP":
            yield values
        else:
            segment = of_frame(dataset, index, "SegmentIdentificationSequence", "ReferencedSegmentNumber")
            yield (values > number(dataset.get("MaximumFractionalValue"), 1) / 2) * np.uint16(segment)


def _header(path: Path) -> Dataset:
    header = read_header(path)
    if header.get("Modality") == "SEG":
        check_size(path, (int(header.get("NumberOfFrames") or 1), header.Rows, header.Columns))
    elif header.get("Modality") != "RTSTRUCT":
        raise InputError(path, Masks.NOT_A_MASK())
    return header


def dicom_contents(path: Path) -> tuple[Literal["segments", "structures"], list[int], list[tuple[int, str]]]:
    """The kind of a SEG or RTSTRUCT, the numbers of the segments that are not empty, and each number's name."""
    with decoding(path, "a DICOM SEG or RTSTRUCT"):
        if (header := _header(path)).Modality == "RTSTRUCT":
            names = structure_names(header)
            return "structures", [value for value, _ in names], names
        names = [(int(item.SegmentNumber), text(item, "SegmentLabel")) for item in header.SegmentSequence]
        frames = _frames(path, pydicom.dcmread(path, force=True))
        return "segments", sorted({int(value) for frame in frames for value in np.unique(frame[frame > 0])}), names


def _by_source_image(planes: np.ndarray, sources: list[tuple[str, int]], scan: Scan) -> np.ndarray:
    """A SEG on a scan that has no place in the patient, by the image that each frame names."""
    images = zip(getattr(scan.native, "datasets", ()), getattr(scan.native, "frames", ()), strict=True)
    slices = {(text(dataset, "SOPInstanceUID"), frame): index for index, (dataset, frame) in enumerate(images)}
    if planes.shape[1:] != scan.pixels.shape[1:] or not slices.keys() >= set(sources):
        raise InputError("", Masks.OTHER_IMAGES())
    mask = np.zeros(scan.pixels.shape, bool)
    mask[[slices[source] for source in sources]] = planes
    return mask


def dicom_over(path: Path, segments: tuple[int, ...], scan: Scan) -> np.ndarray:
    """The union of these segments of a SEG or RTSTRUCT, on the scan's grid."""
    with decoding(path, "a DICOM SEG or RTSTRUCT"):
        if _header(path).Modality == "RTSTRUCT":
            return structures_over(path, segments, scan)
        dataset = pydicom.dcmread(path, force=True)
        planes: dict[object, np.ndarray] = {}
        places = {}
        for index, values in enumerate(_frames(path, dataset)):
            position = of_frame(dataset, index, "PlanePositionSequence", "ImagePositionPatient") or ()
            place = (tuple(round(float(value), 3) for value in position), _source_image(dataset, index))
            key = place[0] or place[1]
            planes[key], places[key] = np.isin(values, segments) | planes.get(key, False), place
        grid = _grid(dataset, [position for position, _ in places.values()])
    mask = np.array(list(planes.values()))
    if grid and scan.geometry:
        return aligned(mask, grid, scan.pixels.shape, scan.geometry)
    return _by_source_image(mask, [source for _, source in places.values()], scan)
