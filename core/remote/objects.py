"""Listing, reading, writing and deleting objects. Each function may be called from any thread."""

import base64
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from tumordet.core.files import file_digest, replacing
from tumordet.core.messages.remote import Remote
from tumordet.core.remote.errors import RemoteError, translating
from tumordet.core.remote.urls import Url

TRANSFERS = 8  # at once; they wait for the network, not for a core


@dataclass(frozen=True)
class RemoteObject:
    url: Url
    name: str  # below the URL that was listed; empty where that URL is this object
    size: int | None
    version: str | None  # changes with the content; None where a web server does not say
    md5: str | None  # None where the store keeps none, as for an upload in several parts


@lru_cache(maxsize=4)
def _connect(scheme: str, _settings: tuple[object, ...]) -> Any:
    import fsspec

    web = {"client_kwargs": {"trust_env": True}, "encoded": True} if scheme.startswith("http") else {}
    return fsspec.filesystem(scheme, skip_instance_cache=True, use_listings_cache=False, **web)


def _open(url: Url) -> tuple[Any, str]:
    """The file system, and its name for the URL. Credentials that are corrected in a running notebook take effect."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith(("AWS_", "GOOGLE_")))
    system = _connect(url.scheme, (os.getpid(), *settings))
    return system, url.address.replace(" ", "%20") if url.address else url.path


def _open_for_writing(url: Url) -> tuple[Any, str]:
    if url.scheme.startswith("http"):
        raise RemoteError(url, Remote.READ_ONLY())
    return _open(url)


def in_parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` for transfers. The first failure cancels those that have not begun."""
    with ThreadPoolExecutor(TRANSFERS) as pool:
        yield from pool.map(function, items, buffersize=2 * TRANSFERS)


def _described(url: Url, name: str, info: dict[str, Any]) -> RemoteObject:
    tag = str(info.get("ETag") or info.get("etag") or "").strip('"')
    md5: str | None
    if "md5Hash" in info:
        md5 = base64.b64decode(info["md5Hash"]).hex()
    else:
        md5 = tag if url.scheme == "s3" and re.fullmatch("[0-9a-f]{32}", tag) else None
    return RemoteObject(url, name, info.get("size"), md5 or tag or info.get("Last-Modified"), md5)


def list_objects(url: Url) -> list[RemoteObject]:
    """All objects below a URL, or the one that it names; none where nothing is stored. A web address is one file."""
    with translating(url, "list", on_bucket=not url.address):
        system, path = _open(url)
        if url.address:
            return [_described(url, "", system.info(path))]
        try:
            found = system.find(path, detail=True)
        except PermissionError:  # reading one object needs no right to list
            found = {path: system.info(path)}
    objects = [
        _described(url if key == path else Url(url.scheme, key), key[len(path) + 1 :], info)
        for key, info in sorted(found.items())
        if info["type"] == "file" and not key.endswith("/") and f"{key}/".startswith(f"{path}/")
    ]
    below = [one for one in objects if one.name]
    if below and url.sha256:
        raise RemoteError(url, Remote.DIGEST_OF_FOLDER())
    return below or objects


def read_object(url: Url) -> bytes:
    with translating(url, "read"):
        system, path = _open(url)
        return system.cat_file(path)


def _tag_is_md5(url: Url) -> bool:
    """S3 gives an object that is encrypted with a KMS key a tag that only looks like an MD5."""
    if url.scheme != "s3":
        return True
    bucket, _, key = url.path.partition("/")
    return "kms" not in _open(url)[0].call_s3("head_object", Bucket=bucket, Key=key).get("ServerSideEncryption", "")


def download(remote: RemoteObject, target: Path) -> None:
    """Copy an object to a file, which appears only once its checksum, or failing that its size, is the listed one."""
    with replacing(target) as draft:
        draft.touch()  # a folder that cannot be written is this machine's fault, and is reported as such
        with translating(remote.url, "read"):
            system, path = _open(remote.url)
            system.get_file(path, str(draft))
            wrong_size = remote.size is not None and draft.stat().st_size != remote.size
            if wrong_size or (remote.md5 and file_digest(draft, "md5") != remote.md5 and _tag_is_md5(remote.url)):
                raise RemoteError(remote.url, Remote.CORRUPT())
        if remote.url.sha256 and (found := file_digest(draft)) != remote.url.sha256:
            raise RemoteError(remote.url, Remote.WRONG_DIGEST(found=found))


def write_object(url: Url, content: bytes | str) -> None:
    """Write all of `content` (text as UTF-8), or nothing: the stores show an object only once it is complete."""
    with translating(url, "write", on_bucket=True):
        system, path = _open_for_writing(url)
        system.pipe_file(path, content.encode() if isinstance(content, str) else content)


def upload(file: Path, url: Url) -> None:
    """Like `write_object`, for a file of any size. Raises OSError where the file itself cannot be opened."""
    with file.open("rb"), translating(url, "write", on_bucket=True):
        system, path = _open_for_writing(url)
        system.put_file(str(file), path)


def delete_object(url: Url) -> None:
    """Delete one object, if it is there."""
    with translating(url, "delete"):
        system, path = _open_for_writing(url)
        with suppress(FileNotFoundError):
            system.rm_file(path)


def delete(url: Url) -> None:
    """Delete everything below a URL, or the object that it names. A `*` in a name is no pattern."""
    for _ in in_parallel(delete_object, [one.url for one in list_objects(url)]):
        pass
