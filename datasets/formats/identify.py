"""Telling what kind of file a path is."""

import stat
from pathlib import Path
from typing import Literal

from tumordet.core.errors import InputError
from tumordet.core.messages.files import Unreadable
from tumordet.datasets.formats.decoding import decoding

Kind = Literal["picture", "dicom", "nifti", "itk", "matlab", "numpy", "zip", "unsupported"]

SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "picture": (".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp"),
    "dicom": (".dcm", ".dicom", ".ima"),
    "nifti": (".nii", ".nii.gz"),
    "itk": (".nrrd", ".nhdr", ".mha", ".mhd"),
    "matlab": (".mat",),
    "numpy": (".npy",),
    "zip": (".zip",),
    # Likely to be scans, so they are reported and not passed over in silence.
    "unsupported": (".mgz", ".mnc", ".hdr", ".par", ".gif", ".heic", ".avif", ".jp2"),
}
PNG, JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"
TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Old DICOM files have no preamble, and open with one of the first elements of group 2 or 8.
BARE_DICOM = (b"\2\0\0\0", b"\2\0\1\0", b"\x08\0\0\0", b"\x08\0\5\0", b"\x08\0\x08\0", b"\x08\0\x16\0")


def kind_by_name(path: Path) -> Kind | None:
    name = path.name.lower()
    return next((kind for kind, suffixes in SUFFIXES.items() if name.endswith(suffixes)), None)


def kind_of(path: Path) -> Kind | None:
    """DICOM by content, the rest by name and then by content; None for a file that is no scan.

    Raises InputError where the file cannot be opened, or is named like a scan and empty.
    """
    with decoding(path, "a file"):
        mode = path.stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):  # opening a pipe would wait for ever
            return None
        with path.open("rb", buffering=0) as file:
            start = file.read(132)
    named = kind_by_name(path)
    if not start and (named or path.name[-1:].isdigit()):  # a disc's slices have names such as IM0012
        raise InputError(path, Unreadable.EMPTY())
    if start[128:] == b"DICM" or (not named and start.startswith(BARE_DICOM)):
        return "dicom"
    return named or ("picture" if start.startswith((PNG, JPEG, *TIFF)) else None)
