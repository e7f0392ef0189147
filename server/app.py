"""The server: the REST API under /api, and the reading page."""

import mimetypes
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from tumordet.core.remote import Url
from tumordet.detector import Detector
from tumordet.detector.results import ModelInfo
from tumordet.reporting.wording import NOTICE
from tumordet.server.intake.scratch import scratch_folder
from tumordet.server.jobs import Jobs
from tumordet.server.limits import Limits
from tumordet.server.routes import cases, comparisons, reviews, viewing
from tumordet.server.routes.common import Served
from tumordet.server.routes.guard import Guard
from tumordet.server.routes.refusals import add_refusals
from tumordet.server.service import Service
from tumordet.server.store.archive import Archive, ArchiveState
from tumordet.server.store.case_store import Store
from tumordet.server.store.database import open_database


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    model: ModelInfo
    queue: int = Field(description="Uploads being received, waiting or being read.")
    limits: Limits
    archive: ArchiveState | None = Field(description="Null without `--archive`.")


def health(service: Served) -> Health:
    archive = service.archive.state() if service.archive else None
    return Health(model=service.detector.info, queue=service.jobs.waiting, limits=service.limits, archive=archive)


@contextmanager
def open_app(
    detector: Detector,
    folder: Path,
    token: str | None,
    limits: Limits,
    archive_url: Url | None = None,
    archive_pixels: bool = False,
) -> Iterator[FastAPI]:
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
    for routes in (cases, reviews, comparisons, viewing):
        app.include_router(routes.router, prefix="/api")
    app.get("/api/health")(health)
    add_refusals(app)
    app.add_middleware(Guard, token=token, limits=limits)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which no browser runs
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    with open_database(folder) as database, scratch_folder(folder) as scratch, ExitStack() as running:
        store, archive = Store(folder, database), None
        if archive_url:
            archive = running.enter_context(Archive(archive_url, store, database, pixels=archive_pixels).running())
        jobs = running.enter_context(closing(Jobs(store, detector, limits.queue)))
        app.state.service = Service(detector, store, jobs, scratch, limits, archive)
        yield app
