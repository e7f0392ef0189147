"""Synthetic images and tumour maps for the proposal kernels."""

import cv2
import numpy as np


def clouds(seed, shape, sigma=1.5):
    """Smooth noise from 0 to 1."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random(shape, np.float32), (0, 0), sigma)
    return (noise - noise.min()) / (np.ptp(noise) or 1)


def ellipse(shape, box, level=1.0):
    """An ellipse that fills a box [x0, y0, x1, y1], on black."""
    y, x = np.indices(shape) + 0.5
    x0, y0, x1, y1 = box
    inside = ((2 * x - x0 - x1) / (x1 - x0)) ** 2 + ((2 * y - y0 - y1) / (y1 - y0)) ** 2 <= 1
    return inside * np.float32(level)


def tumour_map(*lesions):
    """A 64 x 64 map over a 256 x 256 slice with a soft ellipse for each (box, level)."""
    sharp = sum((ellipse((256, 256), box, level) for box, level in lesions), np.zeros((256, 256), np.float32))
    return cv2.resize(cv2.GaussianBlur(sharp, (0, 0), 2), (64, 64), interpolation=cv2.INTER_AREA)
