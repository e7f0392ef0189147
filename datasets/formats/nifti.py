"""NIfTI-1 and NIfTI-2 files, and nibabel's images."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.openers import ImageOpener
from nibabel.spatialimages import SpatialImage
from numpy.lib.recfunctions import structured_to_unstructured

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.core.messages.files import Unreadable
from tumordet.core.messages.scans import ScanNote, UntrueGeometry
from tumordet.datasets.formats.decoding import choose_frame, decoding, finite, grey, working_type
from tumordet.datasets.formats.grids import (
    RAS_TO_LPS,
    frame_notes,
    has_unit_steps,
    is_grid,
    scan_on_grid,
    with_sequence,
)
from tumordet.datasets.native import NiftiSource
from tumordet.datasets.plausibility import without_geometry
from tumordet.datasets.scan import Scan

MILLIMETRES = {1: 1000.0, 3: 0.001}  # by NIfTI's code for metres and for microns
UNIT_BITS = 0b111


def read_nifti(path: Path, frame: int | None = None) -> Scan:
    """It may be blank, as a mask can be."""
    with decoding(path, "a NIfTI file"):
        image = nibabel.load(path)
        if not isinstance(image, nibabel.Nifti1Image):
            raise InputError(path, Unreadable.NO_IMAGE())
        return _scan(str(path), image, frame, partial(_stream_voxels, path, image))


def read_nibabel(image: SpatialImage, frame: int | None = None) -> Scan:
    """An image of another of nibabel's formats, such as MGH, is read as the NIfTI image with its affine."""
    source = image.get_filename() or "nibabel image"
    with decoding(source, "a nibabel image"):
        nifti = image if isinstance(image, nibabel.Nifti1Image) else nibabel.Nifti1Image(image.dataobj, image.affine)
        if nifti is not image:
            nifti.header.set_xyzt_units("mm")
            if type(image) is nibabel.AnalyzeImage:  # that format cannot say which side is left
                nifti.header["sform_code"] = 0
        return _scan(source, nifti, frame, partial(_held_voxels, nifti))


def _scan(source: str, image: nibabel.Nifti1Image, frame: int | None, voxels: Callable[[int], np.ndarray]) -> Scan:
    header = image.header
    if len(image.shape) < 2:
        raise InputError(source, Unreadable.NO_IMAGE())
    check_size(source, (*image.shape, 1)[2::-1])
    if image.get_data_dtype().kind == "c":
        raise InputError(source, Unreadable.COMPLEX())
    frames = math.prod(image.shape[3:])
    chosen = choose_frame(source, frames, frame)
    unit = int(header["xyzt_units"]) & UNIT_BITS
    best = header.get_best_affine() if image.affine is None else image.affine
    oriented = bool(header["sform_code"] or header["qform_code"]) and is_grid(best)
    stated = next(grid for grid in (best, header.get_base_affine(), np.eye(4)) if is_grid(grid))
    affine = MILLIMETRES.get(unit, 1.0) * RAS_TO_LPS @ stated[:3]
    scan, axes = scan_on_grid(source, voxels(chosen), affine, oriented=oriented)

    unsure = (ScanNote.NO_UNIT(),) if oriented and not unit and has_unit_steps(affine) else ()
    scan = replace(scan, notes=(*frame_notes(chosen, frames), *unsure, *scan.notes), native=NiftiSource(image, axes))
    if oriented and _has_opposite_hands(header):
        scan = without_geometry(scan, UntrueGeometry.OPPOSITE_HANDS())
    return with_sequence(scan, Path(source).name, header["descrip"].item())


def _has_opposite_hands(header: Any) -> bool:
    """Whether the header's two affines mirror each other. Viewers differ in which one they believe."""
    if not (header["sform_code"] and header["qform_code"]):
        return False
    qform_hand = -1 if header["pixdim"][0] < 0 else 1  # the rest of a qform is a rotation and positive steps
    return bool(qform_hand * np.linalg.det(header.get_sform()[:3, :3]) < 0)


def _stream_voxels(path: Path, image: nibabel.Nifti1Image, frame: int) -> np.ndarray:
    """One volume in the file's axes, read plane by plane: nibabel would scale it whole, in float64."""
    stored = image.get_data_dtype()
    shape = (*image.shape, 1)[:3]
    with ImageOpener(str(path)) as file:
        proxy = cast(ArrayProxy, type(image).from_stream(file.fobj).dataobj)
        planes = proxy.reshape((*shape[:2], -1))
        scaled = (proxy.slope, proxy.inter) != (1, 0)
        voxels = np.empty(shape, np.float32 if scaled else working_type(stored), order="F")
        for index in range(shape[2]):
            voxels[:, :, index] = _grey_voxels(planes[:, :, frame * shape[2] + index])
        file.read(1)  # gzip compares its checksum on reaching the end
    return finite(voxels.T).T


def _held_voxels(image: nibabel.Nifti1Image, frame: int) -> np.ndarray:
    """A copy of one volume, from memory or from the image's file."""
    which = (..., *map(int, np.unravel_index(frame, image.shape[3:], order="F"))) if image.shape[3:] else (...,)
    held = _grey_voxels(np.asarray(image.dataobj[which]))
    return finite(np.array(held.T, working_type(held.dtype), order="C", ndmin=3)).T


def _grey_voxels(voxels: np.ndarray) -> np.ndarray:
    return grey(structured_to_unstructured(voxels)) if voxels.dtype.names else voxels
