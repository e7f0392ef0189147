"""Batches of preprocessed slices, drawn at random and changed as the papers describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from pydantic import Field
from torch import Tensor

from tumordet.baselines.training.data import Slices
from tumordet.core.settings import Section


class Augment(Section):
    """Each amount is the most, either way. Every image is also flipped from left to right half of the time."""

    turn: float = Field(0, ge=0, le=180)  # degrees
    shift: float = Field(0, ge=0, le=0.5)  # a share of the side
    zoom: float = Field(0, ge=0, lt=1)
    upside_down: bool = False
    brightness: float = Field(0, ge=0, lt=1)
    noise: float = Field(0, ge=0)  # its standard deviation, where white is 1
    # The share left as they are. Resampling and noise change the texture, and no scan that is tested on has either.
    unchanged: float = Field(0, ge=0, le=1)

    def apply(self, rng: Generator, image: np.ndarray, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """From square uint8, to float32 where white is 1."""
        if self.unchanged and rng.random() < self.unchanged:
            return image / np.float32(255)
        turn, zoom, brightness = rng.uniform(-1, 1, 3) * (self.turn, self.zoom, self.brightness)
        matrix = cv2.getRotationMatrix2D(((len(image) - 1) / 2,) * 2, turn, 1 + zoom)
        matrix[:, 2] = matrix[:, 2] + rng.uniform(-1, 1, 2) * self.shift * len(image)
        down, across = rng.choice((-1, 1), 2)
        moved = cv2.warpAffine(image, matrix, image.shape, flags=interpolation)
        changed = moved[:: down if self.upside_down else 1, ::across] * np.float32((1 + brightness) / 255)
        if self.noise:
            changed += rng.standard_normal(image.shape, np.float32) * np.float32(self.noise)
        return changed.clip(0, 1)


class Batch(NamedTuple):
    inputs: Tensor
    targets: Tensor  # (B,)


def as_images(images: Sequence[np.ndarray]) -> Tensor:
    """Stack square images as (B, 1, S, S)."""
    return torch.from_numpy(np.stack(images)[:, None])


@dataclass(frozen=True)
class Batches:
    slices: Slices
    augment: Augment
    interpolation: int = cv2.INTER_LINEAR

    def __call__(self, rngs: list[Generator], progress: float) -> Batch:
        drawn = [int(rng.integers(len(self.slices))) for rng in rngs]
        images = [
            self.augment.apply(rng, self.slices[index], self.interpolation)
            for rng, index in zip(rngs, drawn, strict=True)
        ]
        return Batch(as_images(images), torch.from_numpy(self.slices.targets[drawn]))
