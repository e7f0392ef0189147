"""From an upright slice to what a network sees: square pixels, cropped to the head, 0 to 1, on a square."""

from dataclasses import dataclass

import cv2
import numpy as np

from tumordet.datasets.scan import Slice

Window = tuple[int, int, int, int]  # a box in whole pixels

_THUMBNAIL = 128
_TISSUE_FROM = 26  # of 255, in the thumbnail
_FLAT_WITHIN = 5  # of 255: anatomy is never this even across half of a picture
_MARGIN = 0.02
_WHITE_PERCENTILE = 99.5
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Prepared:
    """The square image, and the way between its pixels and the slice's."""

    image: np.ndarray  # (size, size) float32
    shape: tuple[int, int]  # of the slice
    crop: Window  # the head, in the slice
    place: Window  # the same, in the image

    @property
    def scale(self) -> np.ndarray:
        """Image pixels to one slice pixel, for each of a box's four edges."""
        crop, place = self.crop, self.place
        return np.array([(place[2] - place[0]) / (crop[2] - crop[0]), (place[3] - place[1]) / (crop[3] - crop[1])] * 2)

    @property
    def upper_corners(self) -> float:
        """The mean brightness of the crop's two upper corners, which are air beside a head in any plane."""
        head = _cut(self.image, self.place)
        rows, columns = (max(side // 10, 1) for side in head.shape)
        return float(head[:rows, :columns].mean() + head[:rows, -columns:].mean()) / 2

    def boxes_to_image(self, boxes: np.ndarray) -> np.ndarray:
        return (boxes - self.crop[:2] * 2) * self.scale + self.place[:2] * 2

    def boxes_to_slice(self, boxes: np.ndarray) -> np.ndarray:
        """Not clipped: the image's padding may lie outside the slice."""
        return (boxes - self.place[:2] * 2) / self.scale + self.crop[:2] * 2

    def mask_to_image(self, mask: np.ndarray) -> np.ndarray:
        return _on_square(_cut(mask, self.crop).astype(np.float32), self.place, len(self.image)) >= 0.5

    def plane_to_slice(self, plane: np.ndarray) -> np.ndarray:
        """A float32 map that covers the image, at any resolution, in the slice's pixels; 0 outside the crop."""
        x0, y0, x1, y1 = self.crop
        result = np.zeros(self.shape, np.float32)
        result[y0:y1, x0:x1] = cv2.resize(_cut(cv2.resize(plane, self.image.shape), self.place), (x1 - x0, y1 - y0))
        return result


def prepare(image: Slice, size: int) -> Prepared:
    pixels = image.pixels
    crop = find_head(pixels)
    row_step, column_step = image.spacing or (1.0, 1.0)
    extent = np.array([(crop[2] - crop[0]) * column_step, (crop[3] - crop[1]) * row_step])
    width, height = (max(1, round(side)) for side in extent * size / extent.max())
    left, top = (size - width) // 2, (size - height) // 2
    place = (left, top, left + width, top + height)

    square = _on_square(_cut(pixels, crop).astype(np.float32), place, size)
    head = _cut(square, place)
    black, white = _percentiles(head[::2, ::2], 0.5, _WHITE_PERCENTILE)
    head -= black
    head /= (white - black) or 1.0
    return Prepared(square.clip(0, 1, out=square), (pixels.shape[0], pixels.shape[1]), crop, place)


def find_head(pixels: np.ndarray) -> Window:
    """The head and a small margin, without the frames, panels and text of a screenshot."""
    x0, y0, x1, y1 = _largest_object(pixels, _MARGIN)
    if max(x1 - x0, y1 - y0) > max(pixels.shape) / 2:
        return (x0, y0, x1, y1)
    # The thumbnail showed the head too coarsely, so look again from closer.
    around = _largest_object(pixels, 0.15)
    x0, y0, x1, y1 = _largest_object(_cut(pixels, around), _MARGIN)
    return (x0 + around[0], y0 + around[1], x1 + around[0], y1 + around[1])


def _largest_object(pixels: np.ndarray, margin: float) -> Window:
    rows, columns = pixels.shape
    step = max(1, round(max(rows, columns) / _THUMBNAIL))
    thumbnail: np.ndarray = pixels[min(step, rows) // 2 :: step, min(step, columns) // 2 :: step].astype(np.float32)
    furniture = _long_flat_runs(_to_bytes(thumbnail, thumbnail.min(), thumbnail.max()))
    darkest = _percentiles(thumbnail, 1, 1)[0]
    thumbnail[furniture] = darkest
    # The median wipes out lettering and noise, which would otherwise set the white level and join the head.
    thumbnail = cv2.medianBlur(thumbnail, 3)
    tissue = (_to_bytes(thumbnail, darkest, _percentiles(thumbnail, 99, 99)[0]) >= _TISSUE_FROM).view(np.uint8)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(tissue, _SQUARE))
    bulk = np.bincount(parts[cv2.erode(tissue, _SQUARE) > 0].astype(int), minlength=count)
    if not bulk.any():
        return (0, 0, columns, rows)
    kept = stats[bulk >= 0.25 * bulk.max()]
    near, far = kept[:, :2].min(0) * step, (kept[:, :2] + kept[:, 2:4]).max(0) * step
    border = round(margin * (far - near).max())
    x0, y0 = np.maximum(near - border, 0).tolist()
    x1, y1 = np.minimum(far + border, (columns, rows)).tolist()
    return _inside(furniture, step, (x0, y0, x1, y1))


def _long_flat_runs(thumbnail: np.ndarray) -> np.ndarray:
    """Where a row or column keeps one brightness, other than black, for half of its length."""
    runs = np.zeros_like(thumbnail)
    rows, columns = thumbnail.shape
    for shape in ((1, columns // 2 | 1), (rows // 2 | 1, 1)):
        line = np.ones(shape, np.uint8)
        least = cv2.erode(thumbnail, line, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        flat = (least >= _TISSUE_FROM) & (cv2.dilate(thumbnail, line) - least <= _FLAT_WITHIN)
        if flat.any():
            runs |= cv2.dilate(flat.view(np.uint8), line)
    return runs > 0


def _inside(furniture: np.ndarray, step: int, window: Window) -> Window:
    """Pull the window's edges in from a frame that its margin reached."""
    x0, y0, x1, y1 = window
    covered = furniture[y0 // step : -(-y1 // step), x0 // step : -(-x1 // step)]
    if not covered.any():
        return window
    edges = []
    for near, far, axis in ((x0, x1, 0), (y0, y1, 1)):
        clear = covered.mean(axis) < 0.9
        before, after = int(clear.argmax()), int(clear[::-1].argmax())
        inner = (near + (before + 1) * step * (before > 0), far - (after + 1) * step * (after > 0))
        edges.append(inner if inner[0] < inner[1] else (near, far))
    return (edges[0][0], edges[1][0], edges[0][1], edges[1][1])


def _cut(plane: np.ndarray, window: Window) -> np.ndarray:
    return plane[window[1] : window[3], window[0] : window[2]]


def _on_square(plane: np.ndarray, place: Window, size: int) -> np.ndarray:
    width, height = place[2] - place[0], place[3] - place[1]
    shrink = max(plane.shape[0] / height, plane.shape[1] / width)
    # Up to here a small blur guards against aliasing as well as area averaging does, in a quarter of the time.
    gentle = shrink <= 2.5
    if gentle and shrink > 1.1:
        plane = cv2.GaussianBlur(plane, (3, 3), 0.35 * shrink)
    square = np.zeros((size, size), np.float32)
    method = cv2.INTER_LINEAR if gentle else cv2.INTER_AREA
    _cut(square, place)[:] = cv2.resize(plane, (width, height), interpolation=method)
    return square


def _percentiles(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    ordered = np.sort(values, axis=None)
    return float(ordered[int(low / 100 * (len(ordered) - 1))]), float(ordered[int(high / 100 * (len(ordered) - 1))])


def _to_bytes(plane: np.ndarray, black: float, white: float) -> np.ndarray:
    return ((plane - black) * (255 / ((white - black) or 1))).clip(0, 255).astype(np.uint8)
