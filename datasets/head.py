"""Telling the head from the air around it: its box, its mask, and the slices that miss it."""

import cv2
import numpy as np

Window = tuple[int, int, int, int]  # a box in whole pixels

_THUMBNAIL = 128
_TISSUE_FROM = 26  # of 255, in the thumbnail
_FLAT_WITHIN = 5  # of 255: anatomy is never this even across half of a picture
_AIR_BELOW = 0.15  # of the range from air to a volume's bright tissue
_PART_FROM = 0.25  # of the largest part's bulk
_MARGIN = 0.02
_SAMPLED_SLICES = 12
_SQUARE = np.ones((3, 3), np.uint8)


def head_mask(pixels: np.ndarray) -> np.ndarray:
    """The head with its holes filled, as bool of the same shape, in a plane or in (slices, rows, columns).

    The slices of a volume share one threshold, so those beyond the head come out empty.
    """
    rows, columns = pixels.shape[-2:]
    coarse, step = coarse_head_mask(pixels.reshape(-1, rows, columns))
    by_row = np.minimum(np.arange(rows) // step, coarse.shape[1] - 1)
    by_column = np.minimum(np.arange(columns) // step, coarse.shape[2] - 1)
    return coarse[:, by_row][:, :, by_column].reshape(pixels.shape)


def coarse_head_mask(volume: np.ndarray) -> tuple[np.ndarray, int]:
    """`head_mask` of (slices, rows, columns) at about 128 pixels a side, and the stride that gives that."""
    small, step = thumbnail(volume)
    if len(small) == 1:
        return _solid(tissue_in(small[0])[0])[None], step
    air, white = _levels(small)
    level = air + (white - air) * _TISSUE_FROM / 255
    return np.stack([_solid(cv2.medianBlur(plane.astype(np.float32), 3) > level) for plane in small]), step


def air_along(volume: np.ndarray, axis: int) -> np.ndarray:
    """For each slice across an axis of a volume, whether it holds nothing but air and its noise."""
    others = tuple(other for other in range(3) if other != axis)
    ranges = volume.max(others).astype(float) - volume.min(others)
    # Every voxel of the sampled slices counts, so that margins around them cannot move the sample.
    imaged = np.flatnonzero(ranges)
    sample = np.moveaxis(volume, axis, 0)[imaged[:: max(1, len(imaged) // _SAMPLED_SLICES)]]
    above = sample[sample > sample.min()] if sample.size else sample
    return ranges <= (_AIR_BELOW * (percentiles(above, 99, 99)[0] - float(sample.min())) if above.size else 0)


def find_head(pixels: np.ndarray) -> Window:
    """The head and a small margin, without the frames, panels and text of a screenshot."""
    x0, y0, x1, y1 = _largest_object(pixels, _MARGIN)
    if max(x1 - x0, y1 - y0) > max(pixels.shape) / 2:
        return (x0, y0, x1, y1)
    # The thumbnail showed the head too coarsely, so look again from closer.
    around = _largest_object(pixels, 0.15)
    x0, y0, x1, y1 = _largest_object(cut(pixels, around), _MARGIN)
    return (x0 + around[0], y0 + around[1], x1 + around[0], y1 + around[1])


def find_head_without_margins(pixels: np.ndarray) -> Window:
    """`find_head`, exactly the same whatever black margins surround the image. It may reach beyond the plane."""
    background = pixels.min()
    left, top, width, height = cv2.boundingRect((pixels > background).view(np.uint8))
    if not width:
        return (0, 0, pixels.shape[1], pixels.shape[0])
    border = round(2 * _MARGIN * max(width, height))
    x0, y0, x1, y1 = find_head(cut(pixels, (left - border, top - border, left + width + border, top + height + border)))
    return (x0 + left - border, y0 + top - border, x1 + left - border, y1 + top - border)


def thumbnail(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """A view of a plane or volume at about 128 pixels a side, and its stride."""
    rows, columns = pixels.shape[-2:]
    step = max(1, round(max(rows, columns) / _THUMBNAIL))
    return pixels[..., min(step, rows) // 2 :: step, min(step, columns) // 2 :: step], step


def tissue_in(small: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two masks of a plane's thumbnail: its tissue, and the frames and panels of a screenshot."""
    plane: np.ndarray = small.astype(np.float32)
    furniture = _long_flat_runs(_to_bytes(plane, plane.min(), plane.max()))
    darkest = percentiles(plane, 1, 1)[0]
    plane[furniture] = darkest
    # The median wipes out lettering and noise, which would otherwise set the white level and join the head.
    plane = cv2.medianBlur(plane, 3)
    return _to_bytes(plane, darkest, percentiles(plane, 99, 99)[0]) >= _TISSUE_FROM, furniture


def filled(mask: np.ndarray) -> np.ndarray:
    solid = mask.astype(np.uint8)
    cv2.drawContours(solid, cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), -1)
    return solid.view(bool)


def depth_in(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the outside of a plane's mask, or from the plane's edge, in pixels."""
    framed = cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return cv2.distanceTransform(framed, cv2.DIST_L2, 5)[1:-1, 1:-1]


def cut(plane: np.ndarray, window: Window) -> np.ndarray:
    """A view of the window. One that reaches beyond the plane is a copy, filled with the plane's lowest value."""
    x0, y0, x1, y1 = window
    inside = plane[max(y0, 0) : y1, max(x0, 0) : x1]
    top, left = max(-y0, 0), max(-x0, 0)
    bottom, right = max(y1 - plane.shape[0], 0), max(x1 - plane.shape[1], 0)
    if not (top or left or bottom or right):
        return inside
    rows, columns = inside.shape
    padded = np.full((top + rows + bottom, left + columns + right), plane.min())
    padded[top : top + rows, left : left + columns] = inside
    return padded


def percentiles(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    ordered = np.sort(values, axis=None)
    return float(ordered[int(low / 100 * (len(ordered) - 1))]), float(ordered[int(high / 100 * (len(ordered) - 1))])


def _levels(small: np.ndarray) -> tuple[float, float]:
    """A volume's air and its bright tissue. Black margins move neither."""
    sample = small[:, ::2, ::2]
    air = percentiles(sample, 1, 1)[0]
    above = sample[sample > air]
    return air, percentiles(above, 99, 99)[0] if above.size else air


def _solid(tissue: np.ndarray) -> np.ndarray:
    """The large parts of a plane's tissue, with the gaps in the scalp closed and the holes filled."""
    closed = cv2.morphologyEx(np.pad(tissue, 1).view(np.uint8), cv2.MORPH_CLOSE, _SQUARE, borderValue=(0,))
    count, parts = cv2.connectedComponents(filled(closed[1:-1, 1:-1]).view(np.uint8))
    bulk = np.bincount(parts[cv2.erode((parts > 0).astype(np.uint8), _SQUARE) > 0].astype(int), minlength=count)
    return (bulk >= max(_PART_FROM * bulk.max(), 1))[parts.astype(int)]


def _largest_object(pixels: np.ndarray, margin: float) -> Window:
    rows, columns = pixels.shape
    small, step = thumbnail(pixels)
    mask, furniture = tissue_in(small)
    tissue = mask.view(np.uint8)
    grown, core = cv2.dilate(tissue, _SQUARE), cv2.erode(tissue, _SQUARE)
    if not cv2.hasNonZero(core):
        return (0, 0, columns, rows)
    count, parts = cv2.connectedComponents(grown)
    if count > 2:
        bulk = np.bincount(parts[core.view(bool)], minlength=count)
        grown = (bulk >= _PART_FROM * bulk.max())[parts.astype(int)].view(np.uint8)
    x, y, width, height = (side * step for side in cv2.boundingRect(grown))
    border = round(margin * max(width, height))
    far = min(x + width + border, columns), min(y + height + border, rows)
    return _inside(furniture, step, (max(x - border, 0), max(y - border, 0), *far))


def _long_flat_runs(small: np.ndarray) -> np.ndarray:
    """Where a row or column keeps one brightness, other than black, for half of its length."""
    runs = np.zeros_like(small)
    rows, columns = small.shape
    for shape, lines in (((1, columns // 2 | 1), small.T), ((rows // 2 | 1, 1), small)):
        if not _has_flat_block(lines, (max(shape) + 1) // 2):  # every run would hold a whole one
            continue
        line = np.ones(shape, np.uint8)
        least = cv2.erode(small, line, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
        flat = (least >= _TISSUE_FROM) & (cv2.dilate(small, line) - least <= _FLAT_WITHIN)
        if flat.any():
            runs |= cv2.dilate(flat.view(np.uint8), line)
    return runs > 0


def _has_flat_block(small: np.ndarray, length: int) -> bool:
    """Whether any column, cut into blocks of this length, keeps one brightness other than black through a block."""
    blocks = np.ascontiguousarray(small[: len(small) // length * length]).reshape(-1, length, small.shape[1])
    least = blocks.min(1)
    return bool(((least >= _TISSUE_FROM) & (blocks.max(1) - least <= _FLAT_WITHIN)).any())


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


def _to_bytes(plane: np.ndarray, black: float, white: float) -> np.ndarray:
    return ((plane - black) * (255 / ((white - black) or 1))).clip(0, 255).astype(np.uint8)
