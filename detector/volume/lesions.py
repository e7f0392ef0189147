"""From a 3D region, or the findings of a lone slice, to a lesion in a result."""

import numpy as np

from tumordet.core.boxes import box_area, filled_box
from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.detector.results import Finding, Lesion, confidence_of
from tumordet.detector.volume.sizes import Ruler


def size_of(finding: Finding) -> float:
    """Pixels in the outline, or in the box where there is none. Never 0, so that it can serve as a weight."""
    return max(finding.area_px or box_area(finding.box), 1)


def lesion_of(ruler: Ruler, number: int, findings: dict[int, Finding], doubted: bool) -> Lesion:
    """`findings`, by slice index, share one score and type. Boxes without outlines give a side but no size."""
    first, shape = next(iter(findings.values())), ruler.scan.pixels.shape[1:]
    masks = {index: one.mask.decode() if one.mask else filled_box(one.box, shape) for index, one in findings.items()}
    sizes, outlined = ruler.measure(masks), first.mask is not None
    return Lesion(
        number=number,
        label=max(first.probabilities, key=first.probabilities.__getitem__, default=UNTYPED),
        score=first.score,
        probabilities=first.probabilities,
        confidence="low" if doubted else confidence_of(first.typed_score),
        side=sizes.side,
        volume_ml=sizes.volume_ml if outlined else None,
        diameter_mm=sizes.diameter_mm if outlined else None,
        in_plane_diameter_mm=sizes.in_plane_diameter_mm if outlined else None,
        first_slice=min(findings),
        last_slice=max(findings),
        key_slice=list(findings)[int(np.argmax([size_of(one) for one in findings.values()]))],
    )
