"""Figures about whether and where a tumour was found."""

import numpy as np

from tumordet.evaluation.metrics.classification import Calls, against_the_rest
from tumordet.evaluation.metrics.estimates import Draws, Sample, ratio
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.slice_scores import BOX_SOURCES, FOUND_FROM

HEADLINE_PROPOSALS = 10
RULE_STAGES = ("before_rule", "after_rule")


def alarm_metrics(outcomes: Outcomes, sample: Sample, calls: Calls) -> dict[str, Draws]:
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
        **{f"any_tumor/{figure}": draws for figure, draws in view.items()},
    }


def place_metrics(outcomes: Outcomes, sample: Sample) -> dict[str, Draws]:
    slices = outcomes.slices
    outlined = ~np.isnan(slices["dice"]) & outcomes.gives_masks
    placed = ~np.isnan(slices["box_iou"]) & outcomes.gives_boxes
    proposed = placed & slices["proposals"].any()
    return {
        "dice": sample.mean(slices["dice"], outlined),
        **{
            f"class/{name}/dice": sample.mean(slices["dice"], outlined & (slices["truth"] == index))
            for index, name in enumerate(outcomes.classes)
        },
        "iou": sample.mean(slices["dice"] / (2 - slices["dice"]), outlined),
        "found": sample.mean(slices["box_iou"] >= FOUND_FROM, placed),
        "proposal_recall": sample.mean(slices["proposal_rank"] <= HEADLINE_PROPOSALS, proposed),
        "heat_peak_inside": sample.mean(slices["peak_inside"] == 1, ~np.isnan(slices["peak_inside"])),
        **_box_source_metrics(slices["box_sources"], sample),
    }


def _box_source_metrics(counts: np.ndarray, sample: Sample) -> dict[str, Draws]:
    """Each source's share of the findings, from (slices, sources)."""
    where = counts.sum(1) > 0
    totals = np.hstack([sample.totals(sample.weights(where) * column) for column in counts.T])
    shares = ratio(totals, totals.sum(1, keepdims=True)).T
    return {f"box_source/{name}": sample.figure(share, where) for name, share in zip(BOX_SOURCES, shares, strict=True)}


def proposal_recall(outcomes: Outcomes) -> list[float]:
    """The share of slices whose tumour is among the first 1, 2, 3... proposals."""
    ranks = np.sort(outcomes.slices["proposal_rank"][~np.isnan(outcomes.slices["proposal_rank"])])
    numbers = np.arange(outcomes.slices["proposals"].max() if ranks.size else 0) + 1
    return (np.searchsorted(ranks, numbers, "right") / max(ranks.size, 1)).round(6).tolist()


def lesion_metrics(outcomes: Outcomes, slice_sample: Sample) -> dict[str, Draws]:
    scans = outcomes.scans
    sample = slice_sample.take(np.searchsorted(outcomes.slices["scan"], np.arange(len(scans))))
    counted = scans["lesions_counted"] & outcomes.gives_boxes
    with_lesions = counted & (scans["true"] > 0)
    weights = sample.weights(with_lesions)
    true = sample.totals(weights * scans["true"])[:, 0]
    metrics: dict[str, Draws] = {}
    for stage, name in enumerate(RULE_STAGES):
        found = sample.figure(ratio(sample.totals(weights * scans["found"][:, stage])[:, 0], true), with_lesions)
        if not sample.by_person:
            found = Draws(found.values, int(true[0]), int(scans["found"][with_lesions, stage].sum()))
        metrics |= {
            f"lesions/{name}/found": found,
            f"lesions/{name}/largest_found": sample.mean(scans["largest_found"][:, stage], with_lesions),
            f"lesions/{name}/false_per_scan": sample.mean(scans["false"][:, stage], counted & ~scans["failed"]),
        }
    return metrics
