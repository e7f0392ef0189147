"""Masks in the input's own format and pixels. Findings that were set aside are in none of them."""

import gzip
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from tumordet.core.boxes import filled_box
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.scan import Scan
from tumordet.detector.results import INDETERMINATE, ModelInfo, ScanResult, SliceResult
from tumordet.reporting.names import NIFTI_MASK, PNG_MASK, TIFF_MASK

if TYPE_CHECKING:
    from tumordet.datasets.formats.nifti import NiftiSource

# Rows of 0 and 255 gain nothing from PNG's filters.
FAST_PNG = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
# All that places a NIfTI grid. The rest of a header is left behind, since its text can name the patient.
GRID_FIELDS = (
    *("pixdim", "xyzt_units", "dim_info", "qform_code", "quatern_b", "quatern_c", "quatern_d"),
    *("qoffset_x", "qoffset_y", "qoffset_z", "sform_code", "srow_x", "srow_y", "srow_z"),
)


def covered(result: SliceResult) -> np.ndarray:
    """(rows, columns) of bool: the union of a slice's findings, with the box of any that has no outline."""
    union = np.zeros((result.width, result.height), np.uint8)  # decoded masks are column-major
    for finding in result.findings:
        mask = finding.mask.decode() if finding.mask else filled_box(finding.box, (result.height, result.width))
        union |= mask.T.view(np.uint8)
    return cv2.transpose(union).view(bool)


def mask_volume(result: ScanResult) -> np.ndarray:
    """(slices, rows, columns) of uint8: 1 in a finding and 0 elsewhere."""
    volume = np.zeros((len(result.slices), result.slices[0].height, result.slices[0].width), np.uint8)
    for one in result.slices:
        if one.findings:
            volume[one.index] = covered(one)
    return volume


def mask_files(scan: Scan, result: ScanResult, model: ModelInfo) -> tuple[dict[str, bytes], list[str]]:
    """The content of each file by the ending of its name, and notes on any that could not be made."""
    findings = [finding for one in result.slices for finding in one.findings]
    unplaced = not findings and result.label not in (NO_TUMOR, INDETERMINATE)
    if unplaced or not all(finding.mask for finding in findings):
        return {}, ["The model gives no outline, so no mask is written: an empty one would read as no tumour."]
    if scan.native is None:
        return _picture_mask(result), []
    if hasattr(scan.native, "on_grid"):  # asked so, NIfTI never loads pydicom, nor DICOM nibabel
        return {NIFTI_MASK: nifti_mask(scan.native, mask_volume(result))}, []

    from tumordet.reporting.dicom.objects import UnfitSourceError, dicom_files

    try:
        return dicom_files(scan, result, model), []
    except UnfitSourceError as error:
        return _picture_mask(result), [f"No DICOM SEG or SR is written, as {error}. The mask is a picture instead."]


def nifti_mask(source: NiftiSource, volume: np.ndarray) -> bytes:
    """A .nii.gz of uint8 with the input's shape, affines and codes."""
    image = type(source.image)(source.on_grid(volume), None)
    for name in GRID_FIELDS:
        image.header[name] = source.image.header[name]
    image.header["cal_max"] = 1
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)


def _picture_mask(result: ScanResult) -> dict[str, bytes]:
    """0 and 255: a PNG, or for several slices a TIFF with a page each."""
    first = result.slices[0]
    if len(result.slices) > 1:
        return {TIFF_MASK: cv2.imencodemulti(".tif", list(mask_volume(result) * 255))[1].tobytes()}
    if first.findings:
        return {PNG_MASK: _png(covered(first).view(np.uint8) * 255)}
    return {PNG_MASK: _empty_png(first.height, first.width)}


def _png(plane: np.ndarray) -> bytes:
    return cv2.imencode(".png", plane, FAST_PNG)[1].tobytes()


@lru_cache(maxsize=16)
def _empty_png(rows: int, columns: int) -> bytes:
    return _png(np.zeros((rows, columns), np.uint8))
