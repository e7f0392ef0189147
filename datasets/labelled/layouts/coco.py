"""COCO JSON: polygons, run-length masks or boxes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import LabelFiles, Shapes
from tumordet.datasets.labelled.discovery.text import collecting
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import Annotated, annotated, json_files
from tumordet.datasets.labelled.masks import shapes


def _decoded(rle: dict[str, Any], shape: shapes.Shape) -> np.ndarray:
    from pycocotools import mask as coco_mask

    counts = rle["counts"]
    if rle["size"] != list(shape):
        raise InputError("", Shapes.RUNS_OTHER_SIZE(size=rle["size"], picture=list(shape)))
    if not isinstance(counts, str):
        return shapes.from_runs(counts, shape[::-1]).T
    mask = coco_mask.decode(rle)
    if coco_mask.encode(mask)["counts"].decode() != counts:  # pycocotools pads runs that end early
        raise InputError("", Shapes.RUNS_DO_NOT_ADD_UP())
    return mask > 0


def _place(record: dict[str, Any]) -> shapes.Place | None:
    outline, bbox = record.get("segmentation"), record.get("bbox") or ()
    if isinstance(outline, dict):
        counts = outline["counts"]
        rle = {"size": list(outline["size"]), "counts": counts if isinstance(counts, str) else list(map(int, counts))}
        return partial(_decoded, rle)
    if outline and any(outline):
        return [shapes.corners(flat) for flat in (outline if isinstance(outline[0], list) else [outline])]
    if bbox and len(bbox) != 4:
        raise InputError("", LabelFiles.COCO_BOX())
    return shapes.box(*shapes.numbers(bbox)) if bbox else None


def _by_id(records: list[dict[str, Any]], kind: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for record in records:
        if found.setdefault(str(record["id"]), record) != record:
            raise InputError("", LabelFiles.ID_TWICE(records=kind, id=record["id"]))
    return found


def _read(tree: Tree, name: str, coco: Any, problems: list[InputError]) -> Iterator[Annotated]:
    path = tree.path(name)
    images, categories = _by_id(coco["images"], "images"), _by_id(coco["categories"], "categories")
    annotations: dict[str, list[Annotation]] = defaultdict(list)
    for number, record in enumerate(coco["annotations"], 1):
        with collecting(where := f"{path}, annotation {number}", problems):
            image, category = str(record["image_id"]), str(record["category_id"])
            if image not in images:
                raise InputError("", LabelFiles.NO_SUCH_ID(record="image", id=image))
            if category not in categories:
                raise InputError("", LabelFiles.NO_SUCH_ID(record="category", id=category))
            size = images[image].get("height"), images[image].get("width")
            annotations[image].append(shapes.annotation(categories[category]["name"], _place(record), where, size))
    # An image without annotations stays unlabelled: tools list those that nobody has looked at in the same way.
    for image in filter(annotations.get, images):
        with collecting(where := f"{path}, image {image}", problems):
            yield tree.locate(images[image]["file_name"], name, where), name, annotations[image]


def read_coco(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    found: list[Annotated] = []
    for name, content in json_files(tree, "file_name", problems):
        if "images" in content and "annotations" in content:
            tree.used.add(name)
            with collecting(tree.path(name), problems):
                found += _read(tree, name, content, problems)
    yield from problems
    yield from annotated(tree, found)
