"""JSON from the VGG Image Annotator, versions 1 and 2: exported annotations or a saved project."""

from collections.abc import Iterator
from typing import Any

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.labels import UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.label_files import LABEL_HEADINGS, annotated, collecting, json_files
from tumordet.datasets.labelled.masks import shapes
from tumordet.datasets.labelled.names import class_name, known_class, words
from tumordet.datasets.labelled.tree import Tree


def _label(attributes: dict[str, Any] | None) -> str | None:
    """The class in an attribute that is named for it, or else a tumour type in any attribute."""
    named, anywhere = [], []
    for key, value in (attributes or {}).items():
        texts = [option for option, ticked in value.items() if ticked] if isinstance(value, dict) else [str(value)]
        if "_".join(words(key)) in (*LABEL_HEADINGS, "name", "tumor", "tumour"):
            named += [label for text in texts if (label := class_name(text))]
        else:  # "blurred: no" does not mean "no tumour"
            anywhere += [label for text in texts if (label := known_class(text)) and label in words(text)]
    labels = sorted(set(named or anywhere) - {UNTYPED}) or named
    if len(set(labels)) > 1:
        raise ValueError(f"has more than one class: {', '.join(labels)}")
    return next(iter(labels), None)


def _mark(shape: dict[str, Any], label: str, where: str) -> Annotation:
    def read(*keys: str) -> list[float]:
        return shapes.numbers([shape[key] for key in keys])

    match shape["name"]:
        case "point":
            return Annotation(label, source=where)
        case "rect":
            box = shapes.box(*read("x", "y", "width", "height"))
            return Annotation(label, source=where, draw=lambda _: box)
        case "circle":
            outline = shapes.ellipse(*read("cx", "cy", "r", "r"))
        case "ellipse":
            outline = shapes.ellipse(*read("cx", "cy", "rx", "ry"), *shapes.numbers([shape.get("theta", 0)]))
        case "polygon" | "polyline":
            xs, ys = shape["all_points_x"], shape["all_points_y"]
            if len(xs) != len(ys):
                raise ValueError(f"the outline has {len(xs)} values of x and {len(ys)} of y")
            outline = shapes.corners([value for point in zip(xs, ys, strict=True) for value in point])
        case other:
            raise ValueError(f"{other!r} is not one of VIA's shapes")
    return Annotation(label, source=where, draw=lambda scan: shapes.filled([outline], scan.pixels.shape[1:]))


def _marks(picture: dict[str, Any], where: str, problems: list[InputError]) -> list[Annotation]:
    regions, whole = picture["regions"], _label(picture.get("file_attributes"))
    marks = []
    for number, region in enumerate(regions.values() if isinstance(regions, dict) else regions, 1):
        with collecting(place := f"{where}, region {number}", problems):
            label = _label(region.get("region_attributes"))
            label = (whole if label in (None, UNTYPED) else label) or UNTYPED
            marks.append(_mark(region["shape_attributes"], label, place))
    # VIA lists every picture that was added, so one without regions is unlabelled unless it was given a class.
    return marks or ([Annotation(whole, source=where)] if whole else [])


def read_via(tree: Tree) -> Iterator[LabelledScan | InputError]:
    problems: list[InputError] = []
    found = []
    for file in json_files(tree, "(?:shape|file)_attributes"):
        if isinstance(file, InputError):
            problems.append(file)
            continue
        name, content = file
        with collecting(str(tree.path(name)), problems):
            for key, picture in content.get("_via_img_metadata", content).items():
                with collecting(f"{tree.path(name)}, {key}", problems):
                    where = f"{tree.path(name)}, {picture['filename']}"
                    if marks := _marks(picture, where, problems):
                        found.append((tree.locate(picture["filename"], name, where), name, marks))
    yield from problems
    yield from annotated(tree, found)
