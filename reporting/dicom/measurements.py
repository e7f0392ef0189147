"""A DICOM structured report (SR, TID 1500) with the scan's answer, and the measurements of each segment of a SEG."""

from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from tumordet.detector.results import Lesion, ModelInfo, ScanResult
from tumordet.reporting.dicom.sources import PRODUCT, identity, long_string
from tumordet.reporting.wording import headline, label_words, tier_words, whole_percent

SCHEME, SERIES_NUMBER = "99TUMORDET", 9002
SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
TYPE, CONFIDENCE = Code("type", SCHEME, "Closest type"), Code("confidence", SCHEME, "Confidence")
ANSWER, PROBABILITY = Code("answer", SCHEME, "Answer for the scan"), Code("score", SCHEME, "Probability of a tumour")
MILLILITRE, PERCENT = Code("ml", "UCUM", "milliliter"), Code("%", "UCUM", "percent")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")

type Group = hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations


def measurement_report(
    images: list[Dataset], segmentation: hd.seg.Segmentation, result: ScanResult, model: ModelInfo
) -> Dataset:
    """Every measurement group refers to a segment, or 3D Slicer would not read the report. So the scan's answer
    stands beside the groups, and where there is no lesion it also stands in the group of the SEG's empty segment."""
    groups = [_lesion_group(lesion, segmentation, model) for lesion in result.lesions]
    device = hd.sr.ObserverContext(codes.DCM.Device, hd.sr.DeviceObserverIdentifyingAttributes(hd.UID(), PRODUCT))
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(observer_device_context=device),
        procedure_reported=codes.LN.MRIUnspecifiedBodyRegion,
        imaging_measurements=groups or [_group(1, segmentation, model, qualitative_evaluations=_answer(result))],
    )
    evaluations = hd.sr.ContainerContentItem(EVALUATIONS, relationship_type=hd.sr.RelationshipTypeValues.CONTAINS)
    items: list[Any] = [evaluation[0] for evaluation in _answer(result)]
    evaluations.ContentSequence = hd.sr.ContentSequence(items)
    content[0].ContentSequence.append(evaluations)
    return hd.sr.Comprehensive3DSR(
        evidence=[*images, segmentation],
        content=content,
        is_complete=True,
        **identity(SERIES_NUMBER, "measurements", model),
    )


def _evaluation(name: Code, value: str, words: str) -> hd.sr.QualitativeEvaluation:
    return hd.sr.QualitativeEvaluation(name, hd.sr.CodedConcept(long_string(value), SCHEME, long_string(words)))


def _answer(result: ScanResult) -> list[hd.sr.QualitativeEvaluation]:
    return [
        _evaluation(ANSWER, str(result.label), headline(result)),
        _evaluation(CONFIDENCE, str(result.confidence), tier_words(result)),
    ]


def _group(number: int, segmentation: hd.seg.Segmentation, model: ModelInfo, **content: Any) -> Group:
    segment = segmentation.get_segment_description(number)
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(segment.tracking_uid, segment.tracking_id),
        referenced_segment=hd.sr.ReferencedSegment(
            segmentation.SOPClassUID,
            segmentation.SOPInstanceUID,
            number,
            source_series=hd.sr.SourceSeriesForSegmentation(segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID),
        ),
        algorithm_id=hd.sr.AlgorithmIdentification(PRODUCT, model.tumordet, [f"model {model.digest}"]),
        **content,
    )


def _lesion_group(lesion: Lesion, segmentation: hd.seg.Segmentation, model: ModelInfo) -> Group:
    sizes = (
        (codes.SCT.Volume, lesion.volume_ml, MILLILITRE),
        (codes.SCT.Diameter, lesion.diameter_mm, codes.UCUM.Millimeter),
        (codes.SCT.LongAxis, lesion.in_plane_diameter_mm, codes.UCUM.Millimeter),
        (PROBABILITY, whole_percent(lesion.score), PERCENT),
    )
    return _group(
        lesion.number,
        segmentation,
        model,
        finding_type=codes.SCT.Neoplasm,
        finding_sites=[hd.sr.FindingSite(codes.SCT.Brain, laterality=SIDES.get(lesion.side or ""))],
        measurements=[hd.sr.Measurement(name, value, unit) for name, value, unit in sizes if value is not None],
        qualitative_evaluations=[
            _evaluation(TYPE, lesion.label, label_words(lesion.label)),
            _evaluation(CONFIDENCE, lesion.confidence, lesion.confidence),
        ],
    )
