"""From an upright slice to what a network sees: square pixels, cropped to the head, 0 to 1, on a square."""

from dataclasses import dataclass

import cv2
import numpy as np

from tumordet.datasets.head import Window, cut, find_head, find_head_without_margins, percentiles
from tumordet.datasets.scan import Slice

_WHITE_PERCENTILE = 99.5


@dataclass(frozen=True)
class Prepared:
    """The square image, and the way between its pixels and the slice's."""

    image: np.ndarray  # (size, size) float32
    shape: tuple[int, int]  # of the slice
    crop: Window  # the head, in the slice; with trimmed margins it may reach beyond it
    place: Window  # the same, in the image

    @property
    def scale(self) -> np.ndarray:
        """Image pixels to one slice pixel, for each of a box's four edges."""
        crop, place = self.crop, self.place
        return np.array([(place[2] - place[0]) / (crop[2] - crop[0]), (place[3] - place[1]) / (crop[3] - crop[1])] * 2)

    @property
    def upper_corners(self) -> float:
        """The mean brightness of the crop's two upper corners, which are air beside a head in any plane."""
        head = cut(self.image, self.place)
        margin = max(head.shape) // 40  # the crop's own, which is black even round a photograph
        head = head[margin:, margin : head.shape[1] - margin] if min(head.shape) > 2 * margin else head
        rows, columns = (max(side // 10, 1) for side in head.shape)
        return float(head[:rows, :columns].mean() + head[:rows, -columns:].mean()) / 2

    def boxes_to_image(self, boxes: np.ndarray) -> np.ndarray:
        return (boxes - self.crop[:2] * 2) * self.scale + self.place[:2] * 2

    def boxes_to_slice(self, boxes: np.ndarray) -> np.ndarray:
        """Not clipped: the image's padding may lie outside the slice."""
        return (boxes - self.place[:2] * 2) / self.scale + self.crop[:2] * 2

    def mask_to_image(self, mask: np.ndarray) -> np.ndarray:
        return _on_square(cut(mask, self.crop).astype(np.float32), self.place, len(self.image)) >= 0.5

    def plane_to_slice(self, plane: np.ndarray) -> np.ndarray:
        """A float32 map that covers the image, at any resolution, in the slice's pixels; 0 outside the crop."""
        x0, y0, x1, y1 = self.crop
        head = cv2.resize(cut(cv2.resize(plane, self.image.shape), self.place), (x1 - x0, y1 - y0))
        result = np.zeros(self.shape, np.float32)
        inside = result[max(y0, 0) : y1, max(x0, 0) : x1]
        inside[:] = head[max(-y0, 0) :, max(-x0, 0) :][: inside.shape[0], : inside.shape[1]]
        return result


def prepare(image: Slice, size: int, trim_margins: bool = True) -> Prepared:
    """With `trim_margins`, black margins round the slice change no pixel of the image."""
    pixels = image.pixels
    crop = find_head_without_margins(pixels) if trim_margins else find_head(pixels)
    row_step, column_step = image.spacing or (1.0, 1.0)
    extent = (float((crop[2] - crop[0]) * column_step), float((crop[3] - crop[1]) * row_step))
    width, height = (max(1, round(side * size / max(extent))) for side in extent)
    left, top = (size - width) // 2, (size - height) // 2
    place = (left, top, left + width, top + height)

    square = _on_square(cut(pixels, crop).astype(np.float32), place, size)
    head = cut(square, place)
    black, white = percentiles(head[::2, ::2], 0.5, _WHITE_PERCENTILE)
    head -= black
    head /= (white - black) or 1.0
    return Prepared(square.clip(0, 1, out=square), (pixels.shape[0], pixels.shape[1]), crop, place)


def _on_square(plane: np.ndarray, place: Window, size: int) -> np.ndarray:
    width, height = place[2] - place[0], place[3] - place[1]
    shrink = max(plane.shape[0] / height, plane.shape[1] / width)
    # Up to here a small blur guards against aliasing as well as area averaging does, in a quarter of the time.
    gentle = shrink <= 2.5
    if gentle and shrink > 1.1:
        plane = cv2.GaussianBlur(plane, (3, 3), 0.35 * shrink)
    square = np.zeros((size, size), np.float32)
    method = cv2.INTER_LINEAR if gentle else cv2.INTER_AREA
    cut(square, place)[:] = cv2.resize(plane, (width, height), interpolation=method)
    return square
