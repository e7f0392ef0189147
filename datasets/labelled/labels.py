"""What a labelled set is, whatever layout it came in."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

import numpy as np

from tumordet.core.boxes import Box
from tumordet.datasets.scan import Scan

NO_TUMOR = "no_tumor"
UNTYPED = "tumor"  # a tumour whose type is not known


@dataclass(frozen=True)
class Annotation:
    """A class that someone gave to a lesion, a slice or a scan, and where they drew it.

    Listing a set reads no pixels, so a layout states the place as `draw`. Given the scan, that returns one lesion's
    box or (rows, columns) mask, or a (slices, rows, columns) mask of any number of lesions. Loading the scan turns
    these into one annotation for each lesion in each slice, with `box` and `mask` in the pixels as given.
    """

    label: str  # a class, UNTYPED or NO_TUMOR
    box: Box = (0, 0, 0, 0)
    mask: np.ndarray | None = None  # bool, the size of the slice; None where only a box was drawn
    _: KW_ONLY
    source: str = ""  # the file and line that it comes from, for messages
    index: int | None = None  # the slice that it is about; None for the whole scan
    draw: Callable[[Scan], Box | np.ndarray] | None = None  # None for a class without a place


@dataclass(frozen=True)
class SliceLabels:
    """What is known of one slice. A tumour label without regions is a class without a place."""

    index: int
    label: str  # a class (that of the largest region), UNTYPED or NO_TUMOR
    regions: tuple[Annotation, ...] = ()


@dataclass(frozen=True)
class LabelledScan:
    """A scan with labels. It holds no pixels: `load` reads them, and may be called from several threads."""

    source: str  # relative to its data folder, with forward slashes; unique in a set
    label: str  # for the scan as a whole
    load: Callable[[], tuple[Scan, list[SliceLabels]]]  # unlabelled and blank slices are left out
    files: tuple[Path, ...]  # every file that `load` depends on
    person: str | None = None
    fold: int | None = None  # the fold that the set itself gives it, from 1
    origin: str = ""  # the name of its data folder
    part: int | str | None = None  # its fold as the layout writes it: a number, or train, val or test
    classes: tuple[str, ...] = ()  # every label among its annotations


@dataclass(frozen=True)
class LabelledSet:
    scans: list[LabelledScan]
    classes: list[str]  # the tumour types; [UNTYPED] where the labels name none
    unlabelled: list[str]  # scans passed over for want of a label
    unread: list[str] = field(default_factory=list)  # files that seem to hold labels, and were not read
    notes: list[str] = field(default_factory=list)  # what was chosen in reading it, such as the channel
