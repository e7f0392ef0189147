"""A comparison in words, the same in the terminal, the picture and the PDF."""

from collections import Counter

from tumordet.reporting.follow_up.results import Change, FollowUp, LesionChange, MeasuredLesion
from tumordet.reporting.wording import counted, label_words, ml_words, printable

NO_CATEGORY = "No response category is given: that is the reader's judgement."


def status_words(change: Change) -> str:
    if change.status == "changed":
        return "larger" if (change.change_ml or 0) > 0 else "smaller"
    return {"within_noise": "within the noise floor", "not_comparable": "not comparable"}.get(
        change.status, change.status
    )


def headline(follow_up: FollowUp) -> str:
    """Such as "3 lesions: 1 larger, 2 new"."""
    if not follow_up.lesions:
        unsure = any(visit.label != "no_tumor" for visit in (follow_up.earlier, follow_up.later))
        return "Indeterminate: no lesion was outlined to compare" if unsure else "No lesion found in either scan"
    counts = ", ".join(f"{count} {words}" for words, count in Counter(map(status_words, follow_up.lesions)).items())
    return f"{counted(len(follow_up.lesions), 'lesion')}: {counts}"


def difference_words(change: Change) -> str:
    """Such as "+2.1 ml (+35%)"; empty where no difference can be stated."""
    if change.change_ml is None:
        return ""
    share = "" if change.change_percent is None else f" ({signed_percent(change.change_percent)})"
    return f"{'-' if change.change_ml < 0 else '+'}{ml_words(abs(change.change_ml))}{share}"


def signed_percent(value: float) -> str:
    """A lesion that is still there never reads as -100%."""
    return f"{round(value) if value <= -100 else max(round(value), -99):+d}%"


def course_words(change: LesionChange) -> str:
    before, after = len(change.earlier), len(change.later)
    if not before or not after or before == after == 1:
        return ""
    return f"{before} lesions merged" if after == 1 else f"split into {after}" if before == 1 else "regrouped"


def kind_words(change: LesionChange) -> str:
    """The type and side of the leading lesion, at the last visit that shows it."""
    leading = (change.later or change.earlier)[0]
    return ", ".join(filter(None, [label_words(leading.label), leading.side, f"{leading.confidence} confidence"]))


def diameters_words(lesions: list[MeasuredLesion]) -> str:
    """Such as "31 x 24 mm = 744 mm²". The products of several lesions are summed."""
    pairs = " + ".join(f"{lesion.long_mm:.1f} x {lesion.perpendicular_mm:.1f}" for lesion in lesions)
    return f"{pairs} mm = {sum(lesion.product_mm2 for lesion in lesions):,.0f} mm²" if lesions else ""


def absence_words(change: Change) -> str:
    """For the size at a visit that has no lesion at this place."""
    return "unknown" if change.status == "not_comparable" else "none"


def change_words(change: Change) -> str:
    """Such as "larger, from 6.0 ml to 8.1 ml, +2.1 ml (+35%)"."""
    before, after = change.earlier_ml, change.later_ml
    if before and after:
        sizes = f"from {ml_words(before)} to {ml_words(after)}, {difference_words(change)}".removesuffix(", ")
    else:
        sizes = f"{ml_words(after)} in the later scan" if after else f"{ml_words(before or 0)} in the earlier scan"
    return f"{status_words(change)}, {sizes}"


def lesion_line(change: LesionChange) -> str:
    parts = [change_words(change), course_words(change), *change.remarks]
    return f"Lesion {change.number} ({kind_words(change)}): {'; '.join(filter(None, parts))}"


def diameters_line(change: LesionChange) -> str:
    before, after = (diameters_words(lesions) or absence_words(change) for lesions in (change.earlier, change.later))
    share = "" if change.product_change_percent is None else f" ({signed_percent(change.product_change_percent)})"
    return f"Diameters: from {before} to {after}{share}"


def floor_line(follow_up: FollowUp) -> str:
    floor = follow_up.noise_floor
    faint = [str(one.number) for one in follow_up.lesions if all(part.faint for part in (*one.earlier, *one.later))]
    line = f"A change of up to {floor.percent:g}% or {floor.ml:g} ml is within the noise floor."
    if faint and floor.faint_percent:
        line += (
            f" For a faint lesion ({', '.join(faint)}), whose edge is hard to place, it is {floor.faint_percent:g}%."
        )
    return line


def total_lines(follow_up: FollowUp) -> list[str]:
    """Nothing for one lesion, whose own line says it all."""
    several = follow_up.total and len(follow_up.lesions) > 1
    return [f"All lesions together: {change_words(follow_up.total)}"] if follow_up.total and several else []


def summary_lines(follow_up: FollowUp) -> list[str]:
    """The whole comparison, for a terminal."""
    apart = "" if follow_up.days_apart is None else f", {counted(follow_up.days_apart, 'day')} later"
    lines = [f"{follow_up.earlier.source} to {follow_up.later.source}{apart}", headline(follow_up)]
    for change in follow_up.lesions:
        lines += [f"  {lesion_line(change)}", f"    {diameters_line(change)}"]
    lines += [f"  {line}" for line in (*total_lines(follow_up), *follow_up.notes)]
    return [printable(line) for line in (*lines, floor_line(follow_up), NO_CATEGORY)]
