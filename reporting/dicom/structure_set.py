"""A DICOM RT structure set (RTSTRUCT) with one structure a lesion, for planning systems."""

from datetime import datetime
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid

from tumordet.datasets.native import DicomSource
from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.results import Lesion, ModelInfo, ScanResult
from tumordet.reporting.dicom.contours import pixel_contours
from tumordet.reporting.dicom.sources import (
    PRODUCT,
    encoded,
    identity,
    long_string,
    mended,
    refusing_broken_headers,
    source_of,
)
from tumordet.reporting.overlay import numbered_colour
from tumordet.reporting.reslicing import geometry_of
from tumordet.reporting.wording import NOTICE, headline, lesion_name, tier_words

SERIES_NUMBER = 9003
STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # Detached Study Management, by which structure sets refer to a study


def structure_set(scan: Scan, result: ScanResult, labels: np.ndarray, model: ModelInfo) -> bytes:
    """The RTSTRUCT of a label map. Raises UnfitSourceError.

    Without lesions it has one structure without contours, named for the answer. Structures are given no RT type,
    such as GTV: that is for whoever approves them.
    """
    with refusing_broken_headers():
        source, geometry = source_of(scan), geometry_of(scan)
        image = mended(source.datasets[0])
        dataset = _empty_set(image, source, result, model)
        structures: list[tuple[int, str, Lesion | None]] = [
            (one.number, lesion_name(one), one) for one in result.lesions
        ]
        for number, name, lesion in structures or [(1, f"{headline(result)} (empty)", None)]:
            region = _item(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=image.FrameOfReferenceUID,
                ROIName=long_string(name),
                ROIGenerationAlgorithm="AUTOMATIC",
            )
            drawn = _item(ReferencedROINumber=number, ROIDisplayColor=list(numbered_colour(number)))
            if lesion:
                drawn.ContourSequence = _contours(lesion, labels, geometry, source)
            if lesion and lesion.volume_ml is not None:
                region.ROIVolume = f"{lesion.volume_ml:.3f}"
            dataset.StructureSetROISequence.append(region)
            dataset.ROIContourSequence.append(drawn)
            dataset.RTROIObservationsSequence.append(
                _item(ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType="", ROIInterpreter="")
            )
        return encoded(dataset, source)


def _item(**values: Any) -> Dataset:
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item


def _empty_set(image: Dataset, source: DicomSource, result: ScanResult, model: ModelInfo) -> Dataset:
    dataset = hd.SOPClass(
        study_instance_uid=image.StudyInstanceUID,
        sop_class_uid=uid.RTStructureSetStorage,
        modality="RTSTRUCT",
        transfer_syntax_uid=uid.ImplicitVRLittleEndian,  # an explicit VR cannot hold a contour of over 64 kB
        **identity(SERIES_NUMBER, "structures", model),
    )
    dataset.copy_patient_and_study_information(image)
    series = _item(
        SeriesInstanceUID=image.SeriesInstanceUID,
        ContourImageSequence=[_image_reference(source, index) for index in range(len(source.frames))],
    )
    study = _item(
        ReferencedSOPClassUID=STUDY_CLASS,
        ReferencedSOPInstanceUID=image.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    now = datetime.now()
    dataset.update(
        _item(
            OperatorsName="",
            FrameOfReferenceUID=image.FrameOfReferenceUID,
            PositionReferenceIndicator="",
            StructureSetLabel=PRODUCT,
            StructureSetDescription=f"{headline(result)}; {tier_words(result)}. {NOTICE}",
            StructureSetDate=f"{now:%Y%m%d}",
            StructureSetTime=f"{now:%H%M%S}",
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[
                _item(FrameOfReferenceUID=image.FrameOfReferenceUID, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[],
            ROIContourSequence=[],
            RTROIObservationsSequence=[],
        )
    )
    return dataset


def _image_reference(source: DicomSource, index: int) -> Dataset:
    image = source.datasets[index]
    reference = _item(ReferencedSOPClassUID=image.SOPClassUID, ReferencedSOPInstanceUID=image.SOPInstanceUID)
    if int(image.get("NumberOfFrames") or 1) > 1:
        reference.ReferencedFrameNumber = source.frames[index] + 1
    return reference


def _contours(lesion: Lesion, labels: np.ndarray, geometry: Geometry, source: DicomSource) -> list[Dataset]:
    to_patient = np.stack([geometry.across, geometry.down])
    return [
        _item(
            ContourImageSequence=[_image_reference(source, index)],
            ContourGeometricType="CLOSED_PLANAR",
            NumberOfContourPoints=len(points),
            ContourData=[f"{value:.4f}" for value in (geometry.origins[index] + points @ to_patient).ravel()],
        )
        for index in range(lesion.first_slice, lesion.last_slice + 1)
        for points in pixel_contours(labels[index] == lesion.number)
    ]
