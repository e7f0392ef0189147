"""Which way up a slice goes. Directions are in DICOM's LPS: x to the patient's left, y to the back, z to the top.

Figshare has its slices as a radiologist views them:

    plane      top of the picture   its left edge
    axial      the front            the patient's right
    coronal    the top of the head  the patient's right
    sagittal   the top of the head  the face
"""

import numpy as np

from tumordet.datasets.scan import Orientation

PLANES = ("sagittal", "coronal", "axial")  # by the axis that the normal is closest to
UPRIGHT = {  # (down, across)
    "sagittal": ((0, 0, -1), (0, 1, 0)),
    "coronal": ((0, 0, -1), (1, 0, 0)),
    "axial": ((0, 1, 0), (1, 0, 0)),
}
WIDEST_STEP = 10.0  # mm; no head protocol is coarser, so slices further apart have been left out


def plane_of(down: np.ndarray, across: np.ndarray) -> str:
    return PLANES[int(np.abs(np.cross(across, down)).argmax())]


def orientation_for(down: np.ndarray, across: np.ndarray) -> Orientation:
    """The turn that brings a slice with these directions closest to upright."""
    directions = np.array([down / np.linalg.norm(down), across / np.linalg.norm(across)])
    agreement = directions @ np.transpose(UPRIGHT[plane_of(down, across)])
    transpose = bool(np.abs(agreement[::-1]).trace() > np.abs(agreement).trace())
    rows, columns = (agreement[::-1] if transpose else agreement).diagonal()
    return Orientation(transpose, bool(rows < 0), bool(columns < 0))
