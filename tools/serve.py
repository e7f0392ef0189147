"""tumordet serve: the reading page and the REST API."""

import logging
import os
import re
import secrets
import socket
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_data_path

from tumordet.core.errors import UsageError
from tumordet.core.remote import Url, locate
from tumordet.tools.cli import run

TOKEN_VARIABLE = "TUMORDET_TOKEN"


def access_token(on_loopback: bool) -> str | None:
    """The user's own, or off loopback a new one. It is no option, since other users can read a command line."""
    token = os.environ.get(TOKEN_VARIABLE)
    if token and not re.fullmatch(r"[!-~]{16,}", token):
        raise UsageError(f"{TOKEN_VARIABLE} must be at least 16 ASCII characters, without spaces")
    return token or (None if on_loopback else secrets.token_urlsafe(24))


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"cannot listen on {host} port {port}; try another --port or --host ({error})") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ACK
    return listener


def archive_url(given: str | None, pixels: bool) -> Url | None:
    if given is None and pixels:
        raise UsageError("--archive-pixels needs --archive")
    place = None if given is None else locate(given)
    if isinstance(place, Path) or (place and place.scheme not in ("s3", "gs")):
        raise UsageError("--archive takes an s3:// or gs:// URL")
    return place


def command(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    store: Annotated[
        Path | None, typer.Option(help="The folder that keeps the cases. [default: in your data folder]")
    ] = None,
    host: Annotated[
        str, typer.Option(help=f"Off loopback a token is needed: {TOKEN_VARIABLE}, or one that is made and printed.")
    ] = "127.0.0.1",
    model: Annotated[Path | None, typer.Option(help="A model folder, or a run. [default: the bundled model]")] = None,
    archive: Annotated[
        str | None, typer.Option(help="An s3:// or gs:// URL that gets a copy of results, reviews and the audit log.")
    ] = None,
    archive_pixels: Annotated[bool, typer.Option("--archive-pixels", help="Copy the scans' pixels there too.")] = False,
) -> None:
    """Open the reading page and REST API. Research software, not a medical device.

    Example: tumordet serve --port 8000 --store cases
    """
    import uvicorn

    from tumordet.detector import Detector
    from tumordet.server.app import open_app
    from tumordet.server.limits import Limits
    from tumordet.server.routes.guard import is_loopback

    # The readers' libraries quote headers when they complain of them.
    warnings.simplefilter("ignore")
    for library in ("pydicom", "highdicom", "nibabel.global", "python_multipart"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)

    token = access_token(is_loopback(host))
    folder = store or user_data_path("tumordet") / "store"
    url = archive_url(archive, archive_pixels)
    with (
        listen(host, port) as listener,
        open_app(Detector.load(model), folder, token, Limits(), url, archive_pixels) as app,
    ):
        tempfile.tempdir = str(app.state.service.scratch)  # so that unpacked zips, too, are removed after a crash
        name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        secret = f"#token={token}" if token and not os.environ.get(TOKEN_VARIABLE) else ""
        typer.echo(f"Open http://{name}:{listener.getsockname()[1]}/{secret}")
        typer.echo(f"Cases are kept in {folder.resolve()}. Stop with Ctrl+C.")
        if url:
            typer.echo(f"They are copied to {url}, {'with' if archive_pixels else 'without'} their pixels.")
        if not is_loopback(host):
            typer.echo("warning: this is plain HTTP; put a proxy with TLS in front of it", err=True)
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=5)
        with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has shut down
            uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    run(command)
