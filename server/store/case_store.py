"""The case store.

STORE/cases.sqlite              cases, results, reviews and the audit log
STORE/pixels/<case>/<scan>.npy  each scan's pixels

Pixels reach the disk before their case's row does, and leave after it. So a case that is listed always opens, and
whatever a crash leaves without a row is swept away at the next start.
"""

import json
import math
import sqlite3
import uuid
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_json

from tumordet.core.messages.server import Storing
from tumordet.datasets.scan import Scan
from tumordet.detector.results import ModelInfo, ScanResult
from tumordet.reporting.lesion_list import Answer
from tumordet.server.cases import Action, AuditEntry, Case, CaseList, CaseSummary, is_reviewed, most_serious, urgency
from tumordet.server.errors import ConflictError, NotFoundError
from tumordet.server.review.answer import current_answers
from tumordet.server.review.review import Review
from tumordet.server.store.database import Database
from tumordet.server.store.pixels import PixelFiles
from tumordet.server.store.stored_scan import StoredScan

SUMMARY = ", ".join(CaseSummary.model_fields)
RESULTS, INPUTS = TypeAdapter(list[ScanResult]), TypeAdapter(list[StoredScan])


class Store:
    """Safe to share between threads. Each change is committed together with its line in the audit log."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._rows, self._transaction = database.rows, database.transaction
        self.pixels = PixelFiles(folder / "pixels", set(self._ids("true")))
        self.tag_key: bytes = self._rows("SELECT key FROM tag_key")[0][0]
        for case_id in self._ids("outdated"):
            with self._transaction():
                self._update(case_id, **_summary(self.case(case_id).answers))

    def _ids(self, condition: str) -> list[str]:
        return [row["id"] for row in self._rows(f"SELECT id FROM cases WHERE {condition} ORDER BY rowid")]

    def _row(self, case_id: str, columns: str) -> sqlite3.Row:
        for row in self._rows(f"SELECT {columns} FROM cases WHERE id = ?", case_id):
            return row
        raise NotFoundError(Storing.NO_CASE())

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
        return self._ids("status = 'reading'")

    def with_reviews(self) -> list[str]:
        """The cases that a reader has worked on, oldest first."""
        return self._ids("review != '{}'")

    def worklist(self, offset: int, limit: int, search: str = "") -> CaseList:
        """Unreviewed cases first; among them the doubtful, and among those the newest."""
        found = "FROM cases WHERE instr(casefold(name || ' ' || coalesce(label, '')), ?)"
        wanted = search.strip().casefold()
        query = f"SELECT {SUMMARY} {found} ORDER BY reviewed, urgency, rowid DESC LIMIT ? OFFSET ?"
        cases = [CaseSummary(**row) for row in self._rows(query, wanted, limit, offset)]
        return CaseList(total=self._rows(f"SELECT count(*) {found}", wanted)[0][0], cases=cases)

    def case(self, case_id: str) -> Case:
        row = dict(self._row(case_id, f"{SUMMARY}, error, model, review, inputs, scans"))
        results, review = RESULTS.validate_json(row["scans"]), Review.model_validate_json(row["review"])
        answers = current_answers(results, review, partial(self.scan, case_id))
        files = [one.file for one in INPUTS.validate_json(row["inputs"])]
        parts = {"model": json.loads(row["model"]), "scans": results, "review": review, "answers": answers}
        return Case(**row | parts, most_serious=most_serious(answers), files=files)

    def inputs(self, case_id: str) -> list[StoredScan]:
        return INPUTS.validate_json(self._row(case_id, "inputs")[0])

    def input(self, case_id: str, number: int) -> StoredScan:
        """One of the case's scans that could be read."""
        inputs = self.inputs(case_id)
        if not 0 <= number < len(inputs) or inputs[number].error:
            raise NotFoundError(Storing.NO_SCAN())
        return inputs[number]

    def scan(self, case_id: str, number: int) -> Scan:
        return self.input(case_id, number).restore(self.pixels.whole(case_id, number))

    def add(
        self, name: str, model: ModelInfo, inputs: Iterable[tuple[StoredScan, np.ndarray | None]], client: str
    ) -> str:
        """Keep a new case, with its scans in the order of their files. If `inputs` raises, nothing is kept."""
        case_id = uuid.uuid4().hex
        try:
            drafts: dict[str, StoredScan] = {}
            for stored, pixels in inputs:  # one scan is in memory at a time
                drafts[draft := f"draft-{len(drafts)}"] = stored
                if pixels is not None:
                    self.pixels.write(case_id, draft, pixels)
            order = sorted(drafts, key=lambda draft: drafts[draft].file or math.inf)
            for number, draft in enumerate(order):
                if not drafts[draft].error:
                    self.pixels.number(case_id, draft, number)
            with self._transaction():
                kept = to_json([drafts[draft] for draft in order]).decode()
                row = (case_id, name or f"Case {case_id[:6]}", model.model_dump_json(), kept)
                self._rows("INSERT INTO cases (id, name, model, inputs) VALUES (?, ?, ?, ?)", *row)
                self._log("upload", case_id, client, f"scans: {len(order)}")
        except BaseException:
            self.pixels.remove(case_id)
            raise
        return case_id

    def finish(self, case_id: str, model: ModelInfo, results: list[ScanResult]) -> None:
        first, label = min(results, key=urgency), results[most_serious(results)].label
        with self._transaction():
            self._update(
                case_id,
                status="done",
                label=label,
                model_label=label,
                confidence=first.confidence,
                urgency=urgency(first),
                model=model.model_dump_json(),
                scans=to_json(results).decode(),
            )

    def fail(self, case_id: str, cause: str) -> None:
        with self._transaction():
            self._update(case_id, status="failed", error=cause)

    def rename(self, case_id: str, name: str, client: str) -> None:
        with self._transaction():
            self._row(case_id, "id")
            self._update(case_id, name=name)
            self._log("rename", case_id, client)

    def save_review(self, case: Case, review: Review, answers: list[Answer], client: str) -> Case:
        """Replace the revision that `review` names. `answers` are those that follow from it."""
        saved, summary = review.model_copy(update={"revision": review.revision + 1}), _summary(answers)
        with self._transaction():
            if Review.model_validate_json(self._row(case.id, "review")[0]).revision != review.revision:
                raise ConflictError(Storing.STALE_REVIEW())
            self._update(case.id, review=saved.model_dump_json(), **summary)
            self._log("review", case.id, client, f"revision {saved.revision}")
            listed = dict(self._row(case.id, SUMMARY)) | {"reviewed": summary["reviewed"]}
        changed = {"review": saved, "answers": answers, "most_serious": most_serious(answers)}
        return case.model_copy(update=listed | changed)

    def delete(self, case_id: str, client: str) -> None:
        with self._transaction():
            self._row(case_id, "id")
            self._rows("DELETE FROM cases WHERE id = ?", case_id)
            self._log("delete", case_id, client)
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")  # the write-ahead log still holds the row
        self.pixels.remove(case_id)


def _summary(answers: list[Answer]) -> dict[str, Any]:
    """The columns that let the list show a case's current answer without opening it."""
    return {"label": answers[most_serious(answers)].label, "reviewed": is_reviewed(answers), "outdated": False}
