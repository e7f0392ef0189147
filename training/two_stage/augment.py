"""Random changes of pose and appearance. Images are square float32, 0 to 1; regions are uint8 of the same size."""

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import Field

from tumordet.core.settings import Section
from tumordet.datasets.head import depth_in, head_mask


class AugmentConfig(Section):
    """Shares are of the images drawn."""

    turn: float = Field(20, ge=0, le=180)  # degrees, either way
    zoom: float = Field(0.25, ge=0, lt=1)  # also sets the shift, stretch and bend
    right_angles: float = Field(0.04, ge=0, le=1)  # the share also turned by some right angles
    appearance: float = Field(0.75, ge=0, le=1)  # the share given another scanner's look
    stripped: float = Field(0.05, ge=0, le=1)  # the share with the skull cut away
    unchanged: float = Field(0.15, ge=0, le=1)  # the share at most flipped, and so as sharp as a scan in use


def smooth_field(rng: Generator, size: int, knots: int) -> np.ndarray:
    """Slowly varying noise, of about unit spread."""
    steps = min(size, 6 * knots)
    curved = cv2.resize(rng.standard_normal((knots, knots), np.float32), (steps, steps), interpolation=cv2.INTER_CUBIC)
    return cv2.resize(curved, (size, size))


def change_pose(
    rng: Generator, config: AugmentConfig, image: np.ndarray, regions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size, zoom = len(image), config.zoom
    angle = np.radians(
        rng.triangular(-1, 0, 1) * config.turn + 90 * rng.integers(4) * (rng.random() < config.right_angles)
    )
    scale = np.exp(rng.triangular(-0.7, 0, 1.3) * zoom + rng.triangular(-0.4, 0, 0.4, 2) * zoom)
    scale[0] *= rng.choice((-1, 1))
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / scale[:, None]
    centre = (size - 1) / 2 + rng.triangular(-0.3, 0, 0.3, 2) * zoom * size
    line = np.arange(size, dtype=np.float32) - (size - 1) / 2
    x, y = (
        smooth_field(rng, size, 5) * (0.03 * zoom * size) + (float(a) * line + float(c)) + float(b) * line[:, None]
        for (a, b), c in zip(matrix, centre, strict=True)
    )
    return cv2.remap(image, x, y, cv2.INTER_LINEAR), cv2.remap(regions, x, y, cv2.INTER_NEAREST)


def change_appearance(rng: Generator, image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    size = len(image)
    if rng.random() < 0.15 and regions.any():  # lesions that enhance more, or are bright as on FLAIR
        soft = cv2.GaussianBlur((regions > 0).astype(np.float32), (0, 0), rng.uniform(0.6, 2) * size / 256)
        image = image + soft * rng.uniform(0.05, 0.6) * (1 - image)
    if rng.random() < 0.15:
        image = _other_weighting(rng, image, regions)
    if rng.random() < 0.5:  # a coil's uneven gain
        image = image * cv2.exp(smooth_field(rng, size, 3) * rng.uniform(0.03, 0.18))
    if rng.random() < 0.4:  # a narrow window, which clips
        image = (image - rng.uniform(0, 0.15)) * rng.uniform(1, 2.2)
    image = cv2.pow(image.clip(1e-4, 1), np.exp(rng.triangular(-0.6, 0, 0.5)))
    if rng.random() < 0.3:
        image = image + rng.standard_normal(image.shape, np.float32) * rng.uniform(0.005, 0.05) * (image > 0.02)
    choice = rng.random()
    if choice < 0.25:
        coarse = cv2.resize(image, tuple(rng.integers(int(size * 0.4), size, 2)), interpolation=cv2.INTER_AREA)
        image = cv2.resize(coarse, (size, size))
    elif choice < 0.5:
        image = image + (image - cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 2.5))) * rng.uniform(0.3, 2)
    return image.clip(0, 1)


def _other_weighting(rng: Generator, image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Reorder the tissues' brightness inside the skull, as other sequences do. Lesions keep theirs."""
    knots = np.linspace(0, 1, 7)
    levels = knots + rng.normal(0, 0.08, 7)
    levels[:2] += rng.uniform(0, 0.9) * (rng.random() < 0.5)  # bright fluid
    table = np.interp(np.linspace(0, 1, 256), knots, levels.clip(0, 1)).astype(np.float32)
    inside = cv2.blur(((depth_in_head(image) > 0.07) & (regions == 0)).astype(np.float32), (5, 5))
    return image + inside * (cv2.LUT(cv2.convertScaleAbs(image, alpha=255), table) - image)


def depth_in_head(image: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the outside of the head, as a fraction of the image's side."""
    return depth_in(head_mask(image)) / len(image)


def strip_skull(rng: Generator, image: np.ndarray, regions: np.ndarray) -> np.ndarray:
    return image * ((depth_in_head(image) > rng.uniform(0.05, 0.09)) | (regions > 0))


def augment(
    rng: Generator, config: AugmentConfig, image: np.ndarray, regions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if rng.random() < config.unchanged:
        return (cv2.flip(image, 1), cv2.flip(regions, 1)) if rng.random() < 0.5 else (image, regions)
    if rng.random() < config.stripped:
        image = strip_skull(rng, image, regions)
    if rng.random() < config.appearance:
        image = change_appearance(rng, image, regions)
    return change_pose(rng, config, image, regions)
