"""Metrics of whole volumes, by case and by lesion."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from tumordet.evaluation.metrics.estimates import Resampled, Sample, ratio
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.volume_scores import CLEARED, FAILED, TUMOUR

RULE_STAGES = ("before_rule", "after_rule")  # with what was set aside, and without


class Case(BaseModel):
    """One volume. A value is None where its labels, its geometry or the model cannot give it."""

    source: str
    has_tumor: bool
    answer: Literal["no_tumor", "indeterminate", "tumor", "failed"]
    found: bool | None
    false_lesions: int | None
    dice: float | None
    hd95_mm: float | None
    true_ml: float | None
    found_ml: float | None


def cases_of(outcomes: Outcomes, sources: list[str]) -> list[Case]:
    """`sources` are those of the labelled set."""
    return [
        Case(
            source=sources[number],
            has_tumor=row["has_tumor"],
            answer=("no_tumor", "indeterminate", "tumor", "failed")[row["answer"]],
            found=row["found"][1] > 0 if counted and row["has_tumor"] else None,
            false_lesions=row["false"][1] if counted else None,
            **{
                name: None if np.isnan(row[name]) or not counted else round(float(row[name]), 4)
                for name in ("dice", "hd95_mm", "true_ml", "found_ml")
            },
        )
        for number, row, counted in zip(
            outcomes.scans["number"], outcomes.scans["volume"], _counted(outcomes), strict=True
        )
        if row["is_volume"]
    ]


def _counted(outcomes: Outcomes) -> np.ndarray:
    """A classifier finds no lesions, and so has neither true nor false ones."""
    return outcomes.scans["volume"]["lesions_counted"] & outcomes.gives_boxes


def volume_metrics(outcomes: Outcomes, slice_sample: Sample) -> dict[str, Resampled]:
    sample = slice_sample.take(np.searchsorted(outcomes.slices["scan"], np.arange(len(outcomes.scans))))
    volumes, counted = outcomes.scans["volume"], _counted(outcomes)
    answer, tumor = volumes["answer"], volumes["has_tumor"]
    healthy, masked = volumes["is_volume"] & ~tumor, tumor & outcomes.gives_masks
    error = np.abs(volumes["found_ml"] - volumes["true_ml"])
    return {
        "cases/cleared": sample.mean(answer == CLEARED, healthy),
        "cases/called_tumor": sample.mean(answer == TUMOUR, healthy),
        "cases/found": sample.mean(volumes["found"][:, 1] > 0, counted & tumor),
        "cases/wrongly_cleared": sample.mean(answer == CLEARED, tumor),
        "cases/false_per_scan": sample.mean(volumes["false"][:, 1], counted & (answer != FAILED)),
        "cases/dice": sample.mean(volumes["dice"], masked & ~np.isnan(volumes["dice"])),
        "cases/hd95_mm": sample.median(volumes["hd95_mm"], masked),
        "cases/error_ml": sample.median(error, masked),
        "cases/error_share": sample.median(ratio(error, volumes["true_ml"]), masked),
        **_lesion_metrics(volumes, counted, sample),
    }


def _lesion_metrics(volumes: np.ndarray, counted: np.ndarray, sample: Sample) -> dict[str, Resampled]:
    with_lesions, answered = counted & (volumes["true"] > 0), counted & (volumes["answer"] != FAILED)
    weights = sample.weights(with_lesions)
    true = sample.totals(weights * volumes["true"])[:, 0]
    metrics: dict[str, Resampled] = {}
    for stage, name in enumerate(RULE_STAGES):
        found = sample.metric(ratio(sample.totals(weights * volumes["found"][:, stage])[:, 0], true), with_lesions)
        if not sample.by_person:
            found = Resampled(found.values, int(true[0]), int(volumes["found"][with_lesions, stage].sum()))
        metrics |= {
            f"lesions/{name}/found": found,
            f"lesions/{name}/largest_found": sample.mean(volumes["largest_found"][:, stage], with_lesions),
            f"lesions/{name}/false_per_scan": sample.mean(volumes["false"][:, stage], answered),
        }
    return metrics
