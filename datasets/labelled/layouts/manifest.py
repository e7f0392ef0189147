"""A CSV manifest: a row for each scan, or for each lesion."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tumordet.core.boxes import Box
from tumordet.core.errors import InputError
from tumordet.core.folders import natural_key
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import collecting
from tumordet.datasets.labelled.layouts.table import read_table
from tumordet.datasets.labelled.loading import labelled_scan
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.masks.files import mask_mark, masks_filled
from tumordet.datasets.labelled.names import class_name, part_name, part_of, stem
from tumordet.datasets.labelled.scan_files import scan_file
from tumordet.datasets.labelled.tree import Tree

_BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")
_WHOLE = re.compile(r"([0-9]+)(?:[.,]0+)?")


@dataclass(frozen=True)
class _Row:
    where: str
    manifest: str
    scan: str
    label: str | None
    mask: Path | None
    box: Box | None
    index: int | None
    person: str | None
    part: int | str | None


def _box(text: str) -> Box:
    text = text.strip("[]() ")
    cells = [cell.rstrip(",").replace(",", ".") for cell in text.split()]
    if len(cells := cells if len(cells) == 4 else text.split(",")) != 4:
        raise ValueError(f"the box {text!r} is not four numbers, x0 y0 x1 y1")
    x0, y0, x1, y1 = shapes.numbers(cells)
    return shapes.box(x0, y0, x1 - x0, y1 - y0)


def _slice(text: str) -> int:
    if not (whole := _WHOLE.fullmatch(text)):
        raise ValueError(f"the slice {text!r} is not a whole number from 0")
    return int(whole[1])


def _part(text: str) -> int | str:
    whole = _WHOLE.fullmatch(re.sub("^fold[ _-]?", "", text.lower()))
    if (part := int(whole[1]) if whole else part_name(text)) is None:
        raise ValueError(f"the fold {text!r} is not a whole number, nor train, val or test")
    return part


def _person(text: str) -> str:
    if re.fullmatch(r"[0-9][.,][0-9]+E\+[0-9]+", text, re.IGNORECASE):
        raise ValueError(f"a spreadsheet has rounded the patient to {text}; format that column as text")
    return str(int(whole[1])) if (whole := _WHOLE.fullmatch(text)) else text


def _row(tree: Tree, manifest: str, where: str, cells: dict[str, str]) -> _Row:
    given = {key: text for key, text in cells.items() if text.lower() not in _BLANKS}
    if re.fullmatch(r"-?[0-9.,]+", cells["label"]):
        raise ValueError(f"the label {cells['label']} is a number; write the class's name, or {NO_TUMOR}")
    row = _Row(
        where,
        manifest,
        tree.locate(cells["path"], manifest, where),
        class_name(given.get("label", "")),
        tree.path(tree.locate(given["mask"], manifest, where)) if "mask" in given else None,
        _box(given["box"]) if "box" in given else None,
        _slice(given["slice"]) if "slice" in given else None,
        _person(unicodedata.normalize("NFKC", given["patient"])) if "patient" in given else None,
        _part(given["fold"]) if "fold" in given else None,
    )
    if row.box and row.label == NO_TUMOR:
        raise ValueError(f"the label is {NO_TUMOR}, but there is a box")
    return row


def _rows(tree: Tree, problems: list[InputError]) -> Iterator[_Row]:
    for name in tree.label_files(".csv", ".tsv"):
        with collecting(str(path := tree.path(name)), problems):
            table = read_table(path)
            if table is None and (tree.only or stem(name).lower() == "manifest"):
                raise ValueError("has no header with a path column and a label, mask or box column")
            for record in table or ():
                if isinstance(record, InputError):
                    problems.append(record)
                    continue
                with collecting(record[0], problems):
                    yield _row(tree, name, *record)


def _mark(row: _Row, filled: bool | InputError | None) -> Annotation | None:
    if isinstance(filled, InputError):
        raise InputError(row.where, str(filled))
    if row.mask:
        return mask_mark(row.mask, row.label or (UNTYPED if filled else NO_TUMOR), row.where, row.index)
    if box := row.box:
        return Annotation(row.label or UNTYPED, source=row.where, draw=lambda _: box, index=row.index)
    return Annotation(row.label, source=row.where, index=row.index) if row.label else None


def _entry(tree: Tree, rows: list[_Row], marks: list[Annotation]) -> LabelledScan:
    first = rows[0]
    person = next((row.person for row in rows if row.person), None)
    part = next((row.part for row in rows if row.part is not None), None)
    for row in rows:
        if row.manifest != first.manifest:
            raise InputError(row.where, f"{row.scan} is also in {first.manifest}; give one file as the data")
        if row.person not in (None, person) or row.part not in (None, part):
            raise InputError(row.where, f"an earlier row gives {row.scan} another patient or fold")
    scan = scan_file(tree, first.scan)
    files = (*(row.mask for row in rows if row.mask), tree.path(first.manifest))
    if part is None:
        part = part_name(stem(first.manifest)) or part_of(first.scan)
    return labelled_scan(scan, marks, files, person, part)


def read_manifests(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    rows = list(_rows(tree, problems))
    unnamed = [row.mask for row in rows if row.mask and not row.label]
    filled: dict[Path | None, bool | InputError] = dict(zip(unnamed, masks_filled(unnamed), strict=True))
    by_scan: dict[str, dict[tuple, _Row]] = {}
    for row in rows:  # a row that was pasted twice is still one lesion
        said = (row.manifest, row.label, row.mask, row.box, row.index, row.person, row.part)
        by_scan.setdefault(row.scan, {}).setdefault(said, row)
    for name in sorted(by_scan, key=natural_key):
        own = list(by_scan[name].values())
        with collecting(own[0].where, problems):
            if marks := [mark for row in own if (mark := _mark(row, filled.get(row.mask)))]:
                yield _entry(tree, own, marks)
    yield from problems
