"""Local copies of what is stored at a URL: cached downloads, and folders that are kept in step with a bucket."""

import hashlib
import json
import ntpath
import os
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tumordet.core.cache import cache_folder
from tumordet.core.files import file_digest, file_state, make_output_folder, write_file
from tumordet.core.folders import is_litter, walk
from tumordet.core.messages.remote import Remote
from tumordet.core.remote.errors import RemoteError
from tumordet.core.remote.objects import RemoteObject, delete_object, download, in_parallel, list_objects, upload
from tumordet.core.remote.urls import Location, Url, locate

LONGEST_NAME = 255  # bytes, on the usual file systems


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def _local_part(part: str, clashes: bool = False) -> str:
    """One part of a key as a file's name. It is changed only where a disk would refuse it or read it as a path."""
    refused = len(part.encode()) > LONGEST_NAME or "\0" in part or (os.name == "nt" and ntpath.isreserved(part))
    if part not in ("", ".", "..") and not refused and not clashes and Path(part).name == part:
        return part
    return _short_digest(f"{part}/{clashes}") + "".join(
        c if c.isalnum() or c in "._-" else "_" for c in part[-50:]
    ).rstrip(".")


def local_names(objects: list[RemoteObject]) -> dict[str, RemoteObject]:
    """Each object but litter, by a relative path that stays inside its folder. In a bucket, unlike on a disk, `a`
    can be both a file and a folder."""
    folders = {one.name[:place] for one in objects for place, letter in enumerate(one.name) if letter == "/"}
    named = {}
    for one in objects:
        *above, last = one.name.split("/") if one.name else [one.url.name]
        parts = [*map(_local_part, above), _local_part(last, one.name in folders)]
        if not (one.name and any(map(is_litter, parts))):
            named["/".join(parts)] = one
    return named


def cached_folder(area: str, url: Url) -> Path:
    """The folder in the cache that belongs to this URL. Only its owner may enter, since it may hold scans."""
    folder = cache_folder() / area / _short_digest(str(url))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _copy_down(objects: dict[str, RemoteObject], folder: Path, record: Path) -> None:
    """Make `folder` hold exactly these objects. A file is reused if the object's version and the file's SHA-256 are
    the ones in `record`."""
    known: dict[str, list[str | None]] = {}
    with suppress(OSError, ValueError):
        known = json.loads(record.read_bytes())
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir():
            with suppress(OSError):  # only an empty one goes
                path.rmdir()
        elif path.relative_to(folder).as_posix() not in objects:
            path.unlink()

    def refresh(name: str) -> None:
        one, path = objects[name], folder / name
        if not (one.version and path.is_file() and known.get(name) == [one.version, file_digest(path)]):
            download(one, path)
            known[name] = [one.version, file_digest(path)]

    try:
        for _ in in_parallel(refresh, objects):
            pass
    finally:
        write_file(record, json.dumps({name: known[name] for name in objects if name in known}))


def fetch(given: Location | str) -> Path:
    """A path as it is; for a URL, an up-to-date copy in the cache, under the file's or folder's own name."""
    url = locate(given)
    if isinstance(url, Path):
        return url
    from filelock import FileLock

    objects = list_objects(url)
    if not objects:
        raise RemoteError(url, Remote.NOT_FOUND())
    is_file = not objects[0].name
    if url.sha256 and not is_file:
        raise RemoteError(url, Remote.DIGEST_OF_FOLDER())
    home, name = cached_folder("remote", url), _local_part(url.name)
    named = {key if is_file else f"{name}/{key}": one for key, one in local_names(objects).items()}
    with FileLock(home / "lock"):
        _copy_down(named, home / "files", home / "digests.json")
    copy = home / "files" / name
    if url.sha256 and (found := file_digest(copy)) != url.sha256:
        raise RemoteError(url, Remote.WRONG_DIGEST(found=found))
    return copy


def fetch_folder(given: Location | str) -> Path:
    """Like `fetch`, but a zip at a URL is unpacked."""
    url, copy = locate(given), fetch(given)
    if isinstance(url, Path) or not copy.is_file():
        return copy
    home = cached_folder("remote", url)
    folder = home / file_digest(copy)[:16]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            try:
                shutil.unpack_archive(copy, Path(scratch, "all"), "zip")
            except shutil.ReadError, zipfile.BadZipFile:
                raise RemoteError(url, Remote.NOT_AN_ARCHIVE()) from None
            with suppress(OSError):  # another process was quicker
                Path(scratch, "all").rename(folder)
    inside = [path for path in folder.glob("*") if not is_litter(path.name)]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


class Mirror:
    """A local folder and its copy in a bucket. Hidden files, such as locks and drafts, stay local. For one thread."""

    def __init__(self, folder: Path, url: Url) -> None:
        self.folder, self.url = folder, url
        self._sent: dict[str, tuple[int, int, int]] = {}

    def _states(self) -> dict[str, tuple[int, int, int]]:
        files = (path for path in walk(self.folder) if path.is_file())
        return {path.relative_to(self.folder).as_posix(): file_state(path) for path in files}

    def pull(self) -> None:
        """Make the folder equal to the bucket's copy. Other files in the folder are deleted."""
        record = cached_folder("mirrors", self.url) / "digests.json"
        _copy_down(local_names(list_objects(self.url)), self.folder, record)
        self._sent = self._states()

    def push(self, last: Collection[str] = ()) -> None:
        """Upload what has changed since the last push or pull, then delete the copies of files that have gone.

        Files with a name in `last` go after all others, so that a file which marks its folder as complete never
        arrives ahead of the rest. Objects that this folder never had are left alone.
        """
        states = self._states()
        changed = [name for name, state in states.items() if self._sent.get(name) != state]
        markers = [name for marker in last for name in changed if Path(name).name == marker]

        def send(name: str) -> None:
            with suppress(FileNotFoundError):  # deleted meanwhile, by a job that is still running
                upload(self.folder / name, self.url / name)
                self._sent[name] = states[name]

        for _ in in_parallel(send, set(changed).difference(markers)):
            pass
        for name in markers:
            send(name)
        for name in self._sent.keys() - states.keys():
            delete_object(self.url / name)
            del self._sent[name]


@contextmanager
def writing_to(place: Location, last: Collection[str] = ()) -> Iterator[Path]:
    """A folder to write in: the place itself, or a temporary one that is uploaded once the block has succeeded."""
    if isinstance(place, Path):
        make_output_folder(place)
        yield place
        return
    with tempfile.TemporaryDirectory(prefix="tumordet-") as scratch:
        yield Path(scratch)
        Mirror(Path(scratch), place).push(last)
