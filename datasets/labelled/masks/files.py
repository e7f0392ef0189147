"""Mask files: pictures, NIfTI volumes and DICOM SEG objects."""

from functools import partial
from pathlib import Path

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.limits import shape_text
from tumordet.datasets.formats.identify import kind_of
from tumordet.datasets.formats.pictures import read_pages
from tumordet.datasets.labelled.labels import Annotation
from tumordet.datasets.labelled.masks.alignment import aligned
from tumordet.datasets.labelled.masks.values import binary
from tumordet.datasets.labelled.memo import remembered
from tumordet.datasets.scan import Scan


def _read(path: Path) -> Scan:
    """The mask on its own grid, with bool pixels."""
    kind = kind_of(path)
    if kind == "dicom":
        from tumordet.datasets.labelled.masks.dicom_seg import read_seg

        return read_seg(path)
    if kind == "nifti":
        from tumordet.datasets.formats.nifti import read_nifti

        volume = read_nifti(path)
        return Scan(str(path), binary(volume.pixels), geometry=volume.geometry, native=volume.native)
    mask = binary(read_pages(path))
    if mask[:, [0, 0, -1, -1], [0, -1, 0, -1]].all():
        raise InputError(path, "the mask covers every corner; the tumour must be bright, on black")
    return Scan(str(path), mask)


def _by_array(mask: Scan, scan: Scan) -> np.ndarray:
    """The mask's voxels in the scan's order, for files that do not both have a place in the patient."""
    if hasattr(mask.native, "axes") and hasattr(scan.native, "axes"):  # two NIfTI files, perhaps sliced differently
        return mask.pixels.transpose(np.argsort(mask.native.axes)).transpose(scan.native.axes)
    if hasattr(mask.native, "axes") and scan.geometry:
        raise ValueError("its header does not place it in the patient")
    return mask.pixels


def _over(path: Path, scan: Scan) -> np.ndarray:
    mask = _read(path)
    try:
        if mask.geometry and scan.geometry:
            return aligned(mask.pixels, mask.geometry, scan.pixels.shape, scan.geometry)
        if isinstance(mask.native, list):
            from tumordet.datasets.labelled.masks.dicom_seg import by_source_image

            return by_source_image(mask, scan)
        planes = _by_array(mask, scan)
        if planes.shape[1:] != scan.pixels.shape[1:] or len(planes) not in (1, len(scan)):
            ours, theirs = (shape_text(item.shape[::-1][: 2 + (len(item) > 1)]) for item in (planes, scan.pixels))
            raise ValueError(f"it is {ours}, and the scan {theirs}")
    except ValueError as error:
        raise InputError(path, f"the mask does not fit {scan.source}: {error}") from error
    return planes


def mask_mark(path: Path, label: str, where: str, index: int | None = None) -> Annotation:
    return Annotation(label, source=where, draw=partial(_over, path), index=index)


def masks_filled(paths: list[Path]) -> list[bool | InputError]:
    """For each mask, whether it marks anything."""
    found = remembered("masks", [[path] for path in paths], lambda at: _read(paths[at]).pixels.any())
    return [value if isinstance(value, InputError) else bool(value) for value in found]
