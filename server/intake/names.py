"""Where an uploaded file lies while it is decoded.

It keeps its name and its folders, because the readers go by them as they do for `tumordet infer`: a name may give the
sequence, and a header may have its voxels in the file beside it. No name is stored.
"""

import ntpath
import re
from pathlib import Path

from tumordet.core.folders import is_litter

DEEPEST = 8  # folders above a file
LONGEST_NAME = 200  # bytes


def place_for(folder: Path, position: int, given: str) -> Path | None:
    """A free path inside `folder`, whose parents exist. None for litter."""
    parts = [part for part in re.split(r"[/\\]", given) if part.strip(". ")]
    if any(map(is_litter, parts[-1:])) or "__macosx" in map(str.lower, parts):
        return None
    *folders, name = [_harmless(part) for part in parts[-DEEPEST - 1 :]] or [str(position)]
    for home in (folder.joinpath(*folders), folder / f"file {position}"):
        try:
            home.mkdir(parents=True, exist_ok=True)
        except FileExistsError, NotADirectoryError:
            continue
        if not (home / name).exists():
            return home / name
    return place_for(folder, position, f"file {position}/_{name}")


def _harmless(name: str) -> str:
    """A name that every system takes, that is not hidden, and that keeps its ending."""
    name = re.sub(r'[<>:"|?*\x00-\x1f]', "_", name).encode()[-LONGEST_NAME:].decode(errors="ignore").rstrip(". ")
    return f"_{name}" if ntpath.isreserved(name) or is_litter(name) else name
