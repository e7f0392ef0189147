"""The little that grouping needs from each DICOM header: one record a frame, so that a whole disc stays small."""

import hashlib
import io
import math
import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom import Dataset
from pydicom.filereader import read_dataset, read_file_meta_info
from pydicom.multival import MultiValue
from pydicom.uid import DeflatedExplicitVRLittleEndian

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.core.messages.files import Unreadable
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.sequences import kind_of_image

META_START, META_BYTES, HEADER_BYTES, PIXEL_GROUP = 144, 1024, 32_000_000, 0x7FE0
GE_IMAGE_TYPE, GE_COMPONENTS = (0x0043, 0x2F, "GEMS_PARM_01"), {1: "PHASE", 2: "REAL", 3: "IMAGINARY"}


@dataclass(frozen=True, slots=True)
class Frame:
    """One slice of one file. Lengths are in mm."""

    path: Path
    index: int  # in its file
    patient: str  # ID, name and birth date, one a line
    study: str
    series: str
    instance: str
    order: float  # InstanceNumber
    shape: tuple[int, int]  # (0, 0) for an object that is no image, such as a report
    kind: str | None = None  # such as a localizer or a phase image, which may share a series with the anatomy
    spacing: tuple[float, ...] | None = None  # from row to row, then from column to column
    orientation: tuple[float, ...] | None = None  # along a row, then down a column
    position: tuple[float, ...] | None = None

    @property
    def person(self) -> str:
        """A digest of the patient's ID where there is one, as names are spelt differently from visit to visit."""
        known_as = self.patient.split("\n")[0] or self.patient.strip() or self.study
        return f"dicom-{hashlib.sha256(known_as.encode(errors='replace')).hexdigest()[:12]}"


def read_header(path: Path) -> Dataset:
    with path.open("rb") as file:
        is_deflated = DeflatedExplicitVRLittleEndian.encode() in file.read(META_BYTES)
        file.seek(0)
        if not is_deflated:
            return pydicom.dcmread(file, stop_before_pixels=True, force=True)
        # pydicom would inflate the pixels too, before their size has been checked.
        meta = read_file_meta_info(path)
        file.seek(META_START + meta.FileMetaInformationGroupLength)
        inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(HEADER_BYTES), HEADER_BYTES)
    header = read_dataset(io.BytesIO(inflated), False, True, stop_when=lambda tag, *_: tag.group >= PIXEL_GROUP)
    header.file_meta = meta
    return header


def read_frames(path: Path) -> list[Frame]:
    with decoding(path, "a DICOM file"):
        header = read_header(path)
        shape = (header.get("Rows") or 0, header.get("Columns") or 0)
        storage = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
        if not all(shape) and (not storage or "Image Storage" in storage.name or "Modality" not in header):
            raise InputError(path, Unreadable.DAMAGED(what="a DICOM file"))
        count = int(header.get("NumberOfFrames") or 1) if header.get("Modality") != "SEG" else 1
        check_size(path, (count, *shape))
        # Without its UID, nothing shows that a file belongs with any other.
        series = text(header, "SeriesInstanceUID") or str(path)
        identity = (
            sys.intern("\n".join(text(header, key) for key in ("PatientID", "PatientName", "PatientBirthDate"))),
            sys.intern(text(header, "StudyInstanceUID") or series),
            sys.intern(series),
            text(header, "SOPInstanceUID"),
            number(header.get("InstanceNumber")),
        )
        return [
            Frame(path, index, *identity, shape, kind_of_image(image_type(header, index)), *_place(header, index))
            for index in range(count)
        ]


def image_type(header: Dataset, index: int) -> tuple[str, ...]:
    """A frame's ImageType, and its part of the complex signal where the standard's or GE's own element gives that."""
    stated = words(of_frame(header, index, "MRImageFrameTypeSequence", "FrameType") or header.get("ImageType"))
    component = of_frame(header, index, "MRImageFrameTypeSequence", "ComplexImageComponent")
    if not component and text(header, "Manufacturer").startswith("GE"):
        with suppress(KeyError):
            component = GE_COMPONENTS[int(number(header.get_private_item(*GE_IMAGE_TYPE).value))]
    return stated + words(component)


def _place(header: Dataset, index: int) -> tuple[tuple[float, ...] | None, ...]:
    spacing = _numbers(of_frame(header, index, "PixelMeasuresSequence", "PixelSpacing"), 2)
    orientation = _numbers(of_frame(header, index, "PlaneOrientationSequence", "ImageOrientationPatient"), 6)
    position = _numbers(of_frame(header, index, "PlanePositionSequence", "ImagePositionPatient"), 3)
    if orientation and not _is_orthonormal(orientation[:3], orientation[3:]):
        orientation = None
    if header.get("NumberOfFrames", 1) not in (1, None) and "PerFrameFunctionalGroupsSequence" not in header:
        position = None  # it places the first frame alone
    return spacing if spacing and min(spacing) > 0 else None, orientation, position


def _is_orthonormal(across: tuple[float, ...], down: tuple[float, ...]) -> bool:
    overlap = sum(a * d for a, d in zip(across, down, strict=True))
    return max(abs(math.hypot(*across) - 1), abs(math.hypot(*down) - 1), abs(overlap)) < 0.05


def of_frame(header: Dataset, index: int, group: str, keyword: str) -> Any:
    """A frame's value: from its own functional group, the shared one, or the top level of a classic file."""
    for groups, item in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        if groups in header and header[groups].value:
            for entry in header[groups][item].get(group) or ():
                if keyword in entry:
                    return entry[keyword].value
    return header.get(keyword)


def text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "")


def words(value: Any) -> tuple[str, ...]:
    """The values of an element that may have none, one or several."""
    return tuple(map(str, value)) if isinstance(value, MultiValue | list) else (str(value),) if value else ()


def number(value: Any, default: float = 0.0) -> float:
    """The value of an element that may be absent, empty or not a number."""
    try:
        return float(value) if math.isfinite(float(value)) else default
    except TypeError, ValueError:
        return default


def _numbers(value: Any, count: int) -> tuple[float, ...] | None:
    values = tuple(number(item, math.nan) for item in value) if isinstance(value, MultiValue | list) else ()
    return values if len(values) == count and all(map(math.isfinite, values)) else None
