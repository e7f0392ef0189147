"""The one type that every reader returns.

A slice is *as given* when it has the rows and columns of its file; results and labels use those pixels.
It is *upright* when turned the way that Figshare has its slices; networks and pictures use those.
"""

from dataclasses import dataclass

import numpy as np

from tumordet.core.boxes import Box
from tumordet.core.messages import Message
from tumordet.datasets.native import Native


@dataclass(frozen=True)
class Orientation:
    """From as given to upright: transpose first, then flip."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    def _flip(self, plane: np.ndarray) -> np.ndarray:
        return plane[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]

    def _flip_box(self, box: Box, upright_shape: tuple[int, ...]) -> Box:
        x0, y0, x1, y1 = box
        rows, columns = upright_shape
        x0, x1 = (columns - x1, columns - x0) if self.flip_columns else (x0, x1)
        y0, y1 = (rows - y1, rows - y0) if self.flip_rows else (y0, y1)
        return (x0, y0, x1, y1)

    def apply(self, plane: np.ndarray) -> np.ndarray:
        return self._flip(plane.T if self.transpose else plane)

    def undo(self, plane: np.ndarray) -> np.ndarray:
        return self._flip(plane).T if self.transpose else self._flip(plane)

    def apply_box(self, box: Box, given_shape: tuple[int, ...]) -> Box:
        if self.transpose:
            return self._flip_box((box[1], box[0], box[3], box[2]), given_shape[::-1])
        return self._flip_box(box, given_shape)

    def undo_box(self, box: Box, upright_shape: tuple[int, ...]) -> Box:
        x0, y0, x1, y1 = self._flip_box(box, upright_shape)
        return (y0, x0, y1, x1) if self.transpose else (x0, y0, x1, y1)


@dataclass(frozen=True)
class Slice:
    """One upright slice: what a model is given."""

    pixels: np.ndarray  # (rows, columns), any real type, finite, brighter is more signal
    spacing: tuple[float, float] | None = None  # mm from row to row, then from column to column


@dataclass(frozen=True)
class Geometry:
    """Where the slices as given lie in the patient, in DICOM's LPS millimetres."""

    origins: np.ndarray  # (slices, 3): the centre of each slice's first pixel, in order along the normal, either way
    down: np.ndarray  # (3,) from one row to the next
    across: np.ndarray  # (3,) from one column to the next
    step: float | None  # the usual distance between slices, along the normal; None for a lone slice
    oriented: bool = True  # False where only the lengths are known, as of an array with spacing: it has no sides


@dataclass(frozen=True)
class Scan:
    """A picture (one slice) or a volume."""

    source: str  # the file, or the folder of a series of several files
    pixels: np.ndarray  # (slices, rows, columns), as given
    spacing: tuple[float, float] | None = None  # as given; None where the file has none
    geometry: Geometry | None = None  # None where the file does not place its slices in the patient
    orientation: Orientation = Orientation()
    other_sequence: str | None = None  # such as "T2", where headers show that this is not contrast T1
    notes: tuple[Message, ...] = ()  # for the reader, such as why this series was chosen
    not_assessed: tuple[Message, ...] = ()  # the study's other series, and files passed over
    has_gaps: bool = False  # slices are missing, or so far apart that anatomy was skipped
    patient: str | None = None  # opaque; equal for scans of one patient; never written out
    doubts: tuple[Message, ...] = ()  # why finding nothing would not clear it, such as a missing half
    not_mri: Message | None = None  # why it is no MRI of a head, such as its colours; then no answer is given
    native: Native | None = None  # what a writer needs to answer in the input's format

    def __len__(self) -> int:
        return len(self.pixels)

    def upright(self, index: int) -> Slice:
        spacing = self.spacing[::-1] if self.spacing and self.orientation.transpose else self.spacing
        return Slice(self.orientation.apply(self.pixels[index]), spacing)
