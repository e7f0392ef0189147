"""Drawing the pictures of a training step: real slices, and those made from them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.training.examples import Example
from tumordet.training.two_stage.composites import brain_level, mirrored, not_a_head, pasted
from tumordet.training.two_stage.config import MixConfig
from tumordet.training.two_stage.grafts import LookAlikes, aligned, distance_from, grafted

_TRIES = 6
_STANDS_OUT_BY = 0.07  # of white, above the brain
_HEALS_UP_TO = 0.025  # of the image; a larger tumour leaves swelling and displaced tissue around it


@dataclass(frozen=True)
class TrainingImage:
    image: np.ndarray
    regions: np.ndarray
    label: str
    region_labels: tuple[str, ...] = ()
    outlined: bool = True
    is_head: bool = True

    @classmethod
    def without_tumour(cls, image: np.ndarray, is_head: bool = True) -> TrainingImage:
        return cls(image, np.zeros(image.shape, np.uint8), NO_TUMOR, is_head=is_head)

    def stands_out(self) -> bool:
        """Whether its lesions would still show in another head. A faint one would teach that plain brain is tumour."""
        inside = self.image[self.regions > 0]
        return bool(inside.size and np.quantile(inside, 0.9) > brain_level(self.image) + _STANDS_OUT_BY)


class _Sampler:
    def __init__(self, examples: list[Example], weight: Callable[[str], float]) -> None:
        """`weight` gives that of each of a person's slices."""
        self.examples = examples
        self.cumulative = np.cumsum([weight(example.person) for example in examples])

    def draw(self, rng: Generator) -> TrainingImage:
        example = self.examples[int(self.cumulative.searchsorted(rng.random() * self.cumulative[-1]))]
        return TrainingImage(
            *example.load(), example.summary.label, tuple(example.summary.regions), example.summary.outlined
        )


class Mix:
    """Each kind of picture is the method of its share's name, which gives None where it cannot be made."""

    def __init__(self, config: MixConfig, examples: list[Example]) -> None:
        self.shares = config.shares
        tumours = [example for example in examples if example.summary.label != NO_TUMOR]
        free = [example for example in examples if example.summary.label == NO_TUMOR]
        slices = Counter(example.person for example in tumours)
        self._tumours = _Sampler(tumours, lambda person: slices[person] ** -config.by_person)
        self._free = _Sampler(free, lambda person: config.patient_weight if person in slices else 1)
        healable = [
            one for one in tumours if config.healed and one.summary.regions and one.summary.label in config.heals
        ]
        self._healable = _Sampler(healable, lambda person: slices[person] ** -config.by_person)
        self._donors = LookAlikes(healable)
        self._hosts = LookAlikes(free if config.transplanted else [])

    def draw(self, rng: Generator) -> TrainingImage:
        kind = int(np.cumsum(list(self.shares.values())).searchsorted(rng.random(), "right"))
        if kind < len(self.shares):
            for _ in range(_TRIES):
                if picture := getattr(self, list(self.shares)[kind])(rng):
                    return picture
        return self._tumours.draw(rng)

    def tumour_free(self, rng: Generator) -> TrainingImage | None:
        if self._free.examples:
            return self._free.draw(rng)
        return self.mirrored(rng)

    def mirrored(self, rng: Generator) -> TrainingImage | None:
        source = self._tumours.draw(rng)
        image = mirrored(source.image, source.regions) if source.regions.any() else None
        return None if image is None else TrainingImage.without_tumour(image)

    def pasted(self, rng: Generator) -> TrainingImage | None:
        """A pasted lesion teaches no type: where a tumour lies is much of what tells its type."""
        host = self.tumour_free(rng) if rng.random() < 0.8 else self.mirrored(rng)
        donor = self._tumours.draw(rng)
        result = (
            host and donor.outlined and donor.stands_out() and pasted(rng, host.image, donor.image, donor.regions == 1)
        )
        return TrainingImage(*result, UNTYPED, (UNTYPED,)) if result else None

    def healed(self, rng: Generator) -> TrainingImage | None:
        if not self._healable.examples:
            return self.mirrored(rng)
        source = self._healable.draw(rng)
        if np.mean(source.regions > 0) > _HEALS_UP_TO or not (pair := _look_alike(rng, source, self._donors)):
            return None
        return TrainingImage.without_tumour(grafted(rng, source.image, *pair))

    def transplanted(self, rng: Generator) -> TrainingImage | None:
        source = self._tumours.draw(rng)
        if not source.stands_out() or not (pair := _look_alike(rng, source, self._hosts)):
            return None
        host, distance = pair
        return replace(source, image=grafted(rng, host, source.image, distance))

    def not_heads(self, rng: Generator) -> TrainingImage:
        scan = self._tumours.draw(rng).image
        return TrainingImage.without_tumour(not_a_head(rng, len(scan), scan), is_head=False)


def _look_alike(rng: Generator, source: TrainingImage, among: LookAlikes) -> tuple[np.ndarray, np.ndarray] | None:
    """An image that matches the source around its tumour, and each pixel's distance from that tumour."""
    if not source.regions.any():
        return None
    distance = distance_from(source.regions)
    other = among.find(rng, source.image, distance)
    return (aligned(source.image, other.load()[0], distance), distance) if other else None
