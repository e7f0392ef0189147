"""A copy of the store in a bucket, kept up to date in the background.

URL/cases/<case>/results.json  the model's results, as `tumordet infer` writes them
URL/cases/<case>/review.json   the case's name, its review and its current answers
URL/cases/<case>/pixels/       only if asked: scans.json with the geometry, and <scan>.npy
URL/audit/<case>.jsonl         the case's audit entries, which stay when it is deleted

The database records which version of each case the archive holds, so an outage or a restart only delays the copy.
"""

import io
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from pydantic import BaseModel, Field
from pydantic_core import to_json

from tumordet.core import remote
from tumordet.detector.results import Results
from tumordet.server.cases import AuditEntry
from tumordet.server.errors import NotFoundError, log_fault
from tumordet.server.store.case_store import Store
from tumordet.server.store.database import Database

PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 2, 60

# Whatever is done to a case adds an audit entry, except for the model's finishing it.
BEHIND = """
SELECT case_id, latest FROM (
    SELECT case_id, max(id) || ' ' || coalesce((SELECT status FROM cases WHERE cases.id = case_id), 'deleted')
        || ?2 AS latest, max(id) AS last_entry
    FROM audit GROUP BY case_id
) AS known
WHERE latest IS NOT (SELECT version FROM archived WHERE archive = ?1 AND archived.case_id = known.case_id)
ORDER BY last_entry
"""


class ArchiveState(BaseModel):
    behind: int = Field(description="The number of cases whose latest change has not been copied yet.")
    error: str | None = Field(description="Why the last try failed.")


class Archive:
    def __init__(self, url: remote.Url, store: Store, database: Database, *, pixels: bool = False) -> None:
        self._url, self._store, self._database, self._pixels = url, store, database, pixels
        self._copying, self._stopping = threading.Lock(), threading.Event()
        self._error: str | None = None

    def _behind(self) -> list[tuple[str, str]]:
        return list(map(tuple, self._database.rows(BEHIND, str(self._url), " pixels" if self._pixels else "")))

    def state(self) -> ArchiveState:
        return ArchiveState(behind=len(self._behind()), error=self._error)

    def catch_up(self) -> bool:
        """Copy every case that is behind. False if one could not be; `state` then says why."""
        with self._copying:
            error = None
            for case_id, version in self._behind():
                if self._stopping.is_set():
                    break
                try:
                    self._copy(case_id)
                except remote.RemoteError as failure:  # the bucket's fault, which the next case would meet too
                    error = str(failure)
                    break
                except Exception as fault:
                    log_fault(fault)
                    error = f"a case could not be copied ({type(fault).__name__})"
                    continue
                with self._database.transaction():
                    self._database.rows("REPLACE INTO archived VALUES (?, ?, ?)", str(self._url), case_id, version)
            if error and error != self._error:
                logging.getLogger("tumordet.server").warning("the archive is behind, and is tried again: %s", error)
            self._error = error
        return error is None

    def _copy(self, case_id: str) -> None:
        folder = self._url / "cases" / case_id
        present = {one.url for one in remote.list_objects(folder)}  # first, as a write may create a mistyped bucket
        rows = self._database.rows("SELECT * FROM audit WHERE case_id = ? ORDER BY id", case_id)
        entries = "".join(f"{AuditEntry(**row).model_dump_json()}\n" for row in rows)
        remote.write_object(self._url / "audit" / f"{case_id}.jsonl", entries)
        try:
            case = self._store.case(case_id)
            if case.status == "done":
                results = Results(model=case.model, scans=case.scans)
                remote.write_object(folder / "results.json", results.model_dump_json())
                remote.write_object(
                    folder / "review.json", case.model_dump_json(exclude={"scans", "model", "progress"})
                )
            if self._pixels and folder / "pixels" / "scans.json" not in present:
                self._copy_pixels(case_id, folder / "pixels")
        except NotFoundError:
            remote.delete(folder)

    def _copy_pixels(self, case_id: str, folder: remote.Url) -> None:
        """Pixels never change, so they are copied once. The geometry goes last, as the sign that they are whole."""
        inputs = self._store.inputs(case_id)
        for number, one in enumerate(inputs):
            if not one.error:
                content = io.BytesIO()
                np.save(content, self._store.pixels.slices(case_id, number))
                remote.write_object(folder / f"{number}.npy", content.getvalue())
        remote.write_object(folder / "scans.json", to_json([one.model_dump(exclude={"patient_tag"}) for one in inputs]))

    def _keep_up(self) -> None:
        pause = 0
        while not self._stopping.wait(pause):
            pause = PAUSE_SECONDS if self.catch_up() else min(2 * pause + PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)

    @contextmanager
    def running(self) -> Iterator[Self]:
        """Keep up for as long as the block lasts. What is still behind then is copied after the next start."""
        thread = threading.Thread(target=self._keep_up, name="archive")
        thread.start()
        try:
            yield self
        finally:
            self._stopping.set()
            thread.join()
