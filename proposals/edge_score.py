"""The score of a box by the contours wholly inside it (Guan et al. 2021, equations 5 and 6)."""

import numpy as np

from tumordet.core.compiling import kernel
from tumordet.proposals.edge_groups import MIN_AFFINITY, find_edges, group_edges

KAPPA = 1.5


def edge_scores(boxes: np.ndarray, source: np.ndarray, *, slack: float = 0.0, kappa: float = KAPPA) -> np.ndarray:
    """One score for each of (N, 4) boxes, from the edges of `source`, an image or map of values from 0 to 1.

    Boxes and `slack` are in pixels of `source`. An edge group counts if it lies within `slack` of the box, less its
    strongest chain of affinities to a group that does not. The sum is divided by the perimeter, slack included, to the
    power `kappa`.
    """
    groups = group_edges(find_edges(source))
    grown = np.ascontiguousarray(boxes + np.array([-slack, -slack, slack, slack]), float)
    count = len(groups.masses)
    enclosed = np.zeros(len(boxes))
    _enclose(
        grown,
        groups.extents,
        groups.masses,
        groups.starts,
        groups.neighbours,
        groups.affinities,
        np.empty(count),
        np.empty(count, np.int32),
        enclosed,
    )
    perimeters = 2 * (grown[:, 2] - grown[:, 0] + grown[:, 3] - grown[:, 1])
    return enclosed / np.maximum(perimeters, 1) ** kappa


@kernel
def _enclose(
    boxes: np.ndarray,
    extents: np.ndarray,
    masses: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    affinities: np.ndarray,
    ties: np.ndarray,
    inside: np.ndarray,
    enclosed: np.ndarray,
) -> None:
    """`ties` is each group's strongest chain to the outside: 1 for a group not wholly inside, 0 for no chain."""
    for box in range(len(boxes)):
        x0, y0, x1, y1 = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        count = 0
        for group in range(len(masses)):
            within = (extents[group, 0] >= x0) & (extents[group, 1] >= y0)
            within &= (extents[group, 2] <= x1) & (extents[group, 3] <= y1)
            ties[group] = 0.0 if within else 1.0
            inside[count] = group
            count += within
        changed = True
        while changed:
            changed = False
            for slot in range(count):
                group = inside[slot]
                for link in range(starts[group], starts[group + 1]):
                    tie = ties[neighbours[link]] * affinities[link]
                    if tie > ties[group] and tie > MIN_AFFINITY:
                        ties[group] = tie
                        changed = True
        for slot in range(count):
            enclosed[box] += (1 - ties[inside[slot]]) * masses[inside[slot]]
