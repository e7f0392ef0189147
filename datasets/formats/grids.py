"""Volumes on a regular grid, as NIfTI, NRRD, MetaImage and arrays with an affine have them.

A slice keeps the input's index on the axis that is sliced. Of the other two axes, the earlier runs along its rows.
"""

from dataclasses import replace

import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.scans import ScanNote
from tumordet.datasets.native import Axes
from tumordet.datasets.orientation import WIDEST_STEP, orientation_for
from tumordet.datasets.scan import Geometry, Scan
from tumordet.datasets.sequence_names import sequence_of_file
from tumordet.datasets.sequences import other_than_contrast_t1

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])
THICKER = 1.25  # a step this many times another marks the axis along which slices were acquired


def scan_on_grid(source: str, voxels: np.ndarray, affine: np.ndarray, *, oriented: bool = True) -> tuple[Scan, Axes]:
    """`affine` is 3 x 4, from the indices of `voxels` to LPS millimetres. Unless `oriented`, it gives only steps."""
    axis = slice_axis(voxels.shape, affine[:, :3])
    columns, rows = (other for other in range(3) if other != axis)
    geometry = geometry_of(affine, (axis, rows, columns), voxels.shape[axis])
    spacing = float(np.linalg.norm(geometry.down)), float(np.linalg.norm(geometry.across))
    has_gaps = geometry.step is not None and geometry.step > WIDEST_STEP
    notes = [] if oriented else [ScanNote.NO_ORIENTATION()]
    scan = Scan(
        source,
        voxels.transpose(axis, rows, columns),
        None if not oriented and has_unit_steps(affine) else spacing,
        geometry if oriented else None,
        orientation_for(geometry.down, geometry.across),
        notes=(*notes, ScanNote.WIDE_STEP(step=geometry.step)) if has_gaps else tuple(notes),
        has_gaps=has_gaps,
    )
    return scan, (axis, rows, columns)


def with_sequence(scan: Scan, file_name: str, comment: bytes = b"") -> Scan:
    """Mark a scan whose file's name or header comment shows that it is not contrast T1."""
    sequence, evidence = sequence_of_file(file_name, comment)
    if not (other := other_than_contrast_t1(sequence)):
        return scan
    note = ScanNote.OTHER_SEQUENCE(sequence=other, evidence=evidence)
    return replace(scan, other_sequence=other, notes=(*scan.notes, note))


def frame_notes(frame: int, count: int) -> tuple[Message, ...]:
    return (ScanNote.FRAME(frame=frame, count=count),) if count > 1 else ()


def slice_axis(shape: tuple[int, ...], steps: np.ndarray) -> int:
    """The axis to slice, by rules that do not depend on the order in which axes are stored.

    A thin slab is sliced along its short side. Otherwise it is the axis with clearly the longest step, which keeps
    the acquired slices. Between like steps it is one with under half the voxels of the others, and otherwise the
    one closest to axial, then to coronal.
    """
    if 1 in shape:
        return shape.index(1)
    lengths = np.linalg.norm(steps, axis=0)
    extents = lengths * shape
    if 3 * extents.min() < np.median(extents):
        return int(extents.argmin())
    coarse = [axis for axis in range(3) if lengths[axis] * THICKER > lengths.max()]
    thin = [axis for axis in coarse if 2 * shape[axis] < sorted(shape)[1]]
    return max(thin or coarse, key=lambda axis: np.abs(steps[:, axis]) @ (0, 0.5, 1) / lengths[axis])


def is_grid(affine: np.ndarray) -> bool:
    return bool(np.isfinite(affine).all() and np.linalg.matrix_rank(affine[:3, :3]) == 3)


def has_unit_steps(affine: np.ndarray) -> bool:
    """Programs write steps of 1 when they do not know them."""
    return bool(np.allclose(np.linalg.norm(affine[:3, :3], axis=0), 1))


def geometry_of(affine: np.ndarray, axes: Axes, count: int) -> Geometry:
    onward, down, across = affine.T[list(axes)]
    normal = np.cross(across, down)
    step = float(abs(onward @ normal) / np.linalg.norm(normal)) if count > 1 else None
    origins = affine[:, 3] + np.arange(count)[:, None] * onward
    return Geometry(origins, down, across, step)
