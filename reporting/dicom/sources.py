"""Source images as highdicom needs them, and what every DICOM object that tumordet writes has in common.

Scanners and anonymisers write much that highdicom would refuse.
"""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from highdicom import UID, PatientSexValues
from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, TM, format_number_as_ds

from tumordet.core.messages.exports import Unfit
from tumordet.datasets.formats.quiet import quiet
from tumordet.datasets.native import DicomSource
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ModelInfo
from tumordet.reporting.grid import UnfitSourceError

PRODUCT = "tumordet"
NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID")
# These must be there, but may be empty. Each comes with what tells a valid value.
MAY_BE_EMPTY: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("PatientID", "AccessionNumber", "StudyID"), str),
    "PatientBirthDate": DA,
    "PatientSex": PatientSexValues,
    "StudyDate": DA,
    "StudyTime": TM,
}
SHARED_GROUPS = ("PlaneOrientationSequence", "PixelMeasuresSequence")


def source_of(scan: Scan) -> DicomSource:
    """The scan's datasets, if another object can refer to them."""
    source = scan.native
    if not isinstance(source, DicomSource):
        raise UnfitSourceError(Unfit.NOT_DICOM())
    if scan.geometry is None:
        raise UnfitSourceError(Unfit.UNPLACED())
    if missing := [keyword for keyword in NEEDED if not all(dataset.get(keyword) for dataset in source.datasets)]:
        raise UnfitSourceError(Unfit.MISSING_TAGS(keywords=" or ".join(missing)))
    if len({dataset.SeriesInstanceUID for dataset in source.datasets}) > 1:
        raise UnfitSourceError(Unfit.SEVERAL_SERIES())
    if (source.datasets[0].Rows, source.datasets[0].Columns) != scan.pixels.shape[1:]:
        raise UnfitSourceError(Unfit.OTHER_PIXELS())
    return source


def source_images(source: DicomSource, step: float) -> tuple[list[Dataset], list[int]]:
    """Mended copies of the datasets, and for each of their frames in turn the index of its slice.

    highdicom copies the first image's thickness and spacing, which are often stale or negative, and viewers work out
    volumes from them. So both are set to `step`, the distance between the slices' positions.
    """
    images = [mended(dataset) for dataset in {id(dataset): dataset for dataset in source.datasets}.values()]
    first, count = images[0], len(source.frames)
    if "PerFrameFunctionalGroupsSequence" not in first:
        for image in images:  # the reader has found them equal but for rounding
            _put(image, "ImageOrientationPatient", first.ImageOrientationPatient)
        _set_step(first, step, count)
        return images, list(range(count))
    if len(images) > 1 or int(first.NumberOfFrames) != count:
        raise UnfitSourceError(Unfit.PART_OF_FILE())
    shared = deepcopy((first.get("SharedFunctionalGroupsSequence") or [Dataset()])[0])
    for group in SHARED_GROUPS:
        if group not in shared:
            _put(shared, group, deepcopy(first.PerFrameFunctionalGroupsSequence[0].get(group)))
    if not shared.PixelMeasuresSequence:
        raise UnfitSourceError(Unfit.MISSING_TAGS(keywords="PixelMeasuresSequence"))
    _set_step(shared.PixelMeasuresSequence[0], step, count)
    _put(first, "SharedFunctionalGroupsSequence", [shared])
    return images, sorted(range(count), key=source.frames.__getitem__)


def _set_step(measures: Dataset, step: float, slices: int) -> None:
    """A lone slice has no step, so it keeps its own thickness."""
    stated = measures.get("SliceThickness") if slices == 1 else None
    for keyword in ("SliceThickness", "SpacingBetweenSlices"):
        _put(measures, keyword, format_number_as_ds(round(abs(float(stated or step)), 6)))


def _put(dataset: Dataset, keyword: str, value: object) -> None:
    """Assigning would change the element that a shallow copy shares with its original."""
    dataset.add_new(keyword, dictionary_VR(keyword), value)


def mended(dataset: Dataset) -> Dataset:
    """A copy that highdicom takes. It has no patient's name, which `encoded` puts back: highdicom would quote a name
    without a caret in a warning, and no warning can be silenced for one thread alone."""
    image = dataset[:]
    _put(image, "PatientName", "")
    for keyword, parse in MAY_BE_EMPTY.items():
        try:
            parse(str(image[keyword].value or ""))
        except KeyError, ValueError:
            _put(image, keyword, None)
    return image


@contextmanager
def refusing_broken_headers() -> Iterator[None]:
    """Turn highdicom's complaints into an UnfitSourceError, and drop pydicom's. Both may quote a header."""
    try:
        with quiet():
            yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        lacking = re.search(r"no attribute '([A-Z]\w+)'", str(error))
        raise UnfitSourceError(
            Unfit.MISSING_TAGS(keywords=lacking[1]) if lacking else Unfit.BROKEN_HEADERS()
        ) from error


def identity(series_number: int, description: str, model: ModelInfo) -> dict[str, Any]:
    """The arguments that make a highdicom object a new series of tumordet's."""
    return {
        "series_instance_uid": UID(),
        "series_number": series_number,
        "series_description": f"{PRODUCT} {description} (research only)",
        "sop_instance_uid": UID(),
        "instance_number": 1,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": long_string(model.name),
        "software_versions": model.tumordet,
        "device_serial_number": model.digest,
        "specific_character_set": "ISO_IR 192",
    }


def long_string(text: str) -> str:
    """Within what a long string (LO) may hold."""
    return text.replace("\\", "/").encode()[:64].decode(errors="ignore")


def encoded(dataset: Dataset, source: DicomSource) -> bytes:
    """The file, with the patient's name, and with all text that was copied from the source in UTF-8."""
    _put(dataset, "PatientName", str(source.datasets[0].get("PatientName") or ""))
    # Until they are read, elements inside copied sequences are bytes in the source's character set.
    dataset.walk(lambda parent, element: None)
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()
