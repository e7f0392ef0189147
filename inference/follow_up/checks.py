"""When two scans are not compared. Each check raises InputError."""

from datetime import date
from typing import Any

from tumordet.core.errors import InputError
from tumordet.core.messages.follow_up import Refusal
from tumordet.core.messages.scans import UntrueGeometry
from tumordet.datasets.native import DicomSource
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult
from tumordet.inference.follow_up.registration import Alignment
from tumordet.reporting.follow_up.results import VisitName
from tumordet.reporting.masks import is_outlined

# docs/follow-up.md gives what one person's and two people's scans reach.
SAME_DETAIL_FROM = 0.6
SAME_OUTLINE_FROM = 0.95  # for scans that show no detail
ALIGNED_OUTLINE_FROM = 0.6  # a brain without its skull reaches this against the whole head
OVERLAP_FROM = 0.4


def check_scans(earlier: Scan, later: Scan, *, ignore_headers: bool) -> None:
    """What can be told before any model runs."""
    for visit, scan in (("earlier", earlier), ("later", later)):
        if scan.not_mri:
            raise InputError(scan.source, Refusal.NOT_READ(visit=visit))
        if why := next((note for note in scan.notes if isinstance(note.kind, UntrueGeometry)), None):
            raise InputError(scan.source, Refusal.UNTRUE_GEOMETRY(visit=visit, why=why))
        if not (scan.geometry and scan.geometry.oriented and scan.geometry.step):
            raise InputError(scan.source, Refusal.NO_GEOMETRY(visit=visit))
    if not ignore_headers:
        if patient_id(earlier) and patient_id(later) and patient_id(earlier) != patient_id(later):
            raise InputError(later.source, Refusal.OTHER_IDS())
        if (days := days_apart(earlier, later) or 0) < 0:
            raise InputError(later.source, Refusal.WRONG_ORDER(days=-days))
    if earlier.other_sequence != later.other_sequence:
        first, second = (scan.other_sequence or "taken for contrast T1" for scan in (earlier, later))
        raise InputError(later.source, Refusal.OTHER_SEQUENCES(earlier=first, later=second))


def check_result(visit: VisitName, result: ScanResult) -> None:
    if result.error or not result.slices:
        raise InputError(result.source, Refusal.NOT_READ(visit=visit))
    if not is_outlined(result):
        raise InputError(result.source, Refusal.NO_OUTLINES(visit=visit))
    if any(lesion.volume_ml is None for lesion in result.lesions):
        raise InputError(result.source, Refusal.NO_GEOMETRY(visit=visit))


def checked_alignment(source: str, alignment: Alignment | None) -> Alignment:
    """Equal IDs do not spare a pair this check, since anonymisers often give everyone the same."""
    if alignment is None or alignment.outline_agreement < ALIGNED_OUTLINE_FROM:
        raise InputError(source, Refusal.NOT_REGISTERED())
    if alignment.overlap < OVERLAP_FROM:
        raise InputError(source, Refusal.LITTLE_OVERLAP(percent=int(100 * alignment.overlap)))
    agreement, needed = alignment.detail_agreement, SAME_DETAIL_FROM
    if agreement is None:
        agreement, needed = alignment.outline_agreement, SAME_OUTLINE_FROM
    if agreement < needed:
        raise InputError(source, Refusal.OTHER_ANATOMY(agreement=agreement, needed=needed))
    return alignment


def days_apart(earlier: Scan, later: Scan) -> int | None:
    """By the DICOM study dates, where both scans have one."""
    try:
        first, second = (date.fromisoformat(str(_header(scan).get("StudyDate"))) for scan in (earlier, later))
    except ValueError:
        return None
    return (second - first).days


def _header(scan: Scan) -> Any:
    """The first DICOM dataset, or an empty mapping."""
    return scan.native.datasets[0] if isinstance(scan.native, DicomSource) else {}


def patient_id(scan: Scan) -> str | None:
    """Not `Scan.patient`, which without an ID stands on the study, and so differs between one person's visits."""
    return str(_header(scan).get("PatientID") or "").strip().casefold() or None
