"""Files in S3, in Google Cloud Storage and on the web, through fsspec, which is imported on first use.

>>> place = locate("s3://bucket/runs/first")  # a Path for anything that is no URL
>>> write_object(place / "note.txt", b"whole or not at all")
>>> folder = fetch(place)  # a checked copy in the cache

Every failure is a `RemoteError`, whose message holds no secret; nor does `str(url)`.
"""

from tumordet.core.remote.copies import fetch, fetch_folder, fetch_set
from tumordet.core.remote.errors import RemoteError, UnreachableError
from tumordet.core.remote.mirror import Mirror, writing_to
from tumordet.core.remote.objects import (
    RemoteObject,
    delete,
    delete_object,
    download,
    list_objects,
    read_object,
    upload,
    write_object,
)
from tumordet.core.remote.urls import Location, Url, is_url, locate, locate_all

__all__ = [
    "Location",
    "Mirror",
    "RemoteError",
    "RemoteObject",
    "UnreachableError",
    "Url",
    "delete",
    "delete_object",
    "download",
    "fetch",
    "fetch_folder",
    "fetch_set",
    "is_url",
    "list_objects",
    "locate",
    "locate_all",
    "read_object",
    "upload",
    "write_object",
    "writing_to",
]
