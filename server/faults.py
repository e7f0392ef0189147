"""Faults that nobody foresaw. Their messages may quote an uploaded file, so neither the log nor the answer has them."""

import errno
import logging
import sqlite3
import traceback

from starlette.responses import JSONResponse


def log_fault(error: Exception) -> None:
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("tumordet.server").error("%s, at:\n%s", type(error).__name__, where)


def answer_to(error: Exception) -> JSONResponse:
    codes = getattr(error, "errno", None), getattr(error, "sqlite_errorcode", None)
    if codes[0] == errno.ENOSPC or codes[1] == sqlite3.SQLITE_FULL:
        return JSONResponse({"detail": "the server's disk is full, and nothing was stored"}, 507)
    return JSONResponse({"detail": f"the server failed ({type(error).__name__}); its log says where"}, 500)
