"""From predictions and a labelled set to outcomes, one scan at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import BaseModel

from tumordet.core.errors import InputError
from tumordet.core.messages.scoring import ScoringError
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.fingerprints import fingerprint, seen
from tumordet.datasets.labelled.folds import people
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, LabelledSet, SliceLabels
from tumordet.detector.result_files import read_model, read_scans
from tumordet.detector.results import ModelInfo, ScanResult
from tumordet.evaluation.outcomes import SCAN, OutcomeBuilder, Outcomes
from tumordet.evaluation.predictions import Part, Predictions
from tumordet.evaluation.slice_scores import SliceScore, score_slice
from tumordet.evaluation.volume_scores import score_volume

NOT_IN_DATA = "predicted, but not among the labelled scans"


class Failure(BaseModel):
    source: str
    cause: str
    counted_as_wrong: bool  # otherwise its labels could not be had, and it is in no metric


@dataclass(frozen=True)
class Scored:
    predictions: Predictions
    models: dict[str, ModelInfo]
    outcomes: Outcomes
    failures: list[Failure]
    warnings: list[str]
    sources: list[str]  # of the labelled set


@dataclass(frozen=True)
class _ScanScore:
    row: np.ndarray | None
    slice_scores: list[SliceScore]
    failure: Failure | None


class Scorer:
    """Scores any number of runs against one labelled set."""

    def __init__(self, labelled: LabelledSet) -> None:
        self.labelled = labelled
        self._numbers = {scan.source: number for number, scan in enumerate(labelled.scans)}
        self._origins = list(dict.fromkeys(scan.origin for scan in labelled.scans))
        person_of = people(labelled)
        self._people = np.unique([person_of[scan.source] for scan in labelled.scans], return_inverse=True)[1]
        self._has_tumor = np.bincount(self._people, [scan.label != NO_TUMOR for scan in labelled.scans]) > 0

    def score(self, predictions: Predictions, advance: Callable[[], None] = lambda: None) -> Scored:
        """`advance` is called after each scan."""
        models: dict[str, ModelInfo] = {}
        failures, builder = [], None
        predicted: set[str] = set()
        for part in predictions.parts:
            models[f"fold{part.fold}" if part.fold else "model"] = model = read_model(part.path)
            classes = next(iter(models.values())).classes
            if model.classes != classes:
                raise InputError(part.path, ScoringError.OTHER_CLASSES(classes=tuple(classes)))
            builder = builder or OutcomeBuilder(classes, bool(model.training.get("gives_boxes")))
            scans = _each_once(part, read_scans(part.path), predicted)
            for score in ordered_map(partial(self._score_scan, part, classes), scans):
                failures += [score.failure] if score.failure else []
                if score.row is not None:
                    builder.add(score.row, score.slice_scores)
                advance()
        outcomes = builder.outcomes(self._origins) if builder else None
        if outcomes is None or not len(outcomes.slices):
            example = f" ({failures[0].source}: {failures[0].cause})" if failures else ""
            raise InputError(predictions.name, ScoringError.NOTHING_SCORED(example=example))
        warnings = self._warnings(predictions, outcomes, predicted)
        return Scored(predictions, models, outcomes, failures, warnings, list(self._numbers))

    def _score_scan(self, part: Part, classes: list[str], result: ScanResult) -> _ScanScore:
        def failure(cause: str, counted: bool) -> Failure:
            return Failure(source=result.source, cause=cause, counted_as_wrong=counted)

        number = self._numbers.get(result.source)
        if number is None:
            return _ScanScore(None, [], failure(NOT_IN_DATA, False))
        labelled = self.labelled.scans[number]
        try:
            scan, labels = labelled.load()
        except InputError as error:
            return _ScanScore(None, [], failure(str(error.cause), False))
        if not labels:
            return _ScanScore(None, [], failure("has no labelled slice that is not blank", False))

        fault = result.error or _misfit(result, scan.pixels.shape, labels, classes)
        slices = {} if fault else {one.index: one for one in result.slices}
        row = np.zeros(1, SCAN)
        row["number"], row["fold"], row["failed"] = number, part.fold, bool(fault)
        row["origin"], row["person"] = self._origins.index(labelled.origin), self._people[number]
        row["patient_has_tumor"] = self._has_tumor[self._people[number]]
        if part.fingerprints is not None:
            prints = np.array([fingerprint(scan.upright(truth.index).pixels) for truth in labels])
            row["seen"] = seen(prints, part.fingerprints).any()
        row["volume"] = score_volume(scan, labels, None if fault else result)
        slice_scores = [score_slice(truth, slices.get(truth.index), classes) for truth in labels]
        return _ScanScore(row, slice_scores, failure(fault, True) if fault else None)

    def _warnings(self, predictions: Predictions, outcomes: Outcomes, predicted: set[str]) -> list[str]:
        warnings = []
        if predictions.leaking:
            warnings.append("The slice split leaks: one person's slices are in both training and test.")
        if predictions.missing_folds:
            warnings.append(f"Missing and not scored: fold {', '.join(map(str, predictions.missing_folds))}.")
        if seen_scans := int(outcomes.scans["seen"].sum()):
            warnings.append(
                f"The model was trained on {seen_scans:,} of these {len(outcomes.scans):,} scans, or on copies of them."
                " Only the unseen ones test it."
            )
        if unknown := [name for name in self.labelled.classes if name not in (*outcomes.classes, UNTYPED)]:
            warnings.append(f"The model has no class {', '.join(unknown)}: these are scored as tumours without a type.")
        if not predictions.missing_folds:
            left = Counter(scan.origin for scan in self.labelled.scans if scan.source not in predicted)
            warnings += [f"Scans of {origin} without a prediction, not scored: {n:,}." for origin, n in left.items()]
        if self.labelled.unlabelled:
            warnings.append(f"Scans without a label, not scored: {len(self.labelled.unlabelled):,}.")
        return warnings


def _each_once(part: Part, results: Iterable[ScanResult], predicted: set[str]) -> Iterator[ScanResult]:
    """The part's results, then a failure for each that is due and absent. Adds their sources to `predicted`."""
    for result in results:
        if result.source in predicted:
            raise InputError(part.path, ScoringError.PREDICTED_TWICE(source=result.source))
        predicted.add(result.source)
        yield result
    for source in part.due:
        if source not in predicted:
            predicted.add(source)
            yield ScanResult(source=source, error=f"has no prediction in fold {part.fold}")


def _misfit(result: ScanResult, shape: tuple[int, ...], labels: list[SliceLabels], classes: list[str]) -> str | None:
    """Why this cannot be a result for this scan."""
    slices = {one.index: one for one in result.slices}
    for truth in labels:
        one = slices.get(truth.index)
        if one is None:
            return f"has no prediction for slice {truth.index}"
        if (one.height, one.width) != shape[1:]:
            return f"was predicted at {one.width} x {one.height} pixels, but is {shape[2]} x {shape[1]}"
        if one.probabilities.keys() != {*classes, NO_TUMOR}:
            return "has probabilities for other classes than its model's"
    return None
