"""The probability map that the planes' votes add up to, and its 3D regions.

The map is faint almost everywhere, so it is only worked out where a coarse grid shows that it could hold a region,
and there at the scan's own resolution.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from tumordet.detector.volume.planes import StandardVolume
from tumordet.detector.volume.votes import Plane, Vote, main_plane
from tumordet.detector.volume.windows import Window, along, around, meet, moved, overlap, shape_of, within

SMOOTHING_MM = 1.2  # across a plane's slices; outlines are smooth within them already
FAINTEST = 0.1  # of the map: nothing fainter is a region
OUTLINE_AT = 0.45  # of the highest value of the map nearby
_CELL_MM = 4.0  # of the coarse grid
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


@dataclass(frozen=True)
class _Layer:
    """One slice's part of the map. Where its votes overlap, the highest counts."""

    axis: int
    votes: list[Vote]
    window: Window  # all that it reaches, once it is smoothed
    spread: np.ndarray  # its weight at each place along the axis
    weight: float  # of its plane


def smoothing(volume: StandardVolume, plane: Plane) -> np.ndarray:
    """(voxels along the axis, sampled slices): how much each sampled slice counts at each place. Rows sum to 1."""
    positions = volume.positions[plane.axis]
    squares = ((positions[:, None] - positions[plane.sampled]) / SMOOTHING_MM) ** 2
    weights = np.exp((squares.min(1, keepdims=True) - squares) / 2)
    weights[weights < 0.01] = 0
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def find_regions(volume: StandardVolume, planes: list[Plane]) -> list[Region]:
    layers = {plane.axis: _layers(volume, plane) for plane in planes}
    main, regions = main_plane(planes), []
    for window, possible in _candidate_blocks(volume, list(layers.values())):
        values = _map(window, [layer for of_plane in layers.values() for layer in of_plane])
        possible &= values >= FAINTEST
        for outer, island in _components(possible):
            island &= values[outer] >= OUTLINE_AT * values[outer].max(where=island, initial=0)
            for inner, block in _components(island):
                place = moved(moved(inner, outer), window)
                maps = (values[outer][inner], _map(place, layers[main.axis]))
                peak, own = (float(one.max(where=block, initial=0)) for one in maps)
                region = _region(volume, planes, place, block, (peak, own / main.weight))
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
        window = around([one.window for one in pair])
        block = np.zeros(shape_of(window), bool)
        for one in pair:
            block[within(one.window, window)] |= one.block
        peaks = (max(one.peak for one in pair), max(one.main_peak for one in pair))
        joined[at] = _region(volume, planes, window, block, peaks)
    return joined


def _components(inside: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    """Each connected part's bounding block, and its voxels in that block."""
    if not inside.any():
        return
    from scipy import ndimage

    labels = ndimage.label(inside, _CORNERS_TOUCH)[0]
    for number, window in enumerate(ndimage.find_objects(labels), 1):
        yield window, labels[window] == number


def _layers(volume: StandardVolume, plane: Plane) -> list[_Layer]:
    weights, layers = plane.weight * smoothing(volume, plane), []
    for index, group in groupby(plane.votes, lambda vote: vote.index):
        votes, spread = list(group), weights[:, plane.sampled.index(index)]
        reached, window = np.flatnonzero(spread).tolist(), around([vote.window for vote in votes])
        window = along(window, plane.axis, reached[0], reached[-1] + 1)
        layers.append(_Layer(plane.axis, votes, window, spread, plane.weight))
    return layers


def _candidate_blocks(volume: StandardVolume, planes: list[list[_Layer]]) -> Iterator[tuple[Window, np.ndarray]]:
    """Each connected group of cells in which the map could reach FAINTEST: its bounding block, and its voxels."""
    sizes = [max(1, int(np.ceil(_CELL_MM / step))) for step in volume.steps]
    whole = tuple(slice(0, side) for side in volume.pixels.shape)

    def cells_of(window: Window) -> Window:
        return tuple(slice(s.start // size, -(-s.stop // size)) for s, size in zip(window, sizes, strict=True))

    ceiling = np.zeros(shape_of(cells_of(whole)), np.float32)
    for layers in planes:
        highest = np.zeros_like(ceiling)
        for layer in layers:
            for vote in layer.votes:
                span = layer.window[layer.axis]
                reached = highest[cells_of(along(vote.window, layer.axis, span.start, span.stop))]
                np.maximum(reached, vote.score * layer.weight, out=reached)
        ceiling += highest
    for cells, group in _components(ceiling >= FAINTEST * 0.999):  # a little lower, for rounding
        window = overlap(tuple(slice(s.start * n, s.stop * n) for s, n in zip(cells, sizes, strict=True)), whole)
        voxels = group.repeat(sizes[2], 2).repeat(sizes[1], 1).repeat(sizes[0], 0)
        yield window, voxels[within(window, window)]


def _map(window: Window, layers: list[_Layer]) -> np.ndarray:
    """The sum of some layers in a block."""
    values = np.zeros(shape_of(window), np.float32)
    for layer in layers:
        if not meet(layer.window, window):
            continue
        axis, reached = layer.axis, overlap(layer.window, window)
        flat = along(reached, axis, layer.votes[0].index, layer.votes[0].index + 1)
        scores = np.zeros(shape_of(flat), np.float32)
        for vote in layer.votes:
            shared = overlap(vote.window, flat)
            target = scores[within(shared, flat)]
            np.maximum(target, vote.mask[within(shared, vote.window)] * np.float32(vote.score), out=target)
        targets = np.moveaxis(values[within(reached, window)], axis, 0)
        for target, weight in zip(targets, layer.spread[reached[axis]], strict=True):
            target += weight * scores.squeeze(axis)
    return values


def _region(
    volume: StandardVolume, planes: list[Plane], window: Window, block: np.ndarray, peaks: tuple[float, float]
) -> Region:
    """A vote reaches as far as it is smoothed, so that a region between two slices that were read has its voters."""
    touching, shares = [], []
    for plane in planes:
        axis, reach = plane.axis, int(2 * SMOOTHING_MM / volume.steps[plane.axis])
        near = along(window, axis, window[axis].start - reach, window[axis].stop + reach)
        for vote in plane.votes:
            if not meet(vote.window, near):
                continue
            wide = along(vote.window, axis, vote.index - reach, vote.index + reach + 1)
            shared = overlap(wide, window)
            outline = vote.mask[along(within(shared, wide), axis, 0, 1)]
            if voxels := np.count_nonzero(block[within(shared, window)] & outline):
                touching.append(vote)
                shares.append(voxels * vote.score * plane.weight * plane.sampled.step / (2 * reach + 1))
    ml = np.count_nonzero(block) * float(np.prod(volume.steps)) / 1000
    return Region(window, block, *peaks, ml, touching, np.divide(shares, sum(shares) or 1))
