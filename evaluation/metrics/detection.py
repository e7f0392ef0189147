"""Metrics about whether and where a tumour was found."""

import numpy as np

from tumordet.evaluation.metrics.classification import ClassPredictions, against_the_rest
from tumordet.evaluation.metrics.estimates import UNSCORED, Resampled, Sample, ratio
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.slice_scores import BOX_SOURCES, FOUND_FROM

HEADLINE_PROPOSALS = 10


def alarm_metrics(outcomes: Outcomes, sample: Sample, calls: ClassPredictions) -> dict[str, Resampled]:
    """Tumour against no tumour. A failed slice is a miss or a false alarm, whichever is the wrong answer."""
    tumor, free = outcomes.tumor, len(outcomes.classes)
    called = np.where(outcomes.slices["failed"], ~tumor, outcomes.flagged)
    in_patient = outcomes.of_slices("patient_has_tumor")
    view = against_the_rest(sample, tumor, called, np.ones_like(tumor))
    view["auc"] = calls.auc(1 - calls.probabilities[:, free], calls.truth != free, calls.answered)
    return {
        "missed": sample.mean(~called, tumor),
        "false_alarms": sample.mean(called, ~tumor),
        "false_alarms_in_patients": sample.mean(called, ~tumor & in_patient),
        "false_alarms_in_others": sample.mean(called, ~tumor & ~in_patient),
        "false_alarms_before_rule": sample.mean(called | outcomes.slices["has_set_aside"], ~tumor),
        **{f"any_tumor/{metric}": draws for metric, draws in view.items()},
    }


def place_metrics(outcomes: Outcomes, sample: Sample) -> dict[str, Resampled]:
    slices = outcomes.slices
    outlined = ~np.isnan(slices["dice"]) & outcomes.gives_masks
    placed = ~np.isnan(slices["box_iou"]) & outcomes.gives_boxes
    proposed = placed & slices["proposals"].any() & ~outcomes.of_slices("volume")["is_volume"]
    of_types = [outlined & (slices["truth"] == index) for index in range(len(outcomes.classes))]
    by_type = [sample.mean(slices["dice"], where) for where in of_types]
    # A type of one person has no resamples, and then neither has the mean.
    present = [draws.values for draws, where in zip(by_type, of_types, strict=True) if where.any()]
    return {
        "dice": sample.mean(slices["dice"], outlined),
        "class_mean_dice": sample.metric(np.mean(list(zip(*present, strict=False)), 1), outlined)
        if present[1:]
        else UNSCORED,
        **{f"class/{name}/dice": draws for name, draws in zip(outcomes.classes, by_type, strict=True)},
        "iou": sample.mean(slices["dice"] / (2 - slices["dice"]), outlined),
        "found": sample.mean(slices["box_iou"] >= FOUND_FROM, placed),
        "proposal_recall": sample.mean(slices["proposal_rank"] <= HEADLINE_PROPOSALS, proposed),
        "heat_peak_inside": sample.mean(slices["peak_inside"] == 1, ~np.isnan(slices["peak_inside"])),
        **_box_source_metrics(slices["box_sources"], sample),
    }


def _box_source_metrics(counts: np.ndarray, sample: Sample) -> dict[str, Resampled]:
    """Each source's share of the findings, from (slices, sources)."""
    where = counts.sum(1) > 0
    totals = np.hstack([sample.totals(sample.weights(where) * column) for column in counts.T])
    shares = ratio(totals, totals.sum(1, keepdims=True)).T
    return {f"box_source/{name}": sample.metric(share, where) for name, share in zip(BOX_SOURCES, shares, strict=True)}


def proposal_recall(outcomes: Outcomes) -> list[float]:
    """The share of slices whose tumour is among the first 1, 2, 3... proposals."""
    ranks = np.sort(outcomes.slices["proposal_rank"][~np.isnan(outcomes.slices["proposal_rank"])])
    numbers = np.arange(outcomes.slices["proposals"].max() if ranks.size else 0) + 1
    return (np.searchsorted(ranks, numbers, "right") / max(ranks.size, 1)).round(6).tolist()
