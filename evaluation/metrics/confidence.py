"""Metrics about how far the model's confidence can be trusted."""

import numpy as np

from tumordet.evaluation.metrics.estimates import Resampled, Sample, ratio
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.slice_scores import OTHER, TIERS

BINS = 15


def claims(outcomes: Outcomes, typed: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each slice: the probability of the likeliest answer, whether that is right, and whether it can be judged.

    The answers are the classes and no_tumor, or without `typed` just tumour and no tumour.
    """
    slices = outcomes.slices
    probabilities, answered = slices["probabilities"], ~slices["failed"]
    if typed:
        known = (slices["truth"] != OTHER) & answered
        return probabilities.max(1), probabilities.argmax(1) == slices["truth"], known & (known & outcomes.tumor).any()
    free = probabilities[:, -1]
    return np.maximum(free, 1 - free), (free <= 0.5) == outcomes.tumor, answered


def bin_of(confidence: np.ndarray) -> np.ndarray:
    return (confidence * BINS).astype(int).clip(0, BINS - 1)


def _calibration_error(sample: Sample, confidence: np.ndarray, right: np.ndarray, where: np.ndarray) -> Resampled:
    weights = sample.weights(where)
    gaps = np.abs(sample.totals(weights * (confidence - right), bin_of(confidence), BINS))
    return sample.metric(ratio(gaps.sum(1), sample.totals(weights)[:, 0]), where)


def confidence_metrics(outcomes: Outcomes, sample: Sample) -> dict[str, Resampled]:
    slices = outcomes.slices
    cleared = slices["called_free"] & (slices["tier"] == TIERS.index("high"))
    metrics = {
        "calibration_error": _calibration_error(sample, *claims(outcomes, typed=True)),
        "any_tumor/calibration_error": _calibration_error(sample, *claims(outcomes, typed=False)),
        "confidently_cleared": sample.mean(cleared, outcomes.tumor),
    }
    for number, name in enumerate(TIERS):
        in_tier = slices["tier"] == number
        metrics[f"tier/{name}/share"] = sample.mean(in_tier, np.ones_like(in_tier))
        metrics[f"tier/{name}/accuracy"] = sample.mean(slices["answer_right"], in_tier)
    return metrics
