"""What every layout boils down to: a scan, and the marks that someone made on it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tumordet.core.boxes import Box, box_area
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Region, Truth
from tumordet.datasets.labelled.masks.values import lesions_of, region_of
from tumordet.datasets.scan import Scan

Shape = tuple[int, int]  # rows, columns


@dataclass(frozen=True)
class Mark:
    """One statement about a scan. Without `draw` or `mask` it is a class without a place."""

    label: str
    where: str  # the file and line that made it, for messages
    draw: Callable[[Shape], Box | np.ndarray] | None = None  # one lesion: its box or mask, or a ValueError
    mask: Callable[[Scan], np.ndarray] | None = None  # all lesions: bool (slices, rows, columns), or one such slice
    index: int | None = None  # the slice that it is about; None for the whole scan


@dataclass(frozen=True)
class Entry:
    """A labelled scan as its layout lists it."""

    name: str
    labels: tuple[str, ...]  # one for each mark
    load: Callable[[], tuple[Scan, list[Truth]]]
    files: tuple[Path, ...]
    person: str | None = None
    part: int | str | None = None  # a numbered fold, or TRAIN, VALIDATION or TEST

    @property
    def label(self) -> str:
        counts = Counter(self.labels)
        return max(counts, key=lambda label: (label != NO_TUMOR, label != UNTYPED, counts[label]))


def marked(
    name: str,
    read: Callable[[], Scan],
    files: Sequence[Path],
    marks: Sequence[Mark],
    person: str | None = None,
    part: int | str | None = None,
) -> Entry:
    def load() -> tuple[Scan, list[Truth]]:
        scan = read()
        return scan, truths(scan, marks)

    return Entry(name, tuple(mark.label for mark in marks), load, tuple(dict.fromkeys(files)), person, part)


def _drawn(mark: Mark, draw: Callable[[Shape], Box | np.ndarray], shape: Shape) -> Region:
    rows, columns = shape
    try:
        place = draw(shape)
    except ValueError as error:
        raise InputError(mark.where, str(error)) from error
    if isinstance(place, np.ndarray):
        if place.any():
            return region_of(place, mark.label)
    else:
        box = (max(place[0], 0), max(place[1], 0), min(place[2], columns), min(place[3], rows))
        if box[0] < box[2] and box[1] < box[3]:
            return Region(mark.label, box)
    raise InputError(mark.where, f"the shape covers no pixel of the picture, which is {columns} x {rows}")


def _placed(scan: Scan, mark: Mark) -> dict[int, list[Region]]:
    """The slices that a mark speaks of, each with the mark's regions there."""
    if mark.index is not None and mark.index >= len(scan):
        raise InputError(mark.where, f"there is no slice {mark.index}: the scan has {len(scan)}, counted from 0")
    indices = range(len(scan)) if mark.index is None else [mark.index]
    if mark.mask:
        planes = mark.mask(scan)
        if len(planes) < len(indices):
            raise InputError(mark.where, f"the mask is one slice and the scan has {len(scan)}; say which slice")
        found = {at: lesions_of(planes[min(at, len(planes) - 1)], mark.label) for at in indices}
        if any(found.values()) == (mark.label == NO_TUMOR):
            state = "is not empty" if mark.label == NO_TUMOR else "is empty"
            raise InputError(mark.where, f"the label is {mark.label}, but the mask {state}")
        return found
    if mark.label == NO_TUMOR:
        return {at: [] for at in indices}
    if len(indices) > 1:
        if mark.draw:
            raise InputError(mark.where, f"the scan has {len(scan)} slices; say which one the shape is on")
        return {}  # a tumour somewhere in a volume says nothing of any one slice
    return {indices[0]: [_drawn(mark, mark.draw, scan.pixels.shape[1:])] if mark.draw else []}


def _size(region: Region) -> float:
    return box_area(region.box) if region.mask is None else float(region.mask.sum())


def truths(scan: Scan, marks: Sequence[Mark]) -> list[Truth]:
    """What the marks say of each slice that is not blank."""
    regions: dict[int, list[Region]] = defaultdict(list)
    placeless: dict[int, str] = {}
    free: dict[int, Mark] = {}
    for mark in marks:
        for index, found in _placed(scan, mark).items():
            regions[index] += found
            if not mark.mask and mark.label == NO_TUMOR:
                free[index] = mark
            elif not mark.mask and not found:
                placeless[index] = mark.label
    known = []
    for index, found in sorted(regions.items()):
        label = max(found, key=_size).label if found else placeless.get(index, NO_TUMOR)
        if index in free and label != NO_TUMOR:
            raise InputError(free[index].where, f"labelled both {NO_TUMOR} and {label}")
        if scan.pixels[index].min() < scan.pixels[index].max():
            known.append(Truth(index, label, tuple(found)))
    return known
