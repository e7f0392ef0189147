"""Choosing the series to read from each study."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.messages import Message
from tumordet.core.messages.dicom import BadDicom, DicomNote, SeriesChoice
from tumordet.core.messages.scans import NotMri
from tumordet.datasets.formats.dicom.frames import Frame
from tumordet.datasets.formats.dicom.joining import join_pieces
from tumordet.datasets.formats.dicom.series import Series, describe
from tumordet.datasets.formats.dicom.stacks import group_stacks
from tumordet.datasets.formats.dicom.volume import read_volume
from tumordet.datasets.scan import Scan
from tumordet.datasets.sequences import CONTRAST_T1, LOCALIZER, MOSAIC, PREFERENCE, T1, UNKNOWN, other_than_contrast_t1


@dataclass(frozen=True)
class Choice:
    """The answer for one study: a series with the reason for it, or a refusal."""

    files: tuple[Path, ...]
    series: Series | None
    reason: Message
    others: tuple[Message, ...] = ()
    missing: tuple[Message, ...] = ()  # signs that the series is not whole

    def read(self, frame: int | None, lost_files: bool) -> Scan:
        """`lost_files`: unreadable files lie among those of the series."""
        if self.series is None:
            raise InputError("", self.reason)
        scan = read_volume(self.series.frames, frame)
        missing = (*self.missing, DicomNote.LOST_FILES()) if lost_files else self.missing
        uids = len({frame.series for frame in self.series.frames})
        if self.series.sequence == MOSAIC:  # its position is that of one tile, and its count is of tiles
            scan, missing = replace(scan, geometry=None, not_mri=NotMri.MOSAIC()), ()
        return replace(
            scan,
            other_sequence=other_than_contrast_t1(self.series.sequence),
            notes=(self.reason, *([DicomNote.JOINED(count=uids)] if uids > 1 else []), *scan.notes, *missing),
            not_assessed=self.others,
            has_gaps=scan.has_gaps or bool(missing),
        )


def choose(frames: list[Frame], wanted: str | None, *, each_series: bool = False) -> Iterator[Choice]:
    """One choice a study. `wanted` is a series' number, UID or description; `each_series` leaves none out."""
    studies: defaultdict[object, list[list[Frame]]] = defaultdict(list)
    for stack in group_stacks(frames):
        studies[stack[0].patient, stack[0].study].append(stack)
    # A UID names one series among all studies, where a number or a description is looked for in each.
    with_uid = [stacks for stacks in studies.values() if any(stack[0].series == wanted for stack in stacks)]
    for stacks in with_uid or studies.values():
        try:
            study = sorted(join_pieces([describe(stack) for stack in stacks]), key=lambda one: one.number.zfill(12))
        except InputError as error:
            yield Choice((Path(error.source),), None, error.cause)
            continue
        for offered in [[series] for series in study] if each_series and not wanted else [study]:
            choice = _choose_among(offered, wanted)
            yield replace(choice, missing=_signs_of_missing(choice.series, study)) if choice.series else choice


def _files(*series: Series) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(frame.path for one in series for frame in one.frames))


def _summaries(study: list[Series]) -> tuple[Message, ...]:
    return tuple(series.summary for series in study)


def _choose_among(study: list[Series], wanted: str | None) -> Choice:
    candidates = _matching(study, wanted) if wanted else study
    if wanted and len({series.frames[0].series for series in candidates}) != 1:
        fault = BadDicom.SEVERAL_MATCH if candidates else BadDicom.NO_MATCH
        return Choice(_files(*study), None, fault(wanted=wanted, series=_summaries(candidates or study)))
    if any(all(series.frames[0].shape) and not series.is_converted for series in candidates):
        candidates = [series for series in candidates if not series.is_converted]  # forms and dose reports
    readable = [series for series in candidates if not series.refusal]
    if not readable:
        causes = tuple(dict.fromkeys(series.refusal for series in candidates))
        return Choice(_files(*candidates), None, BadDicom.ALL_REFUSED(causes=causes))
    best = max(readable, key=_merit)
    others = _summaries([series for series in study if series is not best])
    return Choice(_files(best), best, _reason(best, readable, bool(wanted)), others)


def _signs_of_missing(series: Series, study: list[Series]) -> tuple[Message, ...]:
    """What the headers and the rest of the study show. The volume's own positions are looked at as it is read."""
    uids = {frame.series for frame in series.frames}
    kin = [frame for one in study for frame in one.frames if frame.series in uids]
    found = len({(frame.instance, frame.order, frame.index, frame.position, frame.kind) for frame in kin})
    if found < series.stated_images:
        return (DicomNote.INCOMPLETE(stated=series.stated_images, found=found),)
    if len(series.frames) > 1:
        return ()
    alike = {one.frames[0].instance for one in study if one.protocol == series.protocol}
    return (DicomNote.ONE_OF_MANY(count=len(alike)),) if len(alike) > 1 else ()


def _matching(study: list[Series], wanted: str) -> list[Series]:
    key = wanted.strip().casefold()
    return (
        [series for series in study if any(key == frame.series for frame in series.frames)]
        or [series for series in study if key.zfill(12) == series.number.zfill(12)]
        or [series for series in study if key == series.description.casefold()]
        or [series for series in study if not key.isdigit() and key in series.description.casefold()]
    )


def _merit(series: Series) -> tuple[object, ...]:
    rank = PREFERENCE.index(series.sequence) if series.sequence in PREFERENCE else len(PREFERENCE)
    return (
        series.sequence != LOCALIZER,
        not series.is_processed,
        other_than_contrast_t1(series.sequence) is None,
        not series.is_dynamic,
        -rank,
        series.is_original,
        len(series.frames),
        series.plane == "axial",
        series.number.zfill(12),  # the agent is given late in a study
    )


def _reason(best: Series, readable: list[Series], overruled: bool) -> Message:
    verdicts = {CONTRAST_T1: SeriesChoice.CONTRAST_T1, T1: SeriesChoice.T1, UNKNOWN: SeriesChoice.UNKNOWN}
    verdict = verdicts.get(best.sequence, SeriesChoice.OTHER)(sequence=best.sequence, evidence=best.evidence)
    rivals = {
        one.frames[0].series: one.title
        for one in readable
        if one.sequence in (best.sequence, CONTRAST_T1) and one.frames[0].series != best.frames[0].series
    }
    if rivals:
        verdict = SeriesChoice.RANKS_FIRST(verdict=verdict, count=len(rivals) + 1, rivals=tuple(rivals.values()))
    elif len(readable) > 1 and best.sequence != CONTRAST_T1 and not overruled:
        verdict = SeriesChoice.NONE_BETTER(verdict=verdict)
    return (SeriesChoice.READ_AS_ASKED if overruled else SeriesChoice.READ)(title=best.title, verdict=verdict)
