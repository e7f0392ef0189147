"""Results in words, the same in the terminal and in pictures. For people, slices are counted from 1."""

from collections import Counter
from collections.abc import Iterable

from tumordet.core.boxes import Box
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.detector.results import INDETERMINATE, Confidence, Finding, Lesion, ScanResult, SliceResult, confidence_of

NOTICE = "Research software, not a medical device."
TIERS = {
    "high": "high confidence",
    "moderate": "moderate confidence: flagged, check it",
    "low": "low confidence: needs expert review",
}


def label_words(label: str) -> str:
    return {NO_TUMOR: "no tumour found", UNTYPED: "tumour"}.get(label, label)


def whole_percent(probability: float) -> int:
    """The nearest percent, but never rounded up to certainty, nor into a higher tier of confidence."""
    nearest = int(probability * 100 + 0.5)
    return min(nearest - (confidence_of(nearest / 100) != confidence_of(probability)), 99)


def percent(probability: float) -> str:
    """A probability, as every output shows it."""
    return f"{whole_percent(probability)}%"


def headline(result: ScanResult | SliceResult) -> str:
    """The answer. A type is only ever the closest of those that the model knows."""
    if result.label is None:
        return "Not read"
    if result.label == INDETERMINATE:
        return "Indeterminate"
    if result.label == NO_TUMOR:
        return "No tumour found"
    if result.label == UNTYPED:
        return "Tumour, of no given type"
    types = len(result.probabilities) - 1
    return f"Tumour, closest of {types} types: {result.label}" if types > 1 else f"Tumour: {result.label}"


def tier_words(result: ScanResult | SliceResult) -> str:
    """Such as "high confidence (97%)". The figure is left out where something else than it lowered the tier."""
    if result.confidence is None:
        return ""
    probability = result.probabilities.get(result.label or "", 1 - result.probabilities[NO_TUMOR])
    unsure = result.confidence != "high" and result.label in (NO_TUMOR, INDETERMINATE)
    if unsure or confidence_of(probability) != result.confidence:
        return TIERS[result.confidence]
    return TIERS[result.confidence].replace("confidence", f"confidence ({percent(probability)})")


def percent_with_reason(probability: float, confidence: Confidence, slices: Iterable[SliceResult]) -> str:
    """The percent to show beside the tier of something found in these slices.

    Where the tier is lower than the percent alone gives, the reason follows: "low, 81%" would contradict itself.
    """
    if confidence_of(probability) == confidence:
        return percent(probability)
    notes = Counter(one.note for one in slices if one.note)
    return f"{percent(probability)} (but {notes.most_common(1)[0][0] if notes else 'see the notes'})"


def finding_words(finding: Finding) -> str:
    """The type, the probability of a tumour of that type, and the area where millimetres are known."""
    area = f", {finding.area_mm2:,.0f} mm²" if finding.area_mm2 else ""
    return f"{label_words(finding.label)} {percent(finding.typed_score)}{area}"


def box_words(box: Box) -> str:
    return f"box of {box[2] - box[0]:.0f} by {box[3] - box[1]:.0f} pixels"


def ml_words(volume_ml: float) -> str:
    return f"{volume_ml:.{1 if volume_ml >= 1 else 3 if 0 < volume_ml < 0.01 else 2}f} ml"


def volume_words(lesion: Lesion) -> str:
    return ml_words(lesion.volume_ml) if lesion.volume_ml else ""


def diameter_words(lesion: Lesion) -> str:
    diameter = lesion.diameter_mm or lesion.in_plane_diameter_mm
    return f"{diameter:.0f} mm across" if diameter else ""


def slices_words(lesion: Lesion) -> str:
    first, last = lesion.first_slice + 1, lesion.last_slice + 1
    return f"slice {first}" if first == last else f"slices {first} to {last}"


def lesion_name(lesion: Lesion) -> str:
    return f"Lesion {lesion.number}: {label_words(lesion.label)}"


def lesion_words(lesion: Lesion) -> str:
    sizes = [volume_words(lesion), diameter_words(lesion), slices_words(lesion)]
    return ", ".join(filter(None, [label_words(lesion.label), lesion.side, *sizes, f"{lesion.confidence} confidence"]))


def lesion_lines(result: ScanResult, most: int = 8) -> list[str]:
    lines = [f"Lesion {lesion.number}: {lesion_words(lesion)}" for lesion in result.lesions[:most]]
    more = len(result.lesions) - most
    return [*lines, f"and {more} more, listed in results.json"] if more > 0 else lines


def printable(text: str) -> str:
    """A file name as one line of valid text: control characters and undecodable bytes are spelt as escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def failure_line(result: ScanResult) -> str:
    return f"error: {printable(result.error or '')}"


def summary_lines(result: ScanResult) -> list[str]:
    """A scan's answer on one line, and under it the lesions, notes and what was not assessed."""
    details = [*lesion_lines(result), *result.notes, *(f"Not assessed: {what}" for what in result.not_assessed)]
    return [
        printable(line)
        for line in (
            f"{result.source}: {headline(result)}; {tier_words(result)}",
            *(f"  {detail}" for detail in details),
        )
    ]
