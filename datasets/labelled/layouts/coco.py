"""COCO JSON: polygons, run-length masks or boxes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tumordet.core.boxes import Box
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.labels import UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import annotated, collecting, json_files
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.names import class_name
from tumordet.datasets.labelled.tree import Tree
from tumordet.datasets.scan import Scan


def _decoded(rle: dict[str, Any], shape: shapes.Shape) -> np.ndarray:
    from pycocotools import mask as coco_mask

    counts = rle["counts"]
    if rle["size"] != list(shape):
        raise ValueError(f"the mask has the size {rle['size']}, and the picture {list(shape)}")
    if isinstance(counts, str):
        mask = coco_mask.decode(rle)
        if coco_mask.encode(mask)["counts"].decode() == counts:  # pycocotools pads runs that end early
            return mask > 0
    elif sum(counts) == shape[0] * shape[1]:
        return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(shape, order="F")
    raise ValueError("the mask's run lengths do not add up to its size")


def _mark(annotation: dict[str, Any], image: dict[str, Any], label: str, where: str) -> Annotation:
    outline, rle, outlines, box = annotation.get("segmentation"), None, [], None
    if isinstance(outline, dict):
        counts = outline["counts"]
        rle = {"size": list(outline["size"]), "counts": counts if isinstance(counts, str) else list(map(int, counts))}
    elif outline and any(outline):
        outlines = [shapes.corners(flat) for flat in (outline if isinstance(outline[0], list) else [outline])]
    elif len(bbox := annotation.get("bbox") or ()) == 4:
        box = shapes.box(*shapes.numbers(bbox))
    elif bbox:
        raise ValueError("bbox needs four numbers: x, y, width and height")
    else:
        return Annotation(label, source=where)
    listed = (int(image.get("height") or 0), int(image.get("width") or 0))

    def draw(scan: Scan) -> Box | np.ndarray:
        shape = scan.pixels.shape[1:]
        if all(listed) and listed != shape:
            raise ValueError(f"the picture is {shape[1]} x {shape[0]}, not {listed[1]} x {listed[0]} as listed")
        return box or (_decoded(rle, shape) if rle else shapes.filled(outlines, shape))

    return Annotation(label, source=where, draw=draw)


def _by_id(records: list[dict[str, Any]], kind: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for record in records:
        if found.setdefault(str(record["id"]), record) != record:
            raise ValueError(f"two {kind} have the id {record['id']}")
    return found


def _read(tree: Tree, name: str, coco: Any, problems: list[InputError]) -> Iterator[tuple[str, str, list[Annotation]]]:
    path = tree.path(name)
    images, categories = _by_id(coco["images"], "images"), _by_id(coco["categories"], "categories")
    marks: dict[str, list[Annotation]] = defaultdict(list)
    for number, annotation in enumerate(coco["annotations"], 1):
        with collecting(where := f"{path}, annotation {number}", problems):
            image, category = str(annotation["image_id"]), str(annotation["category_id"])
            if image not in images:
                raise ValueError(f"no image has the id {image}")
            if category not in categories:
                raise ValueError(f"no category has the id {category}")
            label = class_name(str(categories[category]["name"])) or UNTYPED
            marks[image].append(_mark(annotation, images[image], label, where))
    # An image without annotations stays unlabelled: tools list those that nobody has looked at in the same way.
    for image in filter(marks.get, images):
        with collecting(where := f"{path}, image {image}", problems):
            yield tree.locate(images[image]["file_name"], name, where), name, marks[image]


def read_coco(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    found: list[tuple[str, str, list[Annotation]]] = []
    for file in json_files(tree, "file_name"):
        if isinstance(file, InputError):
            problems.append(file)
        elif "images" in file[1] and "annotations" in file[1]:
            with collecting(str(tree.path(file[0])), problems):
                found += _read(tree, *file, problems)
    yield from problems
    yield from annotated(tree, found)
