"""XML annotations: Pascal VOC's file for each picture, with or without its masks, and CVAT's file for all."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from xml.etree.ElementTree import Element

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import LabelFiles
from tumordet.datasets.labelled.discovery.pairing import is_voc_mask, pair_key
from tumordet.datasets.labelled.discovery.scan_files import mask_names, scan_file
from tumordet.datasets.labelled.discovery.text import collecting, parse_xml, read_text
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.folders import read_folders
from tumordet.datasets.labelled.layouts.label_files import Annotated, annotated
from tumordet.datasets.labelled.masks import shapes


def _voc_place(item: Element) -> shapes.Place | None:
    """Roboflow and LabelMe's web tool add a polygon. VOC counts pixels from 1, and a box includes its far edges."""
    if (polygon := item.find("polygon")) is not None:
        return [shapes.corners([leaf.text for leaf in polygon.iter() if re.fullmatch("[xy][0-9]*", leaf.tag)])]
    if (turned := item.find("robndbox")) is not None:
        x, y, width, height, angle = shapes.numbers([turned.findtext(key) for key in ("cx", "cy", "w", "h", "angle")])
        return shapes.turned_box(shapes.box(x - width / 2, y - height / 2, width, height), angle)
    if (box := item.find("bndbox")) is None:
        raise KeyError("bndbox")
    x0, y0, x1, y1 = shapes.numbers([box.findtext(key) for key in ("xmin", "ymin", "xmax", "ymax")])
    return shapes.box(x0 - 1, y0 - 1, x1 - x0 + 1, y1 - y0 + 1)


def _voc(tree: Tree, name: str, root: Element, problems: list[InputError]) -> Iterator[Annotated]:
    where, size = str(tree.path(name)), (root.findtext("size/height"), root.findtext("size/width"))
    items = [item for item in root.findall("object") if item.findtext("deleted", "").strip() != "1"]
    # Tools write a file for pictures that nobody has looked at, too. LabelImg marks those that were checked.
    found = [Annotation(NO_TUMOR, source=where)] if not items and root.get("verified") == "yes" else []
    for number, item in enumerate(items, 1):
        with collecting(source := f"{where}, object {number}", problems):
            found.append(shapes.annotation(item.findtext("name", "").strip(), _voc_place(item), source, size))
    if found:
        yield tree.picture_of(name, root.findtext("filename", "")), name, found


def _cvat_place(item: Element) -> shapes.Place | None:
    def read(*keys: str) -> list[float]:
        return shapes.numbers([item.attrib[key] for key in keys])

    angle = math.radians(shapes.numbers([item.get("rotation", 0)])[0])
    match item.tag:
        case "tag" | "points":
            return None
        case "box":
            x0, y0, x1, y1 = read("xtl", "ytl", "xbr", "ybr")
            return shapes.turned_box(shapes.box(x0, y0, x1 - x0, y1 - y0), angle)
        case "ellipse":
            x, y, x_radius, y_radius = read("cx", "cy", "rx", "ry")
            return [shapes.ellipse(x, y, x_radius, y_radius, angle)]
        case "polygon" | "polyline":
            return [shapes.corners(re.split("[,;]", item.attrib["points"]))]
        case "mask":
            runs = [int(run) for run in item.attrib["rle"].split(",")]
            left, top, width, height = map(int, read("left", "top", "width", "height"))
            return partial(shapes.pasted_runs, runs, left, top, width, height)
    raise InputError("", LabelFiles.UNKNOWN_SHAPE(shape=item.tag, tool="CVAT"))


def _cvat(tree: Tree, name: str, root: Element, problems: list[InputError]) -> Iterator[Annotated]:
    for image in root.findall("image"):
        where, size = f"{tree.path(name)}, {image.get('name')}", (image.get("height"), image.get("width"))
        found = []
        for number, item in enumerate(image, 1):
            with collecting(source := f"{where}, shape {number}", problems):
                found.append(shapes.annotation(item.attrib["label"], _cvat_place(item), source, size))
        if found:
            with collecting(where, problems):
                yield tree.locate(image.attrib["name"], name, where), name, found


def _with_masks(tree: Tree, masks: list[str], boxed: list[LabelledScan]) -> Iterator[LabelledScan | InputError]:
    """A mask outranks the boxes of its picture, unless it is empty, as CVAT's are where only boxes were drawn."""
    by_name = {scan.source: scan for scan in boxed}
    keys = {pair_key(mask)[-1:] for mask in masks}
    files = [scan_file(tree, name) for name in tree.pictures() if pair_key(name)[-1:] in keys]
    types = {scan.source: scan.label for scan in boxed if len(scan.classes) == 1 and scan.label != UNTYPED}
    for item in read_folders(tree, files, masks, types):
        if isinstance(item, InputError):
            yield item
        elif (boxes := by_name.get(item.source)) is None:
            by_name[item.source] = item
        elif item.label != NO_TUMOR:
            by_name[item.source] = replace(item, files=item.files + boxes.files[-1:], part=boxes.part)
    tree.used.update(masks)
    yield from by_name.values()


def read_xml(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    found: list[Annotated] = []
    for name in tree.label_files(".xml"):
        with collecting(path := tree.path(name), problems):
            if not re.search(r"<annotations?[\s>]", text := read_text(path)):
                continue
            root = parse_xml(path, text)
            if root.tag == "annotation" or (root.tag == "annotations" and root.find("image") is not None):
                tree.used.add(name)
                found += (_voc if root.tag == "annotation" else _cvat)(tree, name, root, problems)
    items = [*problems, *annotated(tree, found)]
    if found and not tree.only and (masks := [name for name in mask_names(tree) if is_voc_mask(name)]):
        yield from (item for item in items if isinstance(item, InputError))
        yield from _with_masks(tree, masks, [item for item in items if isinstance(item, LabelledScan)])
    else:
        yield from items
