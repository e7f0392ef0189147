"""Two runs on the scans that they share, with each resample of people applied to both."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from tumordet.core.errors import UsageError
from tumordet.evaluation.metrics.estimates import Estimate, Resampled
from tumordet.evaluation.metrics.groups import all_metrics, for_each_group, samples
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.scoring import Failure, Scored


class Difference(BaseModel):
    a: Estimate
    b: Estimate
    difference: Estimate  # b - a
    p: float | None  # two-sided, from the share of resamples on the other side of zero


class PairedGroup(BaseModel):
    scans: int
    slices: int
    people: int
    by_slice: dict[str, Difference]
    by_person: dict[str, Difference]


class Side(BaseModel):
    name: str
    split: str | None
    leaking: bool
    unpaired_scans: int
    failures: list[Failure]


class Comparison(BaseModel):
    format: Literal[1] = 1
    a: Side
    b: Side
    warnings: list[str]
    overall: dict[str, PairedGroup]  # as in Metrics, by the folds of run A
    by_data: dict[str, dict[str, PairedGroup]]


def difference(a: Resampled, b: Resampled) -> Difference:
    shared = min(len(a.values), len(b.values))
    gaps = b.values[:shared] - a.values[:shared]
    resampled = gaps[1:][~np.isnan(gaps[1:])]
    beyond_zero = min((resampled <= 1e-12).sum(), (resampled >= -1e-12).sum())
    p = round(min(2 * (beyond_zero + 1) / (resampled.size + 1), 1), 4) if resampled.size else None
    return Difference(a=a.estimate(), b=b.estimate(), difference=Resampled(gaps, min(a.n, b.n)).estimate(), p=p)


def _paired_group(a: Outcomes, b: Outcomes) -> PairedGroup:
    by_slice, by_person = (
        _differences(all_metrics(a, of_a), all_metrics(b, of_b))
        for of_a, of_b in zip(samples(a), samples(b), strict=True)
    )
    people = len(np.unique(a.scans["person"]))
    return PairedGroup(scans=len(a.scans), slices=len(a.slices), people=people, by_slice=by_slice, by_person=by_person)


def _differences(a: dict[str, Resampled], b: dict[str, Resampled]) -> dict[str, Difference]:
    return {name: difference(a[name], b[name]) for name in a if name in b}


def compare(a: Scored, b: Scored) -> Comparison:
    """Both must come from one Scorer, which numbers the scans and people."""
    numbers_a, numbers_b = a.outcomes.scans["number"], b.outcomes.scans["number"]
    shared = a.outcomes.scans[np.isin(numbers_a, numbers_b)]
    if not len(shared):
        raise UsageError(f"{a.predictions.name} and {b.predictions.name} were tested on no scan in common")
    shared["seen"] |= np.isin(shared["number"], numbers_b[b.outcomes.scans["seen"]])

    def paired(chosen: np.ndarray) -> PairedGroup:
        numbers = shared["number"][chosen]
        return _paired_group(
            a.outcomes.select(np.isin(numbers_a, numbers)), b.outcomes.select(np.isin(numbers_b, numbers))
        )

    overall, by_data = for_each_group(shared, a.outcomes.origins, paired)
    sides, warnings = [], []
    for letter, scored in zip("AB", (a, b), strict=True):
        run, unpaired = scored.predictions, len(scored.outcomes.scans) - len(shared)
        sides.append(
            Side(name=run.name, split=run.split, leaking=run.leaking, unpaired_scans=unpaired, failures=scored.failures)
        )
        warnings += [f"{letter}: {warning}" for warning in scored.warnings]
        warnings += [f"{letter}: Scans that the other run lacks, left out: {unpaired:,}."] if unpaired else []
    return Comparison(a=sides[0], b=sides[1], warnings=warnings, overall=overall, by_data=by_data)
