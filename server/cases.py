"""A case: one upload, what the model made of it, and what the reader made of that."""

from typing import Literal

from pydantic import BaseModel, Field

from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.detector.results import INDETERMINATE, Confidence, ModelInfo, ScanResult
from tumordet.server.reviews import Review

Status = Literal["reading", "done", "failed"]
Action = Literal["upload", "view", "review", "rename", "export", "delete"]


class CaseSummary(BaseModel):
    id: str
    name: str
    created: str = Field(description="UTC, in ISO 8601.")
    status: Status
    label: str | None = Field(description="A tumour if any scan shows one; no_tumor only if every scan says so.")
    confidence: Confidence | None = Field(description="The lowest of its scans'; null if one could not be read.")
    reviewed: bool


class Case(CaseSummary):
    progress: float = Field(1.0, description="The share of the slices that the model has read.")
    error: str | None = Field(description="Why the status is `failed`.")
    model: ModelInfo
    scans: list[ScanResult] = Field(description="As in results.json; empty until the status is `done`.")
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


def case_label(scans: list[ScanResult]) -> str | None:
    return min((scan.label for scan in scans), key=lambda label: {INDETERMINATE: 1, None: 2, NO_TUMOR: 3}.get(label, 0))
