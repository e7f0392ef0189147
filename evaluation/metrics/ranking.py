"""Metrics that depend on the order of scores, for every resample at once.

pycocotools and scikit-learn give one value a call, and an interval needs a thousand. These kernels give the same
values, and the tests hold them to that.
"""

import numpy as np
from numba import njit

from tumordet.core.compiling import kernel

DRAWS_AT_ONCE = 64  # their weights stay in the processor's cache


def average_precisions(
    times_drawn: np.ndarray, blocks: np.ndarray, weights: np.ndarray, hits: np.ndarray, regions: np.ndarray
) -> np.ndarray:
    """COCO's 101-point average precision, as (draws, thresholds); NaN for a draw without a region.

    `blocks`, `weights` and `hits` (guesses, thresholds) describe the guesses, best first. `regions` (draws,) is the
    total weight of the true regions.
    """
    count = np.flatnonzero(hits.any(1)).max(initial=-1) + 1  # what follows the last hit changes nothing
    hits = np.vstack([hits[:count], np.zeros((1, hits.shape[1]), bool)])
    areas = [
        _areas(times_drawn[some].T.copy(), blocks[:count], weights[:count], hits, regions[some].copy())
        for some in (slice(start, start + DRAWS_AT_ONCE) for start in range(0, len(regions), DRAWS_AT_ONCE))
    ]
    return np.where(regions > 0, np.hstack(areas), np.nan).T


@kernel
def _areas(
    times: np.ndarray, blocks: np.ndarray, weights: np.ndarray, hits: np.ndarray, regions: np.ndarray
) -> np.ndarray:
    """(thresholds, draws). Totals are taken forwards, then given back from the worst guess to the best, so that the
    highest precision at any greater recall is always at hand. It peaks only where a run of hits ends."""
    shape = (hits.shape[1], len(regions))
    guessed, found = np.zeros(len(regions)), np.zeros(shape)
    for guess in range(len(blocks)):
        _count(guessed, found, times[blocks[guess]], weights[guess], hits[guess])
    area, best, later_steps = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for guess in range(len(blocks) - 1, -1, -1):
        for at in range(hits.shape[1]):
            if hits[guess, at] and not hits[guess + 1, at]:
                for draw in range(len(regions)):
                    # Sums of fractional weights can fall just short of a step, hence the rounding.
                    recall = np.rint(found[at, draw] / regions[draw] * 1e10) / 1e10
                    nearest = np.rint(recall * 100)
                    steps = nearest + (nearest * 0.01 <= recall)  # how many of 0, 0.01... 1 it reaches
                    area[at, draw] += best[at, draw] * (later_steps[at, draw] - steps)
                    best[at, draw] = max(best[at, draw], found[at, draw] / max(guessed[draw], 1e-5))
                    later_steps[at, draw] = steps
        _count(guessed, found, times[blocks[guess]], -weights[guess], hits[guess])
    return (area + best * later_steps) / 101


@njit(inline="always")
def _count(guessed: np.ndarray, found: np.ndarray, times: np.ndarray, weight: float, hits: np.ndarray) -> None:
    for draw in range(len(times)):
        guessed[draw] += weight * times[draw]
    for at in range(len(hits)):
        if hits[at]:
            for draw in range(len(times)):
                found[at, draw] += weight * times[draw]


def roc_areas(times_drawn: np.ndarray, blocks: np.ndarray, scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """(draws,): how often a positive row outscores a negative one, ties counting half. NaN without both kinds."""
    order = np.argsort(scores)
    return _roc_areas(times_drawn, blocks[order], scores[order], positive[order])


@kernel
def _roc_areas(times_drawn: np.ndarray, blocks: np.ndarray, scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    result = np.empty(len(times_drawn))
    for draw in range(len(times_drawn)):
        wins = positives = negatives = tied_positives = tied_negatives = 0.0
        for row in range(len(scores)):
            weight = times_drawn[draw, blocks[row]]
            tied_positives += weight * positive[row]
            tied_negatives += weight * (not positive[row])
            if row + 1 == len(scores) or scores[row + 1] != scores[row]:
                wins += tied_positives * (negatives + tied_negatives / 2)
                positives, negatives = positives + tied_positives, negatives + tied_negatives
                tied_positives = tied_negatives = 0.0
        result[draw] = wins / (positives * negatives)
    return result
