"""A DICOM segmentation (SEG) with one segment a lesion, and a structured report (SR, TID 1500) that measures them."""

import io
import re
import warnings
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from tumordet.datasets.scan import Scan
from tumordet.detector.results import Lesion, ModelInfo, ScanResult
from tumordet.reporting.dicom.sources import UnfitSourceError, source_images
from tumordet.reporting.names import SEG, SR
from tumordet.reporting.wording import NOTICE, headline, label_words, tier_words

# highdicom warns of names that lack a caret, and quotes them.
warnings.filterwarnings("ignore", module=r"highdicom\b")

PRODUCT, SCHEME = "tumordet", "99TUMORDET"
SEG_SERIES, SR_SERIES = 9001, 9002
SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
TYPE, CONFIDENCE = Code("type", SCHEME, "Closest type"), Code("confidence", SCHEME, "Confidence")
ANSWER, PROBABILITY = Code("answer", SCHEME, "Answer for the scan"), Code("score", SCHEME, "Probability of a tumour")
MILLILITRE, PERCENT = Code("ml", "UCUM", "milliliter"), Code("%", "UCUM", "percent")


def dicom_files(scan: Scan, result: ScanResult, model: ModelInfo) -> dict[str, bytes]:
    """The content of both files, by the endings of their names."""
    try:
        images, order = source_images(scan)
        segmentation = _segmentation(images, order, result, model)
        return {SEG: _encoded(segmentation), SR: _encoded(_report(images, segmentation, result, model))}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        lacking = re.search(r"no attribute '([A-Z]\w+)'", str(error))
        raise UnfitSourceError(
            f"the source has no {lacking[1]}" if lacking else "the source's headers break the standard"
        ) from error


def _encoded(dataset: Dataset) -> bytes:
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _short(text: str) -> str:
    """Within what a long string (LO) may hold."""
    return text.replace("\\", "/").encode()[:64].decode(errors="ignore")


def _identity(series_number: int, description: str, model: ModelInfo) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": series_number,
        "series_description": f"{PRODUCT} {description} (research only)",
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": PRODUCT,
        "manufacturer_model_name": _short(model.name),
        "software_versions": model.tumordet,
        "device_serial_number": model.digest,
        "specific_character_set": "ISO_IR 192",
    }


def _segmentation(images: list[Dataset], order: list[int], result: ScanResult, model: ModelInfo) -> hd.seg.Segmentation:
    numbers = np.zeros((len(order), images[0].Rows, images[0].Columns), np.min_scalar_type(len(result.lesions)))
    for plane, index in zip(numbers, order, strict=True):
        for finding in reversed(result.slices[index].findings):
            if finding.mask:
                plane[finding.mask.decode()] = finding.lesion
    labels = [f"Lesion {lesion.number}: {label_words(lesion.label)}" for lesion in result.lesions]
    algorithm = hd.AlgorithmIdentificationSequence(PRODUCT, codes.DCM.ArtificialIntelligence, model.tumordet)
    segments = [
        hd.seg.SegmentDescription(
            segment_number=number,
            segment_label=_short(label),
            segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
            segmented_property_type=codes.SCT.Neoplasm,
            algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
            algorithm_identification=algorithm,
            anatomic_regions=[codes.SCT.Brain],
            tracking_id=f"Lesion {number}",
            tracking_uid=hd.UID(),
        )
        for number, label in enumerate(labels or [f"{headline(result)} (empty)"], 1)
    ]
    return hd.seg.Segmentation(
        source_images=images,
        pixel_array=numbers,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=segments,
        omit_empty_frames=bool(labels),
        content_label="TUMORDET",
        content_description=NOTICE,
        **_identity(SEG_SERIES, "outlines", model),
    )


def _evaluation(name: Code, value: str, words: str) -> hd.sr.QualitativeEvaluation:
    return hd.sr.QualitativeEvaluation(name, hd.sr.CodedConcept(_short(value), SCHEME, _short(words)))


def _lesion_group(
    lesion: Lesion, segmentation: hd.seg.Segmentation
) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    segment = segmentation.get_segment_description(lesion.number)
    sizes = (
        (codes.SCT.Volume, lesion.volume_ml, MILLILITRE),
        (codes.SCT.Diameter, lesion.diameter_mm, codes.UCUM.Millimeter),
        (codes.SCT.LongAxis, lesion.in_plane_diameter_mm, codes.UCUM.Millimeter),
        (PROBABILITY, round(100 * lesion.score, 1), PERCENT),
    )
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(segment.tracking_uid, segment.tracking_id),
        referenced_segment=hd.sr.ReferencedSegment(
            segmentation.SOPClassUID,
            segmentation.SOPInstanceUID,
            lesion.number,
            source_series=hd.sr.SourceSeriesForSegmentation(segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID),
        ),
        finding_type=codes.SCT.Neoplasm,
        finding_sites=[hd.sr.FindingSite(codes.SCT.Brain, laterality=SIDES.get(lesion.side or ""))],
        measurements=[hd.sr.Measurement(name, value, unit) for name, value, unit in sizes if value is not None],
        qualitative_evaluations=[
            _evaluation(TYPE, lesion.label, label_words(lesion.label)),
            _evaluation(CONFIDENCE, lesion.confidence, lesion.confidence),
        ],
    )


def _report(images: list[Dataset], segmentation: hd.seg.Segmentation, result: ScanResult, model: ModelInfo) -> Dataset:
    whole = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(hd.UID(), "Whole scan"),
        algorithm_id=hd.sr.AlgorithmIdentification(PRODUCT, model.tumordet, [f"model {model.digest}"]),
        qualitative_evaluations=[
            _evaluation(ANSWER, str(result.label), headline(result)),
            _evaluation(CONFIDENCE, str(result.confidence), tier_words(result)),
        ],
    )
    device = hd.sr.ObserverContext(codes.DCM.Device, hd.sr.DeviceObserverIdentifyingAttributes(hd.UID(), PRODUCT))
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(observer_device_context=device),
        procedure_reported=codes.LN.MRIUnspecifiedBodyRegion,
        imaging_measurements=[whole, *(_lesion_group(lesion, segmentation) for lesion in result.lesions)],
    )
    return hd.sr.Comprehensive3DSR(
        evidence=[*images, segmentation],
        content=content,
        is_complete=True,
        **_identity(SR_SERIES, "measurements", model),
    )
