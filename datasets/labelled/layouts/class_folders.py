"""What the folders above a scan say of its class and its person."""

import re
from collections import defaultdict
from functools import lru_cache
from pathlib import PurePosixPath

from tumordet.datasets.labelled.discovery.pairing import case_folder, without_roles
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.datasets.labelled.names import class_name, known_class, part_name

_MOST_CLASSES = 20  # more folders of unknown names than this are cases, not classes
_FEWEST_CASES = 5  # fewer numbered folders of pictures than this are batches, not people
_PLANES = {"axial", "coronal", "sagittal"}


@lru_cache(maxsize=4096)
def _tells(folder: str) -> bool:
    """Whether a folder's name could be a class, unlike `images`, `train` or `axial`."""
    return bool(without_roles(folder)) and not part_name(folder) and folder.lower() not in _PLANES


def _telling_folders(name: str) -> list[str]:
    return [folder for folder in PurePosixPath(name).parts[:-1] if _tells(folder)]


def known_folder_class(tree: Tree, name: str) -> str | None:
    """The class that one of a file's folders, or the data folder itself, names beyond doubt or by the user's word."""
    folders = (*reversed(_telling_folders(name)), tree.root.absolute().name)
    if mapped := next(filter(None, map(tree.options.mapped_class, reversed(PurePosixPath(name).parts[:-1]))), None):
        return mapped
    return min(filter(None, map(known_class, folders)), key=lambda label: label == UNTYPED, default=None)


def _are_classes(folders: set[str]) -> bool:
    """Whether sibling folders look like classes, and not like cases or batches."""
    if any(map(known_class, folders)):
        return True
    numbered = [f for f in folders if re.search("[0-9]", f) and not re.match("grade|class|type|who", f, re.IGNORECASE)]
    return 2 <= len(folders) <= _MOST_CLASSES and not numbered


def folder_classes(tree: Tree, names: list[str], any_name: bool) -> dict[str, str | None]:
    """Each file's class. Folders of unknown names count beside a known class, or with `any_name` by themselves."""
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    paths = {name: tuple(_telling_folders(name)) for name in names}
    for path in set(paths.values()):
        for depth, folder in enumerate(path):
            children[path[:depth]].add(folder)
    levels = {above for above, folders in children.items() if any(map(known_class, folders))}
    if any_name and not levels:
        levels = {above for above, folders in children.items() if _are_classes(folders)}

    def label(name: str, path: tuple[str, ...]) -> str | None:
        sibling = next((path[depth] for depth in reversed(range(len(path))) if path[:depth] in levels), "")
        is_case = case_folder(f"{sibling}/file") and not _are_classes({sibling, "other"})
        known, other = known_folder_class(tree, name), None if is_case else class_name(sibling)
        is_settled = known not in (None, UNTYPED) or tree.options.mapped_class(sibling)
        return known if is_settled else other or known

    return {name: label(name, path) for name, path in paths.items()}


def people_by_folder(names: list[str]) -> dict[str, str | None]:
    """Each picture's person, in a set that has a numbered folder for each."""
    cases = {name: case_folder(name) for name in names}
    return cases if len(set(cases.values()) - {None}) >= _FEWEST_CASES else dict.fromkeys(names)
