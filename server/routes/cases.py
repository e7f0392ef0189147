"""Routes for making, listing, naming and deleting cases."""

import asyncio
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, StringConstraints

from tumordet.server.cases import AuditEntry, Case, CaseList, CaseSummary
from tumordet.server.intake.scans import deidentified
from tumordet.server.intake.upload import UPLOAD_SCHEMA, received
from tumordet.server.limits import NAME_LENGTH
from tumordet.server.routes.common import Client, Count, Served

router = APIRouter(tags=["cases"])


class Naming(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_LENGTH)]


@router.post(
    "/cases",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": UPLOAD_SCHEMA}}}},
    responses={
        202: {"model": Case, "description": "Stored, and waiting for the model. Poll the Location."},
        413: {"description": "Too many bytes, files or scans."},
        422: {"description": "Nothing could be read, or the files are of several patients."},
        429: {"description": "The queue is full."},
    },
)
async def upload_case(
    request: Request,
    response: Response,
    service: Served,
    client: Client,
    prefer: Annotated[str, Header(description="`respond-async` asks for 202 instead of waiting for the model.")] = "",
) -> Case:
    """Store one patient's files as a case, without their names or headers, and read it."""
    store, jobs = service.store, service.jobs
    jobs.enter()
    try:
        async with received(request, service.scratch, service.limits) as upload:
            inputs = deidentified(upload, service.limits, store.tag_key)
            keep = partial(store.add, upload.options.name, service.detector.info, inputs, client)
            case_id = await asyncio.wrap_future(jobs.decode(keep))
        if await request.is_disconnected():  # cancelled while its files were being opened
            await run_in_threadpool(store.delete, case_id, client)
            raise HTTPException(400, "the upload was cancelled")
    except BaseException:
        jobs.leave()
        raise
    reading = jobs.read(case_id)
    response.headers["Location"] = f"/api/cases/{case_id}"
    if "respond-async" in prefer.lower():
        response.status_code = 202
    else:
        await asyncio.shield(asyncio.wrap_future(reading))
    case = await run_in_threadpool(service.case, case_id)
    if case.status == "failed" and response.status_code != 202:
        raise HTTPException(500, case.error, {"Location": response.headers["Location"]})
    return case


@router.get("/cases")
def list_cases(service: Served, offset: Count = 0, limit: Count = 100, search: str = "") -> CaseList:
    """Unreviewed cases first; among them the doubtful, then the newest. `search` is part of a name or a label."""
    return service.store.worklist(offset, limit, search)


@router.get("/cases/{case_id}")
def get_case(case_id: str, service: Served, client: Client) -> Case:
    case = service.case(case_id)
    if case.status == "done":  # polling is not viewing
        service.store.log("view", case_id, client)
    return case


@router.patch("/cases/{case_id}")
def rename_case(case_id: str, naming: Naming, service: Served, client: Client) -> CaseSummary:
    service.store.rename(case_id, naming.name, client)
    return service.case(case_id)


@router.delete("/cases/{case_id}", status_code=204)
def delete_case(case_id: str, service: Served, client: Client) -> None:
    """Remove a case's pixels, results and review for good. Its lines in the audit log stay."""
    service.jobs.cancel(case_id)
    service.store.delete(case_id, client)


@router.get("/audit")
def audit_log(service: Served, after: Count = 0, limit: Count = 1000) -> list[AuditEntry]:
    """The audit log, oldest first, from the entry after the id given."""
    return service.store.audit(after, limit)
