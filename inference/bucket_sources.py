"""Finding the scans at URLs. A file that holds a whole scan is downloaded only when its turn comes, so a shard or a
resumed job fetches no more than it needs. A zip, or a folder's DICOM, has to be downloaded to see what it holds."""

import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from tumordet.core.errors import InputError
from tumordet.core.folders import DISC_INDEX, natural_key
from tumordet.core.messages.inference import Batch
from tumordet.core.messages.remote import Remote
from tumordet.core.remote import RemoteError, RemoteObject, UnreachableError, Url, list_objects, locate
from tumordet.core.remote.copies import download_all, local_names, local_part
from tumordet.datasets.formats.identify import kind_by_name
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS
from tumordet.datasets.labelled.mask_names import is_named_as_mask
from tumordet.datasets.reading import Input, read_scan
from tumordet.datasets.scan import Scan
from tumordet.inference.shards import SHARD_FILE
from tumordet.inference.sources import ScanFinder, ScanSource, is_mask, is_picture
from tumordet.reporting.names import JOURNAL, KINDS
from tumordet.reporting.tables import TABLES

DOCUMENTS = (".json", ".csv", ".tsv", ".txt", ".md", ".xml", ".yaml", ".html", ".pdf", ".xlsx")  # never DICOM

type Objects = dict[str, RemoteObject]  # by local name


class _Download:
    """Objects in a temporary folder, which lasts as long as this does."""

    def __init__(self, objects: Objects) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="tumordet-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        download_all(objects, self.folder)


def find_at_urls(given: Iterable[Url | str], finder: ScanFinder) -> Iterator[ScanSource]:
    """Like `find_inputs`, and under the same names. Only a server that is down raises."""
    named: dict[Url, Objects] = {}  # DICOM that was given file by file, to be joined into series
    for text in given:
        try:
            url = locate(text)
            assert isinstance(url, Url)
            listed = list_objects(url)
        except UnreachableError:
            raise
        except RemoteError as error:
            yield ScanSource.failed(error.source, error.cause)
            continue
        objects = local_names(listed)
        if not objects:
            yield ScanSource.failed(str(url), Remote.NOT_FOUND())
        elif listed[0].name:
            yield from _in_folder(url, objects, finder)
        elif _is_whole_scan(name := next(iter(objects))):
            yield _whole_scan(name, objects[name], finder)
        elif kind_by_name(Path(name)) == "zip":
            yield from _downloaded(_parent(url), objects, finder, is_named=True)
        else:
            named.setdefault(_parent(url), {}).update(objects)
    for folder, objects in named.items():
        yield from _downloaded(folder, objects, finder, is_named=True)


def _parent(url: Url) -> Url:
    return replace(next(iter(url.parents), url), query_digest=url.query_digest)


def _is_whole_scan(name: str) -> bool:
    path = Path(name.lower())
    is_whole = kind_by_name(path) in ("picture", "nifti", "matlab", "numpy") or path.suffix in (".nrrd", ".mha")
    return is_whole and path.name != FIGSHARE_FOLDS


def _in_folder(url: Url, objects: Objects, finder: ScanFinder) -> Iterator[ScanSource]:
    is_output_folder = cache(_is_output_folder)
    discs = {PurePosixPath(name).parent for name in objects if PurePosixPath(name).name.lower() == DISC_INDEX}
    rest: Objects = {}
    found = False
    for name in sorted(objects, key=_walk_order):
        one, path = objects[name], PurePosixPath(name)
        if name.endswith((*KINDS, *TABLES, SHARD_FILE)) and any(map(is_output_folder, one.url.parents)):
            continue
        if not discs.isdisjoint(path.parents) or not (_is_whole_scan(name) or kind_by_name(Path(name)) == "zip"):
            rest[name] = one
            continue
        found = True
        if not _is_whole_scan(name):
            yield from _downloaded(url, {name: one}, finder)
        elif _is_mask(one):
            finder.masks += 1
        else:
            yield _whole_scan(name, one, finder)
    if rest and not (found and all(name.lower().endswith(DOCUMENTS) for name in rest)):
        yield from _downloaded(url, rest, finder, may_be_empty=found)


def _walk_order(name: str) -> list[tuple[bool, tuple[str, str]]]:
    """As on a disk: a folder's files, then its subfolders."""
    *folders, file = name.split("/")
    return [*((True, natural_key(folder)) for folder in folders), (False, natural_key(file))]


def _is_mask(one: RemoteObject) -> bool:
    """As on a disk, by its name and its content. Only an object that is named or filed as a mask is downloaded."""
    name = "/".join(map(local_part, one.url.path.split("/")[-4:]))
    if not is_named_as_mask(name.split("/")):
        return False
    try:
        copy = _Download({name: one})
    except UnreachableError:
        raise
    except RemoteError:  # reading it as a scan reports this
        return False
    return is_mask(copy.folder / name)


def _is_output_folder(url: Url) -> bool:
    try:
        return bool(list_objects(url / JOURNAL))
    except UnreachableError:
        raise
    except RemoteError:  # a key may reach only part of a bucket
        return False


def _whole_scan(name: str, one: RemoteObject, finder: ScanFinder) -> ScanSource:
    def read() -> Scan:
        copy = _Download({name: one})
        return read_scan(copy.folder / name, series=finder.series, frame=finder.frame)

    return _source(str(one.url), name, read, [one], is_picture(name, lambda: one.size or 0))


def _downloaded(
    url: Url, objects: Objects, finder: ScanFinder, *, is_named: bool = False, may_be_empty: bool = False
) -> Iterator[ScanSource]:
    """The scans in some objects of the folder `url`. If one cannot be had, none is read: it may be a series' slice."""
    home = local_part(url.name)  # a series is named after its folder
    try:
        copy = _Download({f"{home}/{name}": one for name, one in objects.items()})
    except UnreachableError:
        raise
    except RemoteError as error:
        yield ScanSource.failed(error.source, error.cause if len(objects) == 1 else Batch.NO_DICOM(cause=error.cause))
        return
    root = copy.folder / home
    for item in finder.on_disk([root / name for name in objects] if is_named else [root]):
        if not (may_be_empty and item.files == (root,)):
            parts = [objects[name] for file in item.files if (name := file.relative_to(root).as_posix()) in objects]
            source = f"{url}{item.source.removeprefix(str(root))}".replace(os.sep, "/")
            yield _source(source, item.name, partial(_read_from, copy, item), parts, is_picture(item.name, int))


def _read_from(_keeps_the_files: _Download, item: Input) -> Scan:
    return item.read()


def _source(source: str, name: str, read: Callable[[], Scan], parts: list[RemoteObject], small: bool) -> ScanSource:
    def read_as_url() -> Scan:
        try:
            return replace(read(), source=source)
        except RemoteError:
            raise
        except InputError as error:
            raise InputError(source, error.cause) from error

    version = ascii([(one.name, one.version or uuid.uuid4().hex) for one in parts])  # unknown counts as changed
    identity = ascii((source, name, *{one.url.query_digest for one in parts}))
    return ScanSource(source, name, read_as_url, identity, version, small)
