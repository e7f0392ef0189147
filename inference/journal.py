"""An output folder's record of its inputs: whose each name is, and which results still hold.

It is an SQLite file, so that a killed job loses only the scans in hand and memory does not grow with the job.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.detector.results import ScanResult
from tumordet.reporting.names import JOURNAL, KINDS, is_taken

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


@dataclass(frozen=True)
class Entry:
    position: int
    stem: str  # its files' names without their endings, relative to the folder
    result: ScanResult | None  # from an earlier run, where it still holds


class Journal:
    """For one thread. See `open_journal`."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder, self._database = folder, database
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
            entry, text = Entry(position, self._free_stem(wanted, position), None), None
        else:
            _, stem, earlier_state, text = row
            entry = Entry(position, stem, self._still_holding(text) if earlier_state == state else None)
            if entry.result is None:
                remove_outputs(self._folder, stem)
        values = (position, identity, entry.stem, entry.stem.casefold(), state, text if entry.result else None)
        self._database.execute("REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?)", values)
        return entry

    def record(self, entry: Entry, result: ScanResult) -> None:
        query = "UPDATE scans SET result = ? WHERE position = ?"
        self._database.execute(query, (result.model_dump_json(), entry.position))

    def results(self) -> Iterator[ScanResult]:
        """This run's, in the order of their inputs."""
        query = "SELECT result FROM scans WHERE position >= ? ORDER BY position"
        return (ScanResult.model_validate_json(text) for (text,) in self._database.execute(query, (self._first,)))

    def _still_holding(self, text: str | None) -> ScanResult | None:
        if text is None:
            return None
        result = ScanResult.model_validate_json(text)
        whole = result.error is None and all((self._folder / name).is_file() for name in result.files.values())
        return result if whole else None

    def _free_stem(self, wanted: str, position: int) -> str:
        """One that no other input has in any letter case, and that would overwrite no file. Numbers jump from 9 to
        the input's position, so that thousands of inputs of one name each take only a few tries."""
        numbered = (f"{wanted}-{number}" for number in chain(range(2, 10), count(max(position, 10))))
        query = "SELECT 1 FROM scans WHERE folded = ?"
        return next(
            stem
            for stem in chain([wanted], numbered)
            if not self._database.execute(query, (stem.casefold(),)).fetchone() and not is_taken(self._folder, stem)
        )


def remove_outputs(folder: Path, stem: str) -> None:
    for ending in KINDS:
        with suppress(OSError):
            (folder / f"{stem}{ending}").unlink()


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Make the folder and hold it against other jobs. The database's errors come out as InputError."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / JOURNAL, timeout=0, isolation_level=None)) as database:
            database.executescript(SET_UP)
            yield Journal(folder, database)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(folder, "another job is writing here; use --shard, or another folder") from error
        raise InputError(folder / JOURNAL, f"cannot be written ({error})") from error
    except sqlite3.DatabaseError as error:
        raise InputError(folder / JOURNAL, f"damaged ({error}); delete it, or use another folder") from error
