"""Running the detector over many inputs into one output folder."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.files import file_state, write_file
from tumordet.core.parallel import ordered_map
from tumordet.datasets.reading import Input, find_inputs
from tumordet.detector import Detector
from tumordet.detector.results import ScanResult
from tumordet.inference.journal import Entry, Journal, open_journal, remove_outputs
from tumordet.inference.outputs import Options, write_scan_files
from tumordet.inference.shards import SHARD_FILE, FinishedShard, Shard
from tumordet.reporting.names import is_output, stem_for
from tumordet.reporting.tables import COCO, RESULTS, SPREADSHEET, write_tables
from tumordet.reporting.wording import printable

PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".mat")
STACK_FROM = 16_000_000  # bytes; a TIFF this large is likely to be a volume

Task = tuple[Input, Entry]


@dataclass
class Tally:
    scans: int = 0
    failed: int = 0
    kept: int = 0  # results of an earlier run that still hold
    found: int = 0  # inputs of the whole job, over all shards
    names: hashlib._Hash = field(default_factory=hashlib.sha256)  # of those inputs


@dataclass(frozen=True)
class InferenceJob:
    detector: Detector
    paths: list[Path]
    out: Path
    options: Options = field(default_factory=Options)
    shard: Shard | None = None

    @property
    def folder(self) -> Path:
        return self.out / self.shard.folder_name if self.shard else self.out

    def run(self, announce: Callable[[ScanResult], None]) -> Tally:
        """Do each input that has no result yet, then write the tables. Results are announced in the inputs' order."""
        tally = Tally()
        with open_journal(self.folder) as journal:
            # These would describe files that are about to change.
            for name in (*([SHARD_FILE] if self.shard else []), RESULTS, SPREADSHEET, COCO):
                (self.folder / name).unlink(missing_ok=True)
            for entry, result in self._answers(self._tasks(journal, tally)):
                if entry.result is None:
                    journal.record(entry, result)
                tally.scans += 1
                tally.failed += result.error is not None
                tally.kept += entry.result is not None
                announce(result)
            if not tally.found:
                raise InputError(", ".join(map(str, self.paths)), "no scans were found, other than earlier outputs")
            try:
                self._finish(journal, tally)
            except OSError as error:
                cause = f"cannot write the results ({error.strerror}); the same command picks up from here"
                raise InputError(self.folder, cause) from error
        return tally

    def _finish(self, journal: Journal, tally: Tally) -> None:
        write_tables(self.folder, self.detector.info, journal.results)
        if self.shard:
            finished = FinishedShard(
                **self.shard.model_dump(),
                model=self.detector.info,
                options=repr(self.options),
                inputs=tally.names.hexdigest(),
                scans=tally.scans,
            )
            write_file(self.folder / SHARD_FILE, finished.model_dump_json(indent=1) + "\n")

    def _tasks(self, journal: Journal, tally: Tally) -> Iterator[Task]:
        settings = (self.detector.info.digest, self.detector.info.tumordet, self.options)
        for item in find_inputs(self.paths, series=self.options.series, frame=self.options.frame):
            if item.files and all(map(is_output, item.files)):
                continue
            tally.found += 1
            tally.names.update(ascii(item.name).encode())
            if self.shard and not self.shard.takes(tally.found - 1):
                continue
            state = hashlib.sha256(ascii((settings, item.source, *map(file_state, item.files))).encode()).hexdigest()
            identity = ascii((os.path.abspath(item.source), item.name))  # noqa: PTH100 (a third of the cost)
            if entry := journal.enter(identity, stem_for(item.name), state):
                yield item, entry

    def _answers(self, tasks: Iterator[Task]) -> Iterator[tuple[Entry, ScanResult]]:
        """Pictures are done several at once. Volumes and lone pictures are done in turn, each with all the cores,
        so that memory does not grow with the cores."""
        for pictures, run in groupby(tasks, lambda task: _is_picture(task[0])):
            rest = iter(run)
            first = list(islice(rest, 2))
            yield from (ordered_map if pictures and len(first) > 1 else map)(self._answer, chain(first, rest))

    def _answer(self, task: Task) -> tuple[Entry, ScanResult]:
        item, entry = task
        if entry.result is not None:
            return entry, entry.result
        try:
            scan = item.read()
            result = self.detector.predict(scan)
            write_scan_files(self.folder, entry.stem, scan, result, self.detector, self.options)
        except Exception as error:  # whatever one input does, the others are still done
            remove_outputs(self.folder, entry.stem)
            cause = error if isinstance(error, InputError) else f"{item.source}: failed unexpectedly ({error!r})"
            result = ScanResult(source=item.source, error=printable(str(cause)))
        return entry, result


def _is_picture(item: Input) -> bool:
    name = item.name.lower()
    return name.endswith(PICTURE_ENDINGS) or (
        name.endswith((".tif", ".tiff")) and file_state(item.files[0])[0] < STACK_FROM
    )
