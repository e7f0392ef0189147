"""From two scans and their results to the change in each lesion."""

from dataclasses import replace
from typing import Any

import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.follow_up import Caveat, Remark
from tumordet.datasets.scan import Scan
from tumordet.detector.results import INDETERMINATE, ScanResult
from tumordet.inference.follow_up.checks import check_result, check_scans, checked_alignment, days_apart
from tumordet.inference.follow_up.diameters import Planes, measuring_planes, perpendicular_diameters
from tumordet.inference.follow_up.matching import THICKER_FROM, Group, doubt_about_absence, match_lesions, out_of_view
from tumordet.inference.follow_up.noise_floor import FAINT_BELOW, NOISE_FLOOR, contrast
from tumordet.inference.follow_up.registration import Alignment, Head, align
from tumordet.inference.follow_up.visits import Visit
from tumordet.reporting.follow_up.results import (
    Change,
    FollowUp,
    LesionChange,
    MeasuredLesion,
    NoiseFloor,
    Registration,
    VisitSummary,
)
from tumordet.reporting.planes import point_inside
from tumordet.reporting.reslicing import transformed


def compare(
    earlier_scan: Scan,
    earlier_result: ScanResult,
    later_scan: Scan,
    later_result: ScanResult,
    *,
    ignore_headers: bool = False,
    noise_floor: NoiseFloor = NOISE_FLOOR,
) -> FollowUp:
    """Register two visits of one patient, match their lesions, and state how each has changed.

    Raises InputError for different patients, a failed registration, and scans that cannot be measured.
    `ignore_headers` skips the check of DICOM patient IDs and dates, but not that of the anatomy.
    """
    check_scans(earlier_scan, later_scan, ignore_headers=ignore_headers)
    check_result("earlier", earlier_result)
    check_result("later", later_result)
    earlier, later = Visit.of("earlier", earlier_scan, earlier_result), Visit.of("later", later_scan, later_result)
    heads = Head.of(earlier_scan, earlier.labels), Head.of(later_scan, later.labels)
    alignment = checked_alignment(later_result.source, align(*heads))
    earlier = replace(earlier, to_other=alignment.transform)
    later = replace(later, to_other=np.linalg.inv(alignment.transform))

    reference, plane, planes = measuring_planes(earlier, later)
    in_earlier = planes if reference is earlier else planes.moved(later.to_other)
    changes = [_change(group, earlier, later, in_earlier, noise_floor) for group in match_lesions(earlier, later)]
    changes.sort(key=lambda change: -max(change.earlier_ml or 0, change.later_ml or 0))
    return FollowUp(
        earlier=_summary(earlier_result),
        later=_summary(later_result),
        days_apart=None if ignore_headers else days_apart(earlier_scan, later_scan),
        registration=_registration(alignment),
        plane=plane,
        plane_of=reference.name,
        noise_floor=noise_floor,
        lesions=[change.model_copy(update={"number": number}) for number, change in enumerate(changes, 1)],
        total=_total(changes, noise_floor),
        notes=[str(note) for note in _notes(earlier, later, alignment)],
    )


def _change(group: Group, earlier: Visit, later: Visit, planes: Planes, floor: NoiseFloor) -> LesionChange:
    """`planes` are in the earlier scan's millimetres."""
    before = _measured(earlier, group[0], planes)
    after = _measured(later, group[1], planes.moved(earlier.to_other))
    members = [(earlier, one, later) for one in before] + [(later, one, earlier) for one in after]
    obstacles = [
        out_of_view(visit, one.number, other)
        or (None if before and after else doubt_about_absence(visit, one.number, other))
        for visit, one, other in members
    ]
    at_edge = [Remark.AT_EDGE(visit=visit.name) for visit, one, _ in members if _is_at_edge(visit, one.number)]

    # The smaller visit's lesion tends to lie within the other's, so a cut through it shows both.
    visit, shown, _ = min([members[0], members[len(before) % len(members)]], key=lambda member: member[1].volume_ml)
    point = point_inside(visit.scan, visit.result, visit.lesion(shown.number))
    x, y, z = (point if visit is earlier else transformed(later.to_other, point)).round(2).tolist()
    return LesionChange(
        **_sums(before, after, floor, is_comparable=not any(obstacles)),
        number=0,
        earlier=before,
        later=after,
        remarks=list(dict.fromkeys(map(str, filter(None, obstacles) if any(obstacles) else at_edge))),
        position_mm=(x, y, z),
    )


