"""Edge groups and their affinities (Guan et al. 2021, section 3.2, after Zitnick and Dollar 2014)."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tumordet.core.compiling import kernel

MIN_MAGNITUDE = 0.1  # Of a step from black to white
MAX_TURN = math.pi / 2  # A group ends when its changes of orientation add up to this.
REACH = 2  # Groups further apart than this many pixels have no affinity.
MIN_AFFINITY = 0.05
SOBEL_STEP = 4 * 255  # Sobel's answer to a step from black to white


class Edges(NamedTuple):
    """The P pixels of thin edges, in reading order."""

    shape: tuple[int, ...]
    points: np.ndarray  # (P, 2) int32: x, y
    magnitudes: np.ndarray  # (P,) float64
    angles: np.ndarray  # (P,) float64: the direction along the edge, from 0 to pi, from x towards y


class EdgeGroups(NamedTuple):
    """G groups. Group g's neighbours and affinities are at `starts[g]:starts[g + 1]`."""

    members: np.ndarray  # (P,) int32: the group of each edge pixel
    extents: np.ndarray  # (G, 4) float64: the box round its pixels' centres
    masses: np.ndarray  # (G,) float64: the sum of its magnitudes
    starts: np.ndarray  # (G + 1,) int32
    neighbours: np.ndarray  # int32
    affinities: np.ndarray  # float64


def find_edges(source: np.ndarray) -> Edges:
    """The ridges of the gradient of an (H, W) image or map of values from 0 to 1."""
    dx, dy = cv2.spatialGradient(cv2.convertScaleAbs(source, alpha=255), borderType=cv2.BORDER_REPLICATE)
    threshold = MIN_MAGNITUDE * SOBEL_STEP
    at = np.flatnonzero(cv2.Canny(dx, dy, threshold, threshold, L2gradient=True) > 0)
    points = np.empty((len(at), 2), np.int32)
    points[:, 1], points[:, 0] = np.divmod(at, source.shape[1])
    across, down = dx.take(at).astype(float), dy.take(at).astype(float)
    return Edges(source.shape, points, np.hypot(across, down) / SOBEL_STEP, np.arctan2(across, -down) % np.pi)


def group_edges(edges: Edges) -> EdgeGroups:
    """Chain touching edge pixels into nearly straight groups, and find how well each continues its neighbours."""
    total = len(edges.points)
    points = edges.points + REACH  # A margin spares the kernels any test for the image's border.
    index = np.full((edges.shape[0] + 2 * REACH, edges.shape[1] + 2 * REACH), -1, np.int32)
    index[points[:, 1], points[:, 0]] = np.arange(total)
    members, order = np.full(total, -1, np.int32), np.empty(total, np.int32)
    count = _grow(
        index, points, edges.angles, members, order, np.empty(8 * total + 1, np.int32), np.empty(8 * total + 1)
    )

    extents, masses, moments = np.empty((count, 4)), np.zeros(count), np.zeros((count, 4))
    _sum_up(edges.points, edges.magnitudes, edges.angles, members, order, extents, masses, moments)
    middles, angles = moments[:, :2] / masses[:, None], np.arctan2(moments[:, 3], moments[:, 2]) / 2

    room = (2 * REACH + 1) ** 2 * total
    starts, neighbours, affinities = np.zeros(count + 1, np.int32), np.empty(room, np.int32), np.empty(room)
    _link(index, points, members, order, middles, angles, np.full(count, -1, np.int32), starts, neighbours, affinities)
    return EdgeGroups(members, extents, masses, starts, neighbours[: starts[-1]], affinities[: starts[-1]])


@kernel
def _grow(
    index: np.ndarray,
    points: np.ndarray,
    angles: np.ndarray,
    members: np.ndarray,
    order: np.ndarray,
    frontier: np.ndarray,
    turns: np.ndarray,
) -> int:
    """Grow each group by the touching pixel that turns least. `order` lists the pixels group by group."""
    count = placed = 0
    for seed in range(len(points)):
        if members[seed] >= 0:
            continue
        pixel, waiting, turned = seed, 0, 0.0
        while pixel >= 0 and turned < MAX_TURN:
            members[pixel], order[placed] = count, pixel
            placed += 1
            for cell in range(9):
                other = index[points[pixel, 1] + cell // 3 - 1, points[pixel, 0] + cell % 3 - 1]
                if other >= 0 and members[other] < 0:
                    turn = abs(angles[other] - angles[pixel])
                    frontier[waiting], turns[waiting] = other, turn if turn < math.pi / 2 else math.pi - turn
                    waiting += 1
            pixel, least, free = -1, math.inf, 0
            for slot in range(waiting):
                if members[frontier[slot]] < 0:
                    if turns[slot] < least:
                        pixel, least = frontier[slot], turns[slot]
                    frontier[free], turns[free] = frontier[slot], turns[slot]
                    free += 1
            waiting = free
            turned += least
        count += 1
    return count


@kernel
def _sum_up(
    points: np.ndarray,
    magnitudes: np.ndarray,
    angles: np.ndarray,
    members: np.ndarray,
    order: np.ndarray,
    extents: np.ndarray,
    masses: np.ndarray,
    moments: np.ndarray,
) -> None:
    """`moments` are each group's weighted sums of x, of y, and of the cosine and sine of twice the angle."""
    for position in range(len(order)):
        pixel = order[position]
        group, weight = members[pixel], magnitudes[pixel]
        is_first = position == 0 or members[order[position - 1]] != group
        for axis in range(2):
            centre = points[pixel, axis] + 0.5
            if is_first or centre < extents[group, axis]:
                extents[group, axis] = centre
            if is_first or centre > extents[group, axis + 2]:
                extents[group, axis + 2] = centre
            moments[group, axis] += weight * centre
        masses[group] += weight
        moments[group, 2] += weight * math.cos(2 * angles[pixel])
        moments[group, 3] += weight * math.sin(2 * angles[pixel])


@kernel
def _link(
    index: np.ndarray,
    points: np.ndarray,
    members: np.ndarray,
    order: np.ndarray,
    middles: np.ndarray,
    angles: np.ndarray,
    met_by: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    affinities: np.ndarray,
) -> None:
    """Two groups' affinity is high when both run along the line between their middles."""
    found, side = 0, 2 * REACH + 1
    for position in range(len(order)):
        pixel = order[position]
        group = members[pixel]
        met_by[group] = group
        for cell in range(side * side):
            near = index[points[pixel, 1] + cell // side - REACH, points[pixel, 0] + cell % side - REACH]
            if near < 0 or met_by[members[near]] == group:
                continue
            other = members[near]
            met_by[other] = group
            between = math.atan2(middles[other, 1] - middles[group, 1], middles[other, 0] - middles[group, 0])
            alignment = math.cos(angles[group] - between) * math.cos(angles[other] - between)
            if alignment * alignment > MIN_AFFINITY:
                neighbours[found], affinities[found] = other, alignment * alignment
                found += 1
        starts[group + 1] = found
