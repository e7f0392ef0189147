"""Opening a store's folder: its format version, its one owner, and settings that survive a crash."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tumordet.core.errors import InputError

FORMAT = 1
DATABASE = "cases.sqlite"
SCHEMA = Path(__file__).with_name("schema.sql")


@contextmanager
def open_database(folder: Path) -> Iterator[sqlite3.Connection]:
    """Open the store in `folder`, or start one where the folder is missing or empty."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / DATABASE
    if not path.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(folder, f"not a case store: it holds other files and no {DATABASE}; choose an empty folder")
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=0, check_same_thread=False)) as database:
        try:
            _prepare(database, folder)
        except sqlite3.DatabaseError as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise InputError(folder, "in use by another server" if busy else f"damaged ({error})") from error
        yield database


def _prepare(database: sqlite3.Connection, folder: Path) -> None:
    database.row_factory = sqlite3.Row
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # held until this process ends, however it ends
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise InputError(folder, f"the store has format {version}, and this tumordet reads {FORMAT}; upgrade tumordet")
    if version == 0 and (folder / "pixels").exists():
        raise InputError(folder, f"damaged: it holds pixels, but {DATABASE} is empty")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    database.execute("PRAGMA secure_delete = ON")
    database.executescript("BEGIN EXCLUSIVE; COMMIT;" if version else SCHEMA.read_text(encoding="utf-8"))
