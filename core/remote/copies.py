"""Local copies of what is stored at a URL, checked by digest and reused."""

import hashlib
import json
import ntpath
import os
import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from tumordet.core.cache import cache_folder
from tumordet.core.files import file_digest, write_file
from tumordet.core.folders import is_litter
from tumordet.core.messages.remote import Remote
from tumordet.core.remote.errors import RemoteError
from tumordet.core.remote.objects import RemoteObject, download, in_parallel, list_objects
from tumordet.core.remote.urls import Location, Url, locate

LONGEST_NAME = 255  # bytes, on the usual file systems


def _short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def local_part(part: str, clashes: bool = False) -> str:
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
        parts = [*map(local_part, above), local_part(last, one.name in folders)]
        if not (one.name and any(map(is_litter, parts))):
            named["/".join(parts)] = one
    return named


def download_all(objects: dict[str, RemoteObject], folder: Path) -> None:
    """Copy objects into a folder, under the names that `local_names` gave them."""
    for _ in in_parallel(lambda name: download(objects[name], folder / name), objects):
        pass


def cached_folder(area: str, url: Url) -> Path:
    """The folder in the cache that belongs to this URL. Only its owner may enter, since it may hold scans."""
    folder = cache_folder() / area / _short_digest(f"{url}{url.query_digest}")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def copy_down(objects: dict[str, RemoteObject], folder: Path, record: Path) -> None:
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
        digest = file_digest(path) if path.is_file() else None
        is_current = one.version and digest and known.get(name) == [one.version, digest]
        if not is_current or one.url.sha256 not in (None, digest):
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
    home, name = cached_folder("remote", url), local_part(url.name)
    named = {key if is_file else f"{name}/{key}": one for key, one in local_names(objects).items()}
    with FileLock(home / "lock"):
        copy_down(named, home / "files", home / "digests.json")
    return home / "files" / name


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


def fetch_set(given: Location | str) -> Path:
    """Like `fetch`, for a labelled set. A file of labels in a bucket comes with its folder, where its scans lie."""
    url, copy = locate(given), fetch(given)
    if isinstance(url, Path) or url.address or not copy.is_file() or copy.suffix.lower() == ".zip":
        return copy
    return fetch(url.parents[0]) / copy.name
