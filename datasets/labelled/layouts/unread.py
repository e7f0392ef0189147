"""Files that seem to hold labels, but that the set's layout did not read."""

import re
from contextlib import suppress
from pathlib import Path

from tumordet.datasets.labelled.discovery.pairing import PICTURES, is_brain_mask, is_mask
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.layouts.split_lists import list_part
from tumordet.datasets.labelled.names import stem

_SHAPE_FILES = (".roi", "roiset.zip", ".geojson", ".mrk.json", ".fcsv", ".voi", ".tfrecord", ".rois_series")
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".stl", ".vtk")
_TEXT = (".json", ".jsonl", ".ndjson", ".xml", ".txt", ".yaml", ".yml")
_SHAPES = re.compile(
    rb'"(?:shapes|b(?:ounding)?_?box(?:es)?|polygon(?:labels)?|points|rle|coordinates|(?:rectangle|brush)labels'
    rb'|shape_attributes|segmentation|geometry(?:type)?|spatial_coordinates|xy)"\s*:\s*[\[{"]'
    rb"|<(?:bndbox|polygon|box|track|roi|region|vertex|coordinate|contour|annotations?)[\s>]|<key>ROIs<",
    re.IGNORECASE,
)
_CLASSES = re.compile(rb'"(?:labels?|class(?:es)?|annotations?|diagnosis|choices|category)"\s*:', re.IGNORECASE)
_START = 2**16  # bytes that are searched


def _start(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_START).replace(b"\0", b"")  # so that UTF-16 matches too
    return b""


def unread_files(tree: Tree, taken: set[Path]) -> dict[str, bool]:
    """For each such file, whether it clearly holds shapes. A table may hold anything."""
    pictures = {stem(name).casefold() for name in tree.named(*PICTURES)}
    found = {}
    for name in tree.named(""):
        path, lower = tree.path(name), name.lower()
        if name in tree.used or path in taken or lower.endswith(".cache"):
            continue
        if lower.endswith(_SHAPE_FILES):
            found[name] = True
        elif lower.endswith(_TEXT):
            start, has_picture = _start(path), stem(name).casefold() in pictures
            has_shapes = bool(_SHAPES.search(start)) and not lower.endswith(".txt")
            if has_shapes or _CLASSES.search(start) or list_part(name) or (has_picture and lower.endswith(".txt")):
                found[name] = has_shapes
        elif lower.endswith(_TABLES) or name in tree.dicom_labels or (is_mask(name) and not is_brain_mask(name)):
            found[name] = False
    return found
