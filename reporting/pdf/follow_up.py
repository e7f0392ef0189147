"""The PDF of a comparison: the changes, each lesion side by side, and how they were measured."""

from collections.abc import Iterator
from datetime import UTC, datetime

from reportlab.platypus import Flowable, KeepTogether

from tumordet.datasets.scan import Scan
from tumordet.detector.results import ScanResult
from tumordet.reporting.follow_up import wording
from tumordet.reporting.follow_up.picture import PICTURED_LESIONS, lesion_pairs
from tumordet.reporting.follow_up.results import Change, FollowUp, LesionChange
from tumordet.reporting.pdf.layout import BODY, HEADING, SMALL, TITLE, banner, build, one_at_a_time, panels, table
from tumordet.reporting.pdf.text import register_fonts, text
from tumordet.reporting.wording import counted, headline, ml_words, tier_words

REPORT_TITLE = "Brain MRI: automated comparison"
METHOD = (
    "The later scan was registered rigidly to the earlier, with a rotation of {degrees:.0f} degrees. Each volume is "
    "measured on its own scan's voxels. The diameters are the longest and the longest perpendicular to it, in the "
    "{plane} plane where their product is greatest, with both scans cut in the same planes. They span the whole "
    "outline, with any necrosis or cavity inside it. The noise floor covers moving and resampling a scan, but not "
    "another scanner, protocol or timing of the contrast agent. A qualified reader must see both studies."
)


def follow_up_pdf(
    earlier_scan: Scan, earlier_result: ScanResult, later_scan: Scan, later_result: ScanResult, follow_up: FollowUp
) -> bytes:
    pairs = list(lesion_pairs(earlier_scan, earlier_result, later_scan, later_result, follow_up))
    with one_at_a_time:
        register_fonts()
        story = [*_opening(earlier_result, later_result, follow_up), *_tables(follow_up)]
        for change, earlier, later in pairs:
            title = f"Lesion {change.number}" if change else "The middle of the head"
            words = text(wording.lesion_line(change), BODY) if change else []
            story.append(KeepTogether([*text(title, HEADING), *words, panels({"Earlier": earlier, "Later": later})]))
        if (unpictured := len(follow_up.lesions) - PICTURED_LESIONS) > 0:
            story += text(f"Lesions that are not pictured: {unpictured}.", SMALL)
        return build([*story, _method(follow_up)], REPORT_TITLE)


def _opening(earlier: ScanResult, later: ScanResult, follow_up: FollowUp) -> Iterator[Flowable]:
    yield from text(REPORT_TITLE, TITLE)
    yield from text(f"Made {datetime.now(UTC):%Y-%m-%d %H:%M} UTC. This is not a diagnosis.", SMALL)
    unsure = any(change.status == "not_comparable" for change in follow_up.lesions)
    tier = "low" if unsure or "low" in (earlier.confidence, later.confidence) else "high"
    yield banner(wording.headline(follow_up), f"{wording.floor_line(follow_up)} {wording.NO_CATEGORY}", tier)
    for visit, result in (("Earlier", earlier), ("Later", later)):
        yield from text(f"{visit}: {result.source}. {headline(result)}; {tier_words(result)}.", BODY)
    if follow_up.days_apart is not None:
        yield from text(f"The scans are {counted(follow_up.days_apart, 'day')} apart.", BODY)
    yield from text("\n".join(follow_up.notes), BODY)


def _tables(follow_up: FollowUp) -> Iterator[Flowable]:
    if not follow_up.lesions:
        return
    volumes = [[str(change.number), wording.kind_words(change), *_volume_cells(change)] for change in follow_up.lesions]
    if follow_up.total and len(volumes) > 1:
        volumes.append(["All", "", *_volume_cells(follow_up.total)])
    yield from text("Volumes", HEADING)
    yield table(["No.", "Closest type", "Earlier", "Later", "Change", "Status"], volumes, [5, 27, 10, 10, 20, 28])
    yield from text("Perpendicular diameters and their product", HEADING)
    yield table(["No.", "Earlier", "Later", "Change"], list(map(_diameter_cells, follow_up.lesions)), [5, 40, 40, 15])


def _volume_cells(change: Change) -> list[str]:
    sizes = [
        ml_words(volume) if volume else wording.absence_words(change) for volume in (change.earlier_ml, change.later_ml)
    ]
    remarks = [wording.course_words(change), *change.remarks] if isinstance(change, LesionChange) else []
    return [*sizes, wording.difference_words(change), "; ".join(filter(None, [wording.status_words(change), *remarks]))]


def _diameter_cells(change: LesionChange) -> list[str]:
    share = change.product_change_percent
    sizes = [
        wording.diameters_words(lesions) or wording.absence_words(change) for lesions in (change.earlier, change.later)
    ]
    return [str(change.number), *sizes, "" if share is None else wording.signed_percent(share)]


def _method(follow_up: FollowUp) -> Flowable:
    lines = [METHOD.format(degrees=follow_up.registration.rotation_degrees, plane=follow_up.plane)]
    if model := follow_up.model:
        lines.append(f"Model {model.name} ({model.kind}), version {model.digest}, run by tumordet {model.tumordet}.")
    return KeepTogether([*text("Method and limits", HEADING), *text("\n".join(lines), SMALL)])
