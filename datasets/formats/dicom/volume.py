"""Reading one stack as a scan: its order, geometry and gaps."""

import numpy as np
from pydicom import Dataset

from tumordet.core.limits import check_size
from tumordet.core.messages import Message
from tumordet.core.messages.dicom import DicomNote
from tumordet.core.messages.scans import ScanNote
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import Frame, number, of_frame
from tumordet.datasets.formats.dicom.pixels import decode
from tumordet.datasets.formats.dicom.stacks import depths, in_order
from tumordet.datasets.native import DicomSource
from tumordet.datasets.orientation import WIDEST_STEP, orientation_for
from tumordet.datasets.scan import Geometry, Orientation, Scan

MISSING_FROM = 1.5  # a step this many times the usual one
SPARSE_FROM = 1.75  # a usual step this many times the slice thickness; clinical gaps reach half a slice


def read_volume(stack: list[Frame], frame: int | None) -> Scan:
    ordered, notes = in_order(stack, frame)
    first = ordered[0]
    check_size("", (len(ordered), *first.shape))
    pixels, datasets, colours = decode(ordered)
    along = depths(ordered)
    with decoding(first.path, "a DICOM file"):
        step, gaps = _step_and_gaps(along, datasets[0], first.index)
    if first.spacing is None:
        notes.append(DicomNote.NO_SPACING())
    if along is None and len(ordered) > 1:
        notes.append(DicomNote.NO_POSITIONS())

    orientation, geometry = Orientation(), None
    if first.orientation:
        across, down = np.reshape(first.orientation, (2, 3))
        orientation = orientation_for(down, across)
        if first.spacing and first.position:
            origins = np.array([item.position for item in ordered])
            geometry = Geometry(origins, down * first.spacing[0], across * first.spacing[1], step)
    return Scan(
        str(first.path),
        pixels,
        (first.spacing[0], first.spacing[1]) if first.spacing else None,
        geometry,
        orientation,
        notes=(*notes, *gaps),
        has_gaps=bool(gaps),
        patient=first.person,
        not_mri=colours,
        native=DicomSource(datasets, tuple(item.index for item in ordered)),
    )


def _step_and_gaps(along: np.ndarray | None, header: Dataset, index: int) -> tuple[float | None, list[Message]]:
    """The usual step between slices, and a note for each sign that anatomy was skipped."""
    if along is None or len(along) < 2:
        return None, []
    steps = np.sort(np.diff(along))
    step = float(steps[(len(steps) - 1) // 2])
    thickness = number(of_frame(header, index, "PixelMeasuresSequence", "SliceThickness"))
    gaps = []
    if steps[-1] > MISSING_FROM * step:
        gaps.append(DicomNote.MISSING_SLICES(step=step, widest=float(steps[-1])))
    if 0 < SPARSE_FROM * (thickness or number(header.get("SpacingBetweenSlices"))) < step or step > WIDEST_STEP:
        gaps.append(DicomNote.SPARSE(step=step, thickness=thickness) if thickness else ScanNote.WIDE_STEP(step=step))
    return step, gaps
