"""The way in: from paths, arrays and images to scans. Each format's library is imported when a file first needs it."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from tumordet.core.errors import InputError
from tumordet.core.folders import DISC_INDEX, walk
from tumordet.core.messages import Message
from tumordet.core.messages.files import BadArray, PassedOver, Unreadable
from tumordet.datasets.formats.arrays import read_npy
from tumordet.datasets.formats.decoding import decoding
from tumordet.datasets.formats.identify import Kind, kind_by_name, kind_of
from tumordet.datasets.formats.itk import data_files, read_itk
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS, read_mat
from tumordet.datasets.formats.objects import dicom_datasets, read_object
from tumordet.datasets.formats.pictures import read_picture_scan
from tumordet.datasets.formats.zips import Unpacked
from tumordet.datasets.inputs import Input, Place, checked
from tumordet.datasets.scan import Scan

if TYPE_CHECKING:
    from tumordet.datasets.formats.dicom.frames import Frame
    from tumordet.datasets.formats.dicom.studies import Choice

__all__ = ["Input", "find_inputs", "read_scan"]

DATASETS = "pydicom datasets"  # the source of a scan that was given so
LISTED = 20  # files passed over that are named; the rest are counted


def read_scan(
    given: Any,
    *,
    spacing: ArrayLike | None = None,
    affine: ArrayLike | None = None,
    series: str | None = None,
    frame: int | None = None,
) -> Scan:
    """The one scan in `given`. Raises InputError where there is none, or more than one.

    `given` is the path of a file, folder or zip; a nibabel, SimpleITK or Pillow image; a pydicom dataset or a list of
    them; or an array. An array may have `spacing`, in mm along each of its axes, or an `affine` from its indices to
    RAS millimetres. `series` and `frame` are as for `find_inputs`. What is given is never changed.
    """
    datasets = dicom_datasets(given)
    if not datasets and not isinstance(given, str | os.PathLike):
        return checked(read_object(given, frame, spacing, affine))
    if spacing is not None or affine is not None:
        raise InputError(DATASETS if datasets else given, BadArray.HAS_OWN_GEOMETRY())
    if datasets:
        return _read_datasets(datasets, series, frame)
    first, *others = islice(find_inputs([given], series=series, frame=frame), 2)
    if others:
        for found in (first, *others):
            found.read()  # a damaged file is the likelier cause
        raise InputError(given, Unreadable.SEVERAL_SCANS(names=(first.name, others[0].name)))
    return first.read()


def find_inputs(paths: Iterable[Path | str], *, series: str | None = None, frame: int | None = None) -> Iterator[Input]:
    """Every scan in these files, folders and zips, in a stable order. A bad path is an Input whose `read` raises.

    `series` overrules the choice within a DICOM study, and `frame` is the index on a fourth axis. DICOM comes after
    the other files of its folder. DICOM files given one by one, as a shell pattern gives them, are joined into their
    series and come last.
    """
    series = None if series is None else str(series)
    named: dict[Path, _Search] = {}
    for path in map(Path, paths):
        if os.path.isdir(path):  # noqa: PTH112 (never raises)
            yield from _Search(Place(path, path), series, frame).everything()
        else:
            search = named.get(path.parent) or _Search(Place(path.parent, path.parent), series, frame, is_named=True)
            yield from search.file(path)
            if search.frames or search.damaged:
                named[path.parent] = search
    for search in named.values():
        yield from search.studies()


def _read_datasets(datasets: list[Any], series: str | None, frame: int | None) -> Scan:
    """By way of a temporary folder, so that they are grouped, chosen and decoded exactly as files are."""
    with tempfile.TemporaryDirectory(prefix="tumordet-") as scratch:
        folder = Path(scratch, DATASETS)
        folder.mkdir()
        for position, dataset in enumerate(datasets):
            with decoding(DATASETS, "DICOM that can be saved"):
                has_syntax = "TransferSyntaxUID" in getattr(dataset, "file_meta", ())
                dataset.save_as(folder / f"{position}.dcm", implicit_vr=None if has_syntax else True)
        try:
            return replace(read_scan(folder, series=series, frame=frame), source=DATASETS)
        except InputError as error:
            raise InputError(DATASETS, error.cause) from error


def _read_file(path: Path, kind: Kind | None, frame: int | None) -> Scan:
    if kind == "picture":
        return read_picture_scan(path)
    if kind == "matlab":
        return read_mat(path)
    if kind == "numpy":
        return read_npy(path)
    if kind == "nifti":
        from tumordet.datasets.formats.nifti import read_nifti

        return read_nifti(path, frame)
    if kind == "itk":
        return read_itk(path, frame)
    with decoding(path, "a file"):
        is_empty = path.is_file() and not path.stat().st_size
    raise InputError(path, Unreadable.EMPTY() if is_empty else Unreadable.UNKNOWN_FORMAT())


class _Search:
    """Goes through one folder or zip, or files that were named. DICOM waits until all of its headers are in."""

    def __init__(self, place: Place, series: str | None, frame: int | None, *, is_named: bool = False) -> None:
        self.place, self.series, self.frame, self.is_named = place, series, frame, is_named
        self.frames: list[Frame] = []
        self.damaged: set[Path] = set()  # folders with a file that may be a slice and could not be read
        self.discs: set[Path] = set()
        self.passed_over: list[Message] = []
        self.passed_count = 0

    def everything(self) -> Iterator[Input]:
        found = None
        for path in walk(self.place.folder):
            for found in self.file(path):
                yield found
        for found in self.studies():
            yield found
        if found is None:
            yield self.place.failure(self.place.folder, InputError("", Unreadable.NO_SCANS()))

    def file(self, path: Path) -> Iterator[Input]:
        kind = kind_by_name(path)
        try:
            if self.place.unpacked and path in self.place.unpacked.failed:
                raise InputError(path, self.place.unpacked.failed[path].cause)
            kind = kind_of(path)
            if path.name.lower() == DISC_INDEX:
                yield from self._disc(path)
            elif kind == "dicom":
                from tumordet.datasets.formats.dicom.frames import read_frames

                self.frames += read_frames(path)
            elif not self.is_named and self._is_no_scan(path, kind):
                self.passed_count += 1
                if self.passed_count <= LISTED:
                    self.passed_over.append(PassedOver.FILE(name=self.place.name(path)))
            elif kind == "zip":
                yield from self._zip(path)
            else:
                found = self.place.input((path,), partial(_read_file, path, kind, self.frame))
                data = data_files(path) if kind == "itk" and not self.place.archive else ()
                yield replace(found, files=found.files + data)
        except InputError as error:
            if kind == "dicom" or not (kind or path.suffix[1:].isalpha()):  # a slice's name may end in a number
                self.damaged.add(path.parent)
            yield self.place.failure(path, error)

    def _is_no_scan(self, path: Path, kind: Kind | None) -> bool:
        """The pictures and zips on a hospital disc are its viewer's, or previews of its DICOM."""
        on_disc = bool(self.discs) and not self.discs.isdisjoint(path.parents)
        return (
            not kind or path.name.lower() == FIGSHARE_FOLDS or (on_disc and kind in ("picture", "zip", "unsupported"))
        )

    def _disc(self, index: Path) -> Iterator[Input]:
        """Files are found by content, since an index can be stale; one that is named stands for its disc."""
        self.discs.add(index.parent)
        if self.is_named:
            yield from _Search(self.place, self.series, self.frame).everything()

    def _zip(self, path: Path) -> Iterator[Input]:
        unpacked = Unpacked(path)
        prefix = Path() if self.is_named else Path(self.place.name(path))
        place = Place(unpacked.folder, Path(self.place.source(path)), prefix, path, unpacked)
        yield from _Search(place, self.series, self.frame).everything()

    def studies(self) -> Iterator[Input]:
        if not self.frames:
            return
        from tumordet.datasets.formats.dicom.studies import choose

        seen: Counter[str] = Counter()
        for choice in choose(self.frames, self.series, each_series=self.is_named):
            found = self.place.input(choice.files, partial(self._read_study, choice))
            seen[found.source] += 1
            tag = f"#{seen[found.source]}" if seen[found.source] > 1 else ""  # several studies in one folder
            yield replace(found, source=found.source + tag, name=found.name + tag)

    def _read_study(self, choice: Choice) -> Scan:
        scan = choice.read(self.frame, lost_files=any(path.parent in self.damaged for path in choice.files))
        unlisted = self.passed_count - len(self.passed_over)
        rest = [PassedOver.MORE(count=unlisted)] if unlisted else []
        return replace(scan, not_assessed=(*scan.not_assessed, *self.passed_over, *rest))
