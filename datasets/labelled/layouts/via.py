"""JSON from the VGG Image Annotator, versions 1 and 2: exported annotations or a saved project."""

from collections.abc import Iterator
from typing import Any

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import LabelFiles, Shapes
from tumordet.datasets.labelled.discovery.text import collecting
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import LABEL_HEADINGS, annotated, json_files
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.names import class_name, known_class, words


def _class_text(attributes: dict[str, Any] | None) -> str | None:
    """The class in an attribute that is named for it, or else a tumour type in any attribute."""
    named: dict[str, str] = {}
    anywhere: dict[str, str] = {}
    for key, value in (attributes or {}).items():
        texts = [option for option, ticked in value.items() if ticked] if isinstance(value, dict) else [str(value)]
        if "_".join(words(key)) in (*LABEL_HEADINGS, "name", "tumor", "tumour"):
            named |= {label: text for text in texts if (label := class_name(text))}
        else:  # "blurred: no" does not mean "no tumour"
            anywhere |= {label: text for text in texts if (label := known_class(text)) and label in words(text)}
    found = {label: text for label, text in (named or anywhere).items() if label != UNTYPED} or named
    if len(found) > 1:
        raise InputError("", LabelFiles.SEVERAL_CLASSES(classes=tuple(sorted(found))))
    return next(iter(found.values()), None)


def _place(shape: dict[str, Any]) -> shapes.Place | None:
    def read(*keys: str) -> list[float]:
        return shapes.numbers([shape[key] for key in keys])

    match shape["name"]:
        case "point":
            return None
        case "rect":
            return shapes.box(*read("x", "y", "width", "height"))
        case "circle":
            return [shapes.ellipse(*read("cx", "cy", "r", "r"))]
        case "ellipse":
            return [shapes.ellipse(*read("cx", "cy", "rx", "ry"), *shapes.numbers([shape.get("theta", 0)]))]
        case "polygon" | "polyline":
            xs, ys = shape["all_points_x"], shape["all_points_y"]
            if len(xs) != len(ys):
                raise InputError("", Shapes.UNEVEN_CORNERS(xs=len(xs), ys=len(ys)))
            return [shapes.corners([value for point in zip(xs, ys, strict=True) for value in point])]
    raise InputError("", LabelFiles.UNKNOWN_SHAPE(shape=shape["name"], tool="VIA"))


def _annotations(picture: dict[str, Any], where: str, problems: list[InputError]) -> list[Annotation]:
    regions, whole = picture["regions"], _class_text(picture.get("file_attributes"))
    found = []
    for number, region in enumerate(regions.values() if isinstance(regions, dict) else regions, 1):
        with collecting(source := f"{where}, region {number}", problems):
            text = _class_text(region.get("region_attributes"))
            text = (whole if text is None or class_name(text) == UNTYPED else text) or text or UNTYPED
            found.append(shapes.annotation(text, _place(region["shape_attributes"]), source))
    # VIA lists every picture that was added, so one without regions is unlabelled unless it was given a class.
    return found or ([Annotation(whole, source=where)] if whole else [])


def read_via(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    found = []
    for name, content in json_files(tree, "(?:shape|file)_attributes", problems):
        tree.used.add(name)
        with collecting(path := tree.path(name), problems):
            for key, picture in content.get("_via_img_metadata", content).items():
                with collecting(f"{path}, {key}", problems):
                    where = f"{path}, {picture['filename']}"
                    if annotations := _annotations(picture, where, problems):
                        found.append((tree.locate(picture["filename"], name, where), name, annotations))
    yield from problems
    yield from annotated(tree, found)
