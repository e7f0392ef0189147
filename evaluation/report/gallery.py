"""The worst cases, drawn."""

from dataclasses import dataclass

import numpy as np

from tumordet.datasets.labelled.labels import LabelledScan, LabelledSet
from tumordet.detector.result_files import read_scans
from tumordet.detector.results import SliceResult
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.report.pages import picture_url
from tumordet.evaluation.report.tables import class_words
from tumordet.evaluation.scoring import Scored
from tumordet.evaluation.slice_scores import OTHER
from tumordet.reporting.lettering import WHITE
from tumordet.reporting.overlay import draw_regions, draw_slice
from tumordet.reporting.view import View
from tumordet.reporting.wording import percent

CASES = 8
SIDE = 448
POOR_BELOW = 0.7


@dataclass(frozen=True)
class Case:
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


def gallery(scored: Scored, labelled: LabelledSet) -> dict[str, list[Case]]:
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


def _case(labelled: LabelledScan, result: SliceResult, dice: float) -> Case:
    scan, truths = labelled.load()
    truth = next(truth for truth in truths if truth.index == result.index)
    view = View.of(scan, SIDE)
    picture = draw_slice(view, result)
    draw_regions(picture, view, truth.regions, WHITE)

    likeliest, probability = max(result.probabilities.items(), key=lambda pair: pair[1])
    lines = [
        f"Labelled: {class_words(truth.label)}",
        f"Likeliest: {class_words(likeliest)} {percent(probability)}"
        + ("" if np.isnan(dice) else f", Dice {dice:.2f}"),
    ]
    source = labelled.source + (f", slice {result.index}" if len(scan) > 1 else "")
    return Case(picture_url(picture), source, lines)
