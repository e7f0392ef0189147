"""Drawing shapes. Coordinates are continuous, as in `boxes`; a pixel belongs to a shape if its centre does."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tumordet.core.boxes import Box

Shape = tuple[int, ...]  # rows, columns
_FARTHEST = 1e6


def numbers(values: Sequence[Any]) -> list[float]:
    try:
        found = [float(value) for value in values]
    except TypeError, ValueError:
        found = [math.nan]
    if not all(abs(value) <= _FARTHEST for value in found):
        raise ValueError("a coordinate is not a number, or is far too large")
    return found


def box(x: float, y: float, width: float, height: float) -> Box:
    if width <= 0 or height <= 0:
        raise ValueError(f"the box has no area: it is {width:g} wide and {height:g} high")
    return (x, y, x + width, y + height)


def corners(flat: Sequence[Any]) -> np.ndarray:
    """x, y, x, y, ... as (N, 2)."""
    if len(flat) < 6 or len(flat) % 2:
        raise ValueError(f"an outline needs three or more pairs of x and y, and this has {len(flat)} numbers")
    return np.array(numbers(flat)).reshape(-1, 2)


def ellipse(x: float, y: float, x_radius: float, y_radius: float, turn: float = 0) -> np.ndarray:
    """The corners of an ellipse, turned clockwise on the screen by `turn` radians."""
    angles = np.linspace(0, 2 * math.pi, 180, endpoint=False)
    points = (x_radius * np.cos(angles) + 1j * y_radius * np.sin(angles)) * np.exp(1j * turn)
    return np.column_stack([x + points.real, y + points.imag])


def filled(outlines: Sequence[np.ndarray], shape: Shape) -> np.ndarray:
    """The union of polygons. OpenCV's fill would add half a pixel all round, and pycocotools' is not bounded."""
    from skimage.draw import polygon

    mask = np.zeros(shape, bool)
    for outline in outlines:
        # The nudge gives a centre on an edge to one side only.
        mask[polygon(outline[:, 1] - 0.500001, outline[:, 0] - 0.500001, shape)] = True
    return mask
