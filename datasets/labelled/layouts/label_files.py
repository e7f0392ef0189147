"""What the layouts with a file of shapes share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tumordet.core.boxes import box_area, box_of
from tumordet.core.errors import InputError
from tumordet.core.messages import Message
from tumordet.core.messages.labelled import LabelFiles
from tumordet.datasets.labelled.discovery.scan_files import ScanFile, scan_file
from tumordet.datasets.labelled.discovery.text import collecting, located, parse_json, read_text
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.class_folders import known_folder_class, people_by_folder
from tumordet.datasets.labelled.loading import labelled_scan
from tumordet.datasets.labelled.masks.segments import Tissue, tissue_of
from tumordet.datasets.labelled.names import class_name, part_name, part_of, stem
from tumordet.datasets.labelled.options import IGNORE

LABEL_HEADINGS = ("label", "class", "type", "tumor_type", "tumour_type", "diagnosis", "category", "class_name")
_WHOLE_HEAD = 0.25  # of a picture: a box this large tags the picture, and is not round a lesion
_SAID_ONCE = (LabelFiles.BOX_OF_NO_TUMOR, LabelFiles.SHAPE_OF_ANATOMY)  # for each class, and not for each picture

type Annotated = tuple[str, str, list[Annotation]]  # a scan, its file of labels, and what that file says of it


def json_files(tree: Tree, key: str, problems: list[InputError]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and content of each JSON object in which `key` occurs."""
    for name in tree.label_files(".json"):
        content = None
        with collecting(path := tree.path(name), problems):
            if re.search(rf'"{key}"\s*:', text := read_text(path)):
                content = parse_json(path, text)
        if isinstance(content, dict):
            yield name, content


def _is_lesion_sized(annotation: Annotation, file: ScanFile) -> bool:
    if not annotation.draw:
        return False
    scan = file.read()
    with located(annotation.source):
        place = annotation.draw(scan)
    return box_area(box_of(place) if isinstance(place, np.ndarray) else place) < _WHOLE_HEAD * scan.pixels[0].size


def _class_of(tree: Tree, annotation: Annotation, file: ScanFile) -> str:
    """The class that a name stands for. One that is drawn like a lesion and names none is for the user to explain."""
    written = annotation.label
    if mapped := tree.options.mapped_class(written):
        return mapped
    label = class_name(written) or UNTYPED
    if label == NO_TUMOR and _is_lesion_sized(annotation, file):
        raise InputError(annotation.source, LabelFiles.BOX_OF_NO_TUMOR(name=written))
    if label != NO_TUMOR and annotation.draw and tissue_of(written) is Tissue.ANATOMY:
        raise InputError(annotation.source, LabelFiles.SHAPE_OF_ANATOMY(name=written))
    return label


def annotated(tree: Tree, found: Sequence[Annotated]) -> Iterator[LabelledScan | InputError]:
    """The labelled scans. Annotations come with their classes as written; a class folder types those without one."""
    labelled_in: dict[str, str] = {}
    people = people_by_folder([name for name, _, _ in found])
    reported = set()
    for name, labels, annotations in found:
        if name in labelled_in:
            yield InputError(tree.path(labels), LabelFiles.LABELLED_TWICE(name=name, other=labelled_in[name]))
            continue
        labelled_in[name] = labels
        try:
            file = scan_file(tree, name)
            classes = [_class_of(tree, annotation, file) for annotation in annotations]
        except InputError as error:
            is_about_class = isinstance(error.cause, Message) and error.cause.kind in _SAID_ONCE
            if not is_about_class or str(error.cause) not in reported:
                yield error
            reported.add(str(error.cause))
            continue
        if (folder := known_folder_class(tree, name)) and folder not in (NO_TUMOR, IGNORE):
            classes = [folder if label == UNTYPED else label for label in classes]
        pairs = zip(annotations, classes, strict=True)
        if kept := [replace(annotation, label=label) for annotation, label in pairs if label != IGNORE]:
            is_shared = stem(labels).casefold() != stem(name).casefold()
            part = part_of(name) or part_name(stem(labels) if is_shared else "") or part_of(labels)
            yield labelled_scan(file, kept, [tree.path(labels)], file.person or people[name], part)
