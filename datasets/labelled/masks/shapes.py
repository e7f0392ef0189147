"""Drawing shapes. Coordinates are continuous, as in `boxes`; a pixel belongs to a shape if its centre does."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tumordet.core.boxes import Box
from tumordet.core.errors import InputError
from tumordet.core.limits import check_size, shape_text
from tumordet.core.messages.labelled import Shapes
from tumordet.datasets.labelled.labels import Annotation
from tumordet.datasets.scan import Scan

type Shape = tuple[int, ...]  # rows, columns
type Place = Box | list[np.ndarray] | Callable[[Shape], Box | np.ndarray]  # a box, outlines, or what draws a lesion
_FARTHEST = 1e6


def numbers(values: Sequence[Any]) -> list[float]:
    try:
        found = [float(value) for value in values]
    except TypeError, ValueError:
        found = [math.nan]
    if not all(abs(value) <= _FARTHEST for value in found):
        raise InputError("", Shapes.NOT_A_NUMBER())
    return found


def box(x: float, y: float, width: float, height: float) -> Box:
    if width <= 0 or height <= 0:
        raise InputError("", Shapes.NO_AREA(width=width, height=height))
    return (x, y, x + width, y + height)


def corners(flat: Sequence[Any]) -> np.ndarray:
    """x, y, x, y, ... as (N, 2)."""
    if len(flat) < 6 or len(flat) % 2:
        raise InputError("", Shapes.TOO_FEW_CORNERS(count=len(flat)))
    return np.array(numbers(flat)).reshape(-1, 2)


def _turned(x: float, y: float, offsets: np.ndarray, turn: float) -> np.ndarray:
    points = offsets * np.exp(1j * turn)
    return np.column_stack([x + points.real, y + points.imag])


def turned_box(upright: Box, turn: float) -> Box:
    """The box round one that is turned about its centre by `turn` radians."""
    x0, y0, x1, y1 = upright
    offsets = np.array([complex(x, y) / 2 for x in (x0 - x1, x1 - x0) for y in (y0 - y1, y1 - y0)])
    points = _turned((x0 + x1) / 2, (y0 + y1) / 2, offsets, turn)
    return (*points.min(0).tolist(), *points.max(0).tolist()) if turn else upright


def ellipse(x: float, y: float, x_radius: float, y_radius: float, turn: float = 0) -> np.ndarray:
    """The corners of an ellipse, turned clockwise on the screen by `turn` radians."""
    angles = np.linspace(0, 2 * math.pi, 180, endpoint=False)
    return _turned(x, y, x_radius * np.cos(angles) + 1j * y_radius * np.sin(angles), turn)


def filled(outlines: Sequence[np.ndarray], shape: Shape) -> np.ndarray:
    """The union of polygons. OpenCV's fill would add half a pixel all round, and pycocotools' is not bounded."""
    from skimage.draw import polygon

    mask = np.zeros(shape, bool)
    for outline in outlines:
        # The nudge gives a centre on an edge to one side only.
        mask[polygon(outline[:, 1] - 0.500001, outline[:, 0] - 0.500001, shape)] = True
    return mask


def from_runs(runs: Sequence[int], shape: Shape) -> np.ndarray:
    """A mask from the lengths of its runs along the rows, the first of which is of background."""
    if sum(runs) != math.prod(shape) or min(runs) < 0:
        raise InputError("", Shapes.RUNS_DO_NOT_ADD_UP())
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape)


def pasted(patch: np.ndarray, left: int, top: int, shape: Shape) -> np.ndarray:
    """A picture's mask that holds as much of `patch` as fits."""
    mask = np.zeros(shape, bool)
    patch = patch[max(-top, 0) :, max(-left, 0) :]
    window = mask[max(top, 0) :, max(left, 0) :][: patch.shape[0], : patch.shape[1]]
    window[:] = patch[: window.shape[0], : window.shape[1]]
    return mask


def pasted_runs(runs: Sequence[int], left: int, top: int, width: int, height: int, shape: Shape) -> np.ndarray:
    check_size("", (height, width))
    return pasted(from_runs(runs, (height, width)), left, top, shape)


def annotation(label: object, place: Place | None, source: str, size: tuple[Any, Any] = (0, 0)) -> Annotation:
    """One lesion, or without a place a class. `size` is the picture's height and width, if the labels state it."""
    listed = tuple(int(side) for side in numbers([side or 0 for side in size]))

    def draw(scan: Scan) -> Box | np.ndarray:
        shape = scan.pixels.shape[1:]
        if all(listed) and listed != shape:
            raise InputError("", Shapes.OTHER_SIZE(actual=shape_text(shape[::-1]), listed=shape_text(listed[::-1])))
        assert place is not None
        return filled(place, shape) if isinstance(place, list) else place(shape) if callable(place) else place

    return Annotation(str(label), source=source, draw=None if place is None else draw)
