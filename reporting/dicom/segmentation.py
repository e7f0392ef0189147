"""A DICOM segmentation (SEG) with one segment a lesion."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from tumordet.core.messages.exports import Unfit
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ModelInfo, ScanResult
from tumordet.reporting.dicom.measurements import measurement_report
from tumordet.reporting.dicom.sources import (
    PRODUCT,
    encoded,
    identity,
    long_string,
    refusing_broken_headers,
    source_images,
    source_of,
)
from tumordet.reporting.grid import Grid, UnfitSourceError
from tumordet.reporting.names import SEG, SR
from tumordet.reporting.overlay import numbered_colour
from tumordet.reporting.wording import NOTICE, headline, lesion_name

SERIES_NUMBER = 9001


def seg_and_sr(scan: Scan, result: ScanResult, labels: np.ndarray, model: ModelInfo) -> dict[str, bytes]:
    """The SEG of a label map and the SR that measures it, by the endings of their names. Raises UnfitSourceError."""
    with refusing_broken_headers():
        source, grid = source_of(scan), Grid.of(scan, result)
        if grid.is_sheared:
            raise UnfitSourceError(Unfit.SHEARED())
        images, order = source_images(source, grid.step)
        in_order = labels if order == sorted(order) else labels[order]  # a copy is half the size of the scan
        segmentation = _segmentation(images, in_order, result, model)
        report = measurement_report(images, segmentation, result, model)
        return {SR: encoded(report, source), SEG: encoded(segmentation, source)}


def _segmentation(
    images: list[Dataset], labels: np.ndarray, result: ScanResult, model: ModelInfo
) -> hd.seg.Segmentation:
    """A SEG must have a segment, so without lesions it has an empty one that is named for the answer."""
    names = [lesion_name(lesion) for lesion in result.lesions]
    algorithm = hd.AlgorithmIdentificationSequence(PRODUCT, codes.DCM.ArtificialIntelligence, model.tumordet)
    segments = [
        hd.seg.SegmentDescription(
            segment_number=number,
            segment_label=long_string(name),
            segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
            segmented_property_type=codes.SCT.Neoplasm,
            algorithm_type=hd.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
            algorithm_identification=algorithm,
            anatomic_regions=[codes.SCT.Brain],
            tracking_id=f"Lesion {number}" if names else "Whole scan",
            tracking_uid=hd.UID(),
            display_color=hd.color.CIELabColor.from_rgb(*numbered_colour(number)),
        )
        for number, name in enumerate(names or [f"{headline(result)} (empty)"], 1)
    ]
    segmentation = hd.seg.Segmentation(
        source_images=images,
        pixel_array=labels,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=segments,
        omit_empty_frames=bool(names),
        content_label="TUMORDET",
        content_description=NOTICE,
        **identity(SERIES_NUMBER, "outlines", model),
    )
    segmentation.ContentCreatorName = ""  # DCMTK wants it, if only empty
    return segmentation
