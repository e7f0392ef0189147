"""How a scan is shown: upright, with square pixels, and the patient's right on the left of the picture."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from tumordet.core.boxes import Box
from tumordet.datasets.scan import Orientation, Scan

PICTURE_SIDE = 768
LETTERS = ("RL", "AP", "IS")  # the ends of DICOM's x, y and z axes, negative first


@dataclass(frozen=True)
class View:
    """Takes planes and boxes from a scan's pixels as given to a picture's."""

    scan: Scan
    orientation: Orientation
    width: int
    height: int
    marks: dict[str, str]  # a letter for "left", "right", "top" and "bottom"; none where the geometry is not known

    @classmethod
    def of(cls, scan: Scan, side: int = PICTURE_SIDE) -> View:
        """The view whose longer side is `side` pixels, whatever the scan's own size."""
        orientation, marks = scan.orientation, {}
        if scan.geometry is not None and scan.geometry.oriented:
            down, across = scan.geometry.down, scan.geometry.across
            down, across = (across, down) if orientation.transpose else (down, across)
            if _ends(-across if orientation.flip_columns else across) == "LR":
                orientation = replace(orientation, flip_columns=not orientation.flip_columns)
            marks = edge_letters(
                -down if orientation.flip_rows else down, -across if orientation.flip_columns else across
            )
        upright = scan.upright(0)
        extent = np.multiply(upright.pixels.shape, upright.spacing or 1)
        height, width = (max(1, round(length)) for length in extent * side / extent.max())
        return cls(scan, orientation, width, height, marks)

    def plane(self, given: np.ndarray) -> np.ndarray:
        """Any plane the size of a slice, such as heat, as float32 (height, width)."""
        return resized(self.orientation.apply(given).astype(np.float32, order="C"), self.width, self.height)

    def mask(self, given: np.ndarray) -> np.ndarray:
        """(height, width) of bool, with smooth edges."""
        return (
            resized(np.ascontiguousarray(self.orientation.apply(given), np.uint8) * 255, self.width, self.height) > 127
        )

    def box(self, given: Box) -> Box:
        x0, y0, x1, y1 = self.orientation.apply_box(given, self.scan.pixels.shape[1:])
        rows, columns = self.orientation.apply(self.scan.pixels[0]).shape
        across, down = self.width / columns, self.height / rows
        return (x0 * across, y0 * down, x1 * across, y1 * down)

    def image(self, index: int) -> np.ndarray:
        """The slice in grey, as RGB uint8 (height, width, 3), with white just short of its brightest pixels."""
        pixels = self.scan.pixels[index]
        return grey_picture(self.plane(pixels), *window_of(pixels))


def window_of(pixels: np.ndarray) -> tuple[float, float]:
    """The values to show as black and as white, for a slice or a volume."""
    stride = max(1, min(pixels.shape[-2:]) // (128 if pixels.ndim == 2 else 32))
    sample = pixels[..., ::stride, ::stride].astype(np.float32)
    black, white = float(sample.min()), float(np.percentile(sample, 99.8))
    return black, black + ((white - black) or (float(sample.max()) - black) or 1.0)


def grey_picture(plane: np.ndarray, black: float, white: float) -> np.ndarray:
    """A float32 plane as RGB uint8."""
    grey = cv2.convertScaleAbs(np.maximum(plane - black, 0), alpha=255 / (white - black))
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def resized(plane: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(
        plane, (width, height), interpolation=cv2.INTER_AREA if width < plane.shape[1] else cv2.INTER_LINEAR
    )


def edge_letters(down: np.ndarray, across: np.ndarray) -> dict[str, str]:
    """The letter for each edge of a picture whose rows and columns run in these directions."""
    return dict(zip(("left", "right", "top", "bottom"), _ends(across) + _ends(down), strict=True))


def _ends(direction: np.ndarray) -> str:
    """The letters of where a direction comes from and goes to."""
    axis = int(np.abs(direction).argmax())
    return LETTERS[axis] if direction[axis] > 0 else LETTERS[axis][::-1]
