"""Metrics about the class of a slice, or of a person."""

from dataclasses import dataclass

import numpy as np

from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.evaluation.metrics.estimates import UNSCORED, Resampled, Sample, ratio
from tumordet.evaluation.metrics.ranking import roc_areas
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.slice_scores import OTHER


@dataclass(frozen=True)
class ClassPredictions:
    """What was true and what the model thought, for each slice or each person."""

    truth: np.ndarray  # an index into the classes and then no_tumor, or OTHER
    probabilities: np.ndarray  # (calls, classes + 1); zeros where the model failed
    sample: Sample
    by_person: bool = False

    @classmethod
    def of(cls, outcomes: Outcomes, sample: Sample) -> ClassPredictions:
        """By person, a person's slices of one true class make one call, with their mean probabilities."""
        truth, probabilities = outcomes.slices["truth"], outcomes.slices["probabilities"]
        if not sample.by_person:
            return cls(truth, probabilities, sample)
        keys = sample.people * (probabilities.shape[1] + 1) + truth - OTHER
        _, firsts, calls = np.unique(keys, return_index=True, return_inverse=True)
        sums = np.stack([np.bincount(calls, column) for column in probabilities.T], 1)
        answered = np.bincount(calls, ~outcomes.slices["failed"]).clip(1)
        each_once = Sample(sample.people[firsts], sample.blocks[firsts], sample.times_drawn)
        return cls(truth[firsts], sums / answered[:, None], each_once, by_person=True)

    @property
    def answered(self) -> np.ndarray:
        return self.probabilities.sum(1) > 0

    @property
    def likeliest(self) -> np.ndarray:
        """One past no_tumor where the model failed."""
        return np.where(self.answered, self.probabilities.argmax(1), self.probabilities.shape[1])

    def confusion(self) -> np.ndarray:
        """Rows: the true classes, no_tumor, other tumours. Columns: the likeliest classes, no_tumor, failed."""
        size = self.probabilities.shape[1] + 1
        return np.bincount(self.truth % size * size + self.likeliest, minlength=size**2).reshape(size, size)

    def auc(self, scores: np.ndarray, positive: np.ndarray, where: np.ndarray) -> Resampled:
        where = where & self.answered
        if self.by_person and len(np.unique(self.sample.people[where])) < 2:
            return UNSCORED  # it would rank one person against themself
        areas = roc_areas(self.sample.times_drawn, self.sample.blocks[where], scores[where], positive[where])
        return self.sample.metric(areas, where)


def class_metrics(calls: ClassPredictions, classes: list[str]) -> dict[str, Resampled]:
    free = len(classes)
    known, typed = calls.truth != OTHER, (calls.truth != OTHER) & (calls.truth != free)
    type_right = (calls.probabilities[:, :free].argmax(1) == calls.truth) & calls.answered
    metrics = {
        "type_accuracy": calls.sample.mean(type_right, typed) if len(classes) > 1 else UNSCORED,
        "accuracy": calls.sample.mean(calls.likeliest == calls.truth, known) if typed.any() else UNSCORED,
        "kappa": _kappa(calls, known),
    }
    for index, name in enumerate([*classes, NO_TUMOR]):
        positive = calls.truth == index
        called = np.where(calls.answered, calls.likeliest == index, ~positive)
        one_class = against_the_rest(calls.sample, positive, called, known)
        one_class["auc"] = calls.auc(calls.probabilities[:, index], positive, known)
        metrics |= {f"class/{name}/{metric}": draws for metric, draws in one_class.items()}
    return metrics


def against_the_rest(
    sample: Sample, positive: np.ndarray, called: np.ndarray, where: np.ndarray
) -> dict[str, Resampled]:
    """The metrics of a yes-or-no question, over the rows `where`. Precision needs both kinds to mean anything."""
    weights = sample.weights(where)
    hits, positives, calls = (sample.totals(weights * rows)[:, 0] for rows in (positive & called, positive, called))
    both_kinds = (positive & where).any() and (~positive & where).any()
    return {
        "accuracy": sample.mean(positive == called, where),
        "sensitivity": sample.mean(called, where & positive),
        "specificity": sample.mean(~called, where & ~positive),
        "precision": sample.mean(positive, where & called) if both_kinds else UNSCORED,
        "f1": sample.metric(ratio(2 * hits, positives + calls), where) if both_kinds else UNSCORED,
    }


def _kappa(calls: ClassPredictions, known: np.ndarray) -> Resampled:
    """Cohen's. It needs two true classes."""
    if len(np.unique(calls.truth[known])) < 2:
        return UNSCORED
    size, sample = calls.probabilities.shape[1] + 1, calls.sample
    true, called = sample.totals(known, calls.truth % size, size), sample.totals(known, calls.likeliest, size)
    agreed, total = sample.totals(known & (calls.truth == calls.likeliest))[:, 0], true.sum(1)
    by_chance = (true * called).sum(1)
    return sample.metric(ratio(agreed * total - by_chance, total**2 - by_chance), known)
