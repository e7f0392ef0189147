"""The queue of cases for the model to read."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from fastapi import HTTPException

from tumordet.core.parallel import cores
from tumordet.datasets.scan import Slice
from tumordet.detector import Detector
from tumordet.detector.model import Detail, SliceModel, SlicePrediction
from tumordet.detector.results import ScanResult
from tumordet.server.faults import log_fault
from tumordet.server.store.case_store import Store


@dataclass
class _Progress:
    """Stands in for a model, to count the slices that it reads and to stop it between two of them."""

    model: SliceModel
    total: int = 1
    done: int = 0
    cancelled: bool = False

    def read(self, image: Slice, detail: Detail) -> SlicePrediction:
        if self.cancelled:
            raise CancelledError
        prediction = self.model.read(image, detail)
        self.done += 1
        return prediction


class Jobs:
    """Decoding has threads of its own, so that an upload is accepted or refused while the model is busy."""

    def __init__(self, store: Store, detector: Detector, places: int) -> None:
        self._store, self._detector, self._places = store, detector, places
        self._decoders = ThreadPoolExecutor(cores())
        self._readers = ThreadPoolExecutor(cores())
        self._progress: dict[str, _Progress] = {}
        self._lock = threading.Lock()
        self.waiting = 0
        for case_id in store.unread():  # left by a server that was stopped
            self.waiting += 1
            self.read(case_id)

    def enter(self) -> None:
        """Take a place in the queue, which `read` or `leave` gives back."""
        with self._lock:
            if self.waiting >= self._places:
                cause = f"the queue is full ({self._places} uploads); try again shortly"
                raise HTTPException(429, cause, {"Retry-After": "5"})
            self.waiting += 1

    def leave(self) -> None:
        with self._lock:
            self.waiting -= 1

    def decode(self, keep_case: Callable[[], str]) -> Future[str]:
        return self._decoders.submit(keep_case)

    def read(self, case_id: str) -> Future[None]:
        self._progress[case_id] = _Progress(self._detector.model)
        return self._readers.submit(self._read, case_id)

    def _read(self, case_id: str) -> None:
        progress = self._progress[case_id]
        try:
            inputs = self._store.inputs(case_id)
            progress.total = sum(one.slices for one in inputs)
            detector = replace(self._detector, model=progress)
            scans = [
                ScanResult(source=one.source, error=f"{one.source}: {one.error}")
                if one.error
                else detector.predict(self._store.scan(case_id, number))
                for number, one in enumerate(inputs)
            ]
            self._store.finish(case_id, detector.info, scans)
        except Exception as error:
            if not progress.cancelled:
                log_fault(error)
                self._store.fail(case_id, f"the model could not read this case ({type(error).__name__})")
        finally:
            del self._progress[case_id]
            self.leave()

    def progress(self, case_id: str) -> float:
        progress = self._progress.get(case_id)
        return round(progress.done / progress.total, 3) if progress else 1.0

    def cancel(self, case_id: str) -> None:
        if progress := self._progress.get(case_id):
            progress.cancelled = True

    def close(self) -> None:
        """Stop soon. Cases not yet read stay in the store, for the next start."""
        self._decoders.shutdown()
        for case_id in list(self._progress):
            self.cancel(case_id)
        self._readers.shutdown()
