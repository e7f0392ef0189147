"""Augmenting and labelling the images of a training step."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from tumordet.core.boxes import box_of
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.detector.two_stage.proposing import box_pool
from tumordet.training.examples import Example
from tumordet.training.two_stage.augment import augment
from tumordet.training.two_stage.config import Config
from tumordet.training.two_stage.mix import Mix, TrainingImage

NO_TYPE = -1
_MOST_LESIONS = 16  # with boxes to learn from, in one slice
_TRIES = 6


class Batch(NamedTuple):
    """B images of S x S. Boxes are fractions of S. Flags are 0 or 1, and say which losses an image can feed."""

    images: Tensor  # (B, 1, S, S) enhanced
    is_head: Tensor  # (B,)
    has_tumour: Tensor  # (B,)
    placed: Tensor  # (B,) it is known where its tumours are, if it has any
    tumour_map: Tensor  # (B, 1, S/2, S/2)
    boxes: Tensor  # (B, 16, 4) of its lesions, then empty ones
    jittered: Tensor  # (B, J, 4) near those
    lesion_mask: Tensor  # (B, 1, S, S) of the first lesion, which the second stage learns from
    outlined: Tensor  # (B,)
    lesion_type: Tensor  # (B,) or NO_TYPE
    pools: list[np.ndarray]  # superpixel boxes, in pixels


class Batches:
    def __init__(self, config: Config, classes: list[str], examples: list[Example]) -> None:
        self.config, self.classes = config, classes
        self.mix = Mix(config.mix, examples)

    def __call__(self, rngs: list[Generator], progress: float) -> Batch:
        size = self.config.size
        if progress < self.config.training.small_share:
            size = max(64, round(size * 0.7 / 32) * 32)
        rows = ordered_map(lambda rng: self._labelled(rng, self.mix.draw(rng), size), rngs)
        *columns, pools = zip(*rows, strict=True)
        return Batch._make([*(torch.from_numpy(np.stack(column)) for column in columns), list(pools)])

    def _labelled(self, rng: Generator, picture: TrainingImage, size: int) -> tuple[np.ndarray, ...]:
        """One row of a Batch."""
        image, regions = picture.image, picture.regions
        if size != len(image):
            image = cv2.resize(cv2.GaussianBlur(image, (3, 3), 0.5), (size, size))
            regions = cv2.resize(regions, (size, size), interpolation=cv2.INTER_NEAREST_EXACT)
        if picture.is_head:
            image, regions = augment(rng, self.config.augment, image, regions)
        image = self.config.enhancement.apply(image)

        numbers = [n for n in rng.permutation(len(picture.region_labels)) + 1 if (regions == n).any()][:_MOST_LESIONS]
        boxes = np.zeros((_MOST_LESIONS, 4), np.float32)
        for box, number in zip(boxes, numbers, strict=False):
            box[:] = np.divide(box_of(regions == number), size)
        placed = bool(picture.region_labels) or picture.label == NO_TUMOR
        label = picture.region_labels[numbers[0] - 1] if numbers else NO_TUMOR if placed else picture.label
        tumour = (regions > 0).astype(np.float32) if picture.outlined else _ovals(boxes[: len(numbers)] * size, size)
        return (
            image[None],
            np.array(picture.is_head, np.float32),
            np.array(label != NO_TUMOR, np.float32),
            np.array(placed, np.float32),
            cv2.resize(tumour, (size // 2, size // 2), interpolation=cv2.INTER_AREA)[None],
            boxes,
            _jittered(rng, boxes[: len(numbers)], self.config.boxes.jittered),
            (regions == (numbers[0] if numbers else -1)).astype(np.float32)[None],
            np.array(bool(numbers) and picture.outlined, np.float32),
            np.array(self.classes.index(label) if label in self.classes else NO_TYPE, np.int64),
            self._pool(rng, image),
        )

    def _pool(self, rng: Generator, image: np.ndarray) -> np.ndarray:
        """Superpixels are the dearest part of an image, and the map gives boxes without them."""
        settings = self.config.proposals
        if settings.edges == "map" and rng.random() >= self.config.boxes.with_superpixels:
            return np.empty((0, 4), np.float32)
        return box_pool(image, settings)


def _ovals(boxes: np.ndarray, size: int) -> np.ndarray:
    """The tumour map's target where only boxes were drawn."""
    plane = np.zeros((size, size), np.float32)
    for x0, y0, x1, y1 in boxes.tolist():
        cv2.ellipse(plane, (((x0 + x1 - 1) / 2, (y0 + y1 - 1) / 2), (x1 - x0, y1 - y0), 0), (1,), cv2.FILLED)
    return plane


def _jittered(rng: Generator, boxes: np.ndarray, count: int) -> np.ndarray:
    """Boxes ever further from the lesions, the first being close to the first; anywhere if there are none."""
    if not len(boxes):
        corners = rng.uniform(0.1, 0.75, (count, 2))
        boxes = np.hstack([corners, corners + rng.uniform(0.05, 0.25, (count, 2))])
    boxes = np.resize(boxes, (count, 4))
    spread = np.linspace(0.06, 0.3, count)[:, None]
    sides = boxes[:, 2:] - boxes[:, :2]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 + rng.normal(0, 0.8, (count, 2)) * spread * sides
    sides = sides * np.exp(rng.normal(0, 1.4, (count, 2)) * spread)
    return np.hstack([centres - sides / 2, centres + sides / 2]).clip(0, 1).astype(np.float32)
