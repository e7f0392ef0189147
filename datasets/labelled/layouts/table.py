"""The rows of a manifest, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import LabelFiles, Manifests
from tumordet.datasets.labelled.discovery.text import read_text
from tumordet.datasets.labelled.layouts.label_files import LABEL_HEADINGS
from tumordet.datasets.labelled.names import words

HEADINGS = {
    "path": (
        "path",
        "image_path",
        "file_path",
        "filepath",
        "file",
        "filename",
        "file_name",
        "image",
        "scan",
        "image_name",
    ),
    "label": (*LABEL_HEADINGS, "label_name"),
    "mask": ("mask", "mask_path", "mask_file", "segmentation"),
    "box": ("box",),
    "slice": ("slice",),
    "patient": ("patient", "patient_id", "patientid", "person", "subject", "subject_id"),
    "fold": ("fold", "split"),
}
# Four columns that stand for `box`.
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_OTHER_PLACES = re.compile(r"bbox(_x|es)?|boxes|bounding_box|[xy]_?(min|cent(er|re))|polygon|points|rle|encodedpixels")
BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")
_HEADER_WITHIN = 20  # rows: there may be a title above it
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, [_FORMULA_GUARD.sub("", cell.strip()) for cell in row]


def _columns(header: list[str], where: str) -> dict[str, int] | None:
    """Each field's column, if this row is a manifest's header."""
    titles = ["_".join(words(cell)) for cell in header]
    found = {field: next((name for name in names if name in titles), None) for field, names in HEADINGS.items()}
    corners = () if found["box"] else next((names for names in _CORNERS if set(names) <= set(titles)), ())
    found |= {f"corner{at}": name for at, name in enumerate(corners)}
    has_place = found["mask"] or found["box"] or corners
    if not found["path"] or not (found["label"] or has_place):
        return None
    if not has_place:
        sized = ["x"] if {"x", "y"} <= set(titles) and {"w", "width"} & set(titles) else []
        if other := [*filter(_OTHER_PLACES.fullmatch, titles), *sized]:
            raise InputError(where, Manifests.PLACE_NOT_READ(heading=other[0]))
    if twice := [name for name in found.values() if name and titles.count(name) > 1]:
        raise InputError(where, Manifests.COLUMN_TWICE(heading=twice[0]))
    return {field: titles.index(name) for field, name in found.items() if name}


def read_table(path: Path) -> list[tuple[str, dict[str, str]] | InputError] | None:
    """(file and line, every field's text) for each row. None if the file has no manifest's header."""
    text = read_text(path)
    try:
        for delimiter in ",;\t|":
            rows = _rows(text, delimiter)
            for line, header in islice(rows, _HEADER_WITHIN):
                if columns := _columns(header, f"{path}, line {line}"):
                    body = ((f"{path}, line {at}", row) for at, row in rows if any(row) and row != header)
                    return [_record(where, row, columns, len(header)) for where, row in body]
    except csv.Error as error:
        raise InputError(path, LabelFiles.NOT_VALID(format="CSV", detail=str(error))) from error
    return None


def _record(where: str, row: list[str], columns: dict[str, int], width: int) -> tuple[str, dict[str, str]] | InputError:
    if any(row[width:]):
        return InputError(where, Manifests.TOO_MANY_CELLS(cells=len(row), headings=width))
    if any("\n" in row[at] for at in columns.values() if at < len(row)):
        return InputError(where, Manifests.CELL_OVER_LINES())
    cells = dict.fromkeys(HEADINGS, "") | {field: row[at] for field, at in columns.items() if at < len(row)}
    if corners := [cell for at in range(4) if (cell := cells.pop(f"corner{at}", "")).lower() not in BLANKS]:
        cells["box"] = " ".join(corners)
    return where, cells
