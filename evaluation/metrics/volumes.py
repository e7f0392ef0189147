"""Whole lesions in volumes, before and after the neighbour rule."""

from dataclasses import dataclass

import numpy as np

from tumordet.core.boxes import filled_box
from tumordet.datasets.labelled.labels import NO_TUMOR, SliceLabels
from tumordet.detector.results import ScanResult


@dataclass(frozen=True)
class LesionCounts:
    """Pairs are before the neighbour rule, then after."""

    true: int
    found: tuple[int, int]
    largest_found: tuple[bool, bool]
    false: tuple[int, int]


def count_lesions(shape: tuple[int, ...], truths: list[SliceLabels], result: ScanResult | None) -> LesionCounts | None:
    """A true lesion is a 26-connected piece of the labels. It is found if a reported lesion shares a voxel with it,
    and a reported lesion that shares none is false. None for a picture, or where a tumour is not placed."""
    if shape[0] < 2 or any(truth.label != NO_TUMOR and not truth.regions for truth in truths):
        return None
    from scipy import ndimage

    placed = [truth for truth in truths if truth.regions]
    first = min((truth.index for truth in placed), default=0)
    depth = max((truth.index for truth in placed), default=0) + 1 - first
    voxels = np.zeros((depth, *shape[1:]), bool)
    for truth in placed:
        for region in truth.regions:
            voxels[truth.index - first] |= filled_box(region.box, shape[1:]) if region.mask is None else region.mask
    pieces, true = ndimage.label(voxels, np.ones((3, 3, 3)))
    largest = int(np.bincount(pieces[voxels], minlength=1).argmax())

    labelled = {truth.index for truth in truths}
    touched: dict[int | None, set[int]] = {}
    for one in result.slices if result else []:
        for finding in one.findings + one.set_aside if one.index in labelled else []:
            pieces_met = touched.setdefault(finding.lesion, set())
            if 0 <= one.index - first < depth:
                area = finding.mask.decode() if finding.mask else filled_box(finding.box, shape[1:])
                pieces_met |= set(np.unique(pieces[one.index - first][area]).tolist()) - {0}

    kept = {lesion.number for lesion in result.lesions} if result else set()
    before, after = list(touched.values()), [met for number, met in touched.items() if number in kept]
    found_before, found_after = set().union(*before), set().union(*after)
    return LesionCounts(
        true=true,
        found=(len(found_before), len(found_after)),
        largest_found=(largest in found_before, largest in found_after),
        false=(before.count(set()), after.count(set())),
    )
