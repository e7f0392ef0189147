"""The DICOM series of a data folder, each with the SEG and RTSTRUCT objects that were drawn on it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydicom import Dataset

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Sets
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import Frame, read_frames, read_header, text
from tumordet.datasets.formats.dicom.studies import Choice, choose
from tumordet.datasets.inputs import Place
from tumordet.datasets.labelled.discovery.scan_files import ScanFile
from tumordet.datasets.labelled.discovery.tree import Tree


def _scan_file(tree: Tree, choice: Choice, frame: Frame, segmentations: list[str]) -> ScanFile:
    found = Place(tree.root, tree.root).input(choice.files, partial(choice.read, None, lost_files=False))
    is_volume = choice.series is not None and len(choice.series.frames) > 1
    return ScanFile(found.name, choice.files, found.read, is_volume, frame.person, tuple(segmentations))


def _references(header: Dataset) -> tuple[str, str]:
    """The series and the frame of reference that a SEG or an RTSTRUCT was drawn on."""
    frame = (header.get("ReferencedFrameOfReferenceSequence") or [header])[0]
    study = (frame.get("RTReferencedStudySequence") or [Dataset()])[0]
    series = (study.get("RTReferencedSeriesSequence") or header.get("ReferencedSeriesSequence") or [Dataset()])[0]
    return text(series, "SeriesInstanceUID"), text(frame, "FrameOfReferenceUID")


def dicom_scans(tree: Tree, names: list[str]) -> Iterator[ScanFile | InputError]:
    """Each series that was drawn on and, from a study without outlines, the series that prediction would read.

    Outlines on a series that is missing or is no MRI, as a planning CT, go to the MRI in the same frame of reference.
    """
    series: dict[str, list[Frame]] = defaultdict(list)
    mri_in: dict[str, list[str]] = defaultdict(list)  # by frame of reference
    not_mri: set[str] = set()
    outlines: dict[str, tuple[str, str]] = {}
    for name in names:
        try:
            frames = read_frames(path := tree.path(name))
            with decoding(path, "a DICOM file"):
                uid = frames[0].series
                header = Dataset() if uid in series else read_header(path)
                if (modality := header.get("Modality")) in ("SEG", "RTSTRUCT", "SR", "PR"):
                    tree.dicom_labels.add(name)
                if modality in ("SEG", "RTSTRUCT"):
                    outlines[name] = _references(header)
                    continue
                if modality == "MR" and (reference := text(header, "FrameOfReferenceUID")):
                    mri_in[reference].append(uid)
                elif modality not in (None, "MR"):
                    not_mri.add(uid)
                series[uid] += frames
        except InputError as error:
            yield error
    wanted = tree.options.channel
    if wanted and series:
        tree.options.channel_applied()
    drawn_on: dict[tuple[Path, ...], tuple[Choice, list[str]]] = {}
    for name, (uid, reference) in outlines.items():
        is_here = uid in series and not (mri_in[reference] and (wanted or uid in not_mri))
        frames = series[uid] if is_here else [frame for other in mri_in[reference] for frame in series[other]]
        if not frames:
            yield InputError(tree.path(name), Sets.SERIES_MISSING())
            continue
        choice = next(choose(frames, uid if is_here else wanted))
        drawn_on.setdefault(choice.files, (choice, []))[1].append(name)
    first_frames = {frame.path: frame for frames in series.values() for frame in frames}
    done = {first_frames[files[0]].study for files in drawn_on}
    done |= {series[uid][0].study for uid, _ in outlines.values() if uid in series}
    rest = [frame for frames in series.values() for frame in frames if frame.study not in done]
    chosen = [*drawn_on.values(), *((choice, []) for choice in choose(rest, wanted))]
    taken: Counter[str] = Counter()
    for choice, segmentations in chosen:
        scan = _scan_file(tree, choice, first_frames[choice.files[0]], segmentations)
        taken[scan.name] += 1
        yield replace(scan, name=f"{scan.name}#{taken[scan.name]}") if taken[scan.name] > 1 else scan
