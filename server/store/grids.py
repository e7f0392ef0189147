"""The grid on which a stored scan's mask is written. No DICOM header is kept for a SEG, so a series gets NIfTI."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from tumordet.datasets.native import NiftiSource
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult
from tumordet.reporting.encoding import LPS_TO_RAS, nifti_image
from tumordet.reporting.grid import Grid, UnfitSourceError
from tumordet.reporting.masks import GRID_FIELDS


class NiftiGrid(BaseModel):
    """The numbers of a NIfTI header that a mask needs in order to lie on its scan."""

    shape: list[int]
    axes: tuple[int, int, int]
    fields: dict[str, Any]

    @classmethod
    def of(cls, scan: Scan) -> NiftiGrid | None:
        if not isinstance(native := scan.native, NiftiSource):
            return None
        fields = {name: np.nan_to_num(native.image.header[name]).tolist() for name in GRID_FIELDS}
        return cls(shape=list(native.image.shape), axes=native.axes, fields=fields)


def even_affine(scan: Scan) -> np.ndarray | None:
    """From column, row and slice to LPS. None unless the slices are placed in the patient and evenly spaced."""
    try:
        grid = Grid.of(scan, ScanResult(source=scan.source))
    except UnfitSourceError:
        return None
    return None if grid.missing else grid.affine


def nifti_source(scan: Scan, grid: NiftiGrid | None) -> NiftiSource | None:
    """An empty NIfTI image on the file's own grid, or else on that of the scan's geometry, if it has an even one."""
    from nibabel import Nifti1Image

    if grid:
        image = Nifti1Image(np.broadcast_to(np.uint8(0), grid.shape), None)
        for name, value in grid.fields.items():
            image.header[name] = value
        return NiftiSource(image, grid.axes)
    if (affine := even_affine(scan)) is None:
        return None
    image = nifti_image(np.broadcast_to(np.uint8(0), scan.pixels.shape[::-1]), LPS_TO_RAS @ affine)
    return NiftiSource(image, (2, 1, 0))
