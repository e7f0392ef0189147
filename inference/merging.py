"""Joining the shards of a job, from disks or buckets, into one output folder."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatch
from itertools import islice, pairwise
from pathlib import Path

from tumordet.core import remote
from tumordet.core.errors import InputError, UsageError
from tumordet.core.messages.inference import Output, Shards
from tumordet.core.remote import Location, Url
from tumordet.core.remote.copies import download_all, local_names
from tumordet.detector.result_files import read_scans
from tumordet.detector.results import ScanResult
from tumordet.inference.job import Summary
from tumordet.inference.shards import SHARD_FILE, FinishedShard
from tumordet.reporting.tables import RESULTS, write_tables

SHARD_FOLDERS = "shard-*-of-*"


def merge_shards(
    folders: Location | str | Iterable[Location | str], out: Location | str | None = None
) -> tuple[Summary, list[ScanResult]]:
    """Write the whole job's tables in `out`, in the order of its inputs, and copy in shards that lie elsewhere.

    `out` defaults to the one folder given. Also returns the results of the scans that failed.
    """
    places = remote.locate_all(folders)
    if not places or (out is None and len(places) > 1):
        raise UsageError("with several folders, say with -o where to join them")
    place = places[0] if out is None else remote.locate(out)
    shards, failed, target = find_shards(places), [], _resolved(place)
    if any(folder in (target, *target.parents) for folder, _ in shards):
        raise UsageError(f"{place} is a shard's own folder; merge into the folder above it, or another")
    with _spool() as spool, remote.writing_to(place, last=[RESULTS]) as tables:
        for folder, shard in shards:
            for position, scan in enumerate(_read_scans(folder / RESULTS)):
                scan.files = {kind: f"{shard.folder_name}/{name}" for kind, name in scan.files.items()}
                failed += [scan] if scan.error else []
                row = (position * shard.count + shard.number, scan.model_dump_json())
                spool.execute("INSERT INTO scans VALUES (?, ?)", row)
            if folder != _resolved(target / shard.folder_name):
                _copy(folder, target / shard.folder_name)
        ordered = "SELECT result FROM scans ORDER BY position"
        write_tables(
            tables,
            shards[0][1].model,
            lambda: (ScanResult.model_validate_json(text) for (text,) in spool.execute(ordered)),
        )
    return Summary(place / RESULTS, sum(shard.scans for _, shard in shards), len(failed)), failed


def find_shards(places: list[Location]) -> list[tuple[Location, FinishedShard]]:
    """The shard folders at or directly under `places`, in order, once they are known to make one whole job."""
    folders = dict.fromkeys(folder for place in places for folder in _shard_folders(_resolved(place)))
    shards = sorted(((folder, _read_shard(folder)) for folder in folders), key=lambda pair: pair[1].number)

    first_folder, first = shards[0]
    for folder, shard in shards:
        for field in ("count", "model", "options", "inputs"):
            if getattr(shard, field) != getattr(first, field):
                raise InputError(folder, Shards.OTHER_JOB(first=str(first_folder), field=field))
    for (other, earlier), (folder, shard) in pairwise(shards):
        if shard.number == earlier.number:
            raise InputError(folder, Shards.TWICE(other=str(other)))
    if len(shards) < first.count:
        present = {shard.number for _, shard in shards}
        missing = (f"{number}/{first.count}" for number in range(1, first.count + 1) if number not in present)
        raise InputError(places[0], Shards.MISSING(numbers=tuple(islice(missing, 20))))
    return shards


def _resolved(place: Location) -> Location:
    return place.resolve() if isinstance(place, Path) else place


def _shard_folders(place: Location) -> list[Location]:
    if isinstance(place, Url):
        names = {one.name.partition("/")[0] for one in remote.list_objects(place)}
    else:
        names = {path.name for path in place.glob("*")}
    folders = [place / name for name in sorted(names) if fnmatch(name, SHARD_FOLDERS)]
    if SHARD_FILE not in names and not folders:
        raise InputError(place, Shards.NONE())
    return [place] if SHARD_FILE in names else folders


def _read_shard(folder: Location) -> FinishedShard:
    file = folder / SHARD_FILE
    try:
        if isinstance(file, Path):
            return FinishedShard.model_validate_json(file.read_bytes())
        return FinishedShard.model_validate_json(remote.read_object(file) if remote.list_objects(file) else b"")
    except (OSError, ValueError) as error:
        raise InputError(folder, Shards.UNFINISHED()) from error


def _read_scans(file: Location) -> Iterator[ScanResult]:
    if isinstance(file, Path):
        yield from read_scans(file)
        return
    with tempfile.TemporaryDirectory(prefix="tumordet-") as scratch:
        download_all(local_names(remote.list_objects(file)), Path(scratch))
        try:
            yield from read_scans(Path(scratch, RESULTS))
        except InputError as error:
            raise InputError(file, error.cause) from error


def _copy(folder: Location, target: Location) -> None:
    with remote.writing_to(target, last=[RESULTS, SHARD_FILE]) as copy:
        if isinstance(folder, Url):
            download_all(local_names(remote.list_objects(folder)), copy)
        else:
            shutil.copytree(folder, copy, dirs_exist_ok=True)


@contextmanager
def _spool() -> Iterator[sqlite3.Connection]:
    """A table in a temporary file, so that any number of scans can be sorted."""
    try:
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE scans (position INTEGER PRIMARY KEY, result TEXT)")
            yield spool
    except sqlite3.OperationalError as error:
        raise InputError(tempfile.gettempdir(), Output.DATABASE_UNWRITABLE(reason=str(error))) from error
