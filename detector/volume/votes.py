"""What the model found in each plane of a volume, kept as small as it can be."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tumordet.core.boxes import box_of, filled_box
from tumordet.core.parallel import ordered_map
from tumordet.datasets.head import air_along
from tumordet.detector.model import Detection, SliceModel, SlicePrediction
from tumordet.detector.volume.planes import StandardVolume
from tumordet.detector.volume.sampling import Place, coarse_pass, follow_up
from tumordet.detector.volume.windows import Window, along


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

    @property
    def index(self) -> int:
        """Of its slice."""
        return self.window[self.axis].start

    @classmethod
    def of(cls, found: Detection, axis: int, index: int, shape: tuple[int, ...], doubted: bool) -> Self:
        mask = filled_box(found.box, shape) if found.mask is None else found.mask
        x0, y0, x1, y1 = map(int, box_of(mask))
        window = [slice(y0, y1), slice(x0, x1)]
        window.insert(axis, slice(index, index + 1))
        block = np.expand_dims(mask[y0:y1, x0:x1].copy(), axis)
        return cls(axis, tuple(window), block, found.score, found.types, found.mask is not None, doubted)


@dataclass(eq=False)
class Plane:
    """The model's predictions for the slices across one axis."""

    axis: int
    weight: float
    sampled: range  # those of air among them were not read, and count as empty
    read: int = 0  # with those that were filled in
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

    def fill_in(self, tissue: list[int], unread: set[int]) -> None:
        """Take each unread slice to be like the nearest one that was read, and put the votes in order."""
        done = np.array([index for index in tissue if index not in unread])
        for index in sorted(unread):
            nearest = int(done[np.abs(done - index).argmin()])
            like = [vote for vote in self.votes if vote.index == nearest]
            self.votes += [replace(vote, window=along(vote.window, self.axis, index, index + 1)) for vote in like]
            if nearest in self.doubts:
                self.doubts[index] = self.doubts[nearest]
            if nearest in self.unplaced:
                self.unplaced[index] = self.unplaced[nearest]
        self.read += len(unread)
        self.votes.sort(key=lambda vote: vote.index)


def main_plane(planes: list[Plane]) -> Plane:
    """The sharpest one, and among equals the axial one."""
    return max(planes, key=lambda plane: plane.weight)


def read_planes(model: SliceModel, volume: StandardVolume, progress: Callable[[float], None]) -> list[Plane]:
    """Read the coarse pass, and follow up what is found until nothing more turns up."""
    planes, tissue = {}, {}
    for axis, weight in volume.plane_weights().items():
        air = air_along(volume.pixels, axis)
        plane = planes[axis] = Plane(axis, weight, volume.sampled(axis, int(air.argmin())))
        tissue[plane] = [index for index in plane.sampled if not air[index]]
    unread = {(plane.axis, index) for plane, indices in tissue.items() for index in indices}
    main, total = main_plane(list(tissue)), len(unread)

    def read(place: Place) -> SlicePrediction:
        return model.read(volume.slice(*place), "candidates")

    wanted = coarse_pass(volume, main, tissue)
    while places := sorted(wanted & unread):
        for (axis, index), prediction in zip(places, ordered_map(read, places), strict=True):
            planes[axis].add(index, prediction, np.moveaxis(volume.pixels, axis, 0).shape[1:])
            unread.remove((axis, index))
            progress(1 - len(unread) / total)
        wanted = follow_up(list(tissue), main)
    for plane, indices in tissue.items():
        plane.fill_in(indices, {index for axis, index in unread if axis == plane.axis})
    progress(1.0)
    return list(tissue)
