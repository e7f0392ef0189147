"""The case store.

STORE/cases.sqlite              cases, results, reviews and the audit log
STORE/pixels/<case>/<scan>.npy  each scan's pixels

Pixels reach the disk before their case's row does, and leave after it. So a case that is listed always opens, and
whatever a crash leaves without a row is swept away at the next start.
"""

import json
import os
import re
import shutil
import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import HTTPException
from pydantic_core import to_json

from tumordet.datasets.scan import Scan
from tumordet.detector.results import ModelInfo, ScanResult
from tumordet.server.cases import Action, AuditEntry, Case, CaseList, CaseSummary, case_label, urgency
from tumordet.server.reviews import Review, is_complete
from tumordet.server.store.stored_scan import StoredScan

SUMMARY = ", ".join(CaseSummary.model_fields)


class Store:
    """Safe to share between threads. Each change is committed together with its line in the audit log."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._pixels = folder / "pixels"
        self._database = database
        self._lock = threading.RLock()
        self._pixels.mkdir(mode=0o700, exist_ok=True)
        known = {row["id"] for row in self._rows("SELECT id FROM cases")}
        for entry in self._pixels.iterdir():
            if re.fullmatch("[0-9a-f]{32}", entry.name) and entry.name not in known:
                shutil.rmtree(entry)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._database:
            yield

    def _rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    def _row(self, case_id: str, columns: str) -> sqlite3.Row:
        for row in self._rows(f"SELECT {columns} FROM cases WHERE id = ?", case_id):
            return row
        raise HTTPException(404, "there is no such case")

    def _update(self, case_id: str, **columns: Any) -> None:
        settings = ", ".join(f"{column} = ?" for column in columns)
        self._rows(f"UPDATE cases SET {settings} WHERE id = ?", *columns.values(), case_id)

    def _log(self, action: Action, case_id: str, client: str, detail: str = "") -> None:
        self._rows(
            "INSERT INTO audit (action, case_id, client, detail) VALUES (?, ?, ?, ?)", action, case_id, client, detail
        )

    def log(self, action: Action, case_id: str, client: str, detail: str = "") -> None:
        with self._transaction():
            self._log(action, case_id, client, detail)

    def audit(self, after: int, limit: int) -> list[AuditEntry]:
        return [AuditEntry(**row) for row in self._rows("SELECT * FROM audit WHERE id > ? LIMIT ?", after, limit)]

    def unread(self) -> list[str]:
        """The cases that still wait for the model, oldest first."""
        return [row["id"] for row in self._rows("SELECT id FROM cases WHERE status = 'reading' ORDER BY rowid")]

    def with_reviews(self) -> list[str]:
        """The cases that a reader has worked on, oldest first."""
        return [row["id"] for row in self._rows("SELECT id FROM cases WHERE review != '{}' ORDER BY rowid")]

    def worklist(self, offset: int, limit: int) -> CaseList:
        """Unreviewed cases first; among them the doubtful, and among those the newest."""
        query = f"SELECT {SUMMARY} FROM cases ORDER BY reviewed, urgency, rowid DESC LIMIT ? OFFSET ?"
        cases = [CaseSummary(**row) for row in self._rows(query, limit, offset)]
        return CaseList(total=self._rows("SELECT count(*) FROM cases")[0][0], cases=cases)

    def case(self, case_id: str) -> Case:
        row = dict(self._row(case_id, f"{SUMMARY}, error, model, review, scans"))
        return Case(**row | {column: json.loads(row[column]) for column in ("model", "review", "scans")})

    def inputs(self, case_id: str) -> list[StoredScan]:
        return [StoredScan(**one) for one in json.loads(self._row(case_id, "inputs")[0])]

    def scan(self, case_id: str, number: int) -> Scan:
        """One scan, whose pixels are read from the disk as they are used."""
        inputs = self.inputs(case_id)
        if not 0 <= number < len(inputs) or inputs[number].error:
            raise HTTPException(404, "the case has no such scan")
        return inputs[number].restore(np.load(self._pixels / case_id / f"{number}.npy", mmap_mode="r"))

    def add(
        self, name: str, model: ModelInfo, inputs: Iterable[tuple[StoredScan, np.ndarray | None]], client: str
    ) -> str:
        """Keep a new case, holding one scan in memory at a time. If `inputs` raises, nothing is kept."""
        case_id = uuid.uuid4().hex
        folder = self._pixels / case_id
        folder.mkdir()
        try:
            kept = []
            for number, (stored, pixels) in enumerate(inputs):
                kept.append(stored)
                if pixels is not None:
                    with (folder / f"{number}.npy").open("wb") as file:
                        np.save(file, np.ascontiguousarray(pixels))
                        file.flush()
                        os.fsync(file.fileno())
            with self._transaction():
                row = (case_id, name or f"Case {case_id[:6]}", model.model_dump_json(), to_json(kept).decode())
                self._rows("INSERT INTO cases (id, name, model, inputs) VALUES (?, ?, ?, ?)", *row)
                self._log("upload", case_id, client, f"scans: {len(kept)}")
        except BaseException:
            shutil.rmtree(folder)
            raise
        return case_id

    def finish(self, case_id: str, model: ModelInfo, scans: list[ScanResult]) -> None:
        first = min(scans, key=urgency)
        with self._transaction():
            self._update(
                case_id,
                status="done",
                label=case_label(scans),
                confidence=first.confidence,
                urgency=urgency(first),
                model=model.model_dump_json(),
                scans=to_json(scans).decode(),
            )

    def fail(self, case_id: str, cause: str) -> None:
        with self._transaction():
            self._update(case_id, status="failed", error=cause)

    def rename(self, case_id: str, name: str, client: str) -> None:
        with self._transaction():
            self._row(case_id, "id")
            self._update(case_id, name=name)
            self._log("rename", case_id, client)

    def save_review(self, case: Case, review: Review, client: str) -> Review:
        saved = review.model_copy(update={"revision": review.revision + 1})
        with self._transaction():
            if Review.model_validate_json(self._row(case.id, "review")[0]).revision != review.revision:
                raise HTTPException(409, "the review has changed since you opened it; open the case again")
            self._update(case.id, review=saved.model_dump_json(), reviewed=is_complete(saved, case.scans))
            self._log("review", case.id, client, f"revision {saved.revision}")
        return saved

    def delete(self, case_id: str, client: str) -> None:
        with self._transaction():
            self._row(case_id, "id")
            self._rows("DELETE FROM cases WHERE id = ?", case_id)
            self._log("delete", case_id, client)
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")  # the write-ahead log still holds the row
        shutil.rmtree(self._pixels / case_id)
