"""A stored case as a PDF, with its review."""

from functools import partial

from tumordet.detector.results import ScanResult
from tumordet.reporting.lesion_list import lesion_list
from tumordet.reporting.pdf.report import NOT_REVIEWED, REJECTED, Section, report_bytes
from tumordet.reporting.wording import label_words
from tumordet.server.cases import Case
from tumordet.server.reviews import Review
from tumordet.server.service import Service


def case_report(service: Service, case: Case) -> bytes:
    standing = "Reviewed by a reader." if case.reviewed else "The review is not complete."
    sections = (_section(service, case, number) for number in range(len(case.scans)))
    return report_bytes(
        sections, case.model, case.name, case.review.note, standing if case.review.revision else NOT_REVIEWED
    )


def _section(service: Service, case: Case, number: int) -> Section:
    result = case.scans[number]
    scan = None if result.error else service.store.scan(case.id, number)
    return Section(
        scan,
        result,
        heat=partial(service.detector.heat, scan) if scan and not service.no_heat(case) else lambda index: None,
        verdicts=_verdicts(case.review, number, result),
        boxes=[(drawn.slice, drawn.box, drawn.label) for drawn in case.review.boxes if drawn.scan == number],
        tumor_free=len({mark.slice for mark in case.review.tumor_free if mark.scan == number}),
    )


def _verdicts(review: Review, number: int, result: ScanResult) -> dict[int, str]:
    """The page gives a lesion one verdict, but through the API its slices may have different ones."""
    given = {(verdict.slice, verdict.finding): verdict for verdict in review.verdicts if verdict.scan == number}

    def words(part: tuple[int, int], label: str) -> str:
        if part not in given:
            return "not reviewed"
        if given[part].decision == "reject":
            return REJECTED
        chosen = given[part].label or result.slices[part[0]].findings[part[1]].label
        return "accepted" if chosen == label else f"changed to {label_words(chosen)}"

    rows = [row for row in lesion_list(result) if row.parts]
    return {row.number: "; ".join(sorted({words(part, row.label) for part in row.parts})) for row in rows}
