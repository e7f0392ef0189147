"""Source images as highdicom needs them. Scanners and anonymisers write much that it would refuse."""

from collections.abc import Callable
from copy import deepcopy

from highdicom import PatientSexValues
from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, TM

from tumordet.datasets.scan import Scan

NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID")
# These must be there, but may be empty. Each comes with what tells a valid value.
MAY_BE_EMPTY: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("PatientID", "PatientName", "AccessionNumber", "StudyID"), str),
    "PatientBirthDate": DA,
    "PatientSex": PatientSexValues,
    "StudyDate": DA,
    "StudyTime": TM,
}
SHARED_GROUPS = ("PlaneOrientationSequence", "PixelMeasuresSequence")


class UnfitSourceError(Exception):
    """The source lacks what a SEG needs. The message never quotes a header, which could name the patient."""


def source_images(scan: Scan) -> tuple[list[Dataset], list[int]]:
    """Mended copies of the scan's datasets, and for each of their frames in turn the index of its slice."""
    datasets = list({id(dataset): dataset for dataset in scan.native.datasets}.values())
    if scan.geometry is None:
        raise UnfitSourceError("the source does not place its slices in the patient")
    if missing := [keyword for keyword in NEEDED if not all(dataset.get(keyword) for dataset in datasets)]:
        raise UnfitSourceError(f"the source has no {' or '.join(missing)}")
    images = [_mended(dataset) for dataset in datasets]
    first = images[0]
    if "PerFrameFunctionalGroupsSequence" not in first:
        for image in images:  # the reader has found them equal but for rounding
            _put(image, "ImageOrientationPatient", first.ImageOrientationPatient)
        _put(first, "SliceThickness", first.get("SliceThickness") or f"{scan.geometry.step or 1:.6g}")
        return images, list(range(len(scan)))
    if len(images) > 1 or int(first.NumberOfFrames) != len(scan):
        raise UnfitSourceError("the slices are not all the frames of one multi-frame file")
    shared = deepcopy((first.get("SharedFunctionalGroupsSequence") or [Dataset()])[0])
    for group in SHARED_GROUPS:
        if group not in shared:
            _put(shared, group, deepcopy(first.PerFrameFunctionalGroupsSequence[0].get(group)))
    _put(first, "SharedFunctionalGroupsSequence", [shared])
    return images, sorted(range(len(scan)), key=scan.native.frames.__getitem__)


def _put(dataset: Dataset, keyword: str, value: object) -> None:
    """Assigning would change the element that a shallow copy shares with its original."""
    dataset.add_new(keyword, dictionary_VR(keyword), value)


def _mended(dataset: Dataset) -> Dataset:
    image = dataset[:]
    for keyword, parse in MAY_BE_EMPTY.items():
        try:
            parse(str(image[keyword].value or ""))
        except KeyError, ValueError:
            _put(image, keyword, None)
    return image
