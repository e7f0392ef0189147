"""A case: one upload, what the model made of it, and what the reader made of that."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.detector.results import INDETERMINATE, Confidence, ModelInfo, ScanResult
from tumordet.reporting.lesion_list import Answer
from tumordet.server.review.review import Review

Status = Literal["reading", "done", "failed"]
Action = Literal["upload", "view", "review", "rename", "export", "compare", "delete"]


class CaseSummary(BaseModel):
    id: str
    name: str
    created: str = Field(description="UTC, in ISO 8601.")
    status: Status
    label: str | None = Field(
        description="The most serious of the scans' current answers, in which the reader overrules the model. "
        "It is no_tumor only if every scan's is."
    )
    model_label: str | None = Field(description="The same, going by the model alone.")
    confidence: Confidence | None = Field(description="The model's lowest; null if a scan could not be read.")
    reviewed: bool


class Case(CaseSummary):
    progress: float = Field(1.0, description="The share of the case that the model has read.")
    error: str | None = Field(description="Why the status is `failed`.")
    model: ModelInfo
    scans: list[ScanResult] = Field(description="The model's, as in results.json; empty until the status is `done`.")
    answers: list[Answer] = Field(description="Each scan's current answer, in which the reader overrules the model.")
    most_serious: int = Field(description="The position of the scan that gives the case its label.")
    files: list[int | None] = Field(description="For each scan, its file's place in the upload, from 1, if it has one.")
    review: Review


class CaseList(BaseModel):
    total: int
    cases: list[CaseSummary]


class AuditEntry(BaseModel):
    id: int
    time: str
    action: Action
    case_id: str
    client: str = Field(description="The address that the request came from.")
    detail: str


def urgency(scan: ScanResult) -> int:
    """0 for what could not be read or decided, then moderate confidence, a clear tumour, and clearly none."""
    return {"moderate": 1, "high": 3 if scan.label == NO_TUMOR else 2}.get(scan.confidence or "", 0)


def most_serious(answers: Sequence[Answer | ScanResult]) -> int:
    """The position of the first tumour; failing that of the first indeterminate scan, or the first unread one."""
    ranks = [{INDETERMINATE: 1, None: 2, NO_TUMOR: 3}.get(answer.label, 0) for answer in answers]
    return ranks.index(min(ranks)) if ranks else 0


def is_reviewed(answers: list[Answer]) -> bool:
    """The reader has answered for every scan that could be read."""
    read = [answer for answer in answers if answer.label is not None]
    return bool(read) and all(answer.reviewed for answer in read)
