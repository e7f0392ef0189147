"""YOLO: a text file for each picture, with a box or polygon a line in fractions of the picture's size."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import yaml

from tumordet.core.boxes import Box
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import annotated, collecting, read_text
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.names import class_name, part_name, stem
from tumordet.datasets.labelled.tree import PICTURES, Tree
from tumordet.datasets.scan import Scan

_SLACK = 0.01  # exporters round coordinates to a little outside the picture
_LINE = re.compile(r"^\s*[0-9.]+([ \t,;]+[-+.0-9e]+){4}", re.MULTILINE)


def _key(name: str) -> tuple[str, ...]:
    folders = PurePosixPath(name.casefold()).parts[:-1]
    return (*(folder for folder in folders if folder not in ("images", "labels")), stem(name).casefold())


def _in_labels_folder(name: str) -> bool:
    return "labels" in PurePosixPath(name.casefold()).parts


def _class_names(tree: Tree, problems: list[InputError]) -> tuple[str | None, dict[int, str]]:
    """The file that names the classes, and their names by number."""
    for name in tree.label_files(".yaml", ".yml") + tree.named("classes.txt", ".names"):
        with collecting(str(path := tree.path(name)), problems):
            if not name.lower().endswith((".yaml", ".yml")):
                return name, dict(enumerate(read_text(path).strip().splitlines()))
            try:
                settings = yaml.load(read_text(path), yaml.BaseLoader)  # every value as text, so `no` is not False
            except yaml.YAMLError as error:
                raise ValueError(f"is not valid YAML: {' '.join(str(error).split())}") from error
            if isinstance(settings, dict) and isinstance(names := settings.get("names"), list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return name, {int(number): text for number, text in pairs}
    return None, {}


def _mark(line: str, names: dict[int, str], where: str) -> Annotation:
    if "," in line:
        raise ValueError("has a comma; YOLO's numbers have decimal points, and spaces between them")
    number, *values = shapes.numbers(line.split())
    if names and number not in names:
        raise ValueError(f"class {number:g} is not among the {len(names)} names")
    if not names and number != 0:
        raise ValueError(f"class {number:g} has no name; add a data.yaml with names, or a classes.txt")
    if len(values) != 4 and (len(values) < 6 or len(values) % 2):
        raise ValueError(f"has {len(values)} numbers after the class; a box has 4, and a polygon 3 or more pairs")
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise ValueError("coordinates must be fractions of the picture's size, from 0 to 1")
    if len(values) == 4:
        x, y, width, height = values
        points = np.reshape(shapes.box(x - width / 2, y - height / 2, width, height), (2, 2))
    else:
        points = shapes.corners(values)

    def draw(scan: Scan) -> Box | np.ndarray:
        shape = scan.pixels.shape[1:]
        pixels = points * shape[::-1]
        return tuple(pixels.ravel().tolist()) if len(pixels) == 2 else shapes.filled([pixels], shape)

    return Annotation(class_name(names.get(int(number), "")) or UNTYPED, source=where, draw=draw)


def _listed_parts(tree: Tree, lists: list[str]) -> dict[str, str]:
    """The part of each picture that a `train.txt`, `val.txt` or `test.txt` lists, by its file's name."""
    lines = ((line, name) for name in lists for line in read_text(tree.path(name)).splitlines())
    return {stem(line.strip().replace("\\", "/")): part for line, name in lines if (part := part_name(stem(name)))}


def read_yolo(tree: Tree) -> Iterator[LabelledScan | InputError]:
    pictures = {_key(name): name for name in tree.named(*PICTURES)}
    paired = {name: pictures[_key(name)] for name in tree.named(".txt") if _key(name) in pictures}
    if not any(_in_labels_folder(name) or _LINE.search(read_text(tree.path(name))) for name in paired):
        return
    problems: list[InputError] = []
    names_file, names = _class_names(tree, problems)
    others = [name for name in tree.named(".txt") if name not in paired and not name.lower().endswith("classes.txt")]
    lists = [name for name in others if part_name(stem(name))]
    orphans = [name for name in others if name not in lists and _in_labels_folder(name)]
    problems += [InputError(tree.path(name), "holds labels, but no picture has its name") for name in orphans]
    found = []
    for name, picture in paired.items():
        with collecting(str(path := tree.path(name)), problems):
            lines = {at: line for at, line in enumerate(read_text(path).splitlines(), 1) if line.strip()}
            marks = [] if lines else [Annotation(NO_TUMOR, source=str(path))]  # YOLO's "nothing here"
            for at, line in lines.items():
                with collecting(where := f"{path}, line {at}", problems):
                    marks.append(_mark(line, names, where))
            if marks:
                found.append((picture, name, marks))
    yield from problems
    parts, shared = _listed_parts(tree, lists), (tree.path(names_file),) if names_file else ()
    for entry in annotated(tree, found):
        if isinstance(entry, LabelledScan):
            entry = replace(entry, files=entry.files + shared, part=entry.part or parts.get(stem(entry.source)))
        yield entry
