"""What the model found in each plane of a volume, kept as small as it can be."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tumordet.core.boxes import box_of, filled_box
from tumordet.core.parallel import ordered_map
from tumordet.datasets.head import air_along
from tumordet.detector.model import Detection, SliceModel, SlicePrediction
from tumordet.detector.volume.planes import StandardVolume, Window


@dataclass(frozen=True, eq=False)
class Vote:
    """One outline in one slice. It votes for its voxels with its score."""

    axis: int
    window: Window  # one voxel thick along the axis
    mask: np.ndarray  # bool, the shape of the window
    score: float
    types: np.ndarray
    outlined: bool  # false where the model gave only a box
    doubted: bool

    @classmethod
    def of(cls, found: Detection, axis: int, index: int, shape: tuple[int, ...], doubted: bool) -> Self:
        mask = filled_box(found.box, shape) if found.mask is None else found.mask
        x0, y0, x1, y1 = map(int, box_of(mask))
        window = [slice(y0, y1), slice(x0, x1)]
        window.insert(axis, slice(index, index + 1))
        block = np.expand_dims(mask[y0:y1, x0:x1].copy(), axis)
        return cls(axis, tuple(window), block, found.score, found.types, found.mask is not None, doubted)


@dataclass
class Plane:
    """The model's predictions for the slices across one axis."""

    axis: int
    weight: float
    sampled: range  # those of air among them were not read, and count as empty
    read: int = 0
    votes: list[Vote] = field(default_factory=list)
    unplaced: dict[int, np.ndarray] = field(default_factory=dict)  # the probabilities of slices without a detection
    doubts: dict[int, str] = field(default_factory=dict)

    def add(self, index: int, prediction: SlicePrediction, shape: tuple[int, ...]) -> None:
        self.read += 1
        doubted = prediction.doubt is not None
        if prediction.doubt:
            self.doubts[index] = str(prediction.doubt)
        votes = (Vote.of(found, self.axis, index, shape, doubted) for found in prediction.detections)
        placed = [vote for vote in votes if vote.mask.size]
        self.votes += placed
        if not placed and not doubted:
            self.unplaced[index] = prediction.probabilities


def read_planes(model: SliceModel, volume: StandardVolume, progress: Callable[[float], None]) -> list[Plane]:
    planes, tasks = [], []
    for axis, weight in volume.plane_weights().items():
        air = air_along(volume.pixels, axis)
        planes.append(Plane(axis, weight, volume.sampled(axis, int(air.argmin()))))
        tasks += [(planes[-1], index) for index in planes[-1].sampled if not air[index]]

    def read(task: tuple[Plane, int]) -> SlicePrediction:
        return model.read(volume.slice(task[0].axis, task[1]), "candidates")

    for done, ((plane, index), prediction) in enumerate(zip(tasks, ordered_map(read, tasks), strict=True), 1):
        plane.add(index, prediction, np.moveaxis(volume.pixels, plane.axis, 0).shape[1:])
        progress(done / len(tasks))
    return planes