def _is_at_edge(visit: Visit, number: int) -> bool:
    lesion = visit.lesion(number)
    return lesion.first_slice == 0 or lesion.last_slice == len(visit.scan) - 1


def _measured(visit: Visit, numbers: list[int], planes: Planes) -> list[MeasuredLesion]:
    """The largest first."""
    measured = []
    for lesion in map(visit.lesion, numbers):
        long, perpendicular = (round(mm, 1) for mm in perpendicular_diameters(visit, lesion.number, planes))
        copied = lesion.model_dump(include={"number", "label", "confidence", "side", "volume_ml"})
        copied["faint"] = contrast(visit.scan.pixels, visit.labels == lesion.number) < FAINT_BELOW
        product = round(long * perpendicular, 1)
        measured.append(MeasuredLesion(**copied, long_mm=long, perpendicular_mm=perpendicular, product_mm2=product))
    return sorted(measured, key=lambda one: -one.volume_ml)


def _sums(
    before: list[MeasuredLesion], after: list[MeasuredLesion], floor: NoiseFloor, *, is_comparable: bool
) -> dict[str, Any]:
    """The fields of a `Change`. A scan that cannot vouch for a place gives None there, and not 0."""
    volumes = [round(sum(one.volume_ml for one in lesions), 3) for lesions in (before, after)]
    products = [round(sum(one.product_mm2 for one in lesions), 1) for lesions in (before, after)]
    if not is_comparable:
        status = "not_comparable"
    elif before and after:
        status = "within_noise" if floor.covers(volumes[0], volumes[1], _are_faint(before, after)) else "changed"
    else:
        status = "new" if after else "gone"

    def known(value: float) -> float | None:
        return value if value or is_comparable else None

    def percent(first: float, second: float) -> float | None:
        return round(100 * (second - first) / first, 1) if first and is_comparable else None

    return {
        "status": status,
        "earlier_ml": known(volumes[0]),
        "later_ml": known(volumes[1]),
        "change_ml": round(volumes[1] - volumes[0], 3) if is_comparable else None,
        "change_percent": percent(*volumes),
        "earlier_product_mm2": known(products[0]),
        "later_product_mm2": known(products[1]),
        "product_change_percent": percent(*products),
    }


def _are_faint(before: list[MeasuredLesion], after: list[MeasuredLesion]) -> bool:
    """Only if all are, so that the wider floor never hides a change in something that enhances."""
    return all(one.faint for one in (*before, *after))


def _total(changes: list[LesionChange], floor: NoiseFloor) -> Change | None:
    if not changes or any(change.status == "not_comparable" for change in changes):
        return None
    before = [one for change in changes for one in change.earlier]
    after = [one for change in changes for one in change.later]
    return Change(**_sums(before, after, floor, is_comparable=True))


def _summary(result: ScanResult) -> VisitSummary:
    return VisitSummary(source=result.source, label=result.label, confidence=result.confidence)


def _registration(alignment: Alignment) -> Registration:
    cosine = np.clip((alignment.transform[:3, :3].trace() - 1) / 2, -1, 1)
    return Registration(
        transform=alignment.transform.round(6).tolist(),
        rotation_degrees=round(float(np.degrees(np.arccos(cosine))), 1),
        overlap=round(min(alignment.overlap, 1), 2),
        agreement=alignment.detail_agreement and round(alignment.detail_agreement, 2),
    )


def _notes(earlier: Visit, later: Visit, alignment: Alignment) -> list[Message]:
    notes = [Caveat.NO_DETAIL()] if alignment.detail_agreement is None else []
    if max(earlier.step, later.step) > THICKER_FROM * min(earlier.step, later.step):
        notes.append(Caveat.OTHER_THICKNESS(earlier=earlier.step, later=later.step))
    shared = [note for note in earlier.result.notes if note in later.result.notes]
    for visit in (earlier, later):
        notes += [Caveat.INDETERMINATE(visit=visit.name)] if visit.result.label == INDETERMINATE else []
        notes += [Caveat.OF_SCAN(visit=visit.name, note=note) for note in visit.result.notes if note not in shared]
    return notes + [Caveat.OF_BOTH(note=note) for note in shared]
