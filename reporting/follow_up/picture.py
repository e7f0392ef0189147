"""Two visits side by side: the same cut through the head in both, for each lesion."""

from collections.abc import Iterator

import numpy as np

from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult
from tumordet.reporting.follow_up import wording
from tumordet.reporting.follow_up.results import FollowUp, LesionChange
from tumordet.reporting.lettering import GREY, WHITE, captioned, tiled
from tumordet.reporting.masks import label_volume
from tumordet.reporting.overlay import numbered_colour
from tumordet.reporting.planes import draw_cut
from tumordet.reporting.reslicing import Cut, middle_of, transformed
from tumordet.reporting.wording import NOTICE, ml_words

PICTURED_LESIONS, TILE_SIDE = 8, 512


def lesion_pairs(
    earlier_scan: Scan, earlier_result: ScanResult, later_scan: Scan, later_result: ScanResult, follow_up: FollowUp
) -> Iterator[tuple[LesionChange | None, np.ndarray, np.ndarray]]:
    """Each of the first lesions with its earlier and its later picture; without lesions, a pair through the middle."""
    to_later = np.array(follow_up.registration.transform)
    reference, from_earlier = (earlier_scan, np.eye(4)) if follow_up.plane_of == "earlier" else (later_scan, to_later)
    to_earlier = np.linalg.inv(from_earlier)
    earlier_labels, later_labels = label_volume(earlier_result), label_volume(later_result)

    def tile(visit: str, scan: Scan, labels: np.ndarray, cut: Cut, transform: np.ndarray) -> np.ndarray:
        outlines = {
            lesion.number: (numbered_colour(one.number), f"{one.number}: {ml_words(lesion.volume_ml)}")
            for one in follow_up.lesions
            for lesion in getattr(one, visit)
        }
        return draw_cut(scan, labels, cut, outlines, visit, transform)

    shown: list[LesionChange | None] = [*follow_up.lesions[:PICTURED_LESIONS]]
    for change in shown or [None]:
        point = transformed(from_earlier, np.array(change.position_mm)) if change else middle_of(reference)
        cut = Cut.through(reference, follow_up.plane, point, TILE_SIDE)
        yield (
            change,
            tile("earlier", earlier_scan, earlier_labels, cut, to_earlier),
            tile("later", later_scan, later_labels, cut, to_later @ to_earlier),
        )


def draw_follow_up(
    earlier_scan: Scan, earlier_result: ScanResult, later_scan: Scan, later_result: ScanResult, follow_up: FollowUp
) -> np.ndarray:
    """RGB uint8: a row for each lesion, earlier on the left, above the changes in words."""
    rows = []
    for change, *pair in lesion_pairs(earlier_scan, earlier_result, later_scan, later_result, follow_up):
        words = [(wording.lesion_line(change), 16, WHITE), (wording.diameters_line(change), 14, GREY)] if change else []
        rows.append(captioned(tiled(pair, 2), words))
    rest = [f"{wording.lesion_line(change)} (not pictured)" for change in follow_up.lesions[PICTURED_LESIONS:]]
    details = [*rest, *wording.total_lines(follow_up), *follow_up.notes, wording.floor_line(follow_up)]
    lines = [
        (wording.headline(follow_up), 22, WHITE),
        *((detail, 15, WHITE) for detail in details),
        (f"{wording.NO_CATEGORY} {NOTICE}", 13, GREY),
    ]
    return captioned(np.vstack(rows), lines)
