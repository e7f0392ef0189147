"""Mask files of every format: what values they hold, and laying chosen values over a scan."""

import json
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.limits import shape_text
from tumordet.core.messages.labelled import Masks
from tumordet.datasets.formats.arrays import read_npy
from tumordet.datasets.formats.identify import kind_of
from tumordet.datasets.formats.itk import read_itk
from tumordet.datasets.labelled.discovery.scan_files import with_data_files
from tumordet.datasets.labelled.masks.alignment import aligned
from tumordet.datasets.labelled.masks.pictures import brightness, read_mask_picture
from tumordet.datasets.labelled.masks.slicer import read_segments, slicer_segments
from tumordet.datasets.labelled.masks.values import binary, whole_values
from tumordet.datasets.labelled.memo import remembered
from tumordet.datasets.scan import Scan

type Values = tuple[int, ...] | None  # those that are tumour; None for all that are bright


@dataclass(frozen=True)
class Contents:
    """`segments` (DICOM SEG, 3D Slicer) and `structures` (RTSTRUCT) have their names in the file."""

    kind: Literal["values", "segments", "structures"]
    values: list[int] | None  # those that occur; None where they are blended, as in a JPEG
    names: list[tuple[int, str]] = field(default_factory=list)


def read_values(path: Path) -> Scan:
    """A picture or volume of mask values, on its own grid."""
    match kind_of(path):
        case "nifti":
            from tumordet.datasets.formats.nifti import read_nifti

            return read_nifti(path)
        case "numpy":
            return read_npy(path)
        case "itk":
            return read_itk(path)
    return Scan(str(path), read_mask_picture(path))


def _contents(path: Path) -> Contents:
    if (kind := kind_of(path)) == "dicom":
        from tumordet.datasets.labelled.masks.dicom_seg import dicom_contents

        return Contents(*dicom_contents(path))
    if kind == "itk" and (segments := slicer_segments(path)):
        names = [(number, name) for number, (name, _, _) in segments.items()]
        return Contents("segments", read_segments(path, tuple(segments))[1], names)
    return Contents("values", whole_values(read_values(path).pixels))


def contents_of(paths: list[Path]) -> list[Contents | InputError]:
    def parsed(text: str) -> Contents:
        kind, values, names = json.loads(text)
        return Contents(kind, values, [(value, name) for value, name in names])

    found = remembered(
        "mask-contents", [*map(with_data_files, paths)], lambda at: json.dumps(astuple(_contents(paths[at])))
    )
    return [value if isinstance(value, InputError) else parsed(str(value)) for value in found]


def _by_array(mask: Scan, scan: Scan) -> np.ndarray:
    """The mask's voxels in the scan's order, for files that do not both have a place in the patient."""
    planes = mask.pixels
    ours, theirs = getattr(mask.native, "axes", None), getattr(scan.native, "axes", None)
    if ours and theirs:  # two volumes, perhaps sliced differently
        planes = planes.transpose(np.argsort(ours)).transpose(theirs)
    elif ours and scan.geometry:
        raise InputError("", Masks.NOT_PLACED())
    if planes.shape[1:] != scan.pixels.shape[1:] or len(planes) not in (1, len(scan)):
        sizes = [shape_text(item.shape[::-1][: 2 + (len(item) > 1)]) for item in (planes, scan.pixels)]
        raise InputError("", Masks.OTHER_SIZE(mask=sizes[0], scan=sizes[1]))
    return planes


def _over(path: Path, values: Values, scan: Scan) -> np.ndarray:
    if (kind := kind_of(path)) == "dicom":
        from tumordet.datasets.labelled.masks.dicom_seg import dicom_over

        return dicom_over(path, values or (), scan)
    if kind == "itk" and slicer_segments(path):
        mask, _ = read_segments(path, values or ())
    else:
        mask = read_values(path)
        mask = replace(mask, pixels=binary(brightness(mask.pixels)) if values is None else np.isin(mask.pixels, values))
    if kind == "picture" and mask.pixels[:, [0, 0, -1, -1], [0, -1, 0, -1]].all():
        raise InputError(path, Masks.COVERS_CORNERS())
    if mask.geometry and scan.geometry:
        return aligned(mask.pixels, mask.geometry, scan.pixels.shape, scan.geometry)
    return _by_array(mask, scan)


def mask_over(path: Path, values: Values, scan: Scan) -> np.ndarray:
    """Where the mask has these values: bool (slices, rows, columns) on the scan's grid, or one such slice."""
    try:
        return _over(path, values, scan)
    except InputError as error:
        if error.source:
            raise
        raise InputError(path, Masks.DOES_NOT_FIT(scan=scan.source, cause=error.cause)) from error
