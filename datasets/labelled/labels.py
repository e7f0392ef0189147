"""What a labelled set is, whatever layout it came in."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tumordet.core.boxes import Box
from tumordet.datasets.scan import Scan

NO_TUMOR = "no_tumor"
UNTYPED = "tumor"  # a tumour whose type is not known


@dataclass(frozen=True)
class Region:
    """One lesion in one slice, in the pixels as given."""

    label: str  # a class, or UNTYPED
    box: Box
    mask: np.ndarray | None = None  # bool, the size of the slice; None where only a box was drawn


@dataclass(frozen=True)
class Truth:
    """What is known of one slice. A tumour label without regions is a class without a place."""

    index: int
    label: str  # a class (that of the largest region), UNTYPED or NO_TUMOR
    regions: tuple[Region, ...] = ()


@dataclass(frozen=True)
class LabelledScan:
    """A scan with labels. It holds no pixels: `load` reads them, and may be called from several threads."""

    source: str  # relative to its data folder, with forward slashes; unique in a set
    label: str  # for the scan as a whole
    load: Callable[[], tuple[Scan, list[Truth]]]  # unlabelled and blank slices have no Truth
    files: tuple[Path, ...]  # every file that `load` depends on
    person: str | None = None
    fold: int | None = None  # the fold that the set itself gives it, from 1
    origin: str = ""  # the name of its data folder


@dataclass(frozen=True)
class LabelledSet:
    scans: list[LabelledScan]
    classes: list[str]  # the tumour types; [UNTYPED] where the labels name none
    unlabelled: list[str]  # scans passed over for want of a label
