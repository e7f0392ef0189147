"""What is in a labelled set, and what is wrong with it, before anyone trains on it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.parallel import ordered_map
from tumordet.core.remote import Location, fetch, locate
from tumordet.datasets.labelled.copies import LOOK, copies, copies_by_name, look_of
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, LabelledScan, SliceLabels
from tumordet.datasets.labelled.reading import list_sets

OUTLINE, BOX, CLASS = "With outlines", "With boxes only", "With a class only"


@dataclass(frozen=True)
class Pair:
    """Two scans that are near-copies."""

    correlation: float | None  # None where only their names show it, as for augmented copies
    one: LabelledScan
    other: LabelledScan

    @property
    def crosses(self) -> bool:
        folds = {self.one.fold, self.other.fold}
        return len(folds) == 2 and None not in folds

    @property
    def disagrees(self) -> bool:
        labels = {self.one.label, self.other.label}
        return len(labels) == 2 and (NO_TUMOR in labels or UNTYPED not in labels)


@dataclass(frozen=True)
class Audit:
    data: list[str]
    classes: list[str]
    scans: list[LabelledScan]  # those that load
    slices: Counter[tuple[str, str]]  # by label, and by OUTLINE, BOX or CLASS
    unlabelled: list[str]
    unread: list[str]  # files that seem to hold labels
    notes: list[str]  # what was chosen in reading the sets
    broken: list[InputError]
    copies: list[Pair]  # those that cross the set's own split or disagree come first
    people: dict[str, list[LabelledScan]]  # by ID, the largest first

    @property
    def crossing_people(self) -> dict[str, list[LabelledScan]]:
        """Those whom the set's own split puts in more than one fold."""
        return {name: own for name, own in self.people.items() if len({scan.fold for scan in own} - {None}) > 1}


def _detail(truth: SliceLabels) -> str:
    if not truth.regions:
        return CLASS
    return BOX if any(region.mask is None for region in truth.regions) else OUTLINE


def _inspect(labelled: LabelledScan) -> tuple[np.ndarray, Counter[tuple[str, str]]] | InputError:
    try:
        scan, truths = labelled.load()
    except InputError as error:
        return InputError(error.source, error.cause)  # without the traceback, which holds the pixels
    return look_of(scan), Counter((truth.label, _detail(truth)) for truth in truths)


def audit(paths: Sequence[Location | str]) -> Audit:
    """Load every labelled scan once."""
    labelled, broken = list_sets([fetch(path) for path in paths])
    scans, looks = [], []
    slices: Counter[tuple[str, str]] = Counter()
    people: dict[str, list[LabelledScan]] = defaultdict(list)
    for scan, found in zip(labelled.scans, ordered_map(_inspect, labelled.scans), strict=True):
        if isinstance(found, InputError):
            broken.append(found)
            continue
        scans.append(scan)
        looks.append(found[0])
        slices += found[1]
        if scan.person:
            people[scan.person.casefold()].append(scan)
    alike = {(one, other): score for score, one, other in copies(np.array(looks, LOOK))}
    pairs = [
        Pair(alike.get(pair), *(scans[at] for at in pair)) for pair in dict.fromkeys([*alike, *copies_by_name(scans)])
    ]
    return Audit(
        [str(locate(path)) for path in paths],
        labelled.classes,
        scans,
        slices,
        labelled.unlabelled,
        labelled.unread,
        labelled.notes,
        broken,
        sorted(pairs, key=lambda pair: (not pair.disagrees, not pair.crosses)),
        {str(own[0].person): own for own in sorted(people.values(), key=len, reverse=True)},
    )
