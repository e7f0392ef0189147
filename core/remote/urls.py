"""Telling URLs from paths. `Path` cannot hold a URL, since it turns `s3://` into `s3:/`."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from urllib.parse import unquote, urlsplit

from tumordet.core.messages.remote import Remote
from tumordet.core.remote.errors import RemoteError

BUCKET_SCHEMES = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs"}
WEB_SCHEMES = ("http", "https")

_URL = re.compile(r"([a-z][a-z0-9+.:-]+)://(.*?)(?:#sha256=([0-9a-f]{64}))?", re.IGNORECASE | re.DOTALL)
_MANGLED = re.compile(r"^(s3a?|gc?s|https?):/(?!/)", re.IGNORECASE)
_USER_AND_PASSWORD = re.compile(r"^[^/]*(@|:.*@)", re.DOTALL)  # a secret key may itself hold a slash
_SIGNING_FIELD = re.compile(r"x-amz-|x-goog-|(signature|expires|awsaccesskeyid|googleaccessid)=", re.IGNORECASE)
_SIGNED = re.compile(r"[?&](x-amz-[\w-]+|x-goog-[\w-]+|\w*(signature|token|secret|key|keyid))=", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Url:
    """An object or a folder of objects. As text it holds no password or signature, so it can be shown and stored."""

    scheme: str
    path: str  # "bucket/key", in which no character is special; or "host/path"
    sha256: str | None = None  # what the file must hash to, from a `#sha256=` ending
    address: str | None = field(default=None, compare=False)  # of a web file, in full; may be secret
    query_digest: str = ""  # tells apart web addresses that differ only in their query, signatures aside

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}"

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __truediv__(self, name: str) -> Url:
        return Url(self.scheme, f"{self.path}/{name}")

    @property
    def name(self) -> str:
        last = self.path.rpartition("/")[2]
        return unquote(last) if self.address else last

    @property
    def parents(self) -> list[Url]:
        """From the nearest up to the bucket."""
        parts = self.path.split("/")
        return [Url(self.scheme, "/".join(parts[:depth])) for depth in range(len(parts) - 1, 0, -1)]


type Location = Path | Url


def _text(given: str | os.PathLike[str]) -> str:
    return _MANGLED.sub(r"\1://", given.as_posix() if isinstance(given, PurePath) else os.fspath(given))


def is_url(given: object) -> bool:
    """Whether this is a URL, even one that has been through `Path`. A `file://` URL counts as a path."""
    match = _URL.fullmatch(_text(given)) if isinstance(given, str | os.PathLike) else None
    return isinstance(given, Url) or (match is not None and match[1].lower() != "file")


def locate(given: str | os.PathLike[str] | Url) -> Location:
    """What a user typed, as a Url or else a Path. Opens no connection."""
    if isinstance(given, Url):
        return given
    match = _URL.fullmatch(_text(given))
    if match is None:
        return Path(given)
    scheme, rest, digest = match[1].lower(), match[2], match[3] and match[3].lower()
    if scheme == "file":
        return Path.from_uri(match[0])
    if scheme in WEB_SCHEMES:
        url = _web_url(scheme, rest, digest)
    elif scheme not in BUCKET_SCHEMES:
        raise RemoteError(f"{scheme}://...", Remote.UNKNOWN_SCHEME())
    elif _USER_AND_PASSWORD.match(rest) or _SIGNED.search(rest):
        raise RemoteError(f"{scheme}://...", Remote.SECRET_IN_URL())
    else:
        url = Url(BUCKET_SCHEMES[scheme], rest.rstrip("/"), digest)
    if not url.path.partition("/")[0]:
        raise RemoteError(f"{scheme}://...", Remote.NO_BUCKET_NAMED())
    return url


def locate_all(given: Location | str | Iterable[Location | str]) -> list[Location]:
    """For an argument that takes one place or several."""
    return [locate(given)] if isinstance(given, str | os.PathLike | Url) else [locate(one) for one in given]


def _web_url(scheme: str, rest: str, digest: str | None) -> Url:
    address = f"{scheme}://{rest}"
    try:
        parts = urlsplit(address)
        _ = parts.port  # fails where a password holds a slash, and would be taken for the host
    except ValueError:
        raise RemoteError(f"{scheme}://...", Remote.NO_BUCKET_NAMED()) from None
    query = "&".join(field for field in parts.query.split("&") if not _SIGNING_FIELD.match(field))
    query_digest = query and hashlib.sha256(query.encode(errors="replace")).hexdigest()[:16]
    return Url(scheme, parts.netloc.rpartition("@")[2] + parts.path.rstrip("/"), digest, address, query_digest)
