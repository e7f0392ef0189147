"""The probability map that the planes' votes add up to, and its 3D regions.

The map is 0 almost everywhere, so it is only worked out in blocks round each cluster of votes, at the scan's own
resolution.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tumordet.detector.volume.planes import StandardVolume, Window
from tumordet.detector.volume.votes import Plane, Vote

SMOOTHING_MM = 1.2  # across a plane's slices; outlines are smooth within them already
FAINTEST = 0.1  # of the map: nothing fainter is a region
OUTLINE_AT = 0.45  # of the highest value of the map nearby
_CELL_MM = 4.0  # of the coarse grid on which votes are clustered; votes reach at most one cell further
_CORNERS_TOUCH = np.ones((3, 3, 3), bool)


@dataclass(frozen=True)
class Region:
    window: Window
    block: np.ndarray  # bool, the shape of the window
    peak: float  # of the map
    main_peak: float  # of the main plane's votes alone
    ml: float  # by the usual distances, which may be assumed ones
    votes: list[Vote]  # those that touch it
    shares: np.ndarray  # for each vote, its part in the map's sum over the region


def smoothing(volume: StandardVolume, plane: Plane) -> np.ndarray:
    """(voxels along the axis, sampled slices): how much each sampled slice counts at each place. Rows sum to 1."""
    positions = volume.positions[plane.axis]
    squares = ((positions[:, None] - positions[plane.sampled]) / SMOOTHING_MM) ** 2
    weights = np.exp((squares.min(1, keepdims=True) - squares) / 2)
    weights[weights < 0.01] = 0
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def find_regions(volume: StandardVolume, planes: list[Plane]) -> list[Region]:
    weights = {plane.axis: plane.weight * smoothing(volume, plane) for plane in planes}
    main, regions = max(planes, key=lambda plane: plane.weight), []  # among equals, the axial one
    for window, votes in _clusters(volume, [vote for plane in planes for vote in plane.votes]):
        own = _plane_map(main, weights[main.axis], window, votes)
        values = sum((_plane_map(one, weights[one.axis], window, votes) for one in planes if one is not main), own)
        for around, island in _components(values >= FAINTEST):
            near = values[around] * island
            for inner, block in _components(near >= OUTLINE_AT * near.max()):
                place = _moved(_moved(inner, around), window)
                peaks = (float(near[inner][block].max()), float(own[around][inner][block].max()) / main.weight)
                region = _region(volume, planes, place, block, peaks, votes)
                regions += [region] if region.votes else []
    return _join_fragments(volume, planes, regions)


def _join_fragments(volume: StandardVolume, planes: list[Plane], regions: list[Region]) -> list[Region]:
    """A part whose main voter also outlines a larger part is a piece of the same lesion."""
    joined: list[Region] = []
    for part in sorted(regions, key=lambda region: -region.ml):
        main = part.votes[int(part.shares.argmax())]
        at = next((at for at, larger in enumerate(joined) if main in larger.votes), None)
        if at is None:
            joined.append(part)
            continue
        pair = (joined[at], part)
        spans = zip(pair[0].window, part.window, strict=True)
        window = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in spans)
        block = np.zeros([span.stop - span.start for span in window], bool)
        for one in pair:
            block[_within(one.window, window)] |= one.block
        votes = list(dict.fromkeys(vote for one in pair for vote in one.votes))
        peaks = (max(one.peak for one in pair), max(one.main_peak for one in pair))
        joined[at] = _region(volume, planes, window, block, peaks, votes)
    return joined


def _components(inside: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    """Each connected part's bounding block, and its voxels in that block."""
    from scipy import ndimage

    labels = ndimage.label(inside, _CORNERS_TOUCH)[0]
    for number, window in enumerate(ndimage.find_objects(labels), 1):
        yield window, labels[window] == number


def _clusters(volume: StandardVolume, votes: list[Vote]) -> Iterator[tuple[Window, list[Vote]]]:
    """Groups of votes that do not reach one another, each with a block that holds all that it adds to the map."""
    from scipy import ndimage

    cell = [max(1, int(np.ceil(_CELL_MM / step))) for step in volume.steps]
    covered = np.zeros([-(-side // size) for side, size in zip(volume.pixels.shape, cell, strict=True)], bool)
    for vote in votes:
        spans = zip(vote.window, cell, strict=True)
        covered[tuple(slice(max(s.start // size - 1, 0), (s.stop - 1) // size + 2) for s, size in spans)] = True
    labels, count = ndimage.label(covered, _CORNERS_TOUCH)
    groups: list[list[Vote]] = [[] for _ in range(count)]
    for vote in votes:
        groups[labels[tuple(s.start // size for s, size in zip(vote.window, cell, strict=True))] - 1].append(vote)
    for cells, group in zip(ndimage.find_objects(labels), groups, strict=True):
        axes = zip(cells, cell, volume.pixels.shape, strict=True)
        yield tuple(slice(s.start * size, min(s.stop * size, side)) for s, size, side in axes), group


def _within(inner: Window, outer: Window) -> Window:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def _moved(inner: Window, outer: Window) -> Window:
    """The inverse of `_within`."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(inner, outer, strict=True))


def _plane_map(plane: Plane, weights: np.ndarray, window: Window, votes: list[Vote]) -> np.ndarray:
    """One plane's part of the map, in a block."""
    axis = plane.axis
    own = [vote for vote in votes if vote.axis == axis]
    rows = {index: row for row, index in enumerate(sorted({vote.window[axis].start for vote in own}))}
    scores = np.zeros([len(rows), *(s.stop - s.start for other, s in enumerate(window) if other != axis)], np.float32)
    for vote in own:
        place = [span for other, span in enumerate(_within(vote.window, window)) if other != axis]
        target = scores[rows[vote.window[axis].start]][tuple(place)]
        np.maximum(target, vote.mask.squeeze(axis) * np.float32(vote.score), out=target)
    spread = weights[window[axis]][:, [plane.sampled.index(index) for index in rows]]
    return np.moveaxis(np.tensordot(spread, scores, 1), 0, axis)


def _region(
    volume: StandardVolume,
    planes: list[Plane],
    window: Window,
    block: np.ndarray,
    peaks: tuple[float, float],
    votes: list[Vote],
) -> Region:
    """A vote reaches as far as it is smoothed, so that a region between two slices that were read has its voters."""
    by_axis = {plane.axis: plane for plane in planes}
    touching, shares = [], []
    for vote in votes:
        plane = by_axis[vote.axis]
        reach, index = int(2 * SMOOTHING_MM / volume.steps[vote.axis]), vote.window[vote.axis].start
        wide = (*vote.window[: vote.axis], slice(index - reach, index + reach + 1), *vote.window[vote.axis + 1 :])
        shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(wide, window, strict=True))
        if all(span.start < span.stop for span in shared):
            flat = tuple(slice(None) if axis == vote.axis else s for axis, s in enumerate(_within(shared, wide)))
            if voxels := np.count_nonzero(block[_within(shared, window)] & vote.mask[flat]):
                touching.append(vote)
                shares.append(voxels * vote.score * plane.weight * plane.sampled.step / (2 * reach + 1))
    ml = np.count_nonzero(block) * float(np.prod(volume.steps)) / 1000
    return Region(window, block, *peaks, ml, touching, np.divide(shares, sum(shares) or 1))
