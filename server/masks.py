"""A stored scan's mask. No DICOM header is kept to write a SEG from, so a series gets NIfTI, placed in the patient."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from fastapi import HTTPException

from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.results import ModelInfo, ScanResult
from tumordet.reporting.masks import mask_files
from tumordet.server.store.stored_scan import Grid

if TYPE_CHECKING:
    from tumordet.datasets.formats.nifti import NiftiSource

EVEN_WITHIN_MM = 0.05


def mask_file(scan: Scan, grid: Grid | None, result: ScanResult, model: ModelInfo) -> tuple[str, bytes]:
    """The ending of the file's name, and its content."""
    affine = _affine(scan.geometry) if scan.geometry else None
    native = _nifti_source(scan, grid, affine) if grid or affine is not None else None
    files, notes = mask_files(replace(scan, native=native), result, model)
    if not files:
        raise HTTPException(409, notes[0])
    return files.popitem()


def _affine(geometry: Geometry) -> np.ndarray | None:
    """From column, row and slice to RAS; None where the slices are unevenly spaced, which NIfTI cannot say."""
    origins, normal = geometry.origins, np.cross(geometry.across, geometry.down)
    onward = (origins[-1] - origins[0]) / (len(origins) - 1) if len(origins) > 1 else normal / np.linalg.norm(normal)
    if np.abs(origins[0] + np.outer(np.arange(len(origins)), onward) - origins).max() > EVEN_WITHIN_MM:
        return None
    in_lps = np.column_stack([geometry.across, geometry.down, onward, origins[0]])
    return np.vstack([in_lps * [[-1], [-1], [1]], [0, 0, 0, 1]])


def _nifti_source(scan: Scan, grid: Grid | None, affine: np.ndarray | None) -> NiftiSource:
    from nibabel import Nifti1Image

    from tumordet.datasets.formats.nifti import NiftiSource

    shape, axes = (grid.shape, grid.axes) if grid else (scan.pixels.shape[::-1], (2, 1, 0))
    image = Nifti1Image(np.broadcast_to(np.uint8(0), shape), affine)
    for name, value in grid.fields.items() if grid else [("xyzt_units", 2)]:  # 2 is millimetres
        image.header[name] = value
    return NiftiSource(image, axes)
