"""Everything that metrics are made from, as four flat tables: a few hundred bytes a slice, and no masks."""

from dataclasses import dataclass, replace

import numpy as np

from tumordet.evaluation.matching import GUESS, REGION
from tumordet.evaluation.slice_scores import SliceScore, slice_dtype
from tumordet.evaluation.volume_scores import VOLUME

SCAN = np.dtype(
    [
        ("number", "i4"),  # its place in the labelled set
        ("person", "i4"),
        ("origin", "i4"),
        ("fold", "i4"),  # 0 outside cross-validation
        ("seen", "?"),
        ("patient_has_tumor", "?"),  # in this scan or another
        ("failed", "?"),
        ("volume", VOLUME),
    ]
)


@dataclass(frozen=True)
class Outcomes:
    classes: list[str]  # the model's
    origins: list[str]
    scans: np.ndarray  # of SCAN
    slices: np.ndarray  # of slice_scores.slice_dtype; "scan" is a row of `scans`
    guesses: np.ndarray  # of matching.GUESS, best first; "slice" is a row of `slices`
    regions: np.ndarray  # of matching.REGION, likewise
    gives_boxes: bool
    gives_masks: bool

    def select(self, chosen: np.ndarray) -> Outcomes:
        """Keep the scans where `chosen` (scans,) is true."""
        slices, kept = _children(self.slices, "scan", chosen)
        guesses, regions = (_children(table, "slice", kept)[0] for table in (self.guesses, self.regions))
        return replace(self, scans=self.scans[chosen], slices=slices, guesses=guesses, regions=regions)

    def of_slices(self, field: str) -> np.ndarray:
        """(slices,): a field of each slice's scan."""
        return self.scans[field][self.slices["scan"]]

    @property
    def tumor(self) -> np.ndarray:
        """(slices,): the labels show a tumour."""
        return self.slices["truth"] != len(self.classes)

    @property
    def flagged(self) -> np.ndarray:
        """(slices,): the model reports a tumour, by a finding or, without boxes, by its likeliest class."""
        if self.gives_boxes:
            return self.slices["has_finding"]
        return (self.slices["probabilities"].argmax(1) != len(self.classes)) & ~self.slices["failed"]


def _children(table: np.ndarray, parent: str, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose parent is chosen, pointing at the parents' new places, and which rows those were."""
    kept = chosen[table[parent]]
    rows = table[kept]
    rows[parent] = (np.cumsum(chosen) - 1)[rows[parent]]
    return rows, kept


class OutcomeBuilder:
    """Gathers rows as bytes, since an array for each slice would outweigh its contents many times."""

    def __init__(self, classes: list[str], known_detector: bool) -> None:
        """`known_detector`: the model gives boxes, even if these predictions hold none."""
        self._classes, self._known_detector = classes, known_detector
        self._dtypes = (SCAN, slice_dtype(classes), GUESS, REGION)
        self._tables = [bytearray() for _ in self._dtypes]
        self._scans = self._slices = 0

    def add(self, scan: np.ndarray, slice_scores: list[SliceScore]) -> None:
        self._tables[0] += scan.tobytes()
        for one in slice_scores:
            one.row["scan"] = self._scans
            one.guesses["slice"] = one.regions["slice"] = self._slices
            for table, rows in zip(self._tables[1:], (one.row, one.guesses, one.regions), strict=True):
                table += rows.tobytes()
            self._slices += 1
        self._scans += 1

    def outcomes(self, origins: list[str]) -> Outcomes:
        scans, slices, guesses, regions = map(np.frombuffer, self._tables, self._dtypes, strict=False)
        guesses = guesses[np.argsort(-guesses["score"], kind="stable")]
        any_finding = bool(slices["has_finding"].any() or slices["has_set_aside"].any())
        gives_boxes = any_finding or bool(slices["proposals"].any()) or self._known_detector
        # A detector that has found nothing has a Dice of 0, not "n/a".
        gives_masks = bool(slices["has_mask"].any()) if any_finding else gives_boxes
        return Outcomes(self._classes, origins, scans, slices, guesses, regions, gives_boxes, gives_masks)
