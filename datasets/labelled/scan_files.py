"""The scans and masks that lie in a data folder, before anything is known of their labels."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.folders import DISC_INDEX, walk
from tumordet.datasets.formats.identify import SUFFIXES, kind_by_name, kind_of
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS
from tumordet.datasets.labelled.pairing import is_brain_mask, is_mask, pair_key, person_in
from tumordet.datasets.labelled.tree import NIFTI, PICTURES, Tree
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan


@dataclass(frozen=True)
class ScanFile:
    name: str  # of the file, or of the folder of a series
    files: tuple[Path, ...]
    read: Callable[[], Scan]
    is_volume: bool = False
    person: str | None = None  # from its header, or from a volume's name
    segmentations: tuple[str, ...] = ()  # the DICOM SEG files that refer to it


def _dicom_person(files: tuple[Path, ...]) -> str | None:
    with suppress(InputError):  # reading the scan reports it
        for path in files:
            if kind_by_name(path) in ("dicom", None) and kind_of(path) == "dicom":
                from tumordet.datasets.formats.dicom.frames import read_frames

                return read_frames(path)[0].person
    return None


def scan_file(tree: Tree, name: str) -> ScanFile:
    """The scan in one file, or in the folder of one series."""
    path = tree.path(name)
    files = (path,) if name in tree.files or not path.is_dir() else tuple(walk(path)) or (path,)
    is_nifti = name.lower().endswith(NIFTI)
    person = person_in(name) if is_nifti else _dicom_person(files)
    return ScanFile(name, files, partial(read_scan, path), is_nifti or len(files) > 1, person)


def mask_names(tree: Tree) -> list[str]:
    return [name for name in tree.named(*PICTURES, *NIFTI) if is_mask(name) and not is_brain_mask(name)]


def scan_files(tree: Tree, taken: set[Path]) -> Iterator[ScanFile | InputError]:
    """Every scan that is not among the `taken` files."""
    masked_slices = {pair_key(name) for name in mask_names(tree) if name.lower().endswith(PICTURES)}
    dicom = []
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
            yield scan_file(tree, name)
    if dicom:
        from tumordet.datasets.labelled.dicom_scans import dicom_scans

        yield from dicom_scans(tree, dicom)
