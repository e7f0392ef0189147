"""COCO mean average precision, from the matches that each slice left."""

import numpy as np

from tumordet.evaluation.matching import HIT, IGNORED, SIZES, TASKS, Task
from tumordet.evaluation.metrics.estimates import UNSCORED, Resampled, Sample
from tumordet.evaluation.metrics.ranking import average_precisions
from tumordet.evaluation.outcomes import Outcomes

OVER_THRESHOLDS = {"map50": slice(0, 1), "map75": slice(5, 6), "map50_95": slice(None)}


def rows_by_type(outcomes: Outcomes, task: Task) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """The guesses and regions of each type that has a region. Empty where the model cannot do the task."""
    if not (outcomes.gives_masks if task.on_masks else outcomes.gives_boxes):
        return {}
    guesses, regions = (table[table["task"] == TASKS.index(task)] for table in (outcomes.guesses, outcomes.regions))
    return {
        int(kind): (guesses[guesses["type"] == kind], regions[regions["type"] == kind])
        for kind in np.unique(regions["type"])
    }


def map_metrics(outcomes: Outcomes, sample: Sample) -> dict[str, Resampled]:
    metrics = {}
    for number, task in enumerate(TASKS):
        where = outcomes.slices["in_task"][:, number]
        weights = sample.weights(where)
        types = rows_by_type(outcomes, task)
        by_type = {kind: _all_sizes(sample, weights, *rows) for kind, rows in types.items()}
        for name, span in OVER_THRESHOLDS.items():
            each = {kind: precisions[:, span].mean(1) for kind, precisions in by_type.items()}
            metrics[f"{task.name}_{name}"] = sample.metric(_mean(list(each.values())), where)
            for kind, label in enumerate(outcomes.classes if task.typed and name != "map75" else []):
                of_type = sample.metric(each[kind], where) if kind in each else UNSCORED
                metrics[f"class/{label}/{task.name}_{name[1:]}"] = of_type
        for size, name in list(enumerate(SIZES))[1:]:
            in_size = [_one_size(sample, weights, size, *rows) for rows in types.values()]
            metrics[f"{task.name}_map_{name}"] = sample.metric(_mean(in_size), where)
    return metrics


def _mean(by_type: list[np.ndarray]) -> np.ndarray:
    """Over the types that a draw has, as in COCO."""
    return np.ma.masked_invalid(by_type).mean(0).filled(np.nan) if by_type else UNSCORED.values


def _all_sizes(sample: Sample, weights: np.ndarray, guesses: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(draws, thresholds)."""
    total = sample.totals(weights * np.bincount(regions["slice"], minlength=len(weights)))[:, 0]
    rows = guesses["slice"]
    return average_precisions(
        sample.times_drawn, sample.blocks[rows], weights[rows], guesses["verdict"][:, 0] == HIT, total
    )


def _one_size(sample: Sample, weights: np.ndarray, size: int, guesses: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """(1,), without resamples: the guesses that count differ from threshold to threshold."""
    total = np.array([weights[regions["slice"][regions["in_size"][:, size]]].sum()])
    rows, verdicts = guesses["slice"], guesses["verdict"][:, size]
    blocks, weights = sample.blocks[rows], weights[rows]
    each = [
        average_precisions(sample.times_drawn[:1], blocks, weights * (row != IGNORED), row[:, None] == HIT, total)
        for row in verdicts.T
    ]
    return np.mean(each, (0, 2))
