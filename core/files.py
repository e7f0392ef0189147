"""Writing files so that a crash or a full disk leaves no half of one, and noticing that one has changed."""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix, which takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}{''.join(path.suffixes[-2:])}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    """Write all of `content` (text as UTF-8), or nothing."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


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
