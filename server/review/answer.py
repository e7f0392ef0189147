"""A case's current answer: the model's, overruled by the review. The list, page, PDF, mask and exports all show it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial

import numpy as np

from tumordet.core.boxes import Box, box_of
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.datasets.scan import Scan
from tumordet.detector.all_clear import doubts_about
from tumordet.detector.results import INDETERMINATE, Finding, Lesion, Rle, ScanResult
from tumordet.detector.volume.sizes import measure
from tumordet.reporting.lesion_list import Answer, Placed, Row, described, largest, lesion_list, model_answer
from tumordet.reporting.wording import headline, label_words
from tumordet.server.review.review import BRUSHED, DrawnBox, LesionVerdict, Review, Verdict


def current_answers(results: list[ScanResult], review: Review, scan_of: Callable[[int], Scan]) -> list[Answer]:
    """One answer for each scan. `scan_of` is asked for a scan's pixels only where the review changes its sizes."""
    return [
        _answer(result, review, number, cache(partial(scan_of, number))) if result.slices else model_answer(result)
        for number, result in enumerate(results)
    ]


def _answer(result: ScanResult, review: Review, number: int, scan: Callable[[], Scan]) -> Answer:
    rows = [_judged(row, review, number) for row in _listed(result, review, number)]
    rows = [described(_measured(row, scan()) if _is_redrawn(row) else row) for row in _outlined(rows, review, number)]
    counted = [row for row in rows if row.is_counted]
    accepted = list(dict.fromkeys(row.label for row in counted if row.decision == "accept"))
    is_decided = all(row.decision for row in counted)
    free = {mark.slice for mark in review.tumor_free if mark.scan == number}
    is_cleared = any(mark.scan == number for mark in review.cleared) or len(free) == len(result.slices)

    if accepted:
        types = [label for label in accepted if label != UNTYPED]
        words = f"Tumour: {', '.join(types)}" if types else "Tumour, of no given type"
        return Answer(label=[*types, UNTYPED][0], headline=words, by="reader", reviewed=is_decided, lesions=rows)
    if counted and counted[0] is not rows[0]:  # the lesion that the model's answer rested on is rejected
        return _unsigned(result, INDETERMINATE if counted[0].confidence == "low" else counted[0].label, rows)
    if not counted:
        is_overruled = any(row.origin == "model" for row in rows)
        if is_overruled and not is_cleared and doubts_about(scan()):
            return _unsigned(result, INDETERMINATE, rows)
        if is_cleared or is_overruled or (free and result.label == NO_TUMOR):
            return Answer(label=NO_TUMOR, headline="No tumour found", by="reader", reviewed=True, lesions=rows)
    return _unsigned(result, result.label, rows)


def _unsigned(result: ScanResult, label: str | None, rows: list[Row]) -> Answer:
    """An answer for which the reader does not yet stand."""
    return Answer(label=label, headline=headline(result.model_copy(update={"label": label})), lesions=rows)


def box_id(drawn: DrawnBox) -> str:
    return "-".join(["box", str(drawn.slice), *(f"{edge:.2f}".removesuffix(".00") for edge in drawn.box)])


def _listed(result: ScanResult, review: Review, number: int) -> list[Row]:
    """The model's lesions, then the reader's boxes and brushed lesions."""
    rows = lesion_list(result)
    for drawn in review.boxes:
        if drawn.scan == number:
            row = Row(id=box_id(drawn), number=len(rows) + 1, origin="box", label=drawn.label, decision="accept")
            row.findings, row.review = [(drawn.slice, _finding(drawn.box))], "drawn by the reader"
            rows.append(row)
    for verdict in review.lesions:
        if verdict.scan == number and verdict.lesion.startswith(BRUSHED):
            rows.append(Row(id=verdict.lesion, number=len(rows) + 1, origin="brush", label=UNTYPED))
    return rows


def _judged(row: Row, review: Review, number: int) -> Row:
    """The row with the reader's verdict. Through the API, a lesion's slices may have different ones."""
    by_part = {(one.slice, one.finding): one for one in review.verdicts if one.scan == number}
    on_parts = [by_part.get(part) for part in row.parts]
    on_whole = [one for one in review.lesions if (one.scan, one.lesion) == (number, row.id)]
    verdicts: list[Verdict | LesionVerdict | None] = [*on_parts, *on_whole]
    if not any(verdicts):
        return row
    chosen = Counter(one.label or row.label for one in verdicts if one and one.decision == "accept")
    if all(verdicts) and not chosen:
        label = next((one.label for one in verdicts if one and one.label), row.label)
        return row.model_copy(update={"decision": "reject", "label": label, "review": "rejected"})
    label = chosen.most_common(1)[0][0] if chosen else row.label
    words = "accepted" if label == row.label else f"changed to {label_words(label)}"
    changes: dict[str, object] = {
        "label": label,
        "decision": "accept",
        "review": "drawn by the reader" if row.origin == "brush" else words,
    }
    if not all(verdicts):
        changes |= {"decision": None, "review": "partly reviewed"}
    if any(one and one.decision == "reject" for one in on_parts):
        kept = [
            placed for placed, one in zip(row.findings, on_parts, strict=True) if not one or one.decision == "accept"
        ]
        changes |= {"findings": kept, "corrected": True}
    return row.model_copy(update=changes)


