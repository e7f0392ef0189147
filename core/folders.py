"""Walking folders as people keep them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

DISC_INDEX = "dicomdir"
LITTER = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "@eadir"}


def is_litter(name: str) -> bool:
    """Hidden files, and what operating systems leave in folders."""
    return name.startswith(".") or name.lower() in LITTER


def natural_key(name: str) -> tuple[str, str]:
    """Sorts `2.mat` before `10.mat`, whatever the letter case."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file but litter, in natural order: a folder's DICOMDIR, its other files, then its subfolders.

    Links are followed, but not in a circle. A folder that cannot be listed, or a broken link, is yielded like a
    file, so that whoever opens it reports the cause.
    """
    real = folder.resolve()
    if real in _above:
        return
    files: list[str] = []
    folders: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not is_litter(entry.name):
                    (folders if os.path.isdir(entry) else files).append(entry.name)  # noqa: PTH112 (never raises)
    except OSError:
        yield folder
        return
    for name in sorted(files, key=lambda name: (name.lower() != DISC_INDEX, natural_key(name))):
        yield folder / name
    for name in sorted(folders, key=natural_key):
        yield from walk(folder / name, _above | {real})
