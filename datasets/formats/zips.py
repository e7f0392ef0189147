"""Unpacking zips, and the zips inside them, within a size limit."""

import errno
import io
import shutil
import tempfile
import weakref
import zipfile
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.folders import is_litter
from tumordet.core.limits import MAX_UNPACKED_BYTES, MAX_ZIP_DEPTH
from tumordet.core.messages.files import BadZip
from tumordet.datasets.formats.decoding import decoding

ENCRYPTED = 0x1
READ_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


class _MemberError(InputError):
    """A fault that spoils one member of a zip, and not the others."""


class Unpacked:
    """A zip's files in a temporary `folder`, which is removed with the last reference to this object, or at exit."""

    def __init__(self, archive: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="tumordet-"))
        remove = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        try:
            self.failed = unpack_readable(archive, self.folder)
        except BaseException:
            remove()
            raise


def unpack(archive: Path, folder: Path) -> None:
    """Unpack every member, or raise InputError. This suits labels, where a file left empty would mean something."""
    for error in unpack_readable(archive, folder).values():
        raise error


def unpack_readable(archive: Path, folder: Path) -> dict[Path, InputError]:
    """Unpack into `folder` and nowhere else. A zip inside becomes a folder of the same name, such as `inner.zip/`.

    A member that is damaged or encrypted is left as an empty file, so that its series is known to lack it, and is
    returned with its error. Raises InputError for a zip that is over a limit, or of which nothing can be read.
    """
    failed: dict[Path, InputError] = {}
    _unpack(archive, folder, str(archive), MAX_UNPACKED_BYTES, 1, failed)
    return failed


def _unpack(archive: Path, folder: Path, source: str, room: int, depth: int, failed: dict[Path, InputError]) -> int:
    """Returns the bytes of `room` that are left."""
    if depth > MAX_ZIP_DEPTH:
        raise InputError(source, BadZip.TOO_DEEP(limit=MAX_ZIP_DEPTH))
    try:
        with decoding(source, "a zip"):
            opened = zipfile.ZipFile(archive)
    except InputError as error:
        raise _MemberError(error.source, error.cause) from error
    with decoding(source, "a zip"), opened:
        # zipfile never writes more than a member's stated size, so the directory can be trusted for this.
        room -= sum(member.file_size for member in opened.infolist())
        if room < 0:
            raise InputError(source, BadZip.TOO_LARGE(gigabytes=MAX_UNPACKED_BYTES / 1e9))
        written, errors = _extract(opened, folder, source)
    if errors and not written and depth == 1:
        raise next(iter(errors.values()))
    failed |= errors
    for inner in written:
        if inner.suffix.lower() == ".zip" and not is_litter(inner.name):
            packed = inner.rename(inner.with_name(f".{depth}.packed"))
            name = f"{source}/{inner.relative_to(folder).as_posix()}"
            try:
                room = _unpack(packed, inner, name, room, depth + 1, failed)
            except _MemberError as error:
                failed[inner] = InputError(error.source, error.cause)
                inner.touch()
            packed.unlink()
    return room


def _extract(opened: zipfile.ZipFile, folder: Path, source: str) -> tuple[list[Path], dict[Path, InputError]]:
    """The files that were written whole, and those that were left empty."""
    written: set[Path] = set()
    errors: dict[Path, InputError] = {}
    for member in opened.infolist():
        member.filename = member.filename.replace("\\", "/")  # as Windows PowerShell writes them
        if member.is_dir():
            continue
        try:
            path = _extract_member(opened, member, folder, source)
        except _MemberError as error:
            path = _empty_file(member.filename, folder)
            errors[path] = InputError(error.source, error.cause)
        if path in written:
            raise InputError(source, BadZip.SAME_NAME(name=path.relative_to(folder).as_posix()))
        written.add(path)
    return sorted(written - errors.keys()), errors


def _extract_member(opened: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path, source: str) -> Path:
    name = f"{source}/{member.filename}"
    if member.flag_bits & ENCRYPTED:
        raise _MemberError(name, BadZip.PASSWORD())
    if member.compress_type not in READ_METHODS:
        raise _MemberError(name, BadZip.COMPRESSION())
    try:
        with decoding(name, "as its zip describes it"):
            return Path(opened.extract(member, folder))  # drops roots and "..", and writes links as plain files
    except InputError as error:
        if getattr(error.__cause__, "errno", None) == errno.ENOSPC:
            raise InputError(source, BadZip.NO_SPACE(folder=str(folder.parent))) from error
        raise _MemberError(name, error.cause) from error


def _empty_file(name: str, folder: Path) -> Path:
    """Write an empty file where zipfile puts a member of this name, over any part that was written."""
    with zipfile.ZipFile(io.BytesIO(), "w") as blank:
        blank.writestr(name, b"")
        return Path(blank.extract(name, folder))
