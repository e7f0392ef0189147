"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Query, Request, Response

from tumordet.server.service import Service


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _client(request: Request) -> str:
    return request.client.host if request.client else ""


Served = Annotated[Service, Depends(_service)]
Client = Annotated[str, Depends(_client)]
Count = Annotated[int, Query(ge=0, lt=2**63)]


def attachment(name: str) -> dict[str, str]:
    """`name` is always the server's own making."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def binary(*media_types: str) -> dict:
    """The arguments that describe a route's answer in OpenAPI as a file."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in media_types}}}}
