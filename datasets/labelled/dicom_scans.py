"""The DICOM series of a data folder, each with the SEG objects that were drawn on it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pydicom import Dataset

from tumordet.core.errors import InputError
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.dicom.frames import Frame, read_frames, read_header, text
from tumordet.datasets.formats.dicom.studies import Choice, choose
from tumordet.datasets.inputs import Place
from tumordet.datasets.labelled.scan_files import ScanFile
from tumordet.datasets.labelled.tree import Tree


def _scan_file(tree: Tree, choice: Choice, frame: Frame, segmentations: list[str]) -> ScanFile:
    found = Place(tree.root, tree.root).input(choice.files, partial(choice.read, None, lost_files=False))
    is_volume = choice.series is not None and len(choice.series.frames) > 1
    return ScanFile(found.name, choice.files, found.read, is_volume, frame.person, tuple(segmentations))


def dicom_scans(tree: Tree, names: list[str]) -> Iterator[ScanFile | InputError]:
    """Each series that a SEG refers to and, from a study without one, the series that prediction would read."""
    series: dict[str, list[Frame]] = defaultdict(list)
    drawn_on: dict[str, list[str]] = defaultdict(list)
    for name in names:
        try:
            frames = read_frames(path := tree.path(name))
            with decoding(path, "a DICOM file"):
                header = Dataset() if frames[0].series in series else read_header(path)
                if header.get("Modality") == "SEG":
                    source = (header.get("ReferencedSeriesSequence") or [Dataset()])[0]
                    drawn_on[text(source, "SeriesInstanceUID")].append(name)
                else:
                    series[frames[0].series] += frames
        except InputError as error:
            yield error
    for uid in sorted(drawn_on.keys() - series.keys()):
        yield from (InputError(tree.path(name), "the series it was drawn on is not here") for name in drawn_on[uid])
    chosen = [(next(choose(series[uid], uid)), drawn_on[uid]) for uid in series if uid in drawn_on]
    done = {series[uid][0].study for uid in series if uid in drawn_on}
    rest = [frame for frames in series.values() for frame in frames if frame.study not in done]
    chosen += [(choice, []) for choice in choose(rest, None)]
    first_frames = {frame.path: frame for frames in series.values() for frame in frames}
    taken: Counter[str] = Counter()
    for choice, segmentations in chosen:
        scan = _scan_file(tree, choice, first_frames[choice.files[0]], segmentations)
        taken[scan.name] += 1
        yield replace(scan, name=f"{scan.name}#{taken[scan.name]}") if taken[scan.name] > 1 else scan
