"""What a batch is given, as scans that can be read one at a time: paths, URLs, and scans that are in memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from tumordet.core.errors import InputError
from tumordet.core.files import file_state, stamp
from tumordet.core.messages import Message
from tumordet.core.messages.inference import Batch
from tumordet.core.remote import Url, is_url, locate
from tumordet.datasets.formats.objects import dicom_datasets
from tumordet.datasets.inputs import Place
from tumordet.datasets.labelled.mask_names import is_mask_file
from tumordet.datasets.reading import Input, find_inputs, read_scan
from tumordet.datasets.scan import Scan
from tumordet.reporting.names import is_output
from tumordet.reporting.wording import printable

PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".mat")
STACK_FROM = 16_000_000  # bytes; a TIFF this large is likely to be a volume


@dataclass(frozen=True)
class ScanSource:
    """One scan that has been found but not read."""

    source: str  # what its result calls it
    name: str  # relative to the folder given; its outputs are named after this
    read: Callable[[], Scan]  # safe in any thread, and more than once; raises InputError
    identity: str = ""  # the same from run to run; empty for a scan in memory
    version: str = ""  # changes whenever its content does
    is_picture: bool = False  # small enough for several to be read at once

    @classmethod
    def failed(cls, source: str, cause: Message) -> ScanSource:
        def read() -> Scan:
            raise InputError(source, cause)

        return cls(source, source.rstrip("/").rpartition("/")[2], read, source)


def is_picture(name: str, size: Callable[[], int]) -> bool:
    name = name.lower()
    return name.endswith(PICTURE_ENDINGS) or (name.endswith((".tif", ".tiff")) and size() < STACK_FROM)


def is_mask(path: Path) -> bool:
    try:
        return is_mask_file(path)
    except Exception:  # reading it as a scan reports what is wrong with it
        return False


def is_place(given: object) -> bool:
    return isinstance(given, str | os.PathLike | Url)


def _as_path(given: Any) -> Path:
    place = locate(given)
    assert isinstance(place, Path)
    return place


def _kind(given: Any) -> tuple[str, str]:
    """Neighbours of one kind are searched together, so that the files or data sets of a DICOM study are joined."""
    if is_place(given):
        return ("url" if is_url(given) else "path", "")
    if not isinstance(given, list | tuple) and dicom_datasets(given):
        return ("dicom", str(given.get("StudyInstanceUID")))
    return ("object", "")


@dataclass
class ScanFinder:
    """Finds scans, and counts the files that it passes over as masks."""

    series: str | None = None
    frame: int | None = None
    reading: dict[str, Any] = field(default_factory=dict)  # `spacing` or `affine`, for scans in memory
    masks: int = 0
    _objects: int = 0

    def find(self, inputs: Iterable[Any]) -> Iterator[ScanSource]:
        """Every scan, in a stable order. What cannot be used becomes a source whose `read` raises."""
        for (kind, _), group in groupby(inputs, _kind):
            if kind == "path":
                yield from map(local_source, self.on_disk(map(_as_path, group)))
            elif kind == "url":
                from tumordet.inference.bucket_sources import find_at_urls

                yield from find_at_urls(group, self)
            elif kind == "dicom":
                yield self._in_memory(list(group))
            else:
                yield from map(self._in_memory, group)

    def on_disk(self, paths: Iterable[Path]) -> Iterator[Input]:
        """The scans in these paths, less earlier outputs, and less the masks that lie inside a folder or zip."""
        for item, is_named in self._search(iter(paths)):
            if item.files and all(map(is_output, item.files)):
                continue
            if not is_named and is_mask(item.path):
                self.masks += 1
            else:
                yield item

    def _search(self, paths: Iterator[Path]) -> Iterator[tuple[Input, bool]]:
        """Each input, and whether it was named itself. A fault in searching one path costs that path alone."""
        searched: list[Path] = []  # the path in hand; empty while the caller's iterator runs, whose errors are its own

        def watched() -> Iterator[Path]:
            while True:
                last = [searched.pop()] if searched else []
                if (path := next(paths, None)) is None:
                    searched.extend(last)
                    return
                searched.append(path)
                yield path

        while True:
            try:
                for item in find_inputs(watched(), series=self.series, frame=self.frame):
                    yield item, [Path(item.source)] == searched
                return
            except Exception as error:
                if not searched:
                    raise
                path, cause = searched[0], Batch.SEARCH_FAILED(kind=type(error).__name__, text=str(error))
                yield Place(path.parent, path.parent).failure(path, InputError("", cause)), True

    def _in_memory(self, given: Any) -> ScanSource:
        self._objects += 1
        name = printable(given.source) if isinstance(given, Scan) else f"scan-{self._objects}"

        def read() -> Scan:
            if isinstance(given, Scan):
                return given
            try:
                return replace(read_scan(given, series=self.series, frame=self.frame, **self.reading), source=name)
            except InputError as error:
                raise InputError(name, error.cause) from error

        return ScanSource(name, Path(name).name, read)


def local_source(item: Input) -> ScanSource:
    identity = ascii((os.path.abspath(item.source), item.name))  # noqa: PTH100 (a third of the cost)
    small = is_picture(item.name, lambda: file_state(item.files[0])[0])
    return ScanSource(item.source, item.name, item.read, identity, stamp(item.files), small)


def only_source(url: Url | str, series: str | None, frame: int | None) -> ScanSource:
    """The one scan at a URL. Raises InputError where there is none, or more than one."""
    found = list(islice(ScanFinder(series, frame).find([url]), 2))
    if len(found) != 1:
        raise InputError(
            locate(url), Batch.SEVERAL(names=tuple(one.name for one in found)) if found else Batch.NO_SCANS()
        )
    return found[0]
