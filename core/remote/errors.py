"""Turning the many errors of the storage libraries into a few that a user can act on."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from tumordet.core.errors import InputError
from tumordet.core.messages.remote import Remote

# Classes are known by name, so that telling them apart imports neither botocore nor Google's libraries.
NO_CREDENTIALS = {"NoCredentialsError", "PartialCredentialsError", "ProfileNotFound", "DefaultCredentialsError"}
DENIED = {"PermissionError", "RefreshError", "SSOError", "TokenRetrievalError"}
UNREACHABLE = {"ConnectionError", "TimeoutError", "HTTPClientError", "ClientConnectionError", "ClientPayloadError"}
LOCAL_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # of this machine's disk, not of the server


class RemoteError(InputError):
    """A URL that cannot be read or written."""


class UnreachableError(RemoteError):
    """The server is down, so that other requests to it would fail too, and a later try may succeed."""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> object:
    """The HTTP status, wherever botocore, aiohttp or gcsfs keeps it."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return getattr(error, "status", None) or getattr(error, "code", None)


def _translate(error: Exception, source: object, action: str, on_bucket: bool) -> RemoteError:
    classes = {kind.__name__ for link in _chain(error) for kind in type(link).__mro__}
    statuses = set(map(_status, _chain(error)))
    if isinstance(error, ImportError):
        return RemoteError(source, Remote.NEEDS_EXTRA())
    if classes & NO_CREDENTIALS:
        return RemoteError(source, Remote.NO_CREDENTIALS())
    if classes & UNREACHABLE or statuses & {500, 502, 503, 504}:
        return UnreachableError(source, Remote.UNREACHABLE())
    if classes & DENIED or statuses & {401, 403} or str(error).startswith("Forbidden"):  # the last is gcsfs's
        return RemoteError(source, Remote.DENIED(action=action))
    if isinstance(error, FileNotFoundError):
        return RemoteError(source, Remote.NO_BUCKET() if on_bucket or "NoSuchBucket" in classes else Remote.NOT_FOUND())
    *_, origin = _chain(error)
    return RemoteError(source, Remote.FAILED(action=action, error=type(origin).__name__))


@contextmanager
def translating(source: object, action: str, *, on_bucket: bool = False) -> Iterator[None]:
    """Raise any failure as a RemoteError. With `on_bucket`, "not found" can only mean the bucket."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in LOCAL_FAULTS and error.__cause__ is None:
            raise
        raise _translate(error, source, action, on_bucket) from None  # a traceback would show the library's text
