"""Figures that depend on the order of scores, for every resample at once.

pycocotools and scikit-learn give one value a call, and an interval needs a thousand. These kernels give the same
values, and the tests hold them to that.
"""

import numba
import numpy as np

RECALL_STEPS = np.linspace(0, 1, 101)


@numba.njit(cache=True, error_model="numpy")
def average_precisions(
    times_drawn: np.ndarray, blocks: np.ndarray, weights: np.ndarray, hits: np.ndarray, regions: np.ndarray
) -> np.ndarray:
    """COCO's 101-point average precision, as (draws, thresholds); NaN for a draw without a region.

    `blocks`, `weights` and `hits` (guesses, thresholds) describe the guesses, best first. `regions` (draws,) is the
    total weight of the true regions.
    """
    useful = np.array([guess for guess in range(len(hits)) if hits[guess].any()], np.int64)
    useful_hits = hits[useful].T.copy()
    guessed, gained = np.empty(len(useful)), np.empty(len(useful))
    result = np.full((len(times_drawn), hits.shape[1]), np.nan)
    for draw in np.flatnonzero(regions):
        total, start = 0.0, 0
        for position, guess in enumerate(useful):
            for earlier in range(start, guess + 1):
                total += times_drawn[draw, blocks[earlier]] * weights[earlier]
            guessed[position], start = total, guess + 1
            gained[position] = times_drawn[draw, blocks[guess]] * weights[guess]
        for threshold in range(hits.shape[1]):
            result[draw, threshold] = _interpolated_area(gained * useful_hits[threshold], guessed, regions[draw])
    return result


@numba.njit(cache=True, error_model="numpy")
def _interpolated_area(gained: np.ndarray, guessed: np.ndarray, regions: float) -> float:
    found = np.cumsum(gained)
    precision = found / np.maximum(guessed, 1e-12)
    recall = np.rint(found / regions * 1e11) / 1e11  # sums of fractional weights can fall just short of a step
    area, best, end = 0.0, 0.0, len(found)
    for step in RECALL_STEPS[::-1]:
        start = np.searchsorted(recall, step)
        for position in range(start, end):
            best = max(best, precision[position])
        area, end = area + best, start
    return area / len(RECALL_STEPS)


@numba.njit(cache=True, error_model="numpy")
def roc_areas(times_drawn: np.ndarray, blocks: np.ndarray, scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """(draws,): how often a positive row outscores a negative one, ties counting half. NaN without both kinds."""
    order = np.argsort(scores)
    blocks, scores, positive = blocks[order], scores[order], positive[order]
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
