"""A mask's outline as polygons that run along the edges of its pixels, and so enclose exactly its area."""

import cv2
import numpy as np


def pixel_contours(mask: np.ndarray) -> list[np.ndarray]:
    """(N, 2) x and y for each piece of a mask, where (0, 0) is the centre of the first pixel.

    A hole is joined to the outline round it by a channel of no width. DICOM calls this the keyhole technique, and
    unlike a contour inside a contour it means the same to every program.
    """
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask, np.uint8))
    if not width:
        return []
    # OpenCV traces the centres of border pixels. At twice the size, each of those is next to one corner.
    doubled = mask[y : y + height, x : x + width].astype(np.uint8).repeat(2, 0).repeat(2, 1)
    traced, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    corners = [_without_repeats((contour[:, 0] + 1) // 2) for contour in traced]
    parents = hierarchy[0, :, 3]
    pieces = []
    for outer in np.flatnonzero(parents < 0):
        polygon = _with_holes(corners[outer], [corners[hole] for hole in np.flatnonzero(parents == outer)])
        pieces.append(_only_turns(_without_repeats(polygon)) + np.array((x - 0.5, y - 0.5)))
    return pieces


def _with_holes(outline: np.ndarray, holes: list[np.ndarray]) -> np.ndarray:
    """Each channel goes straight up from a hole's top left corner. Holes are taken from the top, so that it meets
    the outline, or a hole that is already part of it, before anything else."""
    starts = [np.roll(hole, -np.lexsort(hole.T)[0], axis=0) for hole in holes]
    for hole in sorted(starts, key=lambda points: points[0, 1]):
        above = np.flatnonzero((outline[:, 0] == hole[0, 0]) & (outline[:, 1] <= hole[0, 1]))
        joint = above[outline[above, 1].argmax()]
        outline = np.concatenate([outline[: joint + 1], hole, hole[:1], outline[joint:]])
    return outline


def _without_repeats(points: np.ndarray) -> np.ndarray:
    return points[(points != np.roll(points, 1, axis=0)).any(1)]


def _only_turns(points: np.ndarray) -> np.ndarray:
    arriving = np.sign(points - np.roll(points, 1, axis=0))
    return points[(arriving != np.roll(arriving, -1, axis=0)).any(1)]
