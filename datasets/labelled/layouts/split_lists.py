"""Splits that a set gives apart from its labels: lists such as train.txt, and the keys of YOLO's data.yaml."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import LabelFiles, SetNotes
from tumordet.datasets.labelled.discovery.pairing import pair_key
from tumordet.datasets.labelled.discovery.text import read_text
from tumordet.datasets.labelled.discovery.tree import Tree, folded
from tumordet.datasets.labelled.names import TEST, TRAIN, VALIDATION, part_name, part_of, stem

_PRECEDENCE = (TRAIN, TEST, VALIDATION)  # for a scan in several parts: what was trained on is never tested


def list_part(name: str) -> str | None:
    """The part that a file such as `test.txt` or `autosplit_val.txt` lists."""
    return part_name(stem(name)) if name.lower().endswith(".txt") else None


class _Index:
    """Finds the scans that a line means: by the end of their path, by name without extension, or by their case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._by_case: dict[str, set[str]] = defaultdict(set)
        for name in names:
            *folders, file = folded(name)
            for start in range(len(folders) + 1):
                for last in (file, stem(file)):
                    self._by_ending[*folders[start:], last].add(name)
            for case in pair_key(name):
                self._by_case[case].add(name)

    def find(self, line: str, folder: PurePosixPath, part: str) -> set[str]:
        line = line.strip().strip('"').replace("\\", "/")
        for written in (line, re.split(r"[\s,;]", line)[0]):  # a mask or a class may follow the path
            path = folded(str(folder / written))
            endings = (self._by_ending.get(path[start:]) for start in range(len(path)))
            if found := next(filter(None, endings), None):
                if len(found := {name for name in found if part_of(name) == part} or found) > 1:
                    one, other, *_ = sorted(found)
                    raise InputError("", LabelFiles.FILE_AMBIGUOUS(name=written, one=one, other=other))
                return found
        case = pair_key(f"{line}.case")
        return self._by_case.get(case[0], set()) if len(case) == 1 else set()


def _listed(tree: Tree, name: str, index: _Index, part: str) -> set[str]:
    found: set[str] = set()
    for number, line in enumerate(read_text(tree.path(name)).splitlines(), 1):
        try:
            found |= index.find(line, PurePosixPath(name).parent, part) if line.strip() else set()
        except InputError as error:
            raise InputError(f"{tree.path(name)}, line {number}", error.cause) from error
    if found:
        tree.used.add(name)
        tree.note(SetNotes.SPLIT(name=name))
    return found


def _settled(members: Mapping[str, set[str]]) -> dict[str, str]:
    return {name: part for part in reversed(_PRECEDENCE) for name in members.get(part, ())}


def parts_in_lists(tree: Tree, scans: Sequence[str]) -> dict[str, str]:
    """The part of each scan that a list names."""
    lists = {name: part for name in tree.named(".txt") if name not in tree.used and (part := list_part(name))}
    members: dict[str, set[str]] = defaultdict(set)
    index = _Index(scans if lists else ())
    for name, part in lists.items():
        members[part] |= _listed(tree, name, index, part)
    return _settled(members)


def parts_in_settings(tree: Tree, file: str, settings: Mapping[str, object], scans: Sequence[str]) -> dict[str, str]:
    """The same from the `train`, `val` and `test` of a data.yaml, each of which names folders or lists."""
    by_folder: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for name in scans:
        for depth in range(1, len(parts := folded(name))):
            for start in range(depth):
                by_folder[parts[start:depth]].add(name)
    lists = {folded(name)[-1]: name for name in tree.named(".txt")}
    members: dict[str, set[str]] = defaultdict(set)
    for part in _PRECEDENCE:
        given = settings.get(part) or []
        for written in given if isinstance(given, list) else [given]:
            path = folded(str(written).replace("\\", "/"))
            if path and path[-1] in lists:
                members[part] |= _listed(
                    tree, tree.locate(str(written), file, str(tree.path(file))), _Index(scans), part
                )
            else:  # such a path is often from another computer, so it is matched by its end
                endings = (by_folder.get(path[start:]) for start in range(len(path)))
                found = next(filter(None, endings), set())
                members[part] |= {name for name in found if part_of(name) in (None, part_of(f"{written}/file"))}
    return _settled(members)
