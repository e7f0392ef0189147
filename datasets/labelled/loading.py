"""Loading a labelled scan: its annotations are drawn on its pixels, and sorted by slice."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tumordet.core.boxes import Box, box_area
from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks, Shapes
from tumordet.datasets.labelled.discovery.scan_files import ScanFile
from tumordet.datasets.labelled.discovery.text import located
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan, SliceLabels
from tumordet.datasets.labelled.masks.values import lesions_of, region_of
from tumordet.datasets.scan import Scan


def labelled_scan(
    file: ScanFile,
    annotations: Sequence[Annotation],
    label_files: Sequence[Path],
    person: str | None = None,
    part: int | str | None = None,
) -> LabelledScan:
    """The scan with its annotations. Its label is the commonest tumour type among them."""

    def load() -> tuple[Scan, list[SliceLabels]]:
        scan = file.read()
        return scan, slice_labels(scan, annotations)

    counts = Counter(annotation.label for annotation in annotations)
    label = max(counts, key=lambda label: (label != NO_TUMOR, label != UNTYPED, counts[label]))
    files = tuple(dict.fromkeys((*file.files, *label_files)))
    return LabelledScan(file.name, label, load, files, person or file.person, part=part, classes=tuple(counts))


def _lesion(annotation: Annotation, place: Box | np.ndarray, shape: tuple[int, ...]) -> Annotation:
    rows, columns = shape
    if isinstance(place, np.ndarray):
        if place.any():
            return region_of(place, annotation.label)
    else:
        box = (max(place[0], 0), max(place[1], 0), min(place[2], columns), min(place[3], rows))
        if box[0] < box[2] and box[1] < box[3]:
            return Annotation(annotation.label, box)
    raise InputError(annotation.source, Shapes.OUTSIDE(columns=columns, rows=rows))


def _in_mask(annotation: Annotation, planes: np.ndarray, indices: Sequence[int]) -> dict[int, list[Annotation]]:
    label, source = annotation.label, annotation.source
    if len(planes) < len(indices):
        raise InputError(source, Masks.WHICH_SLICE(count=len(indices)))
    found = {at: lesions_of(planes[min(at, len(planes) - 1)], label) for at in indices}
    if any(found.values()) == (label == NO_TUMOR):
        raise InputError(source, Masks.NOT_EMPTY() if label == NO_TUMOR else Masks.EMPTY(label=label))
    return found


def _size(region: Annotation) -> float:
    return box_area(region.box) if region.mask is None else float(region.mask.sum())


def slice_labels(scan: Scan, annotations: Sequence[Annotation]) -> list[SliceLabels]:
    """What the annotations say of each slice that is not blank."""
    regions: dict[int, list[Annotation]] = defaultdict(list)
    without_place: dict[int, str] = {}
    tumor_free: dict[int, Annotation] = {}
    for annotation in annotations:
        label, source, index = annotation.label, annotation.source, annotation.index
        if index is not None and index >= len(scan):
            raise InputError(source, Shapes.NO_SUCH_SLICE(index=index, count=len(scan)))
        indices = range(len(scan)) if index is None else [index]
        with located(source):
            place = annotation.draw(scan) if annotation.draw else None
        if isinstance(place, np.ndarray) and place.ndim == 3:
            for at, lesions in _in_mask(annotation, place, indices).items():
                regions[at] += lesions
        elif label == NO_TUMOR:
            tumor_free |= dict.fromkeys(indices, annotation)
        elif place is not None:
            if len(indices) > 1:
                raise InputError(source, Shapes.WHICH_SLICE(count=len(scan)))
            regions[indices[0]].append(_lesion(annotation, place, scan.pixels.shape[1:]))
        elif len(indices) == 1:  # a tumour somewhere in a volume says nothing of any one slice
            without_place[indices[0]] = label
    known = []
    for at in sorted({*regions, *without_place, *tumor_free}):
        label = max(regions[at], key=_size).label if regions[at] else without_place.get(at, NO_TUMOR)
        if at in tumor_free and label != NO_TUMOR:
            raise InputError(tumor_free[at].source, Shapes.BOTH_LABELS(label=label))
        if scan.pixels[at].min() < scan.pixels[at].max():
            known.append(SliceLabels(at, label, tuple(regions[at])))
    return known
