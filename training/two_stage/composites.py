"""Training pictures made from other training pictures, so that neither a scan's source nor its mere presence in a
tumour set gives the answer away."""

import cv2
import numpy as np
from numpy.random import Generator

from tumordet.core.boxes import box_of
from tumordet.training.two_stage.augment import depth_in_head, smooth_field

_SYMMETRIC_FROM = 0.7  # axial and coronal slices reach this correlation with their mirror image; sagittal ones do not


def mirrored(image: np.ndarray, regions: np.ndarray) -> np.ndarray | None:
    """The slice with its tumour-free half laid over the other; None where it has no such half."""
    size = len(image)
    x0, _, x1, _ = box_of(regions)
    small = cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA)
    fits = cv2.matchTemplate(small[:, ::-1], small[:, 6:-6], cv2.TM_CCOEFF_NORMED)[0]
    middle = round(size / 2 - (int(fits.argmax()) - 6) * size / 128)
    if fits.max() < _SYMMETRIC_FROM or x0 - 0.03 * size < middle < x1 + 0.03 * size:
        return None
    columns = np.arange(size)
    replaced = columns >= middle if x0 > middle else columns < middle
    return image[:, np.where(replaced, 2 * middle - 1 - columns, columns).clip(0, size - 1)].copy()


def brain_level(image: np.ndarray) -> float:
    """The usual brightness in the middle of the head."""
    middle = slice(len(image) // 4, -len(image) // 4, 2)
    return float(np.median(image[middle, middle]))


def pasted(
    rng: Generator, host: np.ndarray, donor: np.ndarray, lesion: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """The donor's lesion blended into the host's brain, and its mask; None where it does not fit."""
    size = len(host)
    x0, y0, x1, y1 = box_of(lesion)
    scale = np.exp(rng.uniform(-0.3, 0.55))
    radius = scale * np.sqrt(np.count_nonzero(lesion) / np.pi) / size
    tissue = cv2.blur(host, (15, 15))
    room = (depth_in_head(host) > 0.05 + 0.8 * radius) & (tissue > 0.15)
    room[int(0.75 * size) :] = False  # in coronal and sagittal slices that is neck
    places = np.flatnonzero(room)
    if not len(places) or not radius:
        return None
    row, column = divmod(int(rng.choice(places)), size)
    centre = ((x0 + x1) / 2, (y0 + y1) / 2)
    matrix = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), scale)
    matrix[:, 2] += np.subtract((column, row), centre)
    patch, mask = (cv2.warpAffine(plane, matrix, (size, size)) for plane in (donor, lesion.astype(np.float32)))

    # Brightness is matched by brain against brain, so that the lesion keeps its contrast.
    gain = np.median(host[room]) / max(brain_level(donor), 0.1) * rng.uniform(0.9, 1.25)
    reach = rng.uniform(1, 3) * size / 256
    alpha = (cv2.GaussianBlur(mask, (0, 0), reach) * 2).clip(0, 1)
    return (host + alpha * (patch * np.float32(gain) - host)).clip(0, 1), (mask > 0.5).astype(np.uint8)


def not_a_head(rng: Generator, size: int, scan: np.ndarray) -> np.ndarray:
    """A synthetic picture with the statistics of a photograph, a page or noise."""
    style = rng.random()
    if style < 0.2:
        picture = sum(smooth_field(rng, size, knots) * rng.random() ** 3 for knots in (4, 16, size // 4, size))
    elif style < 0.3:  # the texture of a scan without its anatomy
        picture = np.fft.irfft2(np.abs(np.fft.rfft2(scan)) * np.exp(2j * np.pi * rng.random((size, size // 2 + 1))))
    elif style < 0.4:
        picture = np.full((size, size), rng.integers(256), np.uint8)
        for line in range(rng.integers(3, 20)):
            letters = "".join(map(chr, rng.integers(32, 127, 40)))
            cv2.putText(
                picture, letters, (int(rng.integers(20)), line * size // 16), 0, size / 600, (255 * rng.random(),)
            )
    else:  # shaded shapes that hide each other, as the objects in a photograph do
        picture = smooth_field(rng, size, 3) * 0.2 + 0.5
        for _ in range(int(np.exp(rng.uniform(1, 5.5)))):
            spread = size * 0.02 / rng.uniform(0.04, 1)
            corners = rng.uniform(0, size, 2) + rng.normal(0, spread, (rng.integers(3, 12), 2))
            cv2.fillConvexPoly(picture, cv2.convexHull(corners.astype(np.int32)), (rng.random(),))
        for knots in (6, size // 8, size // 2):
            picture += smooth_field(rng, size, knots) * rng.uniform(0, 0.1)
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.5))
    picture = np.asarray(picture, np.float32)
    black, white = np.percentile(picture[::4, ::4], (1, 99))
    picture = ((picture - float(black)) / float(white - black + 1e-6)).clip(0, 1)
    bars = int(rng.uniform(0, 0.2) * size * rng.integers(2))  # as an oblong picture has once it is on the square
    picture[:bars], picture[size - bars :] = 0, 0
    return np.ascontiguousarray(picture.T if rng.random() < 0.3 else picture)
