"""One of the two scans of a comparison, with its lesions as points in the patient."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tumordet.datasets.scan import Geometry, Scan
from tumordet.detector.results import Lesion, ScanResult
from tumordet.reporting.follow_up.results import VisitName
from tumordet.reporting.masks import covered, label_volume
from tumordet.reporting.reslicing import geometry_of, voxel_centres

MOST_POINTS = 20_000  # that stand for one lesion


@dataclass(frozen=True)
class Visit:
    name: VisitName
    scan: Scan
    result: ScanResult
    labels: np.ndarray  # each voxel's lesion number
    points: dict[int, np.ndarray]  # by lesion number: (N, 3) centres of its voxels, in this scan's LPS millimetres
    to_other: np.ndarray  # 4 x 4, into the other scan's millimetres

    @classmethod
    def of(cls, name: VisitName, scan: Scan, result: ScanResult) -> Visit:
        """Not yet registered: `to_other` moves nothing."""
        labels, points = label_volume(result), {}
        places = np.flatnonzero(labels > 0)
        numbers = labels.ravel()[places]
        for number in np.unique(numbers).tolist():
            kept = np.random.default_rng(0).permutation(places[numbers == number])[:MOST_POINTS]
            points[number] = voxel_centres(geometry_of(scan), *np.unravel_index(kept, labels.shape))
        return cls(name, scan, result, labels, points, np.eye(4))

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self.scan)

    @property
    def step(self) -> float:
        return self.geometry.step or 0.0

    @cached_property
    def set_aside(self) -> np.ndarray:
        """Which voxels lie in a finding that was too faint to report."""
        volume = np.zeros(self.labels.shape, bool)
        for one in self.result.slices:
            if one.set_aside:
                volume[one.index] = covered(one, one.set_aside)
        return volume

    def lesion(self, number: int) -> Lesion:
        return next(lesion for lesion in self.result.lesions if lesion.number == number)
