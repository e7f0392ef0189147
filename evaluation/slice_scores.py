"""One slice's result against its labels, reduced to a few numbers."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from pycocotools import mask as coco_mask

from tumordet.core.boxes import box_iou
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, SliceLabels
from tumordet.detector.results import INDETERMINATE, BoxSource, Candidate, Rle, SliceResult
from tumordet.evaluation.matching import TASKS, as_coco, boxes_of, match, typed_guesses, untyped_guesses

FOUND_FROM = 0.5  # box IoU
TIERS = ("high", "moderate", "low")
BOX_SOURCES = get_args(BoxSource)
OTHER = -1  # the truth of a tumour whose type is not given, or is not one of the model's


def slice_dtype(classes: list[str]) -> np.dtype:
    """A row for a slice. Floats are NaN where the labels cannot say."""
    return np.dtype(
        [
            ("scan", "i4"),
            ("index", "i4"),
            ("truth", "i2"),  # an index into the classes and then no_tumor, or OTHER
            ("failed", "?"),
            ("probabilities", "f8", len(classes) + 1),
            ("tier", "i1"),  # an index into TIERS
            ("answer_right", "?"),  # the reported label; where that is indeterminate, the likeliest class
            ("called_free", "?"),  # the reported label is no_tumor
            ("has_finding", "?"),
            ("has_set_aside", "?"),
            ("has_mask", "?"),
            ("box_sources", "i4", len(BOX_SOURCES)),  # how many of its findings each one proposed
            ("dice", "f8"),
            ("box_iou", "f8"),  # the best of any finding with any region
            ("proposal_rank", "f4"),  # of the first proposal on a region, from 1; infinite without one
            ("proposals", "i4"),
            ("peak_inside", "f4"),
            ("in_task", "?", len(TASKS)),  # the labels are full enough for this kind of mAP
        ]
    )


@dataclass(frozen=True)
class SliceScore:
    row: np.ndarray  # (1,) of `slice_dtype`
    guesses: np.ndarray  # of matching.GUESS
    regions: np.ndarray  # of matching.REGION


def score_slice(truth: SliceLabels, result: SliceResult | None, classes: list[str]) -> SliceScore:
    """`result` is None where the model failed, which is wrong whatever the truth."""
    names = [*classes, NO_TUMOR]
    regions = [
        Candidate(label=one.label, score=1, box=one.box, mask=None if one.mask is None else Rle.encode(one.mask))
        for one in truth.regions
    ]
    placed = bool(regions) or truth.label == NO_TUMOR
    outlined = all(region.mask for region in regions)
    typed = classes != [UNTYPED] and all(region.label in classes for region in regions)

    row = np.zeros(1, slice_dtype(classes))
    row["index"] = truth.index
    label = UNTYPED if classes == [UNTYPED] and truth.label != NO_TUMOR else truth.label
    row["truth"] = names.index(label) if label in names else OTHER
    row["failed"] = result is None
    row["tier"] = TIERS.index(result.confidence if result else "low")
    row["dice"] = _dice(result, regions) if regions and outlined else np.nan
    row["box_iou"], row["proposal_rank"] = _box_metrics(result, regions) if regions else (np.nan, np.nan)
    row["peak_inside"] = _peak_inside(truth, result.heat_peak) if regions and result and result.heat_peak else np.nan
    if result:
        row["probabilities"] = [result.probabilities[name] for name in names]
        row["answer_right"] = _answer_right(truth.label, result, classes)
        row["called_free"] = result.label == NO_TUMOR
        row["has_finding"] = bool(result.findings)
        row["has_set_aside"] = bool(result.set_aside)
        row["has_mask"] = any(finding.mask for finding in result.findings + result.set_aside)
        row["box_sources"] = [sum(one.box_source == name for one in result.findings) for name in BOX_SOURCES]
        row["proposals"] = len(result.proposals)

    in_task = [placed and (outlined or not task.on_masks) and (typed or not task.typed) for task in TASKS]
    row["in_task"] = in_task
    guesses = {True: typed_guesses(result), False: untyped_guesses(result)} if result else {True: [], False: []}
    matches = [
        match(task, guesses[task.typed], regions, classes) if scored else match(task, [], [], classes)
        for task, scored in zip(TASKS, in_task, strict=True)
    ]
    guess_rows, region_rows = zip(*matches, strict=True)
    return SliceScore(row, np.concatenate(guess_rows), np.concatenate(region_rows))


def _answer_right(truth: str, result: SliceResult, classes: list[str]) -> bool:
    """Where either side names no type, only tumour against no tumour is judged."""
    answer = result.label
    if answer == INDETERMINATE:
        answer = max(result.probabilities, key=result.probabilities.__getitem__)
    if truth in classes and answer in classes:
        return answer == truth
    return (answer == NO_TUMOR) == (truth == NO_TUMOR)


def _dice(result: SliceResult | None, regions: list[Candidate]) -> float:
    found = [as_coco(finding.mask) for finding in result.findings if finding.mask] if result else []
    if not found:
        return 0.0
    true = [as_coco(region.mask) for region in regions if region.mask]
    iou = coco_mask.iou([coco_mask.merge(found)], [coco_mask.merge(true)], [0]).item()
    return 2 * iou / (1 + iou)


def _box_metrics(result: SliceResult | None, regions: list[Candidate]) -> tuple[float, float]:
    """The best IoU of a finding, and the rank of the first proposal that finds a region."""
    if result is None:
        return 0.0, np.inf
    boxes = np.array([finding.box for finding in result.findings] + result.proposals, float).reshape(-1, 4)
    of_findings, of_proposals = np.split(box_iou(boxes, boxes_of(regions)).max(1), [len(result.findings)])
    ranks = np.flatnonzero(of_proposals >= FOUND_FROM) + 1
    return of_findings.max(initial=0), ranks[0] if ranks.size else np.inf


def _peak_inside(truth: SliceLabels, peak: tuple[float, float]) -> bool:
    x, y = peak
    return any(
        region.box[0] <= x < region.box[2]
        and region.box[1] <= y < region.box[3]
        and (region.mask is None or region.mask[int(y), int(x)])
        for region in truth.regions
    )
