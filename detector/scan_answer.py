"""From the slices' results to one answer for the scan."""

import numpy as np

from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.datasets.scan import Scan
from tumordet.detector.results import INDETERMINATE, Lesion, ScanResult, SliceResult
from tumordet.detector.slice_answer import decide
from tumordet.detector.volume.lesions import SUPPORT_MM, Part, Stack, is_faint, join_findings, kept_lesions, size_of
from tumordet.detector.volume.sizes import (
    coarse_pixels,
    in_patient,
    longest_span,
    midline_of,
    outline_of,
    side_of,
    volume_ml,
)

AIR_BELOW = 0.15  # of the brightness of the volume's bright tissue
SET_ASIDE = f"set aside as faint, or seen over less than {SUPPORT_MM:g} mm of slices"


def answer_scan(scan: Scan, slices: list[SliceResult]) -> ScanResult:
    """`slices` holds one result for each slice of the scan, in order, and is left as it is."""
    result = ScanResult(
        source=scan.source, notes=[*map(str, scan.notes)], not_assessed=[*map(str, scan.not_assessed)], slices=slices
    )
    if len(slices) > 1 or scan.geometry is not None:
        _find_lesions(scan, result)
    if len(slices) == 1:
        result.label, result.probabilities = slices[0].label, slices[0].probabilities
        result.confidence = slices[0].confidence
        result.notes += [f"In doubt: {slices[0].note}."] if slices[0].note else []
    else:
        _decide_volume(scan, slices, result)
    if scan.other_sequence:
        result.notes.append(
            f"This is {scan.other_sequence}, not contrast T1: findings get no type, and their absence means little."
        )
    return result


def _find_lesions(scan: Scan, result: ScanResult) -> None:
    """Fill in lesions and those set aside, and replace the slices by ones that agree with them."""
    stack = Stack.of(scan)
    groups = join_findings(result.slices, stack)
    if not groups:
        return
    midline = midline_of(scan, scan.geometry) if scan.geometry else None
    slices = [one.model_copy(update={"findings": [], "set_aside": []}) for one in result.slices]
    judged = zip(kept_lesions(groups, stack), groups, strict=True)
    for number, (kept, parts) in enumerate(sorted(judged, key=lambda pair: not pair[0]), 1):
        (result.lesions if kept else result.set_aside).append(_lesion(scan, slices, number, parts, stack, midline))
        for index, finding in parts:
            home = slices[index].findings if kept else slices[index].set_aside
            home.append(finding.model_copy(update={"lesion": number}))
    for one in slices:
        one.findings.sort(key=lambda finding: -finding.score)
        if one.set_aside and not one.findings:
            one.label, one.confidence, one.note = INDETERMINATE, "low", one.note or f"a finding is {SET_ASIDE}"
    result.slices = slices


def _lesion(
    scan: Scan, slices: list[SliceResult], number: int, parts: list[Part], stack: Stack | None, midline: float | None
) -> Lesion:
    findings = [finding for _, finding in parts]
    sizes = [size_of(finding) for finding in findings]
    score = float(np.average([finding.score for finding in findings], weights=sizes))
    types = _mean([finding.probabilities for finding in findings], sizes)
    doubted = np.average([slices[index].note is not None for index, _ in parts], weights=sizes) > 0.5
    unsure = doubted or is_faint(parts, stack)
    outlined = all(finding.mask for finding in findings)

    outlines = [outline_of(finding) for finding in findings]
    placed = []
    if scan.geometry:
        placed = [in_patient(scan.geometry, index, points) for (index, _), points in zip(parts, outlines, strict=True)]
    flat = [points * scan.spacing[::-1] for points in outlines] if scan.spacing and outlined else []
    in_plane = round(max(map(longest_span, flat)), 1) if flat else None
    return Lesion(
        number=number,
        label=max(types, key=types.__getitem__, default=UNTYPED),
        score=round(score, 5),
        probabilities=types,
        confidence="low" if unsure else decide(_scaled(types or {UNTYPED: 1}, score), True, bool(types))[1],
        side=None if midline is None else side_of(parts, placed, midline),
        volume_ml=volume_ml(parts, stack),
        diameter_mm=max(round(longest_span(np.concatenate(placed)), 1), in_plane) if placed and in_plane else None,
        in_plane_diameter_mm=in_plane,
        first_slice=parts[0][0],
        last_slice=parts[-1][0],
        key_slice=parts[int(np.argmax(sizes))][0],
    )


