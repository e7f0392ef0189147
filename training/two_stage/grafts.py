"""Moving a tumour's place between slices that look alike around it.

One way gives the tumour to a tumour-free head from another scanner, where it keeps its place and so its type. The
other way covers it with someone else's normal tissue, which gives contrast-enhanced slices without a tumour in every
plane, normal sellas among them. Both leave the same seam, so a seam tells nothing.
"""

import cv2
import numpy as np
from numpy.random import Generator

from tumordet.core.boxes import box_of
from tumordet.training.examples import Example

_SIDE = 40  # of a thumbnail
_LIBRARY, _COMPARED = 4000, 500  # slices kept as thumbnails, and those of them searched each time
_ALIKE_FROM = 0.6  # correlation around the tumour
_REACH = 0.04  # of the side: how far a graft may be shifted to fit


def _thumbnail(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).ravel()


def distance_from(regions: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest region, as a fraction of the image's side."""
    return cv2.distanceTransform((regions == 0).view(np.uint8), cv2.DIST_L2, 3) / len(regions)


class LookAlikes:
    def __init__(self, examples: list[Example]) -> None:
        self.examples = examples[:: 1 + len(examples) // _LIBRARY]
        thumbnails = np.array([[_thumbnail(plane) for plane in example.load()] for example in self.examples])
        self.images, regions = thumbnails.reshape(-1, 2, _SIDE**2).transpose(1, 0, 2).copy()
        self.tumours = regions > 0

    def find(self, rng: Generator, image: np.ndarray, distance: np.ndarray) -> Example | None:
        """The slice most like the image around its tumour, among those with no tumour of their own near there."""
        distance = _thumbnail(distance)
        drawn = rng.permutation(len(self.examples))[:_COMPARED]
        drawn = drawn[~self.tumours[drawn][:, distance < 0.12].any(1)]
        if not len(drawn):
            return None
        weights = (distance > 0.01) * (np.exp(-distance / 0.08) + 0.03)
        weights /= weights.sum() + 1e-9
        own, others = _thumbnail(image), self.images[drawn]
        own -= (own * weights).sum()
        # einsum keeps to this thread, where a matrix product would start more beside training's.
        shared, means = np.einsum("np,kp->kn", others, np.stack([own * weights, weights]))
        spreads = (np.einsum("np,np,p->n", others, others, weights) - means**2) * (own**2 * weights).sum()
        likeness = shared / np.sqrt(spreads.clip(1e-9))
        return self.examples[drawn[likeness.argmax()]] if likeness.max() >= _ALIKE_FROM else None


def aligned(image: np.ndarray, other: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """`other`, shifted to lie on the image around its tumour."""
    size, reach = len(image), round(_REACH * len(image))
    x0, y0, x1, y1 = box_of(distance < 0.12)
    padded = np.pad(other, reach)
    around = np.where(distance > 0.01, image, image[distance < 0.12].mean())[y0:y1, x0:x1]
    fits = cv2.matchTemplate(padded[y0 : y1 + 2 * reach, x0 : x1 + 2 * reach], around, cv2.TM_CCOEFF_NORMED)
    down, across = divmod(int(fits.argmax()), fits.shape[1])
    return padded[down : down + size, across : across + size]


def grafted(rng: Generator, host: np.ndarray, donor: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """The host, with the donor's tissue at the tumour's place and a margin around it."""
    margin, fade = rng.uniform(0.015, 0.04), rng.uniform(0.02, 0.05)
    alpha = ((margin + fade - distance) / fade).clip(0, 1)
    seam = (distance > margin) & (distance < margin + 0.08)
    gain = np.clip((host[seam].sum() + 1) / (donor[seam].sum() + 1), 0.5, 2)
    return (host + alpha * (donor * gain - host)).clip(0, 1)
