"""Metrics in words and tables, the same for the terminal, the report and the docs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.evaluation.comparison import Difference, PairedGroup, Side
from tumordet.evaluation.metrics.estimates import Estimate
from tumordet.evaluation.metrics.groups import LATER_FOLDS, POOLED, SEEN, UNSEEN, Group, Metrics
from tumordet.reporting.wording import label_words

NOT_SCORED = "n/a"
ALL_DATA = "all data"
TITLES = {
    "type_accuracy": "Type accuracy",
    "accuracy": "All-class accuracy",
    "kappa": "Cohen's kappa",
    "dice": "Dice",
    "class_mean_dice": "Dice, mean of the types",
    "iou": "IoU",
    "found": "Found, IoU 0.5",
    "box_map50": "Box mAP50",
    "box_map50_95": "Box mAP50-95",
    "mask_map50": "Mask mAP50",
    "mask_map50_95": "Mask mAP50-95",
    "any_type_box_map50": "Box mAP50, any type",
    "any_type_box_map50_95": "Box mAP50-95, any type",
    "proposal_recall": "In ten proposals",
    "missed": "Missed",
    "confidently_cleared": "Tumours called tumour-free with high confidence",
    "false_alarms": "False alarms",
    "false_alarms_in_patients": "False alarms in patients with a tumour",
    "false_alarms_in_others": "False alarms in everyone else",
    "false_alarms_before_rule": "False alarms, with what was set aside",
    "calibration_error": "Calibration error",
    "any_tumor/calibration_error": "Calibration error, tumour or not",
    "tier/high/share": "In the high tier",
    "tier/high/accuracy": "Right in the high tier",
    "heat_peak_inside": "Heat map's peak in the tumour",
    "box_source/map": "Findings from the map's boxes",
    "box_source/superpixels": "Findings from superpixel boxes",
    "cases/cleared": "Tumour-free volumes cleared",
    "cases/called_tumor": "Tumour-free volumes called a tumour",
    "cases/found": "Volumes whose tumour is found",
    "cases/wrongly_cleared": "Volumes with a tumour that are cleared",
    "cases/false_per_scan": "False lesions a volume",
    "cases/dice": "3D Dice",
    "cases/hd95_mm": "HD95 in mm, median",
    "cases/error_ml": "Error in ml, median",
    "cases/error_share": "Error as a share of the ml, median",
}
OF_CASES = [name for name in TITLES if name.startswith("cases/")]
HEADLINE = ["type_accuracy", "dice", "box_map50", "box_map50_95", "found", "proposal_recall", "missed", "false_alarms"]
_NOT_A_SHARE = re.compile(r"(dice|iou|kappa|f1|auc|ap\d[\d_]*|map_[a-z]+|error|per_scan|_mm|_ml)$")


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # the interval
    strong: bool = False


@dataclass(frozen=True)
class Table:
    columns: list[str]  # the first is over the rows' titles
    rows: list[tuple[str, list[Cell]]]

    def scored(self) -> Table:
        """Without the rows and columns in which nothing could be scored."""
        rows = [(title, cells) for title, cells in self.rows if any(cell.text != NOT_SCORED for cell in cells)]
        kept = [n for n in range(len(self.columns) - 1) if any(cells[n].text != NOT_SCORED for _, cells in rows)]
        return Table(
            [self.columns[0], *(self.columns[n + 1] for n in kept)],
            [(title, [cells[n] for n in kept]) for title, cells in rows],
        )


def number(metric: str, value: float, sign: str = "-") -> str:
    """Shares as percentages, millimetres and ml to one place, and the rest to three."""
    if metric.endswith(("_mm", "_ml")):
        return f"{value:{sign}.1f}"
    return f"{value:{sign}.3f}" if _NOT_A_SHARE.search(metric) else f"{value:{sign}.1%}"


def span(metric: str, ends: tuple[float, float] | None, sign: str = "-") -> str:
    """Nothing for an interval without width, which says that no resample differed, not that the metric is certain."""
    if ends is None or ends[0] == ends[1]:
        return ""
    return f"{number(metric, ends[0], sign).rstrip('%')} to {number(metric, ends[1], sign)}"


def cell(metric: str, estimate: Estimate | None) -> Cell:
    if estimate is None or estimate.value is None:
        return Cell(NOT_SCORED)
    # Published type accuracies differ in the second decimal place.
    text = f"{estimate.value:.2%}" if metric == "type_accuracy" else number(metric, estimate.value)
    return Cell(text, span(metric, estimate.interval))


def change_cell(metric: str, pair: Difference) -> Cell:
    """Strong where the interval leaves out zero."""
    gap = pair.difference
    if gap.value is None:
        return Cell(NOT_SCORED)
    clear = gap.interval is not None and gap.interval[0] * gap.interval[1] > 0
    return Cell(number(metric, gap.value, "+"), span(metric, gap.interval, "+"), clear)


def run_title(run: Metrics | Side) -> str:
    return f"{run.name} ({run.split} split{', LEAKING' if run.leaking else ''})" if run.split else run.name


def class_words(label: str) -> str:
    return "no tumour" if label == NO_TUMOR else label_words(label)


def subset_words(subset: str) -> str:
    names = {POOLED: "pooled", LATER_FOLDS: "without fold 1", UNSEEN: "unseen", SEEN: "seen in training"}
    return names.get(subset) or subset.replace("fold", "fold ")


def distinct[T](subsets: dict[str, T]) -> dict[str, T]:
    """By title, and once each: of names for the same scans, the most telling is kept."""
    names: dict[int, list[str]] = {}
    for name, group in subsets.items():
        names.setdefault(id(group), []).append(name)
    titles = {}
    for same in names.values():
        telling = [name for name in same if name.startswith("fold") or name == SEEN] or same[:1]
        titles[", ".join(map(subset_words, telling))] = subsets[same[0]]
    return titles


def scopes[T](overall: dict[str, T], by_data: dict[str, dict[str, T]]) -> Iterator[tuple[str, dict[str, T]]]:
    """Each data folder's subsets, then those of all the data where there are several folders."""
    yield from by_data.items()
    if len(by_data) > 1:
        yield ALL_DATA, overall


def honest_subset(subsets: Mapping[str, object]) -> str:
    """The subset to quote: what the model has not seen, where it has seen some."""
    return POOLED if SEEN not in subsets else UNSEEN if UNSEEN in subsets else SEEN


def headline_table(groups: dict[str, Group], metrics: list[str], by_person: bool = False) -> Table:
    """A row for each group."""
    rows = [
        (
            title,
            [Cell(f"{group.slices:,}"), Cell(f"{group.people:,}")]
            + [cell(metric, (group.by_person if by_person else group.by_slice)[metric]) for metric in metrics],
        )
        for title, group in groups.items()
    ]
    return Table(["", "Slices", "People", *(TITLES[metric] for metric in metrics)], rows).scored()


def paired_table(group: PairedGroup, metrics: list[str], by_person: bool = False) -> Table:
    """A row for each metric."""
    rows = []
    for metric in metrics:
        pair = (group.by_person if by_person else group.by_slice)[metric]
        p = Cell(NOT_SCORED if pair.p is None else f"{pair.p:.3f}")
        rows.append((TITLES[metric], [cell(metric, pair.a), cell(metric, pair.b), change_cell(metric, pair), p]))
    return Table(["", "A", "B", "B - A", "p"], rows).scored()
