"""DICOM SEG objects as masks."""

import re
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.pixels import iter_pixels

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import number, of_frame, read_header, text
from tumordet.datasets.scan import Geometry, Scan

_NOT_TUMOR = re.compile(
    r"edema|background|ventricle|matter|\bcsf\b|cerebrospinal|skull|cavity|^(whole )?brain$|\bnormal\b", re.IGNORECASE
)


def _tumor_segments(dataset: Dataset) -> list[int]:
    segments = dataset.SegmentSequence
    return [int(item.SegmentNumber) for item in segments if not _NOT_TUMOR.search(text(item, "SegmentLabel"))]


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


def read_seg(path: Path) -> Scan:
    """The union of the tumour segments, a plane for each place. `native` lists each plane's source image."""
    with decoding(path, "a DICOM SEG"):
        header = read_header(path)
        if header.get("Modality") != "SEG":
            raise InputError(path, "is a DICOM image, where a mask must be a DICOM SEG")
        check_size(path, (int(header.get("NumberOfFrames") or 1), header.Rows, header.Columns))
        dataset = pydicom.dcmread(path, force=True)
        wanted, kind = _tumor_segments(dataset), dataset.SegmentationType
        if not wanted:
            raise InputError(path, "none of its segments is a tumour")
        planes: dict[object, np.ndarray] = {}
        places = {}
        for index, values in enumerate(iter_pixels(dataset)):
            if kind == "LABELMAP":
                plane = np.isin(values, wanted)
            else:
                segment = of_frame(dataset, index, "SegmentIdentificationSequence", "ReferencedSegmentNumber")
                plane = (values > number(dataset.get("MaximumFractionalValue"), 1) / 2) & (segment in wanted)
            position = of_frame(dataset, index, "PlanePositionSequence", "ImagePositionPatient") or ()
            place = (tuple(round(float(value), 3) for value in position), _source_image(dataset, index))
            key = place[0] or place[1]
            planes[key], places[key] = plane | planes.get(key, False), place
        grid = _grid(dataset, [position for position, _ in places.values()])
        sources = [source for _, source in places.values()]
        return Scan(str(path), np.array(list(planes.values())), geometry=grid, native=sources)


def by_source_image(seg: Scan, scan: Scan) -> np.ndarray:
    """A SEG on a scan that has no place in the patient, by the image that each frame names."""
    images = zip(getattr(scan.native, "datasets", ()), getattr(scan.native, "frames", ()), strict=True)
    slices = {(text(dataset, "SOPInstanceUID"), frame): index for index, (dataset, frame) in enumerate(images)}
    if seg.pixels.shape[1:] != scan.pixels.shape[1:] or not slices.keys() >= set(seg.native):
        raise ValueError("it was drawn on other images")
    planes = np.zeros(scan.pixels.shape, bool)
    planes[[slices[source] for source in seg.native]] = seg.pixels
    return planes
