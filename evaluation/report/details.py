"""The report's tables for one group of scans."""

from dataclasses import dataclass

from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.detector.results import HIGH_FROM, MODERATE_FROM
from tumordet.evaluation.metrics.estimates import Estimate
from tumordet.evaluation.metrics.groups import Group
from tumordet.evaluation.metrics.volumes import RULE_STAGES
from tumordet.evaluation.report.tables import TITLES, Cell, Table, cell, class_words, span

OF_A_CLASS = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "auc": "ROC AUC",
    "dice": "Dice",
    "box_ap50": "Box AP50",
    "mask_ap50": "Mask AP50",
}
OF_A_TASK = {
    "map50": "mAP50",
    "map75": "mAP75",
    "map50_95": "mAP50-95",
    "map_small": "Small",
    "map_medium": "Medium",
    "map_large": "Large",
}
TASK_TITLES = {
    "box_": "Boxes",
    "mask_": "Masks",
    "any_type_box_": "Boxes, any type",
    "any_type_mask_": "Masks, any type",
}
TIER_TITLES = {
    "tier/high/": f"High, from {HIGH_FROM:.2f}",
    "tier/moderate/": f"Moderate, from {MODERATE_FROM:.2f}",
    "tier/low/": "Low: indeterminate",
}
OF_LESIONS = {"found": "Lesions found", "largest_found": "Largest lesion found", "false_per_scan": "False per scan"}


@dataclass(frozen=True)
class Confusion:
    columns: list[str]
    rows: list[tuple[str, list[int]]]


def _grid(metrics: dict[str, Estimate], rows: dict[str, str], columns: dict[str, str]) -> Table:
    """Each cell's metric is its row's key followed by its column's."""
    cells = [(title, [cell(start + end, metrics.get(start + end)) for end in columns]) for start, title in rows.items()]
    return Table(["", *columns.values()], cells).scored()


def _every_metric(group: Group) -> Table:
    def cells(metric: str) -> list[Cell]:
        estimate = group.by_slice[metric]
        count = Cell(f"{estimate.n:,}" if estimate.count is None else f"{estimate.count:,} of {estimate.n:,}")
        wilson = Cell(span(metric, estimate.wilson))
        return [cell(metric, group.by_slice[metric]), count, wilson, cell(metric, group.by_person[metric])]

    rows = [(title, cells(metric)) for metric, title in TITLES.items() if group.by_slice[metric].value is not None]
    return Table(["", "By slice or volume", "Count", "Wilson interval", "By person"], rows)


def detail_tables(group: Group, classes: list[str]) -> dict[str, Table]:
    """By title, leaving out the empty ones."""
    questions = {f"class/{name}/": class_words(name) for name in [*classes, NO_TUMOR] if len(classes) > 1}
    questions["any_tumor/"] = "tumour against no tumour"
    stages = dict(
        zip((f"lesions/{stage}/" for stage in RULE_STAGES), ("With those set aside", "Reported"), strict=True)
    )
    tables = {
        "Each class against the rest, by slice": _grid(group.by_slice, questions, OF_A_CLASS),
        "Each class against the rest, by person": _grid(group.by_person, questions, OF_A_CLASS),
        "COCO mean average precision": _grid(group.by_slice, TASK_TITLES, OF_A_TASK),
        "Confidence tiers": _grid(group.by_slice, TIER_TITLES, {"share": "Share of slices", "accuracy": "Right"}),
        "Lesions in volumes": _grid(group.by_slice, stages, OF_LESIONS),
        "Metrics by slice and by person": _every_metric(group),
    }
    return {title: table for title, table in tables.items() if table.rows}


def confusion(counts: list[list[int]], classes: list[str]) -> Confusion:
    """Without empty rows, and with the column for failures only where there are some."""
    names = [class_words(name) for name in [*classes, NO_TUMOR]]
    columns = names + ["failed"] * any(row[-1] for row in counts)
    rows = zip([*names, "tumour, other or no type"], counts, strict=True)
    return Confusion(columns, [(name, row[: len(columns)]) for name, row in rows if any(row)])
