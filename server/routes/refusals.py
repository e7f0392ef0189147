"""From errors to HTTP answers, which are all `{"detail": "the cause"}`."""

import errno
import sqlite3

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from tumordet.server.errors import BusyError, ConflictError, NotFoundError, RefusalError, TooLargeError, UnfitError

STATUSES = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413, UnfitError: 422, BusyError: 429}


def add_refusals(app: FastAPI) -> None:
    app.exception_handler(RefusalError)(_refused)
    app.exception_handler(RequestValidationError)(_invalid)


async def _refused(request: Request, error: RefusalError) -> JSONResponse:
    headers = {"Retry-After": "5"} if isinstance(error, BusyError) else None
    return JSONResponse({"detail": str(error), **error.details}, STATUSES[type(error)], headers)


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """One line like every other refusal, which does not repeat what was sent."""
    first = error.errors()[0]
    return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)


def answer_to_fault(error: Exception) -> JSONResponse:
    """For a fault that nobody foresaw. Its message is left out, as it may quote an uploaded file."""
    codes = getattr(error, "errno", None), getattr(error, "sqlite_errorcode", None)
    if codes[0] == errno.ENOSPC or codes[1] == sqlite3.SQLITE_FULL:
        return JSONResponse({"detail": "the server's disk is full, and nothing was stored"}, 507)
    return JSONResponse({"detail": f"the server failed ({type(error).__name__}); its log says where"}, 500)
