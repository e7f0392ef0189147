"""LabelMe: a JSON file for each picture. AnyLabeling writes the same."""

import base64
import io
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.core.messages.labelled import LabelFiles
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.labelled.discovery.text import collecting
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import annotated, json_files
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.names import class_name, known_class


def _patch(encoded: str, left: float, top: float, shape: shapes.Shape) -> np.ndarray:
    with decoding("", "a PNG mask"), Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as patch:
        check_size("", patch.size)
        return shapes.pasted(np.asarray(patch.convert("L")) > 0, int(left), int(top), shape)


def _place(shape: dict[str, Any]) -> shapes.Place | None:
    flat = shapes.numbers([value for point in shape["points"] for value in point])
    xs, ys = flat[::2], flat[1::2]
    match kind := shape.get("shape_type") or "polygon":
        case "point" | "points" | "line":
            return None
        case "rectangle":  # its corners are in the order that they were dragged
            return shapes.box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))
        case "circle":
            radius = math.dist(flat[:2], flat[2:])
            return [shapes.ellipse(xs[0], ys[0], radius, radius)]
        case "polygon" | "linestrip" | "rotation" | "oriented_rectangle":
            return [shapes.corners(flat)]
        case "mask":
            return partial(_patch, shape["mask"], min(xs), min(ys))
    raise InputError("", LabelFiles.UNKNOWN_SHAPE(shape=kind, tool="LabelMe"))


def _annotations(tree: Tree, content: dict[str, Any], where: str, problems: list[InputError]) -> list[Annotation]:
    flags = [flag for flag, ticked in (content.get("flags") or {}).items() if ticked]
    classes = [flag for flag in flags if tree.options.mapped_class(flag) or known_class(flag)]
    types = [flag for flag in classes if class_name(flag) not in (UNTYPED, NO_TUMOR)]
    size = content.get("imageHeight"), content.get("imageWidth")
    found = []
    groups: dict[tuple[str, object], list[np.ndarray]] = {}
    for number, shape in enumerate(content["shapes"], 1):
        with collecting(source := f"{where}, shape {number}", problems):
            text, place = str(shape["label"]), _place(shape)
            if isinstance(place, list) and (group := shape.get("group_id")) is not None:
                if (text, group) in groups:  # another piece of one lesion
                    groups[text, group] += place
                    continue
                groups[text, group] = place
            text = types[0] if len(types) == 1 and class_name(text) == UNTYPED else text
            found.append(shapes.annotation(text, place, source, size))
    whole = [flag for flag in classes if not found or class_name(flag) == NO_TUMOR]
    return found + [Annotation(flag, source=where) for flag in whole]


def read_labelme(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    found = []
    for name, content in json_files(tree, "imagePath", problems):
        if "shapes" in content:
            tree.used.add(name)
            with collecting(where := str(tree.path(name)), problems):
                if annotations := _annotations(tree, content, where, problems):
                    found.append((tree.picture_of(name, content["imagePath"]), name, annotations))
    yield from problems
    yield from annotated(tree, found)
