"""Choosing the series to read from each study."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.datasets.formats.dicom.frames import Frame
from tumordet.datasets.formats.dicom.series import Series, describe
from tumordet.datasets.formats.dicom.stacks import group_stacks
from tumordet.datasets.formats.dicom.volume import read_volume
from tumordet.datasets.scan import Scan
from tumordet.datasets.sequences import CONTRAST_T1, LOCALIZER, PREFERENCE, T1, UNKNOWN, other_than_contrast_t1


@dataclass(frozen=True)
class Choice:
    """The answer for one study: a series with the reason for it, or a refusal."""

    files: tuple[Path, ...]
    series: Series | None
    reason: str
    others: tuple[str, ...] = ()

    def read(self, frame: int | None, lost_files: bool) -> Scan:
        """`lost_files`: unreadable files lie among those of the series."""
        if self.series is None:
            raise InputError("", self.reason)
        scan = read_volume(self.series.frames, frame, lost_files)
        return replace(
            scan,
            other_sequence=other_than_contrast_t1(self.series.sequence),
            notes=(self.reason, *scan.notes),
            not_assessed=self.others,
        )


def choose(frames: list[Frame], wanted: str | None, *, each_series: bool = False) -> Iterator[Choice]:
    """One choice a study. `wanted` is a series' number, UID or description; `each_series` leaves none out."""
    studies: defaultdict[object, list[list[Frame]]] = defaultdict(list)
    for position, stack in enumerate(group_stacks(frames)):
        studies[position if each_series and not wanted else (stack[0].patient, stack[0].study)].append(stack)
    # A UID names one series among all studies, where a number or a description is looked for in each.
    with_uid = [stacks for stacks in studies.values() if any(stack[0].series == wanted for stack in stacks)]
    for stacks in with_uid or studies.values():
        try:
            yield _choose_in_study([describe(stack) for stack in stacks], wanted)
        except InputError as error:
            yield Choice((Path(error.source),), None, error.cause)


def _files(*series: Series) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(frame.path for one in series for frame in one.frames))


def _choose_in_study(study: list[Series], wanted: str | None) -> Choice:
    study.sort(key=lambda series: series.number.zfill(12))
    candidates = _matching(study, wanted) if wanted else study
    if wanted and len({series.frames[0].series for series in candidates}) != 1:
        fault = "matches several series" if candidates else "matches no series"
        return Choice(_files(*study), None, f'--series "{wanted}" {fault}: {"; ".join(map(str, candidates or study))}')
    if any(all(series.frames[0].shape) and not series.is_converted for series in candidates):
        candidates = [series for series in candidates if not series.is_converted]  # forms and dose reports
    readable = [series for series in candidates if not series.refusal]
    if not readable:
        return Choice(_files(*candidates), None, "; ".join(dict.fromkeys(str(one.refusal) for one in candidates)))
    best = max(readable, key=_merit)
    others = tuple(str(series) for series in study if series is not best)
    return Choice(_files(best), best, _reason(best, readable, bool(wanted)), others)


def _matching(study: list[Series], wanted: str) -> list[Series]:
    key = wanted.strip().casefold()
    return (
        [series for series in study if key == series.frames[0].series or key.zfill(12) == series.number.zfill(12)]
        or [series for series in study if key == series.description.casefold()]
        or [series for series in study if not key.isdigit() and key in series.description.casefold()]
    )


def _merit(series: Series) -> tuple[object, ...]:
    rank = PREFERENCE.index(series.sequence) if series.sequence in PREFERENCE else len(PREFERENCE)
    return (
        series.sequence != LOCALIZER,
        not series.is_processed,
        -rank,
        series.is_original,
        len(series.frames),
        series.plane == "axial",
        series.number.zfill(12),  # the agent is given late in a study
    )


def _reason(best: Series, readable: list[Series], overruled: bool) -> str:
    if best.sequence == CONTRAST_T1:
        verdict = f"it is contrast T1, going by {best.evidence}"
    elif best.sequence == T1:
        verdict = f"it is T1, going by {best.evidence}, but its headers do not say whether contrast was given"
    elif best.sequence == UNKNOWN:
        verdict = "its headers name no sequence, so it is taken as contrast T1"
    else:
        verdict = f"it is {best.sequence}, not contrast T1, going by {best.evidence}"
    rivals = {one.frames[0].series for one in readable if one.sequence == best.sequence and not one.is_processed}
    if len(rivals) > 1:
        verdict += f". Of {len(rivals)} such series it ranks first (original, most slices, axial, latest)"
    elif len(readable) > 1 and best.sequence != CONTRAST_T1 and not overruled:
        verdict += ". No series suits the model better"
    return f"Read {best.title}{', as --series asks' if overruled else ''}: {verdict}."
