"""Joining findings across slices into lesions, and the rule for which of them are kept."""

from dataclasses import dataclass

import numpy as np

from tumordet.core.boxes import Box, box_area
from tumordet.datasets.scan import Scan
from tumordet.detector.results import Finding, SliceResult

SUPPORT_MM = 3.0  # a lesion is kept when its slices together are this thick
# Scores are calibrated for a chosen picture, with odds of 2 to 1 on a tumour. For any one slice of a whole head
# they are some nine times lower, so it takes this score to make a tumour more likely than not.
CLEAR_FROM = 0.9
BRIDGE_MM = 2.0  # this much without a finding does not cut a lesion in two
LINK_OVERLAP = 0.25  # of the smaller box
SLACK_MM = 0.02  # headers round positions

Part = tuple[int, Finding]  # a slice's index, and a finding in it


@dataclass(frozen=True)
class Stack:
    """Where a volume's slices lie along their normal, in mm."""

    centres: np.ndarray  # (slices,)
    edges: np.ndarray  # (slices + 1,): each slice reaches half way to its neighbours
    step: float

    @classmethod
    def of(cls, scan: Scan) -> Stack | None:
        """None for a lone slice, and for a volume without distances."""
        geometry = scan.geometry
        if geometry is None or not geometry.step or len(scan) < 2:
            return None
        normal = np.cross(geometry.across, geometry.down)
        centres = np.abs((geometry.origins - geometry.origins[0]) @ normal) / np.linalg.norm(normal)
        padded = np.concatenate([[-geometry.step], centres, [centres[-1] + geometry.step]])
        return cls(centres, (padded[:-1] + padded[1:]) / 2, geometry.step)

    @property
    def needed(self) -> float:
        return min(SUPPORT_MM, self.edges[-1] - self.edges[0]) - SLACK_MM

    def supports(self, indices: set[int]) -> bool:
        """The neighbour rule. One thick slice is enough, and so is one beside a gap, which nothing contradicts."""
        return bool(sum(self.edges[index + 1] - self.edges[index] for index in indices) >= self.needed)

    def thinnest_runs(self) -> list[slice]:
        """From each slice on, the fewest slices that the rule accepts."""
        stops = np.searchsorted(self.edges, self.edges[:-1] + self.needed)
        return [slice(start, max(stop, start + 1)) for start, stop in enumerate(stops) if stop < len(self.edges)]

    def bridges(self, earlier: int, later: int) -> bool:
        return bool(self.edges[later] - self.edges[earlier + 1] <= BRIDGE_MM + SLACK_MM)


def size_of(finding: Finding) -> float:
    """Pixels in the outline, or in the box where there is none. Never 0, so that it can serve as a weight."""
    return max(finding.area_px or box_area(finding.box), 1)


def _weight(finding: Finding) -> float:
    """Size times the score's margin over even odds, so that a large, barely found patch does not lead a scan."""
    return size_of(finding) * (finding.score - 0.5)


def is_faint(parts: list[Part], stack: Stack | None) -> bool:
    return stack is not None and max(finding.score for _, finding in parts) < CLEAR_FROM


def kept_lesions(groups: list[list[Part]], stack: Stack | None) -> list[bool]:
    """Those thick enough, and clear in some slice. If none is clear the weightiest stays, to be reviewed."""
    thick = [stack is None or stack.supports({index for index, _ in parts}) for parts in groups]
    kept = [enough and not is_faint(parts, stack) for enough, parts in zip(thick, groups, strict=True)]
    if any(thick) and not any(kept):
        kept[thick.index(True)] = True
    return kept


def _linked(a: Box, b: Box) -> bool:
    shared = box_area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared > 0 and shared >= LINK_OVERLAP * min(box_area(a), box_area(b))


def join_findings(slices: list[SliceResult], stack: Stack | None) -> list[list[Part]]:
    """Group findings that overlap in neighbouring slices. Groups come weightiest first, parts in slice order."""
    parts = [(result.index, finding) for result in slices for finding in result.findings]
    parents = list(range(len(parts)))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for node, (index, finding) in enumerate(parts):
        for other in range(node - 1, -1, -1):
            earlier, neighbour = parts[other]
            if earlier < index - 1 and not (stack and stack.bridges(earlier, index)):
                break
            if earlier < index and _linked(finding.box, neighbour.box):
                parents[root(node)] = root(other)

    groups: dict[int, list[Part]] = {}
    for node, part in enumerate(parts):
        groups.setdefault(root(node), []).append(part)
    return sorted(groups.values(), key=lambda group: -sum(_weight(finding) for _, finding in group))
