"""The files of one data folder, and finding among them the file that a label names."""

import os
import re
import tempfile
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from tumordet.core.cache import cache_folder
from tumordet.core.errors import InputError
from tumordet.core.files import stamp
from tumordet.core.folders import natural_key, walk
from tumordet.datasets.formats.identify import SUFFIXES
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS
from tumordet.datasets.formats.zips import unpack
from tumordet.datasets.labelled.names import part_name, words

PICTURES, NIFTI = SUFFIXES["picture"], SUFFIXES["nifti"]
_FIGSHARE_ZIP = re.compile(r"brainTumorDataPublic_([0-9]+)-[0-9]+\.zip$", re.IGNORECASE)


def _folded(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name).casefold()).parts


@dataclass(frozen=True)
class Tree:
    root: Path
    files: dict[str, Path]  # by name: relative to the root, with forward slashes
    only: str | None = None  # the one file of labels to read, where the user named one

    def named(self, *suffixes: str) -> list[str]:
        return sorted((name for name in self.files if name.casefold().endswith(suffixes)), key=natural_key)

    def label_files(self, *suffixes: str) -> list[str]:
        return [name for name in self.named(*suffixes) if self.only in (None, name)]

    def path(self, name: str) -> Path:
        return self.files.get(name) or self.root / name

    @cached_property
    def _by_last_part(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.files:
            index[_folded(name)[-1]].append(name)
        return index

    def locate(self, written: str, labels: str, where: str) -> str:
        """The name of the file or folder that the file `labels` calls `written`.

        Tools write bare names, or paths from another computer, so a path that leads nowhere is matched by its end.
        """
        written = written.strip().replace("\\", "/")
        if not (wanted := _folded(written)):
            raise InputError(where, "no file is named")
        for folder in (self.path(labels).parent, self.root):
            if os.path.exists(folder / written):  # noqa: PTH110 (Path.exists raises on a name that is too long)
                return Path(os.path.relpath(folder / written, self.root)).as_posix()
        near = set(words(labels))

        def closeness(name: str) -> tuple[int, int]:
            ending = sum(_folded(name)[-count:] == wanted[-count:] for count in range(1, len(wanted) + 1))
            folders = words(str(PurePosixPath(name).parent))
            return ending, sum(word in near or part_name(word) == (part_name(labels) or "") for word in folders)

        found = sorted(self._by_last_part.get(wanted[-1], ()), key=closeness, reverse=True)
        if not found:
            raise InputError(where, f"{written} is not in {self.root}")
        if len(found) > 1 and closeness(found[0]) == closeness(found[1]):
            raise InputError(where, f"{written} could be {found[0]} or {found[1]}; write its folder too")
        return found[0]


def _unpacked(archive: Path) -> Path:
    """The folder in the cache that holds a zip's files. It appears whole or not at all."""
    folder = cache_folder() / "unpacked" / stamp([archive]) / archive.stem
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch, "files")).mkdir()
            unpack(archive, draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # or else another process was quicker
                    raise
    return folder


def _files(root: Path, prefix: str = "") -> dict[str, Path]:
    """A zip inside a zip is named as its folder would be, so that names do not depend on the packing."""
    start = len(root.parts)
    return {prefix + "/".join(path.parts[start:]).replace(".zip/", "/"): path for path in walk(root)}


def open_tree(path: Path) -> Tree:
    """The files of a folder, of a zip, or of the folder of a file of labels."""
    if not path.exists():
        raise InputError(path, "no such file or folder")
    if path.is_file() and path.suffix.lower() != ".zip":
        root = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent  # as COCO has it
        only = path.relative_to(root).as_posix()
        return Tree(root, _files(root) | {only: path}, only)
    files = _files(root := path if path.is_dir() else _unpacked(path))
    present = {file.name for file in files.values()}
    for name in list(files):
        if (found := _FIGSHARE_ZIP.search(name)) and f"{found[1]}.mat" not in present:
            files |= _files(_unpacked(files[name]), f"{name[: -len('.zip')]}/")
    if FIGSHARE_FOLDS not in present and (beside := path.resolve().parent / FIGSHARE_FOLDS).is_file():
        files[FIGSHARE_FOLDS] = beside  # for one of Figshare's four parts, given by itself
    return Tree(root, files)
