"""Fuzzy c-means on an image's histogram.

Pixels of one grey level have equal memberships, so 256 weighted levels give exactly the per-pixel result.
"""

import numpy as np

_LEVELS = np.arange(256.0)


def fuzzy_c_means(
    pixels: np.ndarray,
    clusters: int,
    *,
    fuzziness: float = 2.0,
    hesitancy: float = 0.0,
    iterations: int = 100,
    tolerance: float = 1e-5,
) -> np.ndarray:
    """Each grey level's membership of each cluster of some uint8 pixels: (clusters, 256), darkest cluster first.

    With `hesitancy` above 0 this is the intuitionistic form, which adds each membership's hesitation to it.
    """
    counts = np.bincount(pixels.ravel(), minlength=256)
    centres = np.linspace(pixels.min(), pixels.max(), 2 * clusters + 1)[1::2]
    before = np.zeros((clusters, 256))
    for _ in range(iterations):
        distances = np.abs(_LEVELS - centres[:, None]).clip(1e-6)
        nearness = (distances.min(0) / distances) ** (2 / (fuzziness - 1))
        membership = nearness / nearness.sum(0)
        membership += hesitation(membership, hesitancy)
        if np.abs(membership - before).max() < tolerance:
            break
        weights = membership**fuzziness * counts
        centres, before = weights @ _LEVELS / weights.sum(1).clip(1e-300), membership
    return membership[np.argsort(centres)]


def hesitation(membership: np.ndarray, hesitancy: float) -> np.ndarray:
    """What is left of 1 by the membership and by the non-membership, which is Sugeno's complement."""
    non_membership = (1 - membership) / (1 + hesitancy * membership)
    return 1 - membership - non_membership
