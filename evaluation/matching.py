"""COCO's matching of guesses to true regions, one slice at a time, so that no mask outlives its slice."""

from dataclasses import dataclass

import numpy as np
from pycocotools import mask as coco_mask

from tumordet.core.boxes import Box, box_area, box_iou
from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.detector.results import Candidate, Rle, SliceResult

THRESHOLDS = np.linspace(0.5, 0.95, 10)
SIZES = {"all": (0, np.inf), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
MAX_GUESSES = 100  # of one type, in one slice
HIT, FALSE, IGNORED = 1, 0, -1

_SMALLEST, _LARGEST = np.array(list(SIZES.values())).T[:, :, None]


@dataclass(frozen=True)
class Task:
    """One kind of mAP."""

    name: str
    on_masks: bool
    typed: bool


TASKS = (
    Task("box", on_masks=False, typed=True),
    Task("mask", on_masks=True, typed=True),
    Task("any_type_box", on_masks=False, typed=False),
    Task("any_type_mask", on_masks=True, typed=False),
)

GUESS = np.dtype(
    [("slice", "i4"), ("task", "i1"), ("type", "i2"), ("score", "f8"), ("verdict", "i1", (len(SIZES), len(THRESHOLDS)))]
)
REGION = np.dtype([("slice", "i4"), ("task", "i1"), ("type", "i2"), ("in_size", "?", len(SIZES))])


def typed_guesses(result: SliceResult) -> list[Candidate]:
    """Each finding, set aside or not, as its own type, scored by tumour times type, and the candidates."""
    findings = [
        Candidate(label=one.label, score=one.score * one.probabilities[one.label], box=one.box, mask=one.mask)
        for one in result.findings + result.set_aside
        if one.label in one.probabilities
    ]
    return findings + result.candidates


def untyped_guesses(result: SliceResult) -> list[Candidate]:
    """Each box once, scored as a tumour of any type: a weak box's types add up to that score."""
    findings = [
        Candidate(label=UNTYPED, score=one.score, box=one.box, mask=one.mask)
        for one in result.findings + result.set_aside
    ]
    reported = {one.box for one in findings}
    weak: dict[Box, Candidate] = {}
    for one in result.candidates:
        if one.box not in reported:
            weak.setdefault(one.box, Candidate(label=UNTYPED, score=0, box=one.box, mask=one.mask)).score += one.score
    return findings + list(weak.values())


def as_coco(mask: Rle) -> dict[str, object]:
    return {"size": list(mask.size), "counts": mask.counts}


def boxes_of(shapes: list[Candidate]) -> np.ndarray:
    return np.array([shape.box for shape in shapes], float).reshape(-1, 4)


def _areas(shapes: list[Candidate], on_masks: bool) -> np.ndarray:
    areas = [coco_mask.area(as_coco(one.mask)) if on_masks and one.mask else box_area(one.box) for one in shapes]
    return np.array(areas, float)


def _overlaps(guesses: list[Candidate], regions: list[Candidate], on_masks: bool) -> np.ndarray:
    if not (on_masks and guesses and regions):
        return box_iou(boxes_of(guesses), boxes_of(regions))
    first, second = ([as_coco(shape.mask) for shape in shapes if shape.mask] for shapes in (guesses, regions))
    return coco_mask.iou(first, second, [0] * len(second))


def _in_size(areas: np.ndarray) -> np.ndarray:
    """(sizes, shapes)."""
    return (areas >= _SMALLEST) & (areas <= _LARGEST)


def _verdicts(overlaps: np.ndarray, guess_in_size: np.ndarray, region_in_size: np.ndarray) -> np.ndarray:
    """(guesses, sizes, thresholds). Each guess, best first, takes the free region that it overlaps most, one of the
    size in hand before any other. What involves another size is ignored."""
    verdicts = np.where(guess_in_size.T, FALSE, IGNORED)[:, :, None].repeat(len(THRESHOLDS), 2)
    free = np.ones((len(SIZES), len(THRESHOLDS), overlaps.shape[1]), bool)
    for guess in np.flatnonzero((overlaps >= THRESHOLDS[0]).any(1)):
        merit = (overlaps[guess] + region_in_size[:, None]) * (free & (overlaps[guess] >= THRESHOLDS[:, None]))
        best = overlaps.shape[1] - 1 - merit[..., ::-1].argmax(2)  # COCO takes the last of equals
        size, threshold = merit.any(2).nonzero()
        region = best[size, threshold]
        free[size, threshold, region] = False
        verdicts[guess, size, threshold] = np.where(region_in_size[size, region], HIT, IGNORED)
    return verdicts


def match(
    task: Task, guesses: list[Candidate], regions: list[Candidate], classes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of GUESS and of REGION for one slice. A region is a Candidate whose score is not read."""
    names = classes if task.typed else [UNTYPED]
    ranked = sorted((one for one in guesses if one.mask or not task.on_masks), key=lambda one: -one.score)
    guesses = [one for name in names for one in [one for one in ranked if one.label == name][:MAX_GUESSES]]

    guess_rows, region_rows = np.zeros(len(guesses), GUESS), np.zeros(len(regions), REGION)
    guess_rows["task"] = region_rows["task"] = TASKS.index(task)
    guess_rows["type"] = [names.index(one.label) for one in guesses]
    guess_rows["score"] = [one.score for one in guesses]
    region_rows["type"] = [names.index(one.label) if task.typed else 0 for one in regions]
    region_in_size = _in_size(_areas(regions, on_masks=True))
    region_rows["in_size"] = region_in_size.T
    if guesses:
        overlaps = _overlaps(guesses, regions, task.on_masks) * (guess_rows["type"][:, None] == region_rows["type"])
        guess_rows["verdict"] = _verdicts(overlaps, _in_size(_areas(guesses, task.on_masks)), region_in_size)
    return guess_rows, region_rows
