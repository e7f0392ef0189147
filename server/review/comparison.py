"""Comparing the current answers of two cases, as `tumordet compare` does for two scans."""

from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from tumordet.core.errors import InputError
from tumordet.core.messages.server import Comparing
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult
from tumordet.reporting.follow_up import wording
from tumordet.reporting.follow_up.results import FollowUp
from tumordet.server.cases import Case
from tumordet.server.errors import UnfitError
from tumordet.server.review.answer import reviewed_result
from tumordet.server.service import Service

HEADINGS = ["No.", "Lesion", "Volume", "Earlier diameters", "Later diameters"]


class Pairing(BaseModel):
    earlier: str = Field(description="The id of the case of the earlier visit.")
    earlier_scan: int | None = Field(None, ge=0, description="Needed only where that case holds several volumes.")
    later_scan: int | None = Field(None, ge=0)
    ignore_ids: bool = Field(False, description="For one person's scans that were anonymised under two patient IDs.")


class Comparison(FollowUp):
    """The fields of follow_up.json, and the same in words."""

    headline: str
    table: list[list[str]] = Field(description="Its first row holds the headings.")
    remarks: list[str]


@dataclass(frozen=True)
class _Visit:
    case: Case
    number: int
    scan: Scan
    result: ScanResult


def compare_cases(
    service: Service, later_id: str, pairing: Pairing
) -> tuple[Scan, ScanResult, Scan, ScanResult, FollowUp]:
    """The earlier scan and its answer, the later and its answer, and their comparison. Raises UnfitError."""
    from tumordet.inference.follow_up import compare

    earlier = _visit(service, pairing.earlier, pairing.earlier_scan, "earlier")
    later = _visit(service, later_id, pairing.later_scan, "later")
    if (earlier.case.id, earlier.number) == (later.case.id, later.number):
        raise UnfitError(Comparing.SAME_SCAN())
    tags = {service.store.input(one.case.id, one.number).patient_tag for one in (earlier, later)} - {None}
    if len(tags) > 1 and not pairing.ignore_ids:
        raise UnfitError(Comparing.OTHER_PATIENT())
    visits = earlier.scan, earlier.result, later.scan, later.result
    key = tuple((one.case.id, one.case.name, one.number, one.case.review.revision) for one in (earlier, later))
    if (follow_up := service.latest_comparison.get(key)) is None:  # the page asks for several files of one
        try:
            follow_up = compare(*visits)
        except InputError as error:
            raise UnfitError(error.cause) from error
        follow_up.notes += _caveats(earlier, later)
        service.latest_comparison.clear()
        service.latest_comparison[key] = follow_up
    return *visits, follow_up


def _visit(service: Service, case_id: str, number: int | None, which: str) -> _Visit:
    case = service.read_case(case_id)
    if number is None:
        volumes = [position for position, result in enumerate(case.scans) if len(result.slices) > 1]
        if len(volumes) != 1:
            raise UnfitError((Comparing.SEVERAL_VOLUMES if volumes else Comparing.NO_VOLUME)(which=which))
        (number,) = volumes
    scan, answer = service.store.scan(case_id, number), case.answers[number]
    for row in answer.lesions:
        if row.origin == "box":
            raise UnfitError(Comparing.ONLY_A_BOX(number=row.number, which=which))
    result = reviewed_result(case.scans[number], answer).model_copy(update={"source": case.name})
    return _Visit(case, number, replace(scan, source=case.name), result)


def _caveats(earlier: _Visit, later: _Visit) -> list[str]:
    notes = [
        (Comparing.REVIEWED if one.case.answers[one.number].reviewed else Comparing.NOT_REVIEWED)(which=which)
        for which, one in (("earlier", earlier), ("later", later))
    ]
    notes += [Comparing.OTHER_MODELS()] if earlier.case.model.digest != later.case.model.digest else []
    return list(map(str, notes))


def in_words(follow_up: FollowUp) -> Comparison:
    rows = [
        [
            str(change.number),
            wording.kind_words(change),
            "; ".join(filter(None, [wording.change_words(change), wording.course_words(change), *change.remarks])),
            *(wording.diameters_words(one) or wording.absence_words(change) for one in (change.earlier, change.later)),
        ]
        for change in follow_up.lesions
    ]
    totals = [f"{line}." for line in wording.total_lines(follow_up)]
    remarks = [*totals, *follow_up.notes, wording.floor_line(follow_up), wording.NO_CATEGORY]
    return Comparison(**dict(follow_up), headline=wording.headline(follow_up), table=[HEADINGS, *rows], remarks=remarks)
