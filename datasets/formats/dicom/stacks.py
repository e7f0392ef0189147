"""Grouping frames into stacks, which share a patient, a series and a grid, and putting their slices in order."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.dicom import DicomNote
from tumordet.core.messages.scans import ScanNote
from tumordet.datasets.formats.decoding import choose_frame
from tumordet.datasets.formats.dicom.frames import Frame

SAME_DIRECTION = 0.01  # scanners round direction cosines differently from slice to slice
SAME_SPACING = 0.005  # mm
SAME_PLACE = 0.02  # mm, or pixels where those are smaller


def group_stacks(frames: Iterable[Frame]) -> list[list[Frame]]:
    """A second copy of a file joins a stack of its own, so that it cannot double a series."""
    copies: Counter[tuple[object, ...]] = Counter()
    groups: defaultdict[tuple[object, ...], list[list[Frame]]] = defaultdict(list)
    for frame in frames:
        series = (frame.patient, frame.study, frame.series)
        image = (series, frame.instance, frame.order, frame.index, frame.position, frame.kind)
        copies[image] += 1
        stacks = groups[series, copies[image], frame.shape, frame.kind, frame.position is None]
        for stack in stacks:
            if same_grid(stack[0], frame):
                stack.append(frame)
                break
        else:
            stacks.append([frame])
    return [stack for stacks in groups.values() for stack in stacks]


def same_grid(one: Frame, other: Frame) -> bool:
    return _close(one.orientation, other.orientation, SAME_DIRECTION) and _close(
        one.spacing, other.spacing, SAME_SPACING
    )


def _close(one: tuple[float, ...] | None, other: tuple[float, ...] | None, tolerance: float) -> bool:
    if one is None or other is None:
        return one is other
    return all(abs(a - b) <= tolerance for a, b in zip(one, other, strict=True))


def depths(stack: list[Frame]) -> np.ndarray | None:
    """Each frame's distance along the slice normal, in mm; None where the headers do not place them."""
    orientation = stack[0].orientation
    if orientation is None or stack[0].position is None:
        return None
    normal = np.cross(orientation[:3], orientation[3:])
    return np.array([frame.position for frame in stack]) @ (normal / np.linalg.norm(normal))


def places(stack: list[Frame]) -> list[list[Frame]]:
    """The frames at each place along the normal, in their numbered order. Without positions, each has its own."""
    stack = sorted(stack, key=lambda item: (item.order, item.instance, item.index))
    along = depths(stack)
    if along is None:
        return [[frame] for frame in stack]
    same_place = SAME_PLACE * min(1, *(stack[0].spacing or (1,)))
    ranks = np.argsort(along, kind="stable")
    groups = np.split(ranks, np.flatnonzero(np.diff(along[ranks]) > same_place) + 1)
    return [[stack[at] for at in np.sort(group)] for group in groups]


def repeats_of(by_place: list[list[Frame]]) -> int:
    """How many times most places were imaged."""
    return sorted(map(len, by_place))[len(by_place) // 2]


def in_order(stack: list[Frame], frame: int | None) -> tuple[list[Frame], list[Message]]:
    """One frame for each place, along the normal, and notes on any that were left out.

    Where most places were imaged several times, as with two echoes, `frame` says which time is meant.
    """
    by_place = places(stack)
    repeats = repeats_of(by_place)
    chosen = choose_frame("", repeats, frame)
    ordered = [place[chosen] for place in by_place if len(place) > chosen]
    if repeats > 1:
        return ordered, [ScanNote.FRAME(frame=chosen, count=repeats)]
    extra = len(stack) - len(ordered)
    return ordered, [DicomNote.LEFT_OUT(count=extra)] if extra else []
