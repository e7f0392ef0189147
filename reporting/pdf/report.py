"""The PDF report: the answer, measurements, pictures, the review, and the model with its limits."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from reportlab.platypus import CondPageBreak, Flowable, KeepTogether, Spacer

from tumordet.core.boxes import Box
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ModelInfo, ScanResult, SliceResult
from tumordet.reporting import overlay
from tumordet.reporting.contact_sheet import key_slices
from tumordet.reporting.lesion_list import Row, lesion_list
from tumordet.reporting.lettering import GREY, INK, WHITE, draw_tag
from tumordet.reporting.pdf.layout import BODY, HEADING, NAME, SMALL, TITLE, banner, build, panels, table
from tumordet.reporting.pdf.text import register_fonts, text
from tumordet.reporting.view import View
from tumordet.reporting.wording import box_words, headline, label_words, percent, tier_words

Heat = Callable[[int], np.ndarray | None]  # from a slice's index to its heat map, in the pixels as given

PICTURED_SLICES = 6
NOT_REVIEWED, REJECTED = "Not reviewed by a reader.", "rejected"
REPORT_TITLE = "Brain MRI: automated reading"
LIMITS = (
    "The model reads contrast-enhanced T1 slices one at a time. It knows only these types: {classes}. Anything else, "
    "such as a metastasis, an abscess or a scar, is given the closest of them or is missed. “No tumour found” does not "
    "mean that the scan is normal. Sizes come from automatic outlines. A heat map shows where the model looked, not "
    "how far a tumour reaches. A qualified reader must see the whole study."
)

_one_at_a_time = threading.Lock()  # ReportLab's fonts cannot serve two documents at once


@dataclass(frozen=True)
class Section:
    """One scan's part of a report."""

    scan: Scan | None  # None for an input that could not be read
    result: ScanResult
    heat: Heat  # asked only for the slices that are pictured
    verdicts: dict[int, str] = field(default_factory=dict)  # the reader's, by the number of the row
    boxes: list[tuple[int, Box, str]] = field(default_factory=list)  # drawn by the reader: slice, box and type
    tumor_free: int = 0  # the number of slices that the reader marked so


def report_bytes(
    sections: Iterable[Section], model_info: ModelInfo, name: str = "", note: str = "", standing: str = NOT_REVIEWED
) -> bytes:
    """A report on a case of one scan or more. `name` and `note` are the reader's; `standing` is of the review."""
    with _one_at_a_time:
        register_fonts()
        made = f"Made {datetime.now(UTC):%Y-%m-%d %H:%M} UTC. This is not a diagnosis. {standing}"
        story = [*text(REPORT_TITLE, TITLE), *text(name, NAME), *text(made, SMALL)]
        if note.strip():
            story += [*text("The reader's note", HEADING), *text(note, BODY)]
        for section in sections:
            story += _section(section)
        return build([*story, *_model(model_info)], REPORT_TITLE)


def _section(section: Section) -> Iterator[Flowable]:
    scan, result = section.scan, section.result
    tier = tier_words(result)
    yield CondPageBreak(150)
    yield Spacer(0, 12)
    yield from text(f"The model's answer for {result.source}{_extent(scan) if scan else ''}", SMALL)
    yield banner(headline(result), result.error or tier[:1].upper() + tier[1:], result.confidence)
    if scan is None:
        return
    chances = ", ".join(f"{label_words(name)} {percent(value)}" for name, value in result.probabilities.items())
    yield from text(f"Probabilities: {chances}.", BODY)
    yield from text("\n".join([*result.notes, *(f"Not assessed: {other}" for other in result.not_assessed)]), BODY)

    rows = lesion_list(result)
    if rows or section.boxes:
        yield from text("Findings", HEADING)
        headings = ["No.", "Closest type", "Confidence", "Size", "Place", "Review"]
        yield table(headings, list(_findings(section, rows)), [4.5, 14.5, 17, 25, 26, 20])
    if section.tumor_free:
        yield from text(f"Slices that the reader marked as free of tumour: {section.tumor_free} of {len(scan)}.", BODY)

    keys = list(dict.fromkeys([*(row.key_slice for row in rows if row.parts), *(box[0] for box in section.boxes)]))
    view = View.of(scan, 640)
    for index in keys[:PICTURED_SLICES] or key_slices(result):
        title = f"Slice {index + 1} of {len(scan)}" + ("" if keys else ", the one most like a tumour")
        pictures = _pictures(section, view, result.slices[index], rows)
        yield KeepTogether([*text(title if len(scan) > 1 else "Pictures", HEADING), panels(pictures)])
    if len(keys) > PICTURED_SLICES:
        yield from text(f"Slices with findings that are not pictured: {len(keys) - PICTURED_SLICES}.", SMALL)


def _extent(scan: Scan) -> str:
    count, rows, columns = scan.pixels.shape
    spacing = f" of {scan.spacing[1]:.2f} by {scan.spacing[0]:.2f} mm" if scan.spacing else ", of unknown size"
    slices = f"{count} slices (counted from 1), " if count > 1 else ""
    return f": {slices}{columns} by {rows} pixels{spacing}."


def _findings(section: Section, rows: list[Row]) -> Iterator[list[str]]:
    for row in rows:
        verdict = section.verdicts.get(row.number, "not reviewed" if row.parts else "set aside")
        tier = f"{row.confidence}, {row.probability}"
        yield [str(row.number), label_words(row.label), tier, row.size, row.place, verdict]
    for index, box, label in section.boxes:
        yield ["+", label_words(label), "", box_words(box), f"slice {index + 1}", "drawn by the reader"]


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

    def mark(box: Box, words: str, colour: tuple[int, int, int]) -> None:
        x0, y0, _, y1 = placed = view.box(box)
        overlay.draw_box(whole, placed, colour, 3)
        draw_tag(whole, words, (x0, y0 - 48 if y0 > 48 else y1 + 3), 32, INK, colour)

    for row in rows:
        for finding in (result.findings[position] for index, position in row.parts if index == result.index):
            rejected = section.verdicts.get(row.number) == REJECTED
            colour = GREY if rejected else overlay.colour_of(row.label, result)
            if finding.mask:
                for picture in (outlined, whole):
                    overlay.draw_outline(picture, view.mask(finding.mask.decode()), colour)
            mark(finding.box, f"{row.number} {REJECTED if rejected else label_words(row.label)}", colour)
    for index, box, label in section.boxes:
        if index == result.index:
            mark(box, f"+ {label_words(label)}", WHITE)
    heat_title = "No heat map is available" if heat is None else "Heat map (Grad-CAM)"
    return {"Input": plain, "Outline": outlined, heat_title: heated, "Overlay": whole}


def _model(info: ModelInfo) -> list[Flowable]:
    facts = {key: value for key, value in info.training.items() if isinstance(value, str | int | float)}
    training = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items())
    lines = [f"Model {info.name} ({info.kind}), version {info.digest}, run by tumordet {info.tumordet}."]
    lines += [f"Training: {training}."] if training else []
    limits = LIMITS.format(classes=", ".join(map(label_words, info.classes)))
    return [KeepTogether([*text("Model and limits", HEADING), *text("\n".join([*lines, limits]), SMALL)])]
