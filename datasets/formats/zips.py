"""Unpacking zips, and the zips inside them, within a size limit."""

import errno
import shutil
import tempfile
import weakref
import zipfile
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.folders import is_litter
from tumordet.core.limits import MAX_UNPACKED_BYTES, MAX_ZIP_DEPTH
from tumordet.datasets.formats.decoding import decoding

ENCRYPTED = 0x1
READ_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


class Unpacked:
    """A zip's files in a temporary `folder`, which is removed with the last reference to this object, or at exit."""

    def __init__(self, archive: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="tumordet-"))
        remove = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        try:
            unpack(archive, self.folder)
        except BaseException:
            remove()
            raise


def unpack(archive: Path, folder: Path) -> None:
    """Unpack into `folder` and nowhere else. A zip inside becomes a folder of the same name, such as `inner.zip/`."""
    _unpack(archive, folder, str(archive), MAX_UNPACKED_BYTES, 1)


def _unpack(archive: Path, folder: Path, source: str, room: int, depth: int) -> int:
    """Returns the bytes of `room` that are left."""
    if depth > MAX_ZIP_DEPTH:
        raise InputError(source, f"zips are nested more than {MAX_ZIP_DEPTH} deep")
    with decoding(source, "a zip"), zipfile.ZipFile(archive) as opened:
        # zipfile never writes more than a member's stated size, so the directory can be trusted for this.
        room -= sum(member.file_size for member in opened.infolist())
        if room < 0:
            raise InputError(source, f"too large: it unpacks to over the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB")
        written = _extract(opened, folder, source)
    for inner in written:
        if inner.suffix.lower() == ".zip" and not is_litter(inner.name):
            packed = inner.rename(inner.with_name(f".{depth}.packed"))
            room = _unpack(packed, inner, f"{source}/{inner.relative_to(folder).as_posix()}", room, depth + 1)
            packed.unlink()
    return room


def _extract(opened: zipfile.ZipFile, folder: Path, source: str) -> list[Path]:
    written: set[Path] = set()
    for member in opened.infolist():
        member.filename = member.filename.replace("\\", "/")  # as Windows PowerShell writes them
        if member.is_dir():
            continue
        if member.flag_bits & ENCRYPTED or member.compress_type not in READ_METHODS:
            why = "needs a password" if member.flag_bits & ENCRYPTED else "uses a compression that is not read"
            raise InputError(source, f"{why}; unpack it first")
        with decoding(f"{source}/{member.filename}", "as its zip describes it"):
            try:
                path = Path(opened.extract(member, folder))  # drops roots and "..", and writes links as plain files
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    raise InputError(source, f"no space left to unpack it in {folder.parent}") from error
                raise
        if path in written:
            raise InputError(source, f"holds two files named {path.relative_to(folder).as_posix()}")
        written.add(path)
    return sorted(written)
