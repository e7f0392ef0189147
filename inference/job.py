"""Running the detector over many inputs into one output folder. `tumordet infer` and `Detector.infer` are both this."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tumordet.core.errors import InputError, UsageError
from tumordet.core.messages.inference import Batch, Output
from tumordet.core.remote import Location, writing_to
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult
from tumordet.inference.batch import map_scans, predict_source
from tumordet.inference.folders import remove_outputs
from tumordet.inference.journal import Entry, Journal, open_journal
from tumordet.inference.outputs import Options, write_scan_files
from tumordet.inference.shards import SHARD_FILE, FinishedShard, Shard
from tumordet.inference.sources import ScanFinder, ScanSource
from tumordet.reporting.names import stem_for
from tumordet.reporting.tables import RESULTS, TABLES, write_tables

type Task = tuple[ScanSource, Entry]


@dataclass
class Summary:
    """What a job did."""

    results: Location  # its results.json
    scans: int = 0
    failed: int = 0
    kept: int = 0  # results of an earlier run that still hold
    masks: int = 0  # files that were passed over as the masks of a labelled set


@dataclass
class _Inputs:
    """The inputs of the whole job, over all shards."""

    count: int = 0
    names: hashlib._Hash = field(default_factory=hashlib.sha256)


@dataclass(frozen=True)
class InferenceJob:
    detector: Predictor
    inputs: list[Location]
    out: Location
    options: Options = field(default_factory=Options)
    shard: Shard | None = None

    def run(self, announce: Callable[[ScanResult], None] = lambda result: None) -> Summary:
        """Do each input that has no result yet, then write the tables. Results are announced in the inputs' order."""
        if isinstance(self.out, Path) and self.out.exists() and not self.out.is_dir():
            raise UsageError(f"-o takes a folder, and {self.out} is a file")
        place = self.out / self.shard.folder_name if self.shard else self.out
        summary, inputs = Summary(place / RESULTS), _Inputs()
        finder = ScanFinder(self.options.series, self.options.frame)
        with open_journal(place) as journal:
            for name in (*([SHARD_FILE] if self.shard else []), *TABLES):
                journal.folder.remove(name)  # it would describe files that are about to change
            tasks = self._tasks(finder, journal, inputs)
            for entry, result in map_scans(partial(self._answer, journal), tasks, lambda task: task[0].is_picture):
                if entry.result is None:
                    journal.record(entry, result)
                summary.scans += 1
                summary.failed += result.error is not None
                summary.kept += entry.result is not None
                announce(result)
            summary.masks = finder.masks
            if not inputs.count:
                cause = Batch.ONLY_MASKS(count=finder.masks) if finder.masks else Batch.NO_SCANS()
                raise InputError(", ".join(map(str, self.inputs)), cause)
            try:
                self._finish(journal, inputs, summary)
            except OSError as error:
                raise InputError(place, Output.CANNOT_WRITE_TABLES(reason=error.strerror)) from error
        return summary

    def _tasks(self, finder: ScanFinder, journal: Journal, inputs: _Inputs) -> Iterator[Task]:
        settings = (self.detector.info.model_dump_json(), self.options)
        for source in finder.find(self.inputs):
            inputs.count += 1
            inputs.names.update(ascii(source.name).encode())
            if self.shard and not self.shard.takes(inputs.count - 1):
                continue
            state = hashlib.sha256(ascii((settings, source.source, source.version)).encode()).hexdigest()
            if entry := journal.enter(source.identity, stem_for(source.name), state):
                yield source, entry

    def _answer(self, journal: Journal, task: Task) -> tuple[Entry, ScanResult]:
        source, entry = task
        if entry.result is not None:
            return entry, entry.result

        def write(scan: Scan, result: ScanResult) -> ScanResult:
            journal.publish(entry)
            write_scan_files(journal.folder, entry.stem, scan, result, self.detector, self.options)
            # A result that could not be read back must fail here, alone, and not when the tables are written.
            return ScanResult.model_validate_json(result.model_dump_json())

        result = predict_source(self.detector, source, write)
        if result.error:
            remove_outputs(journal.folder, entry.stem)
        else:
            journal.publish(entry, result)
        return entry, result

    def _finish(self, journal: Journal, inputs: _Inputs, summary: Summary) -> None:
        with writing_to(journal.folder.place, last=[RESULTS]) as folder:
            write_tables(folder, self.detector.info, journal.results)
        if self.shard:
            finished = FinishedShard(
                **self.shard.model_dump(),
                model=self.detector.info,
                options=repr(self.options),
                inputs=inputs.names.hexdigest(),
                scans=summary.scans,
            )
            journal.folder.write(SHARD_FILE, finished.model_dump_json(indent=1) + "\n")
