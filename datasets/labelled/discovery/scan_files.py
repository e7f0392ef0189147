"""The scans and masks that lie in a data folder."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.folders import DISC_INDEX, natural_key, walk
from tumordet.core.messages import Message
from tumordet.core.messages.files import Unreadable
from tumordet.core.messages.labelled import Sets
from tumordet.datasets.formats.identify import SUFFIXES, kind_by_name, kind_of
from tumordet.datasets.formats.itk import data_files
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS
from tumordet.datasets.labelled.discovery.channels import DESCRIPTION, described_channel, one_file_a_case
from tumordet.datasets.labelled.discovery.pairing import (
    MASKS,
    PICTURES,
    VOLUMES,
    channel_in,
    is_brain_mask,
    is_mask,
    pair_key,
    person_in,
)
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan


@dataclass(frozen=True)
class ScanFile:
    name: str  # of the file, or of the folder of a series
    files: tuple[Path, ...]
    read: Callable[[], Scan]
    is_volume: bool = False
    person: str | None = None  # from its header, or from a volume's name
    segmentations: tuple[str, ...] = ()  # the DICOM SEG and RTSTRUCT files that refer to it


def _dicom_person(files: tuple[Path, ...]) -> str | None:
    with suppress(InputError):  # reading the scan reports it
        for path in files:
            if kind_by_name(path) in ("dicom", None) and kind_of(path) == "dicom":
                from tumordet.datasets.formats.dicom.frames import read_frames

                return read_frames(path)[0].person
    return None


def _read_volume(path: Path, frame: int | None) -> Scan:
    """As `read_scan`, but a 4D file asks for `channel`, since the commands that read labels have no --frame."""
    try:
        return read_scan(path, frame=frame)
    except InputError as error:
        if isinstance(cause := error.cause, Message) and cause.kind is Unreadable.NEEDS_FRAME:
            raise InputError(path, Sets.UNNAMED_CHANNELS(count=cause.fields["count"])) from error
        raise


def with_data_files(path: Path) -> tuple[Path, ...]:
    """A file and, if it is the detached header of an NRRD or MetaImage volume, the file of its voxels."""
    with suppress(InputError):  # reading it reports the fault
        if path.suffix.lower() in (".nhdr", ".mhd"):
            return (path, *data_files(path))
    return (path,)


def scan_file(tree: Tree, name: str) -> ScanFile:
    """The scan in one file, or in the folder of one series."""
    path = tree.path(name)
    files = (path,) if name in tree.files or not path.is_dir() else tuple(walk(path)) or (path,)
    if not name.lower().endswith(VOLUMES):
        return ScanFile(name, files, partial(read_scan, path), len(files) > 1, _dicom_person(files))
    files = with_data_files(path)
    frame = described_channel(tree, name) if channel_in(name) is None else None
    if frame is not None:
        files += (tree.path(tree.nearest(name, DESCRIPTION) or name),)
    elif (tree.options.channel or "").isdecimal() and channel_in(name) is None:
        frame = int(tree.options.channel or 0)
        tree.options.channel_applied()
    return ScanFile(name, files, partial(_read_volume, path, frame), True, person_in(name))


def mask_names(tree: Tree) -> list[str]:
    return [name for name in tree.named(*MASKS) if is_mask(name) and not is_brain_mask(name)]


def scan_files(tree: Tree, taken: set[Path]) -> Iterator[ScanFile | InputError]:
    """Every scan that is not among the `taken` files."""
    masked_slices = {pair_key(name) for name in mask_names(tree) if name.lower().endswith(PICTURES)}
    dicom, others = [], []
    for name in tree.named(""):
        path = tree.path(name)
        if path in taken or path.name.lower() in (FIGSHARE_FOLDS, DISC_INDEX):
            continue
        try:
            kind = kind_by_name(path) or kind_of(path)
        except InputError as error:
            yield error
            continue
        if kind == "dicom" and pair_key(name) not in masked_slices:
            dicom.append(name)
        elif kind in SUFFIXES.keys() - {"zip"} and not is_mask(name) and not is_brain_mask(name):
            others.append(name)
    if taken:  # another layout has chosen the scans, so channels need no choice
        for name in others:
            with suppress(InputError):
                yield scan_file(tree, name)
    else:
        chosen = list(one_file_a_case(tree, others))
        yield from (item for item in chosen if isinstance(item, InputError))
        names = sorted((item for item in chosen if isinstance(item, str)), key=natural_key)
        yield from (scan_file(tree, name) for name in names)
    if dicom:
        from tumordet.datasets.labelled.discovery.dicom_scans import dicom_scans

        yield from dicom_scans(tree, dicom)
