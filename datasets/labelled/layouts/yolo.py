"""YOLO: a text file for each picture, with a box or polygon a line in fractions of the picture's size."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from tumordet.core.boxes import Box
from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import LabelFiles
from tumordet.datasets.labelled.discovery.pairing import PICTURES
from tumordet.datasets.labelled.discovery.text import collecting, read_text, read_yaml
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import annotated
from tumordet.datasets.labelled.layouts.split_lists import list_part, parts_in_settings
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.names import stem

_SLACK = 0.01  # exporters round coordinates to a little outside the picture
_LINE = re.compile(r"^\s*[0-9.]+([ \t,;]+[-+.0-9e]+){4}", re.MULTILINE)


def _key(name: str) -> tuple[str, ...]:
    folders = PurePosixPath(name.casefold()).parts[:-1]
    return (*(folder for folder in folders if folder not in ("images", "labels")), stem(name).casefold())


def _in_labels_folder(name: str) -> bool:
    return "labels" in PurePosixPath(name.casefold()).parts


def _settings(tree: Tree, problems: list[InputError]) -> tuple[str | None, dict[int, str], dict[str, object]]:
    """The file that names the classes, their names by number, and the rest of a data.yaml."""
    for name in tree.label_files(".yaml", ".yml") + tree.named("classes.txt", ".names"):
        with collecting(path := tree.path(name), problems):
            if not name.lower().endswith((".yaml", ".yml")):
                return name, dict(enumerate(read_text(path).strip().splitlines())), {}
            settings = read_yaml(path)
            if isinstance(settings, dict) and isinstance(names := settings.get("names"), list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return name, {int(number): text for number, text in pairs}, settings
    return None, {}, {}


def _class_text(tree: Tree, number: float, names: dict[int, str]) -> str:
    if tree.options.mapped_class(str(number)):
        return str(number)
    if names and number not in names:
        raise InputError("", LabelFiles.YOLO_UNKNOWN_CLASS(number=number, count=len(names)))
    if not names and number != 0:
        raise InputError("", LabelFiles.YOLO_UNNAMED_CLASS(number=number))
    return names.get(int(number), UNTYPED)


def _annotation(tree: Tree, line: str, names: dict[int, str], where: str) -> Annotation:
    if "," in line:
        raise InputError("", LabelFiles.YOLO_COMMA())
    number, *values = shapes.numbers(line.split())
    text = _class_text(tree, number, names)
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        raise InputError("", LabelFiles.YOLO_COUNT(count=len(values)))
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise InputError("", LabelFiles.YOLO_RANGE())
    if len(values) == 4:
        x, y, width, height = values
        points = np.reshape(shapes.box(x - width / 2, y - height / 2, width, height), (2, 2))
    else:
        points = shapes.corners(values)

    def place(shape: shapes.Shape) -> Box | np.ndarray:
        pixels = points * shape[::-1]
        return tuple(pixels.ravel().tolist()) if len(pixels) == 2 else shapes.filled([pixels], shape)

    return shapes.annotation(text, place, where)


def read_yolo(tree: Tree) -> Iterator[LabelledScan | InputError]:
    pictures = {_key(name): name for name in tree.named(*PICTURES)}
    paired = {name: pictures[_key(name)] for name in tree.named(".txt") if _key(name) in pictures}
    if not any(_in_labels_folder(name) or _LINE.search(read_text(tree.path(name))) for name in paired):
        return
    problems: list[InputError] = []
    names_file, names, settings = _settings(tree, problems)
    others = [name for name in tree.named(".txt") if name not in paired and not name.lower().endswith("classes.txt")]
    orphans = [name for name in others if not list_part(name) and _in_labels_folder(name)]
    problems += [InputError(tree.path(name), LabelFiles.NO_PICTURE()) for name in orphans]
    tree.used.update(paired, orphans)
    found = []
    for name, picture in paired.items():
        with collecting(path := tree.path(name), problems):
            lines = {at: line for at, line in enumerate(read_text(path).splitlines(), 1) if line.strip()}
            annotations = [] if lines else [Annotation(NO_TUMOR, source=str(path))]  # YOLO's "nothing here"
            for at, line in lines.items():
                with collecting(where := f"{path}, line {at}", problems):
                    annotations.append(_annotation(tree, line, names, where))
            if annotations:
                found.append((picture, name, annotations))
    yield from problems
    parts = parts_in_settings(tree, names_file, settings, [picture for picture, _, _ in found]) if names_file else {}
    shared = (tree.path(names_file),) if names_file else ()
    for item in annotated(tree, found):
        if isinstance(item, LabelledScan):
            item = replace(item, files=item.files + shared, part=parts.get(item.source, item.part))
        yield item
