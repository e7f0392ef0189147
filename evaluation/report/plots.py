"""The report's plots, as SVG data URIs."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.evaluation.matching import HIT, TASKS
from tumordet.evaluation.metrics.confidence import BINS, bin_of, claims
from tumordet.evaluation.metrics.detection import proposal_recall
from tumordet.evaluation.metrics.precision import rows_by_type
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.report.pages import data_url
from tumordet.evaluation.report.tables import class_words
from tumordet.evaluation.slice_scores import OTHER

COLOURS = ["#d98a00", "#1f8fd0", "#d2549c", "#12a377", "#8a7fe8", "#a89b00", "#b5502f", "#3b5b92"]
GREY = "#6b7480"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "tumordet",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#b8bec7",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "lines.linewidth": 1.7,
}
UNIT = (-0.02, 1.02)

Curve = tuple[str, str, np.ndarray, np.ndarray]  # name, colour, x, y


def plots(outcomes: Outcomes) -> dict[str, str]:
    """By title, leaving out what cannot be plotted."""
    roc: list[Curve] = []
    precision: list[Curve] = []
    for name, colour, true, scores in _questions(outcomes):
        false_rates, true_rates, _ = roc_curve(true, scores)
        precisions, recalls, _ = precision_recall_curve(true, scores)
        roc.append((name, colour, false_rates, true_rates))
        precision.append((name, colour, recalls, precisions))
    dice = outcomes.slices["dice"][~np.isnan(outcomes.slices["dice"]) & outcomes.gives_masks]
    boxes, recall, bins = _box_curves(outcomes), proposal_recall(outcomes), _reliability_bins(outcomes)
    drawings: list[tuple[str, int, Callable[[Axes], None]]] = [
        (
            "ROC, each class against the rest",
            len(roc),
            lambda axes: _curves(axes, roc, "1 - specificity", "Sensitivity"),
        ),
        ("Precision and recall of classes", len(roc), lambda axes: _curves(axes, precision, "Recall", "Precision")),
        (
            "Precision and recall of boxes, IoU 0.5",
            len(boxes),
            lambda axes: _curves(axes, boxes, "Recall", "Precision"),
        ),
        ("Reliability", len(bins), lambda axes: _reliability(axes, bins)),
        ("Tumour among the proposals, IoU 0.5", len(recall), lambda axes: _proposals(axes, recall)),
        ("Dice of each tumour slice", len(dice), lambda axes: _histogram(axes, dice)),
    ]
    return {title: _svg(draw) for title, content, draw in drawings if content}


def _svg(draw: Callable[[Axes], None]) -> str:
    with matplotlib.rc_context(STYLE):
        figure = Figure((3.7, 3.2))
        draw(figure.add_axes((0.15, 0.14, 0.82, 0.83)))
        figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return data_url("image/svg+xml", buffer.getvalue())


def _questions(outcomes: Outcomes) -> list[Curve]:
    """Name, colour, truth and scores of each yes-or-no question that has both answers."""
    slices = outcomes.slices[~outcomes.slices["failed"]]
    known = slices[slices["truth"] != OTHER]
    questions = [
        (class_words(name), COLOURS[n % len(COLOURS)], known["truth"] == n, known["probabilities"][:, n])
        for n, name in enumerate(outcomes.classes if len(outcomes.classes) > 1 else [])
    ]
    free = slices["truth"] == len(outcomes.classes)
    questions.append((class_words(NO_TUMOR), GREY, free, slices["probabilities"][:, -1]))
    return [question for question in questions if question[2].any() and not question[2].all()]


def _box_curves(outcomes: Outcomes) -> list[Curve]:
    curves = []
    for task in (task for task in TASKS if not task.on_masks):
        for kind, (guesses, regions) in rows_by_type(outcomes, task).items():
            found = np.cumsum(guesses["verdict"][:, 0, 0] == HIT)
            name, colour = (outcomes.classes[kind], COLOURS[kind % len(COLOURS)]) if task.typed else ("any type", GREY)
            curves.append((name, colour, found / len(regions), found / np.arange(1, len(found) + 1)))
    return curves


def _curves(axes: Axes, curves: list[Curve], x_title: str, y_title: str) -> None:
    lines = [axes.plot(x, y, color=colour)[0] for _, colour, x, y in curves]
    axes.legend(lines, [curve[0] for curve in curves], loc="lower center")
    axes.set(xlim=UNIT, ylim=UNIT, xlabel=x_title, ylabel=y_title)


def _reliability_bins(outcomes: Outcomes) -> np.ndarray:
    """(filled bins, 3): mean confidence, share right, share of the slices. Of tumour or not, where no type is known."""
    confidence, right, where = claims(outcomes, typed=bool(claims(outcomes, typed=True)[2].any()))
    sums = np.stack([np.bincount(bin_of(confidence), where * values, BINS) for values in (confidence, right, 1)], 1)
    sums = sums[sums[:, 2] > 0]
    return np.column_stack([sums[:, :2] / sums[:, 2:], sums[:, 2] / max(where.sum(), 1)])


def _reliability(axes: Axes, bins: np.ndarray) -> None:
    confidence, right, share = bins.T
    axes.bar((bin_of(confidence) + 0.5) / BINS, share, 0.9 / BINS, color="#dde2e8", label="share of slices")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    axes.plot(confidence, right, "o-", color=COLOURS[1], markersize=4, label="share right")
    axes.legend(loc="center left")
    axes.set(xlim=UNIT, ylim=UNIT, xlabel="Probability of the likeliest answer", ylabel="Share")


def _proposals(axes: Axes, recall: list[float]) -> None:
    axes.plot(np.arange(len(recall)) + 1, recall, color=COLOURS[1], marker="o" if len(recall) <= 20 else "", ms=4)
    axes.set(ylim=UNIT, xlabel="Proposals", ylabel="Share of tumour slices")
    axes.locator_params("x", integer=True)


def _histogram(axes: Axes, dice: np.ndarray) -> None:
    axes.hist(dice, 20, range=(0, 1), color=COLOURS[1], rwidth=0.9)
    axes.set(xlim=UNIT, xlabel="Dice", ylabel="Slices")
    axes.locator_params("y", integer=True)
