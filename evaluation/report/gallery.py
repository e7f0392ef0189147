"""The worst cases, drawn."""

from dataclasses import dataclass, replace

import numpy as np

from tumordet.datasets.labelled.labels import LabelledScan, LabelledSet, SliceLabels
from tumordet.detector.result_files import read_scans
from tumordet.detector.results import ScanResult, SliceResult
from tumordet.evaluation.metrics.volumes import Case
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.report.cases import case_lines, fault_of
from tumordet.evaluation.report.pages import picture_url
from tumordet.evaluation.report.tables import class_words
from tumordet.evaluation.scoring import Scored
from tumordet.evaluation.slice_scores import OTHER
from tumordet.evaluation.volume_scores import union
from tumordet.reporting.lettering import WHITE
from tumordet.reporting.overlay import draw_regions, draw_slice
from tumordet.reporting.view import View
from tumordet.reporting.wording import percent

CASES = 8
SIDE = 448
POOR_BELOW = 0.7


@dataclass(frozen=True)
class Tile:
    picture: str  # a data URI
    source: str
    lines: list[str]


def worst_rows(outcomes: Outcomes) -> dict[str, list[int]]:
    """Rows of the slices, worst first, by kind of fault. Errors come by person, so each person appears once."""
    slices, tumor, flagged = outcomes.slices, outcomes.tumor, outcomes.flagged
    types, free = slices["probabilities"][:, :-1], slices["probabilities"][:, -1]
    overlap = np.where(np.isnan(slices["dice"]) | (not outcomes.gives_masks), slices["box_iou"], slices["dice"])
    faults = {
        "Wrong type": (tumor & (slices["truth"] != OTHER) & (types.argmax(1) != slices["truth"]), types.max(1)),
        "Missed": (tumor & ~flagged, free),
        "Poorly placed": (slices["has_finding"] & (overlap < POOR_BELOW), -overlap),
        "False alarms": (~tumor & flagged, -free),
    }
    people = outcomes.of_slices("person")
    worst = {}
    for title, (faulty, badness) in faults.items():
        rows = np.flatnonzero(faulty & ~slices["failed"])
        rows = rows[np.argsort(-badness[rows], kind="stable")]
        if rows.size:
            worst[title] = rows[np.sort(np.unique(people[rows], return_index=True)[1])[:CASES]].tolist()
    return worst


def gallery(scored: Scored, labelled: LabelledSet) -> dict[str, list[Tile]]:
    """Reads the predictions again, so that scoring need keep none."""
    outcomes = scored.outcomes
    worst = worst_rows(outcomes)
    numbers = outcomes.of_slices("number")
    wanted: dict[str, set[int]] = {}
    for row in (row for rows in worst.values() for row in rows):
        wanted.setdefault(labelled.scans[numbers[row]].source, set()).add(row)
    cases = {}
    for part in scored.predictions.parts if wanted else []:
        for result in read_scans(part.path):
            for row in wanted.get(result.source, ()):
                one = next(one for one in result.slices if one.index == outcomes.slices["index"][row])
                dice = outcomes.slices["dice"][row] if outcomes.gives_masks else np.nan
                cases[row] = _case(labelled.scans[numbers[row]], one, dice)
    return {title: [cases[row] for row in rows] for title, rows in worst.items()}


def worst_volumes(cases: list[Case], scored: Scored, labelled: LabelledSet) -> list[Tile]:
    """Each is shown by the slice where its labels and its result differ most."""
    faulty = sorted((fault, case.source) for case in cases if case.answer != "failed" and (fault := fault_of(case)))
    captions = {case.source: case_lines(case) for case in cases}
    tiles: dict[str, Tile | None] = dict.fromkeys(source for _, source in faulty[:CASES])
    for part in scored.predictions.parts if tiles else []:
        for result in read_scans(part.path):
            if result.source in tiles:
                one = labelled.scans[scored.sources.index(result.source)]
                tile = _case(one, _most_wrong(one, result), np.nan)
                tiles[result.source] = replace(tile, lines=captions[result.source])
    return [tile for tile in tiles.values() if tile]


def _most_wrong(labelled: LabelledScan, result: ScanResult) -> SliceResult:
    scan, labels = labelled.load()
    shape = scan.pixels.shape[1:]

    def wrong(truth: SliceLabels) -> tuple[int, int]:
        one = result.slices[truth.index]
        pixels = np.count_nonzero(union(truth.regions, shape) ^ union(one.findings or one.set_aside, shape))
        return int(pixels), -abs(truth.index - len(scan) // 2)

    return result.slices[max(labels, key=wrong).index]


def _case(labelled: LabelledScan, result: SliceResult, dice: float) -> Tile:
    scan, labels = labelled.load()
    truth = next(truth for truth in labels if truth.index == result.index)
    view = View.of(scan, SIDE)
    picture = draw_slice(view, result)
    draw_regions(picture, view, truth.regions, WHITE)

    likeliest, probability = max(result.probabilities.items(), key=lambda pair: pair[1])
    lines = [
        f"Labelled: {class_words(truth.label)}",
        f"Likeliest: {class_words(likeliest)} {percent(probability)}"
        + ("" if np.isnan(dice) else f", Dice {dice:.2f}"),
    ]
    source = labelled.source + (f", slice {result.index + 1}" if len(scan) > 1 else "")
    return Tile(picture_url(picture), source, lines)
