"""Whether a review fits its case, and agrees with itself. Each check raises UnfitError."""

from collections import Counter
from collections.abc import Iterable

from tumordet.core.messages.server import Reviewing
from tumordet.detector.results import Rle, ScanResult, SliceResult
from tumordet.reporting.lesion_list import Answer, lesion_list
from tumordet.server.errors import UnfitError
from tumordet.server.review.review import BRUSHED, DrawnBox, LesionVerdict, OnScan, Review, Verdict, review_labels


def scan_at(results: list[ScanResult], mark: OnScan) -> ScanResult:
    if mark.scan >= len(results) or not results[mark.scan].slices:
        raise UnfitError(Reviewing.NO_SCAN(scan=mark.scan))
    return results[mark.scan]


def slice_at(results: list[ScanResult], scan: int, index: int) -> SliceResult:
    if scan >= len(results) or index >= len(results[scan].slices):
        raise UnfitError(Reviewing.NO_SLICE(scan=scan, slice=index))
    return results[scan].slices[index]


def check_fit(review: Review, results: list[ScanResult], classes: list[str]) -> None:
    """Everything that the review refers to exists, and is referred to once."""
    for mark in (*review.verdicts, *review.boxes, *review.tumor_free, *review.outlines):
        slice_at(results, *mark.place)
    for whole in (*review.lesions, *review.cleared):
        scan_at(results, whole)
    labels = review_labels(classes)
    labelled: list[Verdict | LesionVerdict | DrawnBox] = [*review.verdicts, *review.lesions, *review.boxes]
    if {one.label for one in labelled} - {None, *labels}:
        raise UnfitError(Reviewing.UNKNOWN_LABEL(labels=tuple(labels)))
    for (place, finding), count in Counter((one.place, one.finding) for one in review.verdicts).items():
        where = {"scan": place[0], "slice": place[1], "finding": finding}
        if finding >= len(slice_at(results, *place).findings):
            raise UnfitError(Reviewing.NO_FINDING(**where))
        if count > 1:
            raise UnfitError(Reviewing.SEVERAL_VERDICTS(**where))
    for drawn in review.boxes:
        (x0, y0, x1, y1), one = drawn.box, slice_at(results, *drawn.place)
        if not (0 <= x0 <= x1 - 1 <= one.width - 1 and 0 <= y0 <= y1 - 1 <= one.height - 1):
            raise UnfitError(Reviewing.BOX_OUTSIDE(width=one.width, height=one.height))
    _check_lesions(review, results)


def _check_lesions(review: Review, results: list[ScanResult]) -> None:
    judged = [(one.scan, one.lesion) for one in review.lesions]
    outlined = [(one.scan, one.lesion, one.slice) for one in review.outlines]
    if len(set(judged)) < len(judged) or len(set(outlined)) < len(outlined):
        raise UnfitError(Reviewing.REPEATED())
    numbers = {one.scan for one in (*review.lesions, *review.outlines)}
    origins = {(number, row.id): row.origin for number in numbers for row in lesion_list(results[number])}
    for scan, lesion in judged:
        if not lesion.startswith(BRUSHED) and origins.get((scan, lesion)) != "set_aside":
            raise UnfitError(Reviewing.NO_LESION(scan=scan, lesion=lesion))
    known = {*origins, *judged}
    for outline in review.outlines:
        if (outline.scan, outline.lesion) not in known:
            raise UnfitError(Reviewing.NO_LESION(scan=outline.scan, lesion=outline.lesion))
        one = slice_at(results, *outline.place)
        if outline.mask.size != (one.height, one.width) or not _is_whole(outline.mask):
            raise UnfitError(Reviewing.OUTLINE_UNFIT(width=one.width, height=one.height))


def _is_whole(mask: Rle) -> bool:
    """Whether the runs cover the mask exactly. pycocotools' decoder trusts them to."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - 48 for character in mask.counts):
        if not 0 <= code < 64 or shift > 30:
            return False
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - (1 << shift if code & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return not shift and min(runs, default=0) >= 0 and sum(runs) == mask.size[0] * mask.size[1]


def tumour_places(answers: Iterable[Answer]) -> set[tuple[int, int]]:
    """Each scan and slice on which a lesion stands."""
    return {
        (number, index)
        for number, answer in enumerate(answers)
        for row in answer.lesions
        if row.is_counted
        for index, _ in row.findings
    }


def check_agreement(review: Review, answers: list[Answer]) -> None:
    """Nothing is called free of tumour while a lesion stands on it."""
    places = tumour_places(answers)
    for mark in review.tumor_free:
        if mark.place in places:
            raise UnfitError(Reviewing.NOT_FREE(scan=mark.scan, slice=mark.slice))
    for whole in review.cleared:
        if any(scan == whole.scan for scan, _ in places):
            raise UnfitError(Reviewing.NOT_CLEAR(scan=whole.scan))