def _outlined(rows: list[Row], review: Review, number: int) -> list[Row]:
    """The rows with the reader's outlines. These give way to other lesions, so that no pixel is counted twice."""
    outlines = [one for one in review.outlines if one.scan == number]
    replaced = {(one.lesion, one.slice) for one in outlines}
    findings = {row.id: [placed for placed in row.findings if (row.id, placed[0]) not in replaced] for row in rows}
    standing = [row.id for row in rows if row.decision == "accept" or (row.origin == "model" and not row.decision)]
    for outline in outlines:
        mask = outline.mask.decode()
        for index, other in (placed for name in standing for placed in findings[name]):
            if index == outline.slice and other.mask:
                mask &= ~other.mask.decode()
        if mask.any():
            findings[outline.lesion].append((outline.slice, _finding(box_of(mask), mask)))
    changed = {lesion for lesion, _ in replaced}
    return [
        row.model_copy(update={"findings": sorted(findings[row.id], key=lambda placed: placed[0]), "corrected": True})
        if row.id in changed
        else row
        for row in rows
    ]


def _finding(box: Box, mask: np.ndarray | None = None) -> Finding:
    outline, area = (None, None) if mask is None else (Rle.encode(mask), int(mask.sum()))
    return Finding(label=UNTYPED, score=1, probabilities={}, box=box, mask=outline, area_px=area, area_mm2=None)


def _is_redrawn(row: Row) -> bool:
    return row.corrected or row.origin == "box"


def masks_of(findings: list[Placed]) -> dict[int, np.ndarray]:
    """The union of the outlines on each slice that has one."""
    masks: dict[int, np.ndarray] = {}
    for index, finding in findings:
        if finding.mask:
            masks[index] = masks.get(index, False) | finding.mask.decode()
    return masks


def _measured(row: Row, scan: Scan) -> Row:
    """The row with the sizes of its present outline."""
    review = row.review + (", outline corrected" if row.origin in ("model", "set_aside") else "")
    if not row.findings:
        return row.model_copy(update={"lesion": None, "review": "erased"})
    pixel_mm2 = scan.spacing[0] * scan.spacing[1] if scan.spacing else None
    findings = [
        (index, one.model_copy(update={"area_mm2": round(one.area_px * pixel_mm2, 2)}))
        if pixel_mm2 and one.area_px
        else (index, one)
        for index, one in row.findings
    ]
    lesion = None
    if len(scan) > 1 or scan.geometry:
        sizes = dict.fromkeys(("side", "volume_ml", "diameter_mm", "in_plane_diameter_mm"))
        if all(one.mask for _, one in findings):
            sizes = asdict(measure(scan, masks_of(findings)))
        extent = {"first_slice": findings[0][0], "last_slice": findings[-1][0], "key_slice": largest(findings)[0]}
        drawn = {"number": row.number, "label": row.label, "score": 1, "probabilities": {}, "confidence": "high"}
        lesion = Lesion(**(row.lesion.model_dump() if row.lesion else drawn) | sizes | extent)
    return row.model_copy(update={"findings": findings, "lesion": lesion, "review": review})


def reviewed_result(result: ScanResult, answer: Answer) -> ScanResult:
    """The answer in the shape of results.json, for what writes masks or compares scans."""
    counted = [row for row in answer.lesions if row.is_counted]
    slices = [one.model_copy(update={"findings": [], "set_aside": []}) for one in result.slices]
    for row in counted:
        for index, finding in row.findings:
            slices[index].findings.append(finding.model_copy(update={"label": row.label, "lesion": row.number}))
    doubted = [row for row in answer.lesions if row.origin == "set_aside" and not row.decision and not answer.reviewed]
    for index, finding in (placed for row in doubted for placed in row.findings):
        slices[index].set_aside.append(finding)
    for one in slices:
        if answer.reviewed and not one.findings:
            one.label = NO_TUMOR
    lesions = [row.lesion.model_copy(update={"label": row.label}) for row in counted if row.lesion]
    set_aside = [row.lesion for row in doubted if row.lesion]
    return result.model_copy(
        update={"label": answer.label, "lesions": lesions, "set_aside": set_aside, "slices": slices}
    )
