"""A store's database: its format version, its one owner, and settings that survive a crash."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tumordet.core.errors import InputError
from tumordet.core.messages.server import Storing

FORMAT = 2  # format_N.sql carries a store from the format before to N
DATABASE = "cases.sqlite"


class Database:
    """One connection, safe to share between threads."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._lock = threading.RLock()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._connection:
            yield

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()


@contextmanager
def open_database(folder: Path) -> Iterator[Database]:
    """Open the store in `folder`, or start one where the folder is missing or empty."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / DATABASE
    if not path.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(folder, Storing.NOT_A_STORE(database=DATABASE))
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=0, check_same_thread=False)) as connection:
        try:
            _prepare(connection, folder)
        except sqlite3.DatabaseError as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise InputError(folder, Storing.IN_USE() if busy else Storing.DAMAGED(cause=str(error))) from error
        yield Database(connection)


def _prepare(connection: sqlite3.Connection, folder: Path) -> None:
    connection.row_factory = sqlite3.Row
    connection.create_function("casefold", 1, str.casefold, deterministic=True)  # SQLite's lower() knows only ASCII
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # held until this process ends, however it ends
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise InputError(folder, Storing.NEWER(found=version, known=FORMAT))
    if version == 0 and (folder / "pixels").exists():
        raise InputError(folder, Storing.EMPTIED(database=DATABASE))
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.executescript("BEGIN EXCLUSIVE; COMMIT;")
    for later in range(version + 1, FORMAT + 1):
        connection.executescript(Path(__file__).with_name(f"format_{later}.sql").read_text(encoding="utf-8"))
