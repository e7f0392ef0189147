"""The server: the REST API under /api, and the reading page."""

import mimetypes
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from tumordet.detector import Detector
from tumordet.detector.results import ModelInfo
from tumordet.reporting.wording import NOTICE
from tumordet.server.guard import Guard
from tumordet.server.intake.scratch import scratch_folder
from tumordet.server.jobs import Jobs
from tumordet.server.limits import Limits
from tumordet.server.routes import cases as routes_cases
from tumordet.server.routes import reviews as routes_reviews
from tumordet.server.routes import viewing as routes_viewing
from tumordet.server.service import Served, Service
from tumordet.server.store.case_store import Store
from tumordet.server.store.database import open_database


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    model: ModelInfo
    queue: int = Field(description="Uploads being received, waiting or being read.")
    limits: Limits


async def health(service: Served) -> Health:
    return Health(model=service.detector.info, queue=service.jobs.waiting, limits=service.limits)


async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """One line like every other refusal, which does not repeat what was sent."""
    first = error.errors()[0]
    return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)


@contextmanager
def open_app(detector: Detector, folder: Path, token: str | None, limits: Limits) -> Iterator[FastAPI]:
    """The application, for as long as the store in `folder` is open."""
    app = FastAPI(
        title="tumordet",
        version=detector.info.tumordet,
        summary=f"Finds brain tumours in MRI. Its answers are not a diagnosis. {NOTICE}",
        description='A refusal is `{"detail": "its cause"}`. Off loopback, send `Authorization: Bearer TOKEN`.',
        docs_url=None,  # FastAPI's documentation pages load their scripts from the internet
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for routes in (routes_cases, routes_reviews, routes_viewing):
        app.include_router(routes.router, prefix="/api")
    app.get("/api/health")(health)
    app.exception_handler(RequestValidationError)(_invalid)
    app.add_middleware(Guard, token=token, limits=limits)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which no browser runs
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    with open_database(folder) as database, scratch_folder(folder) as scratch:
        store = Store(folder, database)
        with closing(Jobs(store, detector, limits.queue)) as jobs:
            app.state.service = Service(detector, store, jobs, scratch, limits)
            yield app
