"""The files of one data folder, and finding among them the file that a label names."""

import os
import re
import tempfile
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from tumordet.core.cache import cache_folder
from tumordet.core.errors import InputError
from tumordet.core.files import stamp
from tumordet.core.folders import natural_key, walk
from tumordet.core.messages import Message
from tumordet.core.messages.labelled import LabelFiles, SetNotes, SetOptions, Sets
from tumordet.core.remote import fetch, is_url
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS
from tumordet.datasets.formats.zips import unpack
from tumordet.datasets.labelled.discovery.pairing import PICTURES, is_mask
from tumordet.datasets.labelled.names import part_name, stem, words
from tumordet.datasets.labelled.options import OPTIONS_FILES, Options, read_options

_FIGSHARE_ZIP = re.compile(r"brainTumorDataPublic_([0-9]+)-[0-9]+\.zip$", re.IGNORECASE)


def folded(name: str) -> tuple[str, ...]:
    """The parts of a path, equal for spellings that differ in letter case or in how accents are stored."""
    return PurePosixPath(unicodedata.normalize("NFC", name).casefold()).parts


def _telling(name: str) -> tuple[str, ...]:
    """A file's folders, without those that only tell pictures from their labels."""
    roles = ("images", "jpegimages", "annotations", "labels", "json", "xml")
    return tuple(folder for folder in folded(name)[:-1] if folder not in roles)


@dataclass
class Tree:
    """A data folder, and what its layout has made of it so far."""

    root: Path
    files: dict[str, Path]  # by name: relative to the root, with forward slashes
    only: str | None = None  # the one file of labels to read, where the user named one
    options: Options = field(default_factory=Options)
    used: set[str] = field(default_factory=set)  # the files of labels that were understood
    dicom_labels: set[str] = field(default_factory=set)  # segmentations, reports and presentation states
    channels: dict[str, int | None] = field(default_factory=dict)  # the one to read, by the name of each dataset.json
    notes: dict[str, None] = field(default_factory=dict)  # in order, without repeats
    has_masks: bool = False

    def note(self, message: Message) -> None:
        self.notes[str(message)] = None

    @cached_property
    def _in_order(self) -> list[str]:
        return sorted(self.files, key=natural_key)

    def named(self, *suffixes: str) -> list[str]:
        return [name for name in self._in_order if name.casefold().endswith(suffixes)]

    def pictures(self) -> list[str]:
        """Those that are not named or filed as masks."""
        return [name for name in self.named(*PICTURES) if not is_mask(name)]

    def nearest(self, name: str, *wanted: str) -> str | None:
        """The first of these files that lies in the folder of `name`, or else in the nearest folder above it."""
        folders = name.split("/")[:-1]
        places = ("/".join([*folders[:depth], file]) for depth in range(len(folders), -1, -1) for file in wanted)
        return next((place for place in places if place in self.files), None)

    def label_files(self, *suffixes: str) -> list[str]:
        return [name for name in self.named(*suffixes) if self.only in (None, name)]

    def path(self, name: str) -> Path:
        return self.files.get(name) or self.root / name

    @cached_property
    def _by_last_part(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.files:
            index[folded(name)[-1]].append(name)
        return index

    def locate(self, written: str, labels: str, where: str) -> str:
        """The name of the file or folder that the file `labels` calls `written`.

        Tools write bare names, or paths from another computer, so a path that leads nowhere is matched by its end.
        """
        written = written.strip().replace("\\", "/")
        if not (wanted := folded(written)):
            raise InputError(where, LabelFiles.NO_FILE_NAMED())
        for folder in (self.path(labels).parent, self.root):
            if os.path.exists(folder / written):  # noqa: PTH110 (Path.exists raises on a name that is too long)
                return Path(os.path.relpath(folder / written, self.root)).as_posix()
        near = set(words(labels))

        def closeness(name: str) -> tuple[int, int]:
            ending = sum(folded(name)[-count:] == wanted[-count:] for count in range(1, len(wanted) + 1))
            folders = words(str(PurePosixPath(name).parent))
            return ending, sum(word in near or part_name(word) == (part_name(labels) or "") for word in folders)

        found = sorted(self._by_last_part.get(wanted[-1], ()), key=closeness, reverse=True)
        if not found:
            raise InputError(where, LabelFiles.FILE_MISSING(name=written, folder=self.root))
        if len(found) > 1 and closeness(found[0]) == closeness(found[1]):
            raise InputError(where, LabelFiles.FILE_AMBIGUOUS(name=written, one=found[0], other=found[1]))
        return found[0]

    @cached_property
    def _pictures_by_stem(self) -> dict[str, dict[tuple[str, ...], list[str]]]:
        """By name without extension, and then by folder."""
        index: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
        for name in self.named(*PICTURES):
            index[stem(folded(name)[-1])][_telling(name)].append(name)
        return index

    def picture_of(self, labels: str, written: str) -> str:
        """The picture of a file that labels one. Its own name counts first: the one inside outlives a renaming."""
        folders = self._pictures_by_stem.get(stem(folded(labels)[-1]), {})
        found = folders.get(_telling(labels)) or [name for names in folders.values() for name in names]
        if len(found) > 1:
            found = [name for name in found if not is_mask(name)]
        return found[0] if len(found) == 1 else self.locate(written, labels, str(self.path(labels)))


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


def _open(path: Path) -> Tree:
    if not path.exists():
        raise InputError(path, Sets.MISSING())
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


def _target(options: Options, folder: Path) -> Path:
    if not options.path:
        return folder
    if is_url(options.path):
        return fetch(options.path)
    return Path(os.path.normpath(folder / Path(options.path.replace("\\", "/")).expanduser()))


def open_tree(path: Path) -> Tree:
    """The files of a folder, a zip, the folder of a file of labels, or the set that a file of options names."""
    options = read_options(path) if path.suffix.lower() in (".yaml", ".yml") and path.is_file() else None
    tree = _open(_target(options, path.parent) if options else path)
    if not options and (name := tree.nearest("", *OPTIONS_FILES)):
        options = read_options(tree.path(name))
        if options and options.path and not tree.only:
            # The user did not name this file, and it may have come with a download.
            if is_url(options.path) or not _target(options, root := tree.root.resolve()).is_relative_to(root):
                raise InputError(options.file, SetOptions.PATH_OUTSIDE())
            tree = _open(_target(options, tree.root))
    if not options or not options.file:
        return tree
    files = {name: file for name, file in tree.files.items() if not options.ignores(name)}
    tree = replace(tree, files=files, options=options)
    tree.note(SetNotes.OPTIONS(name=options.file.name))
    return tree
