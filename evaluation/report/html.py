"""report.html, for one run or for two."""

from typing import Any

import numpy as np

from tumordet.datasets.labelled.labels import LabelledSet
from tumordet.evaluation.comparison import Comparison
from tumordet.evaluation.metrics.groups import POOLED, Group, Metrics, subsets_of
from tumordet.evaluation.outcomes import Outcomes
from tumordet.evaluation.report import tables
from tumordet.evaluation.report.cases import case_table
from tumordet.evaluation.report.details import confusion, detail_tables
from tumordet.evaluation.report.gallery import gallery, worst_volumes
from tumordet.evaluation.report.pages import render
from tumordet.evaluation.report.plots import plots
from tumordet.evaluation.scoring import Scored


def _section(title: str, subsets: dict[str, Group], outcomes: Outcomes, scope: np.ndarray) -> dict[str, Any]:
    subset = tables.honest_subset(subsets)
    group, parts = subsets[subset], tables.distinct(subsets)
    shown = [*tables.OF_CASES, *tables.HEADLINE]
    tiles = [(tables.TITLES[metric], tables.cell(metric, group.by_slice[metric])) for metric in shown]
    return {
        "title": title,
        "subset": next(name for name, part in parts.items() if part is group),
        "group": group,
        "tiles": [(name, cell) for name, cell in tiles if cell.text != tables.NOT_SCORED],
        "parts": {
            f"In parts, by {unit}": tables.headline_table(parts, tables.HEADLINE, unit == "person")
            for unit in ("slice", "person")
            if len(parts) > 1
        },
        "plots": plots(outcomes.select(scope & subsets_of(outcomes.scans)[subset])),
        "confusions": {
            "Confusion, by slice": confusion(group.confusion, outcomes.classes),
            "Confusion, by person": confusion(group.confusion_by_person, outcomes.classes),
        },
        "tables": detail_tables(group, outcomes.classes),
    }


def metrics_page(metrics: Metrics, scored: Scored, labelled: LabelledSet) -> str:
    outcomes = scored.outcomes
    scopes = [outcomes.scans["origin"] == outcomes.origins.index(origin) for origin in metrics.by_data]
    scopes.append(np.ones(len(outcomes.scans), bool))
    sections = [
        _section(title, subsets, outcomes, scope)
        for (title, subsets), scope in zip(tables.scopes(metrics.overall, metrics.by_data), scopes, strict=False)
    ]
    groups = {f"{one['title']}, {one['subset']}".removesuffix(f", {POOLED}"): one["group"] for one in sections}
    volumes = worst_volumes(metrics.cases, scored, labelled)
    return render(
        "metrics.html",
        title=tables.run_title(metrics),
        metrics=metrics,
        sections=sections,
        overview=tables.headline_table(groups, tables.HEADLINE),
        cases=case_table(metrics.cases),
        gallery=({"Whole volumes": volumes} if volumes else {}) | gallery(scored, labelled),
    )


def comparison_page(comparison: Comparison) -> str:
    sections = []
    for title, subsets in tables.scopes(comparison.overall, comparison.by_data):
        group = subsets[tables.honest_subset(subsets)]
        for subset, part in sorted(tables.distinct(subsets).items(), key=lambda pair: pair[1] is not group):
            names = list(tables.TITLES) if part is group else tables.HEADLINE
            paired = {f"By {unit}": tables.paired_table(part, names, unit == "person") for unit in ("slice", "person")}
            sections.append({"title": title, "subset": subset, "group": part, "main": part is group, "tables": paired})
    names = [tables.run_title(side) for side in (comparison.a, comparison.b)]
    return render(
        "comparison.html", title=" against ".join(names), names=names, comparison=comparison, sections=sections
    )
