"""The PDF report: the answer, measurements, pictures, the review, and the model with its limits."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from reportlab.platypus import CondPageBreak, Flowable, KeepTogether, Spacer

from tumordet.datasets.scan import Scan
from tumordet.detector.results import ModelInfo, ScanResult, SliceResult
from tumordet.reporting import overlay
from tumordet.reporting.contact_sheet import key_slices
from tumordet.reporting.lesion_list import Answer, Row, lesion_list, model_answer
from tumordet.reporting.lettering import GREY, INK, WHITE, draw_tag
from tumordet.reporting.pdf.layout import BODY, HEADING, NAME, SMALL, TITLE, banner, build, one_at_a_time, panels, table
from tumordet.reporting.pdf.text import register_fonts, text
from tumordet.reporting.view import View
from tumordet.reporting.wording import headline, label_words, percent, tier_words

_TRAINING_FACTS = ("split", "fold", "slices", "held_out_slices", "minutes", "device", "init")
Heat = Callable[[int], np.ndarray | None]  # from a slice's index to its heat map, in the pixels as given

PICTURED_SLICES = 6
NOTE_HEADING = HEADING.clone("note", keepWithNext=False)  # a long note would take its heading to a new page
NOT_REVIEWED = "Not reviewed by a reader."
REPORT_TITLE = "Brain MRI: automated reading"
LIMITS = (
    "The model reads contrast-enhanced T1 scans. It knows only these types: {classes}. Anything else, "
    "such as a metastasis, an abscess or a scar, is given the closest of them or is missed. “No tumour found” does not "
    "mean that the scan is normal. Sizes come from automatic outlines, unless a reader corrected them. "
    "A heat map shows where the model looked, not how far a tumour reaches. "
    "A qualified reader must see the whole study."
)


@dataclass(frozen=True)
class Section:
    """One scan's part of a report."""

    scan: Scan | None  # None for an input that could not be read
    result: ScanResult  # the model's
    heat: Heat  # asked only for the slices that are pictured
    answer: Answer | None = None  # after a review; by default the model's
    tumor_free: int = 0  # the number of slices that the reader marked so


def report_bytes(
    sections: Iterable[Section], model_info: ModelInfo, name: str = "", note: str = "", standing: str = NOT_REVIEWED
) -> bytes:
    """A report on a case of one scan or more. `name` and `note` are the reader's; `standing` is of the review."""
    with one_at_a_time:
        register_fonts()
        made = f"Made {datetime.now(UTC):%Y-%m-%d %H:%M} UTC. This is not a diagnosis. {standing}"
        story = [*text(REPORT_TITLE, TITLE), *text(name, NAME), *text(made, SMALL)]
        for section in sections:
            story += _section(section)
        if note.strip():
            story += [CondPageBreak(60), *text("The reader's note", NOTE_HEADING), *text(note, BODY)]
        return build([*story, *_model(model_info)], REPORT_TITLE)


