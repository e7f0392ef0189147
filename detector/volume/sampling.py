"""Which slices of a volume are read: a coarse pass, and then those round whatever it found.

The choice rests only on what has been found so far, so neither the stored axis order nor the cores can change it.
"""

from typing import TYPE_CHECKING

import numpy as np

from tumordet.detector.model import CANDIDATE_FROM, FINDING_FROM
from tumordet.detector.volume.planes import StandardVolume

if TYPE_CHECKING:
    from tumordet.detector.volume.votes import Plane, Vote

type Place = tuple[int, int]  # a slice's axis and index

COARSE_MAIN_MM, COARSE_OTHERS_MM = 4.0, 6.0  # the widest distance between the slices of the coarse pass
_AGREED_FROM = 0.5  # the height that the map could reach at an outline, from which all of it is read in every plane
_FAINT_BELOW = 0.3  # but an outline with less than this score does not ask for that
_ALONE_FROM = 0.9  # and with this score, the main plane needs no other
_UNJUDGED_FROM = 0.1  # of the slices read. Their share can withhold an all-clear, so from here it is counted in full


def coarse_pass(volume: StandardVolume, main: Plane, tissue: dict[Plane, list[int]]) -> set[Place]:
    """`tissue` has each plane's sampled slices that are not air. A lone plane is read whole."""
    places = set()
    for plane, indices in tissue.items():
        widest = COARSE_MAIN_MM if plane is main else COARSE_OTHERS_MM
        stride = int(widest / (plane.sampled.step * volume.steps[plane.axis]) + 0.05) if len(tissue) > 1 else 1
        places |= {(plane.axis, index) for index in indices[:: max(stride, 1)]}
    return places


def follow_up(planes: list[Plane], main: Plane) -> set[Place]:
    """The slices that the findings so far call for. Some may have been read, or may not be sampled."""
    if sum(len(plane.doubts) for plane in planes) >= _UNJUDGED_FROM * sum(plane.read for plane in planes):
        return {(plane.axis, index) for plane in planes for index in plane.sampled}
    places = set()
    for plane in planes:
        suspect = [index for index, chances in plane.unplaced.items() if 1 - chances[-1] >= CANDIDATE_FROM]
        suspect += plane.doubts
        places |= {(plane.axis, index + side * plane.sampled.step) for index in suspect for side in (-1, 1)}
    votes = [vote for plane in planes for vote in plane.votes if vote.score >= _FAINT_BELOW]
    for vote, height in zip(votes, _heights(votes, planes), strict=True):
        is_agreed = height >= _AGREED_FROM or (vote.axis == main.axis and vote.score >= _ALONE_FROM)
        for plane in planes:
            span, step = vote.window[plane.axis], plane.sampled.step
            if is_agreed or (plane.axis == vote.axis and vote.score >= FINDING_FROM):
                places |= {(plane.axis, index) for index in range(span.start - step, span.stop + step)}
            elif vote.score >= FINDING_FROM:  # one slice through its middle
                first = (span.start + span.stop - step) // 2
                places |= {(plane.axis, index) for index in range(first, first + step)}
    return places


def _heights(votes: list[Vote], planes: list[Plane]) -> np.ndarray:
    """How high the map could be at each vote: its own part, and that of each other plane's best vote in its box."""
    starts, stops, _ = _boxes(votes)
    heights = np.zeros(len(votes))
    for plane in planes:
        their_starts, their_stops, scores = _boxes(plane.votes)
        for at, vote in enumerate(votes):
            meets = ((their_starts < stops[at]) & (starts[at] < their_stops)).all(1)
            heights[at] += plane.weight * (
                vote.score if vote.axis == plane.axis else scores.max(where=meets, initial=0)
            )
    return heights


def _boxes(votes: list[Vote]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, 3) starts, (N, 3) stops and (N,) scores."""
    edges = np.array([[(span.start, span.stop) for span in vote.window] for vote in votes]).reshape(-1, 3, 2)
    return edges[..., 0], edges[..., 1], np.array([vote.score for vote in votes])
