"""A CSV manifest: a row for each scan, or for each lesion."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tumordet.core.boxes import Box
from tumordet.core.errors import InputError
from tumordet.core.folders import natural_key
from tumordet.core.messages.labelled import LabelFiles, Manifests
from tumordet.datasets.labelled.discovery.scan_files import scan_file
from tumordet.datasets.labelled.discovery.text import collecting
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.table import BLANKS, read_table
from tumordet.datasets.labelled.loading import labelled_scan
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.masks.annotations import MaskReader
from tumordet.datasets.labelled.names import class_name, part_name, part_of, stem
from tumordet.datasets.labelled.options import IGNORE

_WHOLE = re.compile(r"([0-9]+)(?:[.,]0+)?")


@dataclass(frozen=True)
class _Row:
    where: str
    manifest: str
    scan: str
    label: str | None
    mask: str | None
    box: Box | None
    index: int | None
    person: str | None
    part: int | str | None


def _box(text: str) -> Box:
    text = text.strip("[]() ")
    cells = [cell.rstrip(",").replace(",", ".") for cell in text.split()]
    if len(cells := cells if len(cells) == 4 else text.split(",")) != 4:
        raise InputError("", Manifests.BAD_BOX(text=text))
    x0, y0, x1, y1 = shapes.numbers(cells)
    return shapes.box(x0, y0, x1 - x0, y1 - y0)


def _slice(text: str) -> int:
    if not (whole := _WHOLE.fullmatch(text)):
        raise InputError("", Manifests.BAD_SLICE(text=text))
    return int(whole[1])


def _part(text: str) -> int | str:
    whole = _WHOLE.fullmatch(re.sub("^fold[ _-]?", "", text.lower()))
    if (part := int(whole[1]) if whole else part_name(text)) is None:
        raise InputError("", Manifests.BAD_FOLD(text=text))
    return part


def _person(text: str) -> str:
    if re.fullmatch(r"[0-9][.,][0-9]+E\+[0-9]+", text, re.IGNORECASE):
        raise InputError("", Manifests.ROUNDED_PATIENT(text=text))
    return str(int(whole[1])) if (whole := _WHOLE.fullmatch(text)) else text


def _row(tree: Tree, manifest: str, where: str, cells: dict[str, str]) -> _Row:
    given = {key: text for key, text in cells.items() if text.lower() not in BLANKS}
    mapped = tree.options.mapped_class(cells["label"])
    if not mapped and re.fullmatch(r"-?[0-9.,]+", cells["label"]):
        raise InputError("", Manifests.NUMBER_AS_LABEL(text=cells["label"]))
    row = _Row(
        where,
        manifest,
        tree.locate(cells["path"], manifest, where),
        mapped or class_name(given.get("label", "")),
        tree.locate(given["mask"], manifest, where) if "mask" in given else None,
        _box(given["box"]) if "box" in given else None,
        _slice(given["slice"]) if "slice" in given else None,
        _person(unicodedata.normalize("NFKC", given["patient"])) if "patient" in given else None,
        _part(given["fold"]) if "fold" in given else None,
    )
    if row.box and row.label == NO_TUMOR and not mapped:
        raise InputError("", Manifests.BOX_OF_NO_TUMOR(text=cells["label"]))
    return row


def _rows(tree: Tree, problems: list[InputError]) -> Iterator[_Row]:
    for name in tree.label_files(".csv", ".tsv"):
        with collecting(str(path := tree.path(name)), problems):
            table = read_table(path)
            if table is None and (tree.only or stem(name).lower() == "manifest"):
                raise InputError("", Manifests.NO_HEADER())
            if table is not None:
                tree.used.add(name)
            for record in table or ():
                if isinstance(record, InputError):
                    problems.append(record)
                    continue
                with collecting(record[0], problems):
                    yield _row(tree, name, *record)


def _annotations(row: _Row, masks: MaskReader) -> list[Annotation]:
    if row.mask:
        try:
            return masks.annotations([row.mask], row.label, row.where, row.index)
        except InputError as error:
            raise InputError(row.where, Manifests.CITED(source=error.source, cause=error.cause)) from error
    if row.box or row.label:
        return [replace(shapes.annotation(row.label or UNTYPED, row.box, row.where), index=row.index)]
    return []


def _scan(tree: Tree, rows: list[_Row], annotations: list[Annotation], masks: MaskReader) -> LabelledScan:
    first = rows[0]
    person = next((row.person for row in rows if row.person), None)
    part = next((row.part for row in rows if row.part is not None), None)
    for row in rows:
        if row.manifest != first.manifest:
            raise InputError(row.where, LabelFiles.LABELLED_TWICE(name=row.scan, other=first.manifest))
        if row.person not in (None, person) or row.part not in (None, part):
            raise InputError(row.where, Manifests.ROWS_DISAGREE(name=row.scan))
    scan = scan_file(tree, first.scan)
    files = (*masks.files([row.mask for row in rows if row.mask]), tree.path(first.manifest))
    if part is None:
        part = part_name(stem(first.manifest)) or part_of(first.scan)
    return labelled_scan(scan, annotations, files, person, part)


def read_manifests(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    rows = [row for row in _rows(tree, problems) if row.label != IGNORE]
    masks = MaskReader(tree, [row.mask for row in rows if row.mask])
    by_scan: dict[str, dict[tuple, _Row]] = {}
    for row in rows:  # a row that was pasted twice is still one lesion
        said = (row.manifest, row.label, row.mask, row.box, row.index, row.person, row.part)
        by_scan.setdefault(row.scan, {}).setdefault(said, row)
    for name in sorted(by_scan, key=natural_key):
        own = list(by_scan[name].values())
        with collecting(own[0].where, problems):
            if annotations := [annotation for row in own for annotation in _annotations(row, masks)]:
                yield _scan(tree, own, annotations, masks)
    yield from problems
