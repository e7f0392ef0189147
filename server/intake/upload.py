"""Receiving a multipart upload straight onto the disk, so that neither its size nor its count of files costs memory."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO, Annotated

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, StringConstraints, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from tumordet.server.intake.names import place_for
from tumordet.server.intake.scratch import renewed
from tumordet.server.limits import NAME_LENGTH, Limits

FIELD_BYTES = 2048


class Options(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=NAME_LENGTH)] = ""
    series: str | None = Field(None, description="A DICOM series' number, UID or description.")
    frame: int | None = Field(None, ge=0, description="The index on a fourth axis.")


UPLOAD_SCHEMA = {
    "type": "object",
    "required": ["files"],
    "properties": {
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
        **Options.model_json_schema()["properties"],
    },
}


@dataclass(frozen=True)
class Upload:
    folder: Path
    positions: dict[Path, int]  # each file's place in the upload, from 1
    options: Options


class _Parts:
    """The parser's callbacks."""

    def __init__(self, folder: Path, most_files: int) -> None:
        self.folder, self.most_files = folder, most_files
        self.fields: dict[str, BytesIO] = {}
        self.files = 0
        self.positions: dict[Path, int] = {}
        self.header = self.value = self.disposition = b""
        self.target: IO[bytes] | None = None
        self.ended = False

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self.header += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self.value += data[start:end]

    def on_header_end(self) -> None:
        if self.header.lower() == b"content-disposition":
            self.disposition = self.value
        self.header = self.value = b""

    def on_headers_finished(self) -> None:
        _, given = parse_options_header(self.disposition)
        field, self.disposition = given.get(b"name", b"").decode("latin-1"), b""
        if field in Options.model_fields:
            self.target = self.fields[field] = BytesIO()
        elif field == "files" and b"filename" in given:
            self.files += 1
            if self.files > self.most_files:
                raise HTTPException(413, f"more than the limit of {self.most_files} files; send them as a zip")
            if path := place_for(self.folder, self.files, given[b"filename"].decode(errors="replace")):
                self.positions[path] = self.files
                self.target = path.open("xb")
        else:
            raise HTTPException(422, "the form takes files in `files`, and text in `name`, `series` and `frame`")

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        if isinstance(self.target, BytesIO) and self.target.tell() + end - start > FIELD_BYTES:
            raise HTTPException(422, f"a text field is longer than {FIELD_BYTES} bytes")
        if self.target:
            self.target.write(data[start:end])

    def on_part_end(self) -> None:
        if self.target and not isinstance(self.target, BytesIO):
            self.target.close()
        self.target = None

    def on_end(self) -> None:
        self.ended = True


async def _receive(request: Request, folder: Path, limits: Limits) -> Upload:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or b"boundary" not in parameters:
        raise HTTPException(415, "send multipart/form-data, with the files in the field `files`")
    parts = _Parts(folder, limits.files)
    callbacks = {name: getattr(parts, name) for name in dir(parts) if name.startswith("on_")}
    try:
        parser = MultipartParser(parameters[b"boundary"], callbacks)  # type: ignore[arg-type]
        async for chunk in request.stream():
            parser.write(chunk)
    except FormParserError, ClientDisconnect:
        parts.ended = False
    finally:
        parts.on_part_end()
    if not parts.ended:
        raise HTTPException(400, "the upload is cut off, or is not valid multipart/form-data")
    if not parts.files:
        raise HTTPException(422, "the upload holds no file")
    try:
        options = Options.model_validate({key: text.getvalue() for key, text in parts.fields.items() if text.tell()})
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    return Upload(folder, parts.positions, options)


@asynccontextmanager
async def received(request: Request, scratch: Path, limits: Limits) -> AsyncIterator[Upload]:
    """The request's files, which are gone when the block ends."""
    folder = Path(tempfile.mkdtemp(dir=renewed(scratch)))
    try:
        yield await _receive(request, folder, limits)
    finally:
        await run_in_threadpool(shutil.rmtree, folder)
