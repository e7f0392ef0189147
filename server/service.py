"""What the routes share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response

from tumordet.detector import Detector
from tumordet.server.cases import Case
from tumordet.server.jobs import Jobs
from tumordet.server.limits import Limits
from tumordet.server.store.case_store import Store


@dataclass(frozen=True)
class Service:
    detector: Detector
    store: Store
    jobs: Jobs
    scratch: Path
    limits: Limits

    def case(self, case_id: str) -> Case:
        progress = self.jobs.progress(case_id)
        return self.store.case(case_id).model_copy(update={"progress": progress})

    def read_case(self, case_id: str) -> Case:
        """A case that the model has finished."""
        case = self.store.case(case_id)
        if case.status != "done":
            raise HTTPException(409, case.error or "the model is still reading this case")
        return case

    def no_heat(self, case: Case) -> str | None:
        """Another model's heat map would not explain this case's findings."""
        if case.model.digest != self.detector.info.digest:
            return f"No heat map: this case was read by model {case.model.digest}, which is not the one loaded"
        return None


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _client(request: Request) -> str:
    return request.client.host if request.client else ""


Served = Annotated[Service, Depends(_service)]
Client = Annotated[str, Depends(_client)]


def attachment(name: str) -> dict[str, str]:
    """`name` is always the server's own making."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def binary(*media_types: str) -> dict:
    """The arguments that describe a route's answer in OpenAPI as a file."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in media_types}}}}
