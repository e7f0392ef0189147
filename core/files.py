"""Writing files so that a crash or a full disk leaves no half of one, and noticing that one has changed."""

import hashlib
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.messages.inference import Output


def make_output_folder(folder: Path) -> None:
    """Create the folder if need be, and make sure that files can be written in it, before any work is spent."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder, prefix=".").close()
    except OSError as error:
        raise InputError(folder, Output.READ_ONLY(reason=error.strerror)) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix, which takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}{''.join(path.suffixes[-2:])[-40:]}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    """Write all of `content` (text as UTF-8), or nothing."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def file_state(path: Path) -> tuple[int, int, int]:
    """A file's size and times; zeros where it cannot be reached, which whoever reads it reports. The change time
    catches a copy that kept the size and modification time."""
    try:
        status = path.stat()
    except OSError:
        return (0, 0, 0)
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def stamp(files: Sequence[Path]) -> str:
    """A digest that changes when any of the files is moved or written to."""
    states = [file_state(path) for path in files]
    return hashlib.sha256(ascii(([str(path.absolute()) for path in files], states)).encode()).hexdigest()[:32]
