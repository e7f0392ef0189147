"""3D Slicer's `.seg.nrrd`: named segments, in several layers where they overlap."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.itk import HEADER_BYTES, read_itk, read_itk_image
from tumordet.datasets.scan import Scan

_FIELD = re.compile(rb"^Segment([0-9]+)_(Name|Layer|LabelValue):=([^\r\n]*)", re.MULTILINE)


def slicer_segments(path: Path) -> dict[int, tuple[str, int, int]]:
    """Each segment's name, layer and value, by its number from 1. Empty for any other file."""
    fields: dict[int, dict[bytes, bytes]] = defaultdict(dict)
    with decoding(path, "an NRRD file"), path.open("rb") as file:
        for index, key, text in _FIELD.findall(file.read(HEADER_BYTES)):
            fields[int(index)][key] = text
        # Before version 4.11, every segment had a layer of its own.
        return {
            index + 1: (
                own.get(b"Name", b"").decode(errors="replace"),
                int(own.get(b"Layer", index)),
                int(own.get(b"LabelValue", 1)),
            )
            for index, own in fields.items()
        }


def read_segments(path: Path, numbers: tuple[int, ...]) -> tuple[Scan, list[int]]:
    """The union of these segments on the file's own grid, and the numbers of those that are not empty."""
    import SimpleITK

    segments, scan = slicer_segments(path), read_itk(path, 0)  # which also checks the file's size and soundness
    layers = {0: scan.pixels}
    with decoding(path, "a 3D Slicer segmentation"):
        if any(layer for _, layer, _ in segments.values()):
            image = SimpleITK.ReadImage(path)  # `read_itk` would take three or four layers for colours
            for layer in range(image.GetNumberOfComponentsPerPixel()):
                layers[layer] = read_itk_image(SimpleITK.VectorIndexSelectionCast(image, layer), str(path), 0).pixels
        union, filled = np.zeros(scan.pixels.shape, bool), []
        for number in numbers:
            _, layer, value = segments[number]
            union |= (mask := layers[layer] == value)
            filled += [number] * bool(mask.any())
    return replace(scan, pixels=union), filled
