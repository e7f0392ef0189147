"""Who is one person, and which fold each scan is tested in."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from tumordet.core.errors import UsageError
from tumordet.core.folders import natural_key
from tumordet.datasets.labelled.copies import alike, copies, copies_by_name, looks_of
from tumordet.datasets.labelled.labels import LabelledScan, LabelledSet

Split = Literal["person", "official", "slice"]

FOLDS = 5
NEVER_TESTED = 0  # the fold of the training part of a train/test split
NEIGHBOUR = 0.85  # the correlation from which two pictures of one folder are taken to be of one head
_LARGEST_SHARE = 25  # neighbours chain into groups of up to 1/25 of their folder: a fifth of a fold


def _links(scans: list[LabelledScan]) -> Iterable[tuple[int, int, int | None]]:
    """Pairs to join, each with the largest group it may make: copies anywhere, then neighbours without IDs."""
    yield from ((one, other, None) for one, other in copies_by_name(scans))
    looks = looks_of(scans)
    yield from ((one, other, None) for _, one, other in copies(looks))
    for origin in dict.fromkeys(scan.origin for scan in scans):
        nameless = [at for at, scan in enumerate(scans) if scan.origin == origin and scan.person is None]
        largest = max(2, len(nameless) // _LARGEST_SHARE)
        neighbours = alike(looks["thumbnail"][nameless], NEIGHBOUR)
        yield from ((nameless[one], nameless[other], largest) for _, one, other in neighbours)


def _groups(scans: list[LabelledScan]) -> list[int]:
    """For each scan, the index of its group's leader: the first with an ID, or else the first.

    Two IDs of one data folder are two people, but a copy shows that two folders have their own IDs for one person.
    """
    from scipy.cluster.hierarchy import DisjointSet

    first: dict[str, int] = {}
    by_id = [first.setdefault(scan.person.casefold(), at) if scan.person else at for at, scan in enumerate(scans)]
    if all(scan.person for scan in scans) and len({scan.origin for scan in scans}) <= 1:
        return by_id
    groups = DisjointSet(by_id)
    leaders = {at: at for at in by_id}  # by each group's root
    for one, other, largest in _links(scans):
        roots = groups[by_id[one]], groups[by_id[other]]
        head, tail = sorted((leaders[root] for root in roots), key=lambda at: (scans[at].person is None, at))
        if largest is None:
            joins = scans[tail].person is None or scans[one].origin != scans[other].origin
        else:
            joins = scans[head].person is None and sum(map(groups.subset_size, roots)) <= largest
        if joins:
            groups.merge(*roots)
            leaders[groups[head]] = head
    return [leaders[groups[at]] for at in by_id]


def people(labelled: LabelledSet) -> dict[str, str]:
    """Each source's person. A scan without an ID takes that of a copy, or else its group of look-alikes is named."""
    scans = labelled.scans
    leaders = (scans[at] for at in _groups(scans))
    return {scan.source: head.person or f"like {head.source}" for scan, head in zip(scans, leaders, strict=True)}


def _shuffled(count: int) -> list[int]:
    """0 to count - 1 in a seeded order that no library's release can change."""
    return sorted(range(count), key=lambda at: hashlib.sha256(b"tumordet folds %d" % at).digest())


def _deal(groups: list[list[LabelledScan]]) -> Iterable[tuple[LabelledScan, int]]:
    """Largest group first, each into the fold with the least of its classes, and then the least of all."""
    held: dict[int, Counter[str]] = {fold: Counter() for fold in range(1, FOLDS + 1)}
    for group in sorted((groups[at] for at in _shuffled(len(groups))), key=len, reverse=True):
        labels = Counter(scan.label for scan in group)
        crowding = {fold: sum(has[label] * count for label, count in labels.items()) for fold, has in held.items()}
        fold = min(held, key=lambda fold: (crowding[fold], held[fold].total()))
        held[fold] += labels
        yield from ((scan, fold) for scan in group)


def _given_fold(group: list[LabelledScan]) -> int | None:
    """The fold that the set gives a group's first scan; a group with any scan in the training part stays there."""
    given = [scan.fold for scan in group if scan.fold is not None]
    return NEVER_TESTED if NEVER_TESTED in given else next(iter(given), None)


def assign_folds(labelled: LabelledSet, split: Split) -> dict[str, int]:
    """The fold in which each source is tested: from 1, or NEVER_TESTED.

    `person` keeps people whole, `official` keeps the set's own split as it is, and `slice` ignores both, and leaks.
    Each data folder is dealt out by itself. A person in several follows the folder that gives them a fold or an ID.
    """
    scans = labelled.scans
    if split == "official" and all(scan.fold is None for scan in scans):
        raise UsageError("--split official needs the set's own split (cvind.mat, a fold column or a test folder)")
    groups: dict[int, list[LabelledScan]] = defaultdict(list)
    for scan, leader in zip(scans, range(len(scans)) if split == "slice" else _groups(scans), strict=True):
        groups[leader].append(scan)

    folds: dict[str, int] = {}
    to_deal: dict[str, list[list[LabelledScan]]] = defaultdict(list)
    followers: dict[str, str] = {}
    for group in groups.values():
        home = min(group, key=lambda scan: (scan.fold is None, scan.person is None, natural_key(scan.origin))).origin
        at_home = [scan for scan in group if scan.origin == home]
        followers |= {scan.source: at_home[0].source for scan in group}
        if split != "slice" and (fold := _given_fold(at_home)) is not None:
            folds[at_home[0].source] = fold
        else:
            to_deal[home].append(at_home)
    position = {scan.source: at for at, scan in enumerate(scans)}
    for folder in to_deal.values():
        folder.sort(key=lambda group: position[group[0].source])  # as they would be without the other folders
        folds |= {scan.source: fold for scan, fold in _deal(folder)}
    kept = {scan.source: scan.fold for scan in scans if split == "official" and scan.fold is not None}
    return {scan.source: kept.get(scan.source, folds[followers[scan.source]]) for scan in scans}
