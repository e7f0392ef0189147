"""A slice with its findings drawn on it. Pictures are RGB uint8; the `draw_` pieces change theirs in place."""

import cv2
import numpy as np

from tumordet.core.boxes import Box, box_iou
from tumordet.datasets.labelled.labels import NO_TUMOR, Annotation
from tumordet.datasets.scan import Scan
from tumordet.detector.results import Finding, ScanResult, SliceResult
from tumordet.reporting.lettering import GREY, INK, WHITE, Colour, Line, captioned, draw_tag, tag_size
from tumordet.reporting.view import PICTURE_SIDE, View
from tumordet.reporting.wording import NOTICE, finding_words, headline, tier_words

# Told apart under the common kinds of colour blindness, and bright enough for a dark scan.
PALETTE: list[Colour] = [
    (255, 176, 0),
    (86, 200, 255),
    (255, 125, 200),
    (60, 220, 160),
    (240, 228, 66),
    (170, 150, 255),
]
TIER_COLOURS: dict[str | None, Colour] = {"high": WHITE, "moderate": (255, 205, 90), "low": (255, 130, 115)}


def colour_of(label: str, result: ScanResult | SliceResult) -> Colour:
    """By the class's place among the model's; the first colour for a tumour without a type."""
    classes = [name for name in result.probabilities if name != NO_TUMOR]
    return PALETTE[classes.index(label) % len(PALETTE) if label in classes else 0]


def numbered_colour(number: int) -> Colour:
    """For telling lesions apart, whatever their type."""
    return PALETTE[(number - 1) % len(PALETTE)]


def text_size(picture: np.ndarray) -> int:
    return max(12, round(max(picture.shape[:2]) / 40))


def draw_outline(picture: np.ndarray, mask: np.ndarray, colour: Colour) -> None:
    """The border of a bool mask the size of the picture. The inside stays as it is, to be judged."""
    contours, _ = cv2.findContours(np.ascontiguousarray(mask, np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, contours, -1, colour, 2 if max(mask.shape) > 400 else 1, cv2.LINE_AA)


def draw_box(picture: np.ndarray, box: Box, colour: Colour, thickness: int = 1) -> None:
    x0, y0, x1, y1 = (round(edge) for edge in box)
    cv2.rectangle(picture, (x0, y0), (x1 - 1, y1 - 1), colour, thickness)


def draw_regions(picture: np.ndarray, view: View, regions: tuple[Annotation, ...], colour: Colour) -> None:
    """What a labelled set says: each region's outline, or its box where it has none."""
    for region in regions:
        if region.mask is None:
            draw_box(picture, view.box(region.box), colour)
        else:
            draw_outline(picture, view.mask(region.mask), colour)


def draw_findings(picture: np.ndarray, view: View, findings: list[tuple[Finding, Colour, str]]) -> None:
    """Box, outline and text of each. A text, unless empty, goes on the side of its box where it hides least."""
    taken = [view.box(finding.box) for finding, _, _ in findings]
    for (finding, colour, _), box in zip(findings, taken, strict=True):
        draw_box(picture, box, colour, 1 if finding.mask else 2)
        if finding.mask:
            draw_outline(picture, view.mask(finding.mask.decode()), colour)
    size = text_size(picture)
    for (_, colour, text), (x0, y0, x1, y1) in zip(findings, tuple(taken), strict=True):
        if text:
            extent = width, height = tag_size(text, size)
            corners = [(x0, y0 - height - 3), (x0, y1 + 3), (x1 + 3, y0), (x0 - width - 3, y0), (x1 + 3, y1 - height)]
            starts = np.clip(corners, 0, np.maximum(np.subtract((view.width, view.height), extent), 0))
            places = np.hstack([starts, starts + extent])
            taken.append(tuple(places[box_iou(places, np.array(taken)).sum(1).argmin()]))
            draw_tag(picture, text, taken[-1][:2], size, INK, colour)


def draw_heat(picture: np.ndarray, heat: np.ndarray) -> None:
    """Blend in a map from 0 to 1 the size of the picture. Cold places keep their grey."""
    level = cv2.convertScaleAbs(heat, alpha=255)
    colours = cv2.cvtColor(cv2.applyColorMap(level, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
    weight = (0.55 * np.clip(3 * heat, 0, 1)).astype(np.float32)
    picture[:] = cv2.blendLinear(picture, colours, 1 - weight, weight)


def draw_marks(picture: np.ndarray, marks: dict[str, str]) -> None:
    """R and L, or the other directions' letters, at the edges that `marks` names."""
    (height, width), size = picture.shape[:2], text_size(picture) + 2
    x, y = (width - 1.2 * size) / 2, (height - 1.4 * size) / 2
    places = {"left": (0, y), "right": (width, y), "top": (x, 0), "bottom": (x, height)}
    for edge, letter in marks.items():
        draw_tag(picture, letter, places[edge], size, WHITE)


def draw_slice(view: View, result: SliceResult, heat: np.ndarray | None = None) -> np.ndarray:
    """The slice with its findings and marks, and no caption. `heat` is in the slice's pixels as given."""
    picture = view.image(result.index)
    if heat is not None:
        draw_heat(picture, view.plane(heat))
    draw_marks(picture, view.marks)
    draw_findings(picture, view, [(one, colour_of(one.label, result), finding_words(one)) for one in result.findings])
    return picture


def caption(result: ScanResult | SliceResult, details: list[str]) -> list[Line]:
    """The answer and its tier, then smaller lines."""
    tier = tier_words(result)
    return [
        (headline(result), 22, WHITE),
        (tier[:1].upper() + tier[1:], 17, TIER_COLOURS[result.confidence]),
        *((detail, 15, WHITE) for detail in details),
        (NOTICE, 13, GREY),
    ]


def draw_overlay(scan: Scan, result: SliceResult, side: int = PICTURE_SIDE) -> np.ndarray:
    """The slice with box, outline, type and score, above the answer in words."""
    notes = [*map(str, scan.notes), *([f"In doubt: {result.note}."] if result.note else [])]
    return captioned(draw_slice(View.of(scan, side), result), caption(result, notes))
