"""The rows of a manifest, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.layouts.label_files import LABEL_HEADINGS, read_text
from tumordet.datasets.labelled.names import words

HEADINGS = {
    "path": ("path", "image_path", "file_path", "filepath", "file", "filename", "file_name", "image", "scan"),
    "label": LABEL_HEADINGS,
    "mask": ("mask", "mask_path", "mask_file", "segmentation"),
    "box": ("box",),
    "slice": ("slice",),
    "patient": ("patient", "patient_id", "patientid", "person", "subject", "subject_id"),
    "fold": ("fold", "split"),
}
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
    if not found["path"] or not (found["label"] or found["mask"] or found["box"]):
        return None
    if twice := [name for name in found.values() if name and titles.count(name) > 1]:
        raise InputError(where, f"two columns are headed {twice[0]}")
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
        raise InputError(path, f"is not valid CSV: {error}") from error
    return None


def _record(where: str, row: list[str], columns: dict[str, int], width: int) -> tuple[str, dict[str, str]] | InputError:
    if any(row[width:]):
        return InputError(where, f"has {len(row)} cells under {width} headings; quote a cell that holds the separator")
    if any("\n" in row[at] for at in columns.values() if at < len(row)):
        return InputError(where, "a cell runs over several lines; is a quotation mark unclosed?")
    return where, dict.fromkeys(HEADINGS, "") | {field: row[at] for field, at in columns.items() if at < len(row)}
