"""A synthetic tumour drawn into the sagittal T1 head that matplotlib ships as sample data."""

import gzip

import cv2
import numpy as np
from matplotlib.cbook import get_sample_data

SIDE = 512
CENTRE, RADII = (268, 150), (40, 34)  # x and y: in the parietal white matter


def _soft(distance: np.ndarray, edge: float, width: float) -> np.ndarray:
    """1 inside `edge`, 0 outside, and smooth between."""
    return 0.5 - 0.5 * np.tanh((distance - edge) / width)


def synthetic_scan() -> tuple[np.ndarray, np.ndarray]:
    """(uint8 picture, bool mask): a lobed, ring-enhancing mass with a dead core, in darker swollen tissue."""
    with gzip.open(str(get_sample_data("s1045.ima.gz", asfileobj=False))) as file:
        stored = np.frombuffer(file.read(), ">u2").reshape(256, 256)
    head = cv2.resize(stored.astype(np.float32) / stored.max(), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    random = np.random.default_rng(3)

    def texture(scale: float) -> np.ndarray:
        field = cv2.GaussianBlur(random.standard_normal((SIDE, SIDE), np.float32), (0, 0), scale)
        return field / field.std()

    rows, columns = np.mgrid[:SIDE, :SIDE].astype(np.float32)
    x, y = columns - CENTRE[0], rows - CENTRE[1]
    distance = np.hypot(x / RADII[0], y / RADII[1])
    push = 0.45 * np.exp(-(distance**2) / 1.8)  # the mass moves the folds around it outwards
    brain = 0.57 * cv2.remap(head, columns - x * push, rows - y * push, cv2.INTER_LINEAR) ** 0.75

    lobed = distance + 0.06 * texture(9) + 0.015 * texture(3)
    layers = [
        (0.7 * _soft(distance + 0.12 * texture(10), 1.4, 0.15), 0.33),
        (_soft(lobed, 1, 0.05), 0.8 + 0.06 * texture(2.5)),
        (_soft(lobed + 0.1 * texture(4), 0.66, 0.13), 0.29 + 0.04 * texture(2.5)),
    ]
    for weight, brightness in layers:
        brain += weight * (brightness - brain)
    picture = np.abs(brain + 0.012 * texture(0.6))
    return (picture.clip(0, 1) * 255).astype(np.uint8), lobed < 1
