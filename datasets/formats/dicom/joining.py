"""Joining the pieces of one volume that an export has given different series UIDs, often one for each slice."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from tumordet.datasets.formats.dicom.series import Series
from tumordet.datasets.formats.dicom.stacks import SAME_PLACE, depths, same_grid


@dataclass
class _Volume:
    pieces: list[Series]
    spans: np.ndarray  # (pieces, 2): each piece's least and greatest depth

    def has_room_for(self, piece: Series, span: np.ndarray) -> bool:
        """Two acquisitions of one head overlap, and the pieces of one do not."""
        apart = (self.spans[:, 0] > span[1] + SAME_PLACE) | (self.spans[:, 1] < span[0] - SAME_PLACE)
        return bool(apart.all()) and same_grid(self.pieces[0].frames[0], piece.frames[0])


def join_pieces(study: list[Series]) -> list[Series]:
    """Series become one where they share a frame of reference, a protocol and a grid, and lie side by side."""
    numbers = Counter(series.number for series in study)
    alike: defaultdict[object, list[_Volume]] = defaultdict(list)
    whole = []
    for series in sorted(study, key=lambda series: (series.number.zfill(12), series.time, series.frames[0].order)):
        first = series.frames[0]
        if series.refusal or first.position is None or first.orientation is None:
            whole.append(series)
            continue
        # A number that several pieces share marks their series. One that changes with the UID says nothing.
        number = series.number if numbers[series.number] > 1 or len(series.frames) > 1 else None
        along = cast(np.ndarray, depths(series.frames))
        span = np.array([along.min(), along.max()])
        volumes = alike[first.patient, first.study, series.reference, series.protocol, number, first.shape, first.kind]
        if volume := next((volume for volume in volumes if volume.has_room_for(series, span)), None):
            volume.pieces.append(series)
            volume.spans = np.vstack([volume.spans, span])
        else:
            volumes.append(_Volume([series], span[None]))
    for volume in (volume for volumes in alike.values() for volume in volumes):
        whole.append(replace(volume.pieces[0], frames=[frame for piece in volume.pieces for frame in piece.frames]))
    return whole