def _decide_volume(scan: Scan, slices: list[SliceResult], result: ScanResult) -> None:
    """`slices` are the model's own, from before any finding was set aside."""
    typed = scan.other_sequence is None
    gaps = scan.has_gaps
    if result.set_aside:
        result.notes.append(f"Possible lesions {SET_ASIDE}: {len(result.set_aside)}.")
    if result.lesions:
        leading = result.lesions[0]
        result.probabilities = _scaled(leading.probabilities or _types_in([slices[leading.key_slice]]), leading.score)
        result.label = INDETERMINATE if leading.confidence == "low" else leading.label
        result.confidence = leading.confidence
        result.notes += ["The series has gaps: sizes are rough, and other lesions may lie in them."] if gaps else []
        return

    # A doubted slice is no evidence either way; one of padding or air is no reason for doubt either.
    doubted = [one.note for one, tissue in zip(slices, _with_tissue(scan), strict=True) if one.note and tissue]
    read = [one for one in slices if not one.note]
    presence = np.array([0 if one.note or one.findings else 1 - one.probabilities[NO_TUMOR] for one in slices])
    run = _strongest_run(presence, Stack.of(scan))
    result.probabilities = _scaled(_types_in(slices[run]), float(presence[run].min()))
    result.label, result.confidence = decide(result.probabilities, False, typed)
    if doubted:
        result.notes.append(f"{len(doubted)} of {len(slices)} slices could not be judged: {doubted[0]}.")
    if len(doubted) >= len(read):
        result.label, result.confidence = INDETERMINATE, "low"
    if gaps and result.label in (NO_TUMOR, INDETERMINATE):
        result.notes.append("Nothing was found, but the series has gaps in which a tumour could lie.")
        result.label, result.confidence = INDETERMINATE, "low"
    if result.label == NO_TUMOR and (doubted or result.set_aside or any(one.label != NO_TUMOR for one in read)):
        result.confidence = "moderate"


def _with_tissue(scan: Scan) -> np.ndarray:
    """Whether each slice has anything brighter than the noise of air."""
    sample = coarse_pixels(scan)[0]
    darkest = sample.min()
    return sample.max((1, 2)) - darkest > AIR_BELOW * (np.percentile(sample, 99) - darkest)


def _strongest_run(presence: np.ndarray, stack: Stack | None) -> slice:
    """The neighbour rule without boxes: of all runs of slices just thick enough, the one whose weakest is strongest."""
    runs = stack.thinnest_runs() if stack else [slice(index, index + 1) for index in range(len(presence))]
    return max(runs, key=lambda run: presence[run].min())


def _types_in(slices: list[SliceResult]) -> dict[str, float]:
    """Each type's probability, given that these slices show a tumour."""
    mean = _mean([one.probabilities for one in slices], [1] * len(slices))
    types = {name: value + 1e-9 for name, value in mean.items() if name != NO_TUMOR}
    return {name: value / sum(types.values()) for name, value in types.items()}


def _mean(rows: list[dict[str, float]], weights: list[float]) -> dict[str, float]:
    return {name: round(float(np.average([row[name] for row in rows], weights=weights)), 7) for name in rows[0]}


def _scaled(types: dict[str, float], presence: float) -> dict[str, float]:
    return {**{name: round(value * presence, 7) for name, value in types.items()}, NO_TUMOR: round(1 - presence, 7)}
