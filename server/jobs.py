"""The queue of cases for the model to read."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from tumordet.core.errors import InputError
from tumordet.core.messages.server import Storing
from tumordet.core.parallel import cores
from tumordet.detector import Detector
from tumordet.detector.results import ScanResult
from tumordet.server.errors import BusyError, log_fault
from tumordet.server.store.case_store import Store


@dataclass
class _Job:
    progress: float = 0
    cancelled: bool = False

    def report(self, before: float, weight: float, share: float) -> None:
        """Record the share of one scan that is read, and stop the model if the job is cancelled."""
        if self.cancelled:
            raise CancelledError
        self.progress = before + weight * share


class Jobs:
    """Decoding has threads of its own, so that an upload is accepted or refused while the model is busy."""

    def __init__(self, store: Store, detector: Detector, places: int) -> None:
        self._store, self._detector, self._places = store, detector, places
        self._decoders = ThreadPoolExecutor(cores())
        self._readers = ThreadPoolExecutor(cores())
        self._jobs: dict[str, _Job] = {}
        self._lock = threading.Lock()
        unread = store.unread()  # left by a server that was stopped
        self.waiting = len(unread)
        for case_id in unread:
            self.read(case_id)

    def enter(self) -> None:
        """Take a place in the queue, which `read` or `leave` gives back."""
        with self._lock:
            if self.waiting >= self._places:
                raise BusyError(Storing.QUEUE_FULL(places=self._places))
            self.waiting += 1

    def leave(self) -> None:
        with self._lock:
            self.waiting -= 1

    def decode(self, keep_case: Callable[[], str]) -> Future[str]:
        return self._decoders.submit(keep_case)

    def read(self, case_id: str) -> Future[None]:
        self._jobs[case_id] = _Job()
        return self._readers.submit(self._read, case_id)

    def _read(self, case_id: str) -> None:
        job = self._jobs[case_id]
        try:
            self._store.finish(case_id, self._detector.info, self._results(case_id, job))
        except Exception as error:
            if not job.cancelled:
                log_fault(error)
                self._store.fail(case_id, str(Storing.MODEL_FAILED(fault=type(error).__name__)))
        finally:
            del self._jobs[case_id]
            self.leave()

    def _results(self, case_id: str, job: _Job) -> list[ScanResult]:
        inputs, results, before = self._store.inputs(case_id), [], 0.0
        total = sum(one.slices for one in inputs)
        for number, one in enumerate(inputs):
            if one.error:
                results.append(ScanResult(source=one.source, error=f"{one.source}: {one.error}"))
                continue
            progress = partial(job.report, before, one.slices / total)
            progress(0)
            try:
                results.append(self._detector.predict(self._store.scan(case_id, number), progress=progress))
            except InputError as error:  # it names only the stored scan, which names nobody
                results.append(ScanResult(source=one.source, error=str(error)))
            before += one.slices / total
        return results

    def progress(self, case_id: str) -> float:
        job = self._jobs.get(case_id)
        return round(job.progress, 3) if job else 1.0

    def cancel(self, case_id: str) -> None:
        if job := self._jobs.get(case_id):
            job.cancelled = True

    def close(self) -> None:
        """Stop soon. Cases not yet read stay in the store, for the next start."""
        self._decoders.shutdown()
        for case_id in list(self._jobs):
            self.cancel(case_id)
        self._readers.shutdown()
