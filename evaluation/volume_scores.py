"""One volume's result against its labels, as a whole: its answer, its lesions, and its 3D mask."""

import numpy as np

from tumordet.core.boxes import filled_box
from tumordet.datasets.labelled.labels import NO_TUMOR, Annotation, SliceLabels
from tumordet.datasets.scan import Scan
from tumordet.detector.results import INDETERMINATE, Finding, ScanResult
from tumordet.detector.volume.sizes import measure

CLEARED, UNDECIDED, TUMOUR, FAILED = ANSWERS = range(4)

# A scan's row. Pairs count first with what was set aside, then without. Floats are NaN where nothing can be said.
VOLUME = np.dtype(
    [
        ("is_volume", "?"),
        ("has_tumor", "?"),
        ("answer", "i1"),  # one of ANSWERS
        ("lesions_counted", "?"),  # its tumours are placed
        ("true", "i4"),
        ("found", "i4", 2),
        ("largest_found", "?", 2),
        ("false", "i4", 2),
        ("dice", "f8"),
        ("hd95_mm", "f8"),
        ("true_ml", "f8"),
        ("found_ml", "f8"),
    ]
)


def score_volume(scan: Scan, labels: list[SliceLabels], result: ScanResult | None) -> np.ndarray:
    """(1,) of VOLUME. `result` is None where the model failed. Slices without labels count for nothing."""
    row = np.zeros(1, VOLUME)
    row[["dice", "hd95_mm", "true_ml", "found_ml"]] = (np.nan,) * 4
    if len(scan) < 2:
        return row
    row["is_volume"], row["has_tumor"] = True, any(one.label != NO_TUMOR for one in labels)
    answers = {NO_TUMOR: CLEARED, INDETERMINATE: UNDECIDED}
    row["answer"] = answers.get(result.label or INDETERMINATE, TUMOUR) if result else FAILED
    if any(one.label != NO_TUMOR and not one.regions for one in labels):
        return row

    shape, labelled = scan.pixels.shape[1:], {one.index for one in labels}
    slices = [one for one in result.slices if one.index in labelled] if result else []
    true = {one.index: union(one.regions, shape) for one in labels if one.regions}
    reported = {lesion.number for lesion in result.lesions} if result else set()
    findings = [(one.index, finding) for one in slices for finding in one.findings + one.set_aside]
    _count_lesions(row, true, findings, reported, shape)

    outlined = all(region.mask is not None for one in labels for region in one.regions)
    if outlined and all(finding.mask for _, finding in findings):
        found = {one.index: union(one.findings, shape) for one in slices if one.findings}
        _compare_masks(row, scan, true, found)
    return row


def _pixels_of(shown: Annotation | Finding, shape: tuple[int, ...]) -> np.ndarray:
    if shown.mask is None:
        return filled_box(shown.box, shape)
    return shown.mask if isinstance(shown.mask, np.ndarray) else shown.mask.decode()


def union(shown: tuple[Annotation, ...] | list[Finding], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels of a slice's labels or findings. One without a mask covers its box."""
    return np.logical_or.reduce([np.zeros(shape, bool), *(_pixels_of(one, shape) for one in shown)])


def _stacked(masks: dict[int, np.ndarray], indices: range, shape: tuple[int, ...]) -> np.ndarray:
    voxels = np.zeros((len(indices), *shape), bool)
    for index, mask in masks.items():
        voxels[index - indices.start] = mask
    return voxels


def _count_lesions(
    row: np.ndarray,
    true: dict[int, np.ndarray],
    findings: list[tuple[int, Finding]],
    reported: set[int],
    shape: tuple[int, ...],
) -> None:
    """A true lesion is a 26-connected piece of the labels. It is found if a reported lesion shares a voxel with it,
    and a reported lesion that shares none is false."""
    from scipy import ndimage

    indices = range(min(true, default=0), max(true, default=0) + 1)
    voxels = _stacked(true, indices, shape)
    pieces, row["true"] = ndimage.label(voxels, np.ones((3, 3, 3)))
    largest = int(np.bincount(pieces[voxels], minlength=1).argmax())
    touched: dict[int | None, set[int]] = {}
    for index, finding in findings:
        met = touched.setdefault(finding.lesion, set())
        if index in indices:
            met |= set(np.unique(pieces[index - indices.start][_pixels_of(finding, shape)]).tolist()) - {0}

    stages = (list(touched.values()), [met for number, met in touched.items() if number in reported])
    row["lesions_counted"] = True
    row["found"] = [len(set().union(*lesions)) for lesions in stages]
    row["largest_found"] = [any(largest in met for met in lesions) for lesions in stages]
    row["false"] = [lesions.count(set()) for lesions in stages]


def _compare_masks(row: np.ndarray, scan: Scan, true: dict[int, np.ndarray], found: dict[int, np.ndarray]) -> None:
    true_ml, found_ml = (measure(scan, masks).volume_ml for masks in (true, found))
    if true_ml is not None or found_ml is not None:
        row["true_ml"], row["found_ml"] = true_ml or 0, found_ml or 0
    if not true:
        return
    indices = range(min(true | found), max(true | found) + 1)
    first, second = (_stacked(masks, indices, scan.pixels.shape[1:]) for masks in (true, found))
    row["dice"] = 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))
    if second.any() and scan.spacing and scan.geometry and scan.geometry.step:
        row["hd95_mm"] = hausdorff95(first, second, (scan.geometry.step, *scan.spacing))


def hausdorff95(first: np.ndarray, second: np.ndarray, steps: tuple[float, ...]) -> float:
    """The 95th percentile of the distances from one surface to the other, in the worse of the two directions."""
    from scipy import ndimage
    from scipy.spatial import KDTree

    (around,) = ndimage.find_objects((first | second).view(np.uint8))
    one, other = (np.argwhere(mask & ~ndimage.binary_erosion(mask)) * steps for mask in (first[around], second[around]))
    return max(float(np.percentile(KDTree(b).query(a)[0], 95)) for a, b in ((one, other), (other, one)))
