"""One job in several parts, which need not see one another, and joining them again."""

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice, pairwise
from pathlib import Path

from pydantic import BaseModel

from tumordet.core.errors import InputError, UsageError
from tumordet.detector.result_files import read_scans
from tumordet.detector.results import ModelInfo, ScanResult
from tumordet.reporting.tables import RESULTS, write_tables

SHARD_FILE = "shard.json"


class Shard(BaseModel):
    """Part `number` of `count`, from 1. It takes every `count`th input."""

    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard takes I/N with I from 1 to N, such as 1/4, not {text!r}")
        return cls(number=int(match[1]), count=int(match[2]))

    @property
    def folder_name(self) -> str:
        return f"shard-{self.number}-of-{self.count}"

    def takes(self, position: int) -> bool:
        return position % self.count == self.number - 1


class FinishedShard(Shard):
    """shard.json, which is written last."""

    model: ModelInfo
    options: str
    inputs: str  # a digest of the names of the whole job's inputs
    scans: int


def find_shards(paths: list[Path]) -> list[tuple[Path, FinishedShard]]:
    """The shard folders at or directly under `paths`, in order, once they are known to make one whole job."""
    shards = []
    for path in dict.fromkeys(path.resolve() for path in paths):
        folders = [path] if (path / SHARD_FILE).exists() else sorted(path.glob("shard-*-of-*"))
        if not folders:
            raise InputError(path, "holds no finished shard of `tumordet infer --shard I/N`")
        shards += [(folder, _read_shard(folder)) for folder in folders]
    shards = sorted(dict(shards).items(), key=lambda pair: pair[1].number)

    first_folder, first = shards[0]
    for folder, shard in shards:
        for field in ("count", "model", "options", "inputs"):
            if getattr(shard, field) != getattr(first, field):
                raise InputError(folder, f"is of another job than {first_folder}: they differ in {field}")
    for (other, earlier), (folder, shard) in pairwise(shards):
        if shard.number == earlier.number:
            raise InputError(folder, f"is the same shard as {other}")
    if len(shards) < first.count:
        present = {shard.number for _, shard in shards}
        missing = islice(
            (f"{number}/{first.count}" for number in range(1, first.count + 1) if number not in present), 20
        )
        raise InputError(first_folder.parent, f"shards are missing: {', '.join(missing)}")
    return shards


def _read_shard(folder: Path) -> FinishedShard:
    try:
        return FinishedShard.model_validate_json((folder / SHARD_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(folder, "has not finished; run its command again, and it picks up where it stopped") from error


@contextmanager
def _spool() -> Iterator[sqlite3.Connection]:
    """A table in a temporary file, so that any number of scans can be sorted."""
    try:
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE scans (position INTEGER PRIMARY KEY, result TEXT)")
            yield spool
    except sqlite3.OperationalError as error:
        raise InputError("the temporary folder", f"cannot be written ({error})") from error


def merge_shards(paths: list[Path], out: Path) -> tuple[int, list[ScanResult]]:
    """Write the whole job's tables in `out`, in the order of its inputs, and copy in shards that lie elsewhere.
    Returns the number of scans, and those that failed."""
    shards, failed = find_shards(paths), []
    if any(out.resolve().is_relative_to(folder) for folder, _ in shards):
        raise UsageError(f"{out} is a shard's own folder; merge into the folder above it, or another")
    with _spool() as spool:
        for folder, shard in shards:
            for place, scan in enumerate(read_scans(folder / RESULTS)):
                scan.files = {kind: f"{shard.folder_name}/{name}" for kind, name in scan.files.items()}
                failed += [scan] if scan.error else []
                row = (place * shard.count + shard.number, scan.model_dump_json())
                spool.execute("INSERT INTO scans VALUES (?, ?)", row)
            if folder != (out / shard.folder_name).resolve():
                shutil.copytree(folder, out / shard.folder_name, dirs_exist_ok=True)
        ordered = "SELECT result FROM scans ORDER BY position"
        write_tables(
            out,
            shards[0][1].model,
            lambda: (ScanResult.model_validate_json(text) for (text,) in spool.execute(ordered)),
        )
    return sum(shard.scans for _, shard in shards), failed
