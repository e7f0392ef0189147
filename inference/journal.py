"""An output folder's record of its inputs: whose each name is, and which results still hold.

It is an SQLite file, so that a killed job loses only the scans in hand and memory does not grow with the job.
"""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count

from pydantic import BaseModel, ValidationError

from tumordet.core.errors import InputError
from tumordet.core.messages.inference import Output
from tumordet.core.remote import Location
from tumordet.detector.results import ScanResult
from tumordet.inference.folders import BucketFolder, OutputFolder, open_folder, remove_outputs
from tumordet.reporting.names import JOURNAL

# An exclusive lock keeps a second job out, and lets the write-ahead log work on network file systems.
SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA synchronous = OFF;
PRAGMA page_size = 1024;
PRAGMA journal_mode = WAL;
PRAGMA wal_autocheckpoint = 32;
CREATE TABLE IF NOT EXISTS scans (
    position INTEGER PRIMARY KEY, identity TEXT UNIQUE, stem TEXT, folded TEXT UNIQUE, state TEXT, result TEXT
);
"""


class Record(BaseModel):
    """A row of the journal, as a bucket keeps it."""

    identity: str
    stem: str
    state: str
    result: str | None


@dataclass(frozen=True)
class Entry:
    position: int
    identity: str
    stem: str  # its files' names without their endings, relative to the folder
    state: str  # a digest of all that its result depends on
    result: ScanResult | None  # from an earlier run, where it still holds


class Journal:
    """See `open_journal`. Only `publish` may be called from other threads."""

    def __init__(self, folder: OutputFolder, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        for text in folder.records():
            with suppress(ValidationError):  # its scan is done again
                one = Record.model_validate_json(text)
                values = (one.identity, one.stem, one.stem.casefold(), one.state, one.result)
                database.execute("INSERT OR IGNORE INTO scans VALUES (NULL, ?, ?, ?, ?, ?)", values)
        self._first = database.execute("SELECT coalesce(max(position), 0) + 1 FROM scans").fetchone()[0]
        self._positions = count(self._first)

    def enter(self, identity: str, wanted: str, state: str) -> Entry | None:
        """Reserve a name for an input, before any of its files is written; None if this run has had it already.

        An input keeps its name from run to run. Its earlier result holds if `state` is the same and its files are
        still there; otherwise those files are removed, so that none outlives the result that it belongs to.
        """
        query = "SELECT position, stem, state, result FROM scans WHERE identity = ?"
        row = self._database.execute(query, (identity,)).fetchone()
        if row and row[0] >= self._first:
            return None
        position = next(self._positions)
        if row is None:
            entry, text = Entry(position, identity, self._free_stem(wanted, position), state, None), None
        else:
            _, stem, earlier_state, text = row
            holding = self._still_holding(text) if earlier_state == state else None
            entry = Entry(position, identity, stem, state, holding)
            if entry.result is None:
                remove_outputs(self.folder, stem)
        values = (position, identity, entry.stem, entry.stem.casefold(), state, text if entry.result else None)
        self._database.execute("REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?)", values)
        return entry

    def record(self, entry: Entry, result: ScanResult) -> None:
        query = "UPDATE scans SET result = ? WHERE position = ?"
        self._database.execute(query, (result.model_dump_json(), entry.position))

    def publish(self, entry: Entry, result: ScanResult | None = None) -> None:
        """Let other machines know of an entry: before its first file is written, and with its result after the last."""
        if not isinstance(self.folder, BucketFolder):
            return
        text = result.model_dump_json() if result else None
        record = Record(identity=entry.identity, stem=entry.stem, state=entry.state, result=text)
        self.folder.store_record(entry.identity, record.model_dump_json())

    def results(self) -> Iterator[ScanResult]:
        """This run's, in the order of their inputs."""
        query = "SELECT result FROM scans WHERE position >= ? ORDER BY position"
        return (ScanResult.model_validate_json(text) for (text,) in self._database.execute(query, (self._first,)))

    def _still_holding(self, text: str | None) -> ScanResult | None:
        if text is None:
            return None
        result = ScanResult.model_validate_json(text)
        whole = result.error is None and all(map(self.folder.has, result.files.values()))
        return result if whole else None

    def _free_stem(self, wanted: str, position: int) -> str:
        """One that no other input has in any letter case, and that would overwrite no file. Numbers jump from 9 to
        the input's position, so that thousands of inputs of one name each take only a few tries."""
        numbered = (f"{wanted}-{number}" for number in chain(range(2, 10), count(max(position, 10))))
        query = "SELECT 1 FROM scans WHERE folded = ?"
        return next(
            stem
            for stem in chain([wanted], numbered)
            if not self._database.execute(query, (stem.casefold(),)).fetchone() and not self.folder.is_taken(stem)
        )


@contextmanager
def open_journal(place: Location) -> Iterator[Journal]:
    """Make the folder and, on a disk, hold it against other jobs. The database's errors come out as InputError."""
    folder = open_folder(place)
    try:
        with closing(sqlite3.connect(folder.database, timeout=0, isolation_level=None)) as database:
            database.executescript(SET_UP)
            yield Journal(folder, database)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(place, Output.IN_USE()) from error
        where = place if folder.database else tempfile.gettempdir()
        raise InputError(where, Output.DATABASE_UNWRITABLE(reason=str(error))) from error
    except sqlite3.DatabaseError as error:
        raise InputError(place / JOURNAL, Output.JOURNAL_DAMAGED(reason=str(error))) from error
