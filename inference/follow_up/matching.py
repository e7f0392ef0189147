"""Which lesions of two registered scans are the same, and whether a scan can vouch for a place in the other."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tumordet.core.messages import Message
from tumordet.core.messages.follow_up import Remark
from tumordet.detector.results import INDETERMINATE
from tumordet.inference.follow_up.visits import Visit
from tumordet.reporting.reslicing import Voxels, normal_of, transformed

LINKED_FROM = 0.2  # the share of either lesion that lies in the other
NEAR_MM = 4.0  # how far a small lesion may shift with the brain; half a slice is added to it
IN_VIEW_FROM = 0.9  # the share of a lesion that the other scan must show
THICKER_FROM = 1.5  # times the other scan's step

type Group = tuple[list[int], list[int]]  # lesion numbers in the earlier scan and in the later


def match_lesions(earlier: Visit, later: Visit) -> list[Group]:
    """Lesions that overlap are one group, so a merge or a split has several on one side. Of those left over, the
    nearest are paired if they almost touch. The rest stand alone."""
    before, after = list(earlier.points), list(later.points)
    links = (_shares(earlier, later) >= LINKED_FROM) | (_shares(later, earlier).T >= LINKED_FROM)
    reach, near = NEAR_MM + max(earlier.step, later.step) / 2, []
    trees = {row: KDTree(earlier.points[before[row]]) for row in np.flatnonzero(~links.any(1))}
    for column in np.flatnonzero(~links.any(0)):
        points = transformed(later.to_other, later.points[after[column]])
        least, greatest = points.min(0) - reach, points.max(0) + reach
        for row, tree in trees.items():
            if (tree.maxes > least).all() and (tree.mins < greatest).all():
                near.append((tree.query(points, distance_upper_bound=reach)[0].min(), row, column))
    for distance, row, column in sorted(near):
        if distance < reach and not links[row].any() and not links[:, column].any():
            links[row, column] = True

    graph = np.zeros((len(before) + len(after),) * 2, bool)
    graph[: len(before), len(before) :] = links
    count, components = connected_components(graph, directed=False)
    of_before, of_after = np.split(components, [len(before)])
    return [
        (np.array(before, int)[of_before == group].tolist(), np.array(after, int)[of_after == group].tolist())
        for group in range(count)
    ]


def _in_other(visit: Visit, number: int, other: Visit) -> Voxels:
    return Voxels.at(other.scan, transformed(visit.to_other, visit.points[number]))


def _shares(visit: Visit, other: Visit) -> np.ndarray:
    """For each lesion of `visit` and each of `other`, the share of the first that lies in the second."""
    shares = np.zeros((len(visit.points), len(other.points)))
    for row, number in enumerate(visit.points):
        found = _in_other(visit, number, other).nearest(other.labels)
        shares[row] = np.bincount(found, minlength=max(other.points, default=0) + 1)[list(other.points)] / len(found)
    return shares


def out_of_view(visit: Visit, number: int, other: Visit) -> Message | None:
    """Whether the other scan ends, has a gap or is blank padding where this lesion lies."""
    voxels = _in_other(visit, number, other)
    shown = np.mean(voxels.imaged & (voxels.nearest(other.scan.pixels) > other.scan.pixels.min()))
    if shown >= IN_VIEW_FROM:
        return None
    return (Remark.OUT_OF_VIEW if shown < 1 - IN_VIEW_FROM else Remark.PARTLY_OUT_OF_VIEW)(visit=other.name)


def doubt_about_absence(visit: Visit, number: int, other: Visit) -> Message | None:
    """Why the other scan, which has no lesion at this one's place, does not show that none was there."""
    voxels, result = _in_other(visit, number, other), other.result
    if voxels.nearest(other.set_aside).any():
        return Remark.SET_ASIDE(visit=other.name)

    unsure = np.array([one.label == INDETERMINATE and not (one.findings or one.set_aside) for one in result.slices])
    unsure_there = voxels.nearest(np.broadcast_to(unsure[:, None, None], other.labels.shape)).mean() >= 0.5
    unsure_anywhere = other.scan.other_sequence or (result.label == INDETERMINATE and not result.lesions)
    if unsure_there or unsure_anywhere:
        return Remark.UNSURE_THERE(visit=other.name)

    thickness = np.ptp(transformed(visit.to_other, visit.points[number]) @ normal_of(other.geometry)) + visit.step
    if other.step > max(thickness, THICKER_FROM * visit.step):
        return Remark.TOO_THIN(visit=other.name)
    return None
