"""A comparison as a spreadsheet."""

from typing import Any

from tumordet.reporting.follow_up.results import Change, FollowUp, LesionChange
from tumordet.reporting.follow_up.wording import course_words
from tumordet.reporting.tables import csv_text

OF_EACH_VISIT = ("lesions", "long_mm", "perpendicular_mm")
COLUMNS = (
    *("earlier_source", "later_source", "lesion", "label", "confidence", "side", *Change.model_fields),
    *(f"{visit}_{name}" for visit in ("earlier", "later") for name in OF_EACH_VISIT),
    "remarks",
)


def change_rows(follow_up: FollowUp) -> list[dict[str, Any]]:
    """One row of `COLUMNS` a lesion."""
    sources = {"earlier_source": follow_up.earlier.source, "later_source": follow_up.later.source}
    rows = (sources | _cells(change) for change in follow_up.lesions)
    return [{column: row.get(column) for column in COLUMNS} for row in rows]


def _cells(change: LesionChange) -> dict[str, Any]:
    """Where lesions have merged or split, the products are sums and the two diameters are the largest lesion's."""
    leading = (change.later or change.earlier)[0]
    cells = (
        change.model_dump() | leading.model_dump(include={"label", "confidence", "side"}) | {"lesion": change.number}
    )
    cells["remarks"] = "; ".join(filter(None, [course_words(change), *change.remarks]))
    for visit, lesions in (("earlier", change.earlier), ("later", change.later)):
        if lesions:
            values = (" ".join(str(one.number) for one in lesions), lesions[0].long_mm, lesions[0].perpendicular_mm)
            cells |= {f"{visit}_{name}": value for name, value in zip(OF_EACH_VISIT, values, strict=True)}
    return cells


def table_bytes(follow_up: FollowUp) -> bytes:
    """The content of follow_up.csv."""
    return "".join(csv_text([COLUMNS, *(row.values() for row in change_rows(follow_up))])).encode(errors="replace")
