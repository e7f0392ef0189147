"""metrics.json: every metric, for all the data and for each data folder, pooled and in parts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import BaseModel

from tumordet.detector.results import ModelInfo
from tumordet.evaluation.metrics.classification import ClassPredictions, class_metrics
from tumordet.evaluation.metrics.confidence import confidence_metrics
from tumordet.evaluation.metrics.detection import alarm_metrics, place_metrics, proposal_recall
from tumordet.evaluation.metrics.estimates import Estimate, Resampled, Sample
from tumordet.evaluation.metrics.precision import map_metrics
from tumordet.evaluation.metrics.volumes import Case, cases_of, volume_metrics
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.scoring import Failure, Scored

POOLED, LATER_FOLDS, UNSEEN, SEEN = "pooled", "without_fold1", "unseen", "seen"


class Group(BaseModel):
    """The metrics of some scans. The keys are listed in docs/evaluation.md."""

    scans: int
    slices: int
    tumor_slices: int
    people: int
    by_slice: dict[str, Estimate]
    by_person: dict[str, Estimate]
    confusion: list[list[int]]  # true (the classes, no_tumor, other tumours) by likeliest (..., no_tumor, failed)
    confusion_by_person: list[list[int]]
    proposal_recall: list[float]  # among the first 1, 2, 3...


class Metrics(BaseModel):
    format: Literal[1] = 1
    name: str
    split: str | None
    leaking: bool  # one person's slices were on both sides of the split
    classes: list[str]
    models: dict[str, ModelInfo]  # by fold
    missing_folds: list[int]
    warnings: list[str]
    failures: list[Failure]
    overall: dict[str, Group]  # by subset: pooled, fold<K>, without_fold1, unseen, seen
    by_data: dict[str, dict[str, Group]]  # by data folder, then by subset
    cases: list[Case] = []  # each volume


def all_metrics(outcomes: Outcomes, sample: Sample) -> dict[str, Resampled]:
    """`sample` has a row for each slice."""
    calls = ClassPredictions.of(outcomes, sample)
    return (
        class_metrics(calls, outcomes.classes)
        | alarm_metrics(outcomes, sample, calls)
        | place_metrics(outcomes, sample)
        | map_metrics(outcomes, sample)
        | confidence_metrics(outcomes, sample)
        | volume_metrics(outcomes, sample)
    )


def samples(outcomes: Outcomes) -> tuple[Sample, Sample]:
    """By slice, and by person."""
    sample = Sample.draw(outcomes.of_slices("person"))
    return sample, replace(sample, by_person=True)


def _group(outcomes: Outcomes) -> Group:
    by_slice, by_person = samples(outcomes)
    return Group(
        scans=len(outcomes.scans),
        slices=len(outcomes.slices),
        tumor_slices=int(outcomes.tumor.sum()),
        people=int(by_slice.people.max()) + 1,
        by_slice={name: draws.estimate() for name, draws in all_metrics(outcomes, by_slice).items()},
        by_person={name: draws.estimate() for name, draws in all_metrics(outcomes, by_person).items()},
        confusion=ClassPredictions.of(outcomes, by_slice).confusion().tolist(),
        confusion_by_person=ClassPredictions.of(outcomes, by_person).confusion().tolist(),
        proposal_recall=proposal_recall(outcomes),
    )


def subsets_of(scans: np.ndarray) -> dict[str, np.ndarray]:
    """Which of the scans each subset holds."""
    folds = np.unique(scans["fold"][scans["fold"] > 0]).tolist()
    subsets = {POOLED: np.ones(len(scans), bool), **{f"fold{fold}": scans["fold"] == fold for fold in folds}}
    subsets[LATER_FOLDS] = scans["fold"] > 1
    if scans["seen"].any():
        subsets |= {UNSEEN: ~scans["seen"], SEEN: scans["seen"]}
    return subsets


def for_each_group[T](
    scans: np.ndarray, origins: list[str], make: Callable[[np.ndarray], T]
) -> tuple[dict[str, T], dict[str, dict[str, T]]]:
    """Call `make` once for each distinct choice of scans: by subset, and by data folder and subset."""
    subsets = subsets_of(scans)
    made: dict[bytes, T] = {}

    def within(scope: np.ndarray) -> dict[str, T]:
        choices = {name: subset & scope for name, subset in subsets.items() if (subset & scope).any()}
        for chosen in choices.values():
            if chosen.tobytes() not in made:
                made[chosen.tobytes()] = make(chosen)
        return {name: made[chosen.tobytes()] for name, chosen in choices.items()}

    by_data = {origin: within(scans["origin"] == number) for number, origin in enumerate(origins)}
    return within(subsets[POOLED]), {origin: groups for origin, groups in by_data.items() if groups}


def measure(scored: Scored) -> Metrics:
    outcomes, predictions = scored.outcomes, scored.predictions
    overall, by_data = for_each_group(outcomes.scans, outcomes.origins, lambda chosen: _group(outcomes.select(chosen)))
    return Metrics(
        name=predictions.name,
        split=predictions.split,
        leaking=predictions.leaking,
        classes=outcomes.classes,
        models=scored.models,
        missing_folds=predictions.missing_folds,
        warnings=scored.warnings,
        failures=scored.failures,
        overall=overall,
        by_data=by_data,
        cases=cases_of(outcomes, scored.sources),
    )
