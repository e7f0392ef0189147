"""A case's current answer as files: the PDF report, and each scan's mask."""

from dataclasses import replace
from functools import partial

from tumordet.core.boxes import filled_box
from tumordet.core.messages.common import Common
from tumordet.detector.results import Rle
from tumordet.reporting.masks import mask_files
from tumordet.reporting.pdf.report import NOT_REVIEWED, Section, report_bytes
from tumordet.server.cases import Case
from tumordet.server.errors import ConflictError
from tumordet.server.review.answer import reviewed_result
from tumordet.server.service import Service
from tumordet.server.store.case_store import Store
from tumordet.server.store.grids import nifti_source


def case_report(service: Service, case: Case) -> bytes:
    """The most serious scan comes first, so that the first page gives the case's answer."""
    standing = "Reviewed by a reader." if case.reviewed else "The review is not complete."
    order = sorted(range(len(case.scans)), key=lambda number: number != case.most_serious)
    sections = (_section(service, case, number) for number in order)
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
        answer=case.answers[number],
        tumor_free=len({mark.slice for mark in case.review.tumor_free if mark.scan == number}),
    )


def scan_mask(store: Store, case: Case, number: int, *, reviewed: bool) -> tuple[str, bytes]:
    """The ending of the file's name, and its content. A box that the reader drew is filled."""
    scan, result = store.scan(case.id, number), case.scans[number]
    if reviewed:
        answer = case.answers[number].model_copy(deep=True)
        for _, finding in (placed for row in answer.lesions if row.origin == "box" for placed in row.findings):
            finding.mask = Rle.encode(filled_box(finding.box, scan.pixels.shape[1:]))
        result = reviewed_result(result, answer)
    native = nifti_source(scan, store.input(case.id, number).grid)
    files, notes = mask_files(replace(scan, native=native), result, case.model)
    if not files:
        raise ConflictError(Common.VERBATIM(text=str(notes[0])))
    return files.popitem()
