"""An output folder, on disk or in a bucket. Names are relative to it, with forward slashes."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from tumordet.core import remote
from tumordet.core.files import make_output_folder, write_file
from tumordet.core.remote import Location, RemoteError, UnreachableError, Url
from tumordet.core.remote.objects import in_parallel
from tumordet.reporting.names import JOURNAL, KINDS, is_taken

RECORDS = ".tumordet-records"


class DiskFolder:
    def __init__(self, place: Path) -> None:
        make_output_folder(place)
        self.place = place
        self.database: Path | str = place / JOURNAL

    def has(self, name: str) -> bool:
        return (self.place / name).is_file()

    def is_taken(self, stem: str) -> bool:
        return is_taken(self.place, stem)

    def write(self, name: str, content: bytes | str) -> None:
        write_file(self.place / name, content)

    def remove(self, name: str) -> None:
        (self.place / name).unlink(missing_ok=True)

    def records(self) -> Iterator[bytes]:
        """None, since the journal's database lies in the folder itself."""
        return iter(())


class BucketFolder:
    """A bucket cannot hold a database that is written bit by bit. So the journal's database is a temporary one, and
    each of its rows is also stored as an object, from which any machine can build it again."""

    database = ""  # to SQLite, a temporary file

    def __init__(self, place: Url) -> None:
        self.place = place
        remote.write_object(place / JOURNAL, b"")  # marks an output folder, and shows that it can be written to
        self._names = {one.name for one in remote.list_objects(place)}

    def has(self, name: str) -> bool:
        return name in self._names

    def is_taken(self, stem: str) -> bool:
        return any(f"{stem}{ending}" in self._names for ending in KINDS)

    def write(self, name: str, content: bytes | str) -> None:
        self._names.add(name)  # first, since a write that seems to fail may have arrived
        remote.write_object(self.place / name, content)

    def remove(self, name: str) -> None:
        if name in self._names:
            remote.delete_object(self.place / name)
            self._names.discard(name)

    def records(self) -> Iterator[bytes]:
        urls = [self.place / name for name in sorted(self._names) if name.startswith(f"{RECORDS}/")]
        return in_parallel(remote.read_object, urls)

    def store_record(self, identity: str, record: str) -> None:
        remote.write_object(self.place / RECORDS / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json", record)


type OutputFolder = DiskFolder | BucketFolder


def open_folder(place: Location) -> OutputFolder:
    """Raises InputError unless the place can be written to."""
    return BucketFolder(place) if isinstance(place, Url) else DiskFolder(place)


def remove_outputs(folder: OutputFolder, stem: str) -> None:
    """Remove one scan's files, as far as that is allowed."""
    for ending in KINDS:
        try:
            folder.remove(f"{stem}{ending}")
        except UnreachableError:
            raise
        except OSError, RemoteError:
            pass
