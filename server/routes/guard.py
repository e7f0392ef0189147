"""Who may ask, and how much they may send. Every request passes through here before it is parsed."""

import ipaddress
import re
import secrets

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tumordet.server.errors import log_fault
from tumordet.server.limits import Limits
from tumordet.server.routes.refusals import answer_to_fault

SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # a deleted case must not live on in a browser's cache
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """By spelling alone: a name that resolves to this machine may be a stranger's."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Without a token only this machine's own names are served; with one, any name is, to those who hold it."""

    def __init__(self, app: ASGIApp, token: str | None, limits: Limits) -> None:
        self.app, self.token, self.limits = app, token, limits

    def _check_caller(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if self.token is None and not is_loopback(re.sub(r":\d+$", "", host)):
            raise HTTPException(403, "foreign Host header: this server answers to localhost only")
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "foreign Origin header: other sites may not use this server")
        if not path.startswith("/api/"):
            return
        if headers.get("sec-fetch-site") in ("cross-site", "same-site"):  # links and pictures carry no Origin
            raise HTTPException(403, "other sites may not use this server")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer" and secrets.compare_digest(given.encode("latin-1"), self.token.encode())
        ):
            raise HTTPException(401, "the access token is missing or wrong", {"WWW-Authenticate": "Bearer"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        limit = self.limits.upload_bytes if scope["path"] == "/api/cases" else self.limits.json_bytes
        received, answering = 0, False

        def check_size(size: int) -> None:
            if size > limit:
                raise HTTPException(413, f"the request is larger than the limit of {limit / 2**20:g} MiB")

        async def receive_counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received)  # a chunked body declares no length
            return message

        async def send_safely(message: Message) -> None:
            nonlocal answering
            if message["type"] == "http.response.start":
                answering = True
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        try:
            self._check_caller(scope["path"], headers)
            check_size(int(headers.get("content-length", 0)))
        except HTTPException as error:
            answer = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            return await answer(scope, receive, send_safely)
        try:
            await self.app(scope, receive_counted, send_safely)
        except Exception as error:
            log_fault(error)
            if not answering:
                await answer_to_fault(error)(scope, receive, send_safely)
