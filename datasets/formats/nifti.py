"""NIfTI-1 and NIfTI-2 volumes.

A slice keeps the file's index on the axis that is sliced. Of the other two axes, the earlier runs along its rows.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.openers import ImageOpener
from numpy.lib.recfunctions import structured_to_unstructured

from tumordet.core.errors import InputError
from tumordet.core.limits import check_size
from tumordet.datasets.formats.arrays import working_type
from tumordet.datasets.formats.decoding import choose_frame, decoding, finite, grey
from tumordet.datasets.orientation import WIDEST_STEP, orientation_for
from tumordet.datasets.scan import Geometry, Scan
from tumordet.datasets.sequences import other_sequence_of_file

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])
MILLIMETRES = {1: 1000.0, 3: 0.001}  # by NIfTI's code for metres and for microns
UNIT_BITS = 0b111
THICKER = 1.25  # a step this many times another marks the axis along which slices were acquired


nibabel.imageglobals.logger.disabled = True  # it would print each fault in a header, mended or not


@dataclass(frozen=True)
class NiftiSource:
    """`Scan.native` of a NIfTI file."""

    image: nibabel.Nifti1Image  # for its header and affine only
    axes: tuple[int, int, int]  # the file's axes that the scan's slices, rows and columns run over

    def on_grid(self, slices: np.ndarray) -> np.ndarray:
        """(slices, rows, columns), as given, back in the file's own shape. One frame of a 4D file is 3D."""
        shape = self.image.shape
        return slices.transpose(np.argsort(self.axes)).reshape(shape if math.prod(shape[3:]) == 1 else shape[:3])


def read_nifti(path: Path, frame: int | None = None) -> Scan:
    """It may be blank, as a mask can be."""
    with decoding(path, "a NIfTI file"):
        image = nibabel.load(path)
        if not isinstance(image, nibabel.Nifti1Image) or len(image.shape) < 2:
            raise InputError(path, "holds no image")
        header = image.header
        shape = (*image.shape, 1)[:3]
        check_size(path, shape[::-1])
        unit = int(header["xyzt_units"]) & UNIT_BITS
        placed = bool(header["sform_code"] or header["qform_code"]) and _is_grid(image.affine)
        stated = next(grid for grid in (image.affine, header.get_base_affine(), np.eye(4)) if _is_grid(grid))
        affine = MILLIMETRES.get(unit, 1.0) * RAS_TO_LPS @ stated[:3]
        axis = slice_axis(shape, affine[:, :3])
        columns, rows = (other for other in range(3) if other != axis)
        frames = math.prod(image.shape[3:])
        chosen = choose_frame(path, frames, frame)
        pixels = _voxels(path, image, chosen).transpose(axis, rows, columns)
    if _is_hounsfield(pixels[len(pixels) // 2]):
        raise InputError(path, "CT, not MRI, going by its Hounsfield values")

    spacing = float(np.linalg.norm(affine[:, rows])), float(np.linalg.norm(affine[:, columns]))
    geometry = _geometry(affine, (axis, rows, columns), len(pixels))
    notes = [f"Frame {chosen} of {frames} was read."] if frames > 1 else []
    # Programs write steps of 1 when they do not know them.
    unsized = not (unit and placed) and np.allclose(np.linalg.norm(affine[:, :3], axis=0), 1)
    if not placed:
        notes.append("The header gives no orientation, so the way up is a guess and no side is reported.")
    elif unsized:
        notes.append("The header has steps of exactly 1 and no unit. They are taken as mm, so sizes may not be real.")
    if has_gaps := geometry.step is not None and geometry.step > WIDEST_STEP:
        notes.append(f"The slices are {geometry.step:.1f} mm apart, so there are gaps between them.")
    other, evidence = other_sequence_of_file(re.sub(r"(?i)\.nii(\.gz)?$", "", path.name), header["descrip"].item())
    if other:
        notes.append(f"This is {other}, not contrast T1, going by {evidence}.")
    return Scan(
        str(path),
        pixels,
        None if unsized and not placed else spacing,
        geometry if placed else None,
        orientation_for(geometry.down, geometry.across),
        other,
        tuple(notes),
        has_gaps=has_gaps,
        native=NiftiSource(image, (axis, rows, columns)),
    )


def slice_axis(shape: tuple[int, ...], steps: np.ndarray) -> int:
    """The axis to slice, by rules that do not depend on the order in which axes are stored.

    That is the axis with clearly the longest step, which keeps the acquired slices. Between like steps it is one
    with under half the voxels of the others, and otherwise the one closest to axial, then to coronal.
    """
    if 1 in shape:
        return shape.index(1)
    lengths = np.linalg.norm(steps, axis=0)
    coarse = [axis for axis in range(3) if lengths[axis] * THICKER > lengths.max()]
    thin = [axis for axis in coarse if 2 * shape[axis] < sorted(shape)[1]]
    return max(thin or coarse, key=lambda axis: np.abs(steps[:, axis]) @ (0, 0.5, 1) / lengths[axis])


def _is_grid(affine: np.ndarray) -> bool:
    return bool(np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3)


def _is_hounsfield(plane: np.ndarray) -> bool:
    """A head CT is mostly air near -1000 and soft tissue near 0. MR has no such pair of peaks."""
    return bool(np.mean((plane > -1100) & (plane < -900)) > 0.15 and np.mean((plane > -100) & (plane < 100)) > 0.1)


def _geometry(affine: np.ndarray, axes: tuple[int, int, int], count: int) -> Geometry:
    onward, down, across = affine.T[list(axes)]
    normal = np.cross(across, down)
    step = float(abs(onward @ normal) / np.linalg.norm(normal)) if count > 1 else None
    origins = affine[:, 3] + np.arange(count)[:, None] * onward
    return Geometry(origins, down, across, step)


def _voxels(path: Path, image: nibabel.Nifti1Image, frame: int) -> np.ndarray:
    """One volume in the file's axes, read plane by plane: nibabel would scale it whole, in float64."""
    stored = image.get_data_dtype()
    if stored.kind == "c":
        raise InputError(path, "holds complex values; save the magnitude")
    shape = (*image.shape, 1)[:3]
    with ImageOpener(str(path)) as file:
        proxy = cast(ArrayProxy, type(image).from_stream(file.fobj).dataobj)
        planes = proxy.reshape((*shape[:2], -1))
        scaled = (proxy.slope, proxy.inter) != (1, 0)
        voxels = np.empty(shape, np.float32 if scaled else working_type(stored), order="F")
        for index in range(shape[2]):
            plane = planes[:, :, frame * shape[2] + index]
            voxels[:, :, index] = grey(structured_to_unstructured(plane)) if stored.names else plane
        file.read(1)  # gzip compares its checksum on reaching the end
    return finite(voxels.T).T
