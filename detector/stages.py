"""The steps on the way to an answer, as a model hands them over to be drawn."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Stage:
    image: np.ndarray  # (rows, columns), 0 to 1
    regions: np.ndarray | None = None  # whole-number labels, the size of the image, whose borders are drawn
    boxes: np.ndarray | None = None  # (N, 4) in the image's pixels, best first
    heat: np.ndarray | None = None  # 0 to 1, the size of the image, laid over it in colour