def _section(section: Section) -> Iterator[Flowable]:
    scan, result = section.scan, section.result
    answer, tier = section.answer or model_answer(result), tier_words(result)
    is_models = answer.by == "model" and answer.label == result.label
    whose = (
        "The model's answer" if is_models else "The reader's answer" if answer.by == "reader" else "The answer so far"
    )
    yield CondPageBreak(150)
    yield Spacer(0, 12)
    yield from text(f"{whose} for {result.source}{_extent(scan) if scan else ''}", SMALL)
    if is_models:
        yield banner(answer.headline, result.error or tier[:1].upper() + tier[1:], result.confidence)
    else:
        detail = "Given by the reader" if answer.reviewed else "The review of this scan is not complete"
        yield banner(answer.headline, detail, "high" if answer.reviewed else "moderate")
        yield from text(f"The model's answer was: {headline(result)}; {tier}.", BODY)
    if scan is None:
        return
    chances = ", ".join(f"{label_words(name)} {percent(value)}" for name, value in result.probabilities.items())
    yield from text(f"The model's probabilities: {chances}.", BODY)
    yield from text("\n".join([*result.notes, *(f"Not assessed: {other}" for other in result.not_assessed)]), BODY)

    if answer.lesions:
        yield from text("Findings", HEADING)
        headings = ["No.", "Type", "Size", "Place", "Review", "The model's closest type"]
        yield table(headings, list(_findings(result, answer.lesions)), [4.5, 13, 22, 22, 19, 25])
    if section.tumor_free:
        yield from text(f"Slices that the reader marked as free of tumour: {section.tumor_free} of {len(scan)}.", BODY)

    shown = [row for row in answer.lesions if row.findings and (row.is_counted or row.origin == "model")]
    keys = list(dict.fromkeys(row.key_slice for row in sorted(shown, key=lambda row: not row.is_counted)))
    view = View.of(scan, 640)
    for index in keys[:PICTURED_SLICES] or key_slices(result):
        title = f"Slice {index + 1} of {len(scan)}" + ("" if keys else ", the one most like a tumour")
        pictures = _pictures(section, view, result.slices[index], shown)
        yield KeepTogether([*text(title if len(scan) > 1 else "Pictures", HEADING), panels(pictures)])
    if len(keys) > PICTURED_SLICES:
        yield from text(f"Slices with findings that are not pictured: {len(keys) - PICTURED_SLICES}.", SMALL)


def _extent(scan: Scan) -> str:
    count, rows, columns = scan.pixels.shape
    spacing = f" of {scan.spacing[1]:.2f} by {scan.spacing[0]:.2f} mm" if scan.spacing else ", of unknown size"
    slices = f"{count} slices (counted from 1), " if count > 1 else ""
    return f": {slices}{columns} by {rows} pixels{spacing}."


def _findings(result: ScanResult, rows: list[Row]) -> Iterator[list[str]]:
    models = {row.id: f"{label_words(row.label)}, {row.probability}, {row.confidence}" for row in lesion_list(result)}
    for row in rows:
        label = "none" if row.decision == "reject" else label_words(row.label)
        yield [str(row.number), label, row.size, row.place, row.review, models.get(row.id, "")]


def _pictures(section: Section, view: View, result: SliceResult, rows: list[Row]) -> dict[str, np.ndarray]:
    """Lettering is large, since these are printed small."""
    plain = view.image(result.index)
    for edge, x in (("left", 0), ("right", view.width)):
        if view.marks:
            draw_tag(plain, view.marks[edge], (x, view.height / 2 - 25), 36, WHITE)
    outlined, heated, whole = plain.copy(), plain.copy(), plain.copy()
    heat = section.heat(result.index)
    if heat is not None:
        overlay.draw_heat(heated, view.plane(heat))

    for row in rows:
        colour = overlay.colour_of(row.label, result) if row.is_counted else GREY
        for finding in (finding for index, finding in row.findings if index == result.index):
            if finding.mask and row.is_counted:
                for picture in (outlined, whole):
                    overlay.draw_outline(picture, view.mask(finding.mask.decode()), colour)
            x0, y0, _, y1 = box = view.box(finding.box)
            words = f"{row.number} {label_words(row.label) if row.is_counted else 'rejected'}"
            overlay.draw_box(whole, box, colour, 3)
            draw_tag(whole, words, (x0, y0 - 48 if y0 > 48 else y1 + 3), 32, INK, colour)
    heat_title = "No heat map is available" if heat is None else "Heat map"
    return {"Input": plain, "Outline": outlined, heat_title: heated, "Overlay": whole}


def _model(info: ModelInfo) -> list[Flowable]:
    facts = {key: info.training[key] for key in _TRAINING_FACTS if info.training.get(key) is not None}
    training = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items())
    lines = [f"Model {info.name} ({info.kind}), version {info.digest}, run by tumordet {info.tumordet}."]
    lines += [f"Training: {training}."] if training else []
    limits = LIMITS.format(classes=", ".join(map(label_words, info.classes)))
    return [KeepTogether([*text("Model and limits", HEADING), *text("\n".join([*lines, limits]), SMALL)])]
