"""Labels that lie in the folders themselves: a folder for each class, masks beside their scans, or both."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.loading import labelled_scan
from tumordet.datasets.labelled.masks.files import mask_mark, masks_filled
from tumordet.datasets.labelled.names import class_name, known_class, part_name, says_tumor_free
from tumordet.datasets.labelled.pairing import case_folder, is_contrast_t1, pair_key, without_roles
from tumordet.datasets.labelled.scan_files import ScanFile
from tumordet.datasets.labelled.tree import Tree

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
    """The class that one of a file's folders, or the data folder itself, names beyond doubt."""
    folders = (*reversed(_telling_folders(name)), tree.root.absolute().name)
    return min(filter(None, map(known_class, folders)), key=lambda label: label == UNTYPED, default=None)


def _are_classes(folders: set[str]) -> bool:
    """Whether sibling folders look like classes, and not like cases or batches."""
    if any(map(known_class, folders)):
        return True
    numbered = [f for f in folders if re.search("[0-9]", f) and not re.match("grade|class|type|who", f, re.IGNORECASE)]
    return 2 <= len(folders) <= _MOST_CLASSES and not numbered


def _folder_classes(tree: Tree, names: list[str], any_name: bool) -> dict[str, str | None]:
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
        return known if known not in (None, UNTYPED) else other or known

    return {name: label(name, path) for name, path in paths.items()}


def _pairs(tree: Tree, scans: list[ScanFile], masks: list[str]) -> Iterator[tuple[str, str] | InputError]:
    """(scan, mask) names. The whole path pairs them or, where masks are filed otherwise, the file's name alone."""
    by_key: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for scan in scans:
        key = pair_key(scan.name)
        by_key[key].append(scan.name)
        by_key[("", *key[-1:])].append(scan.name)
    for mask in masks:
        key = pair_key(mask)
        found = by_key.get(key) or by_key.get(("", *key[-1:]), [])
        if len({pair_key(name) for name in found}) == 1:
            found = [name for name in found if is_contrast_t1(name)] or found
        if len(found) == 1:
            yield found[0], mask
        elif found:
            yield InputError(tree.path(mask), f"could be the mask of {found[0]} or {found[1]}; pair them in a manifest")
        else:
            yield InputError(tree.path(mask), "is a mask, but no scan has its name")


def people_by_folder(names: list[str]) -> dict[str, str | None]:
    """Each picture's person, in a set that has a numbered folder for each."""
    cases = {name: case_folder(name) for name in names}
    return cases if len(set(cases.values()) - {None}) >= _FEWEST_CASES else dict.fromkeys(names)


def read_folders(tree: Tree, scans: list[ScanFile], masks: list[str]) -> Iterator[LabelledScan | InputError]:
    masks_of: dict[str, list[str]] = defaultdict(list)
    for pair in _pairs(tree, scans, masks):
        if isinstance(pair, InputError):
            yield pair
        else:
            masks_of[pair[0]].append(pair[1])
    masks = [*masks, *(name for scan in scans for name in scan.segmentations)]
    filled = dict(zip(masks, masks_filled([tree.path(mask) for mask in masks]), strict=True))
    inside = {scan.name: f"{scan.name}/file" for scan in scans if len(scan.files) > 1}
    classes = _folder_classes(tree, [inside.get(scan.name, scan.name) for scan in scans], any_name=not masks)
    people = people_by_folder([scan.name for scan in scans])
    # A tumour in one scan with such a name shows that the names mean something else in this set.
    by_name = not any(filled[mask] is True for name, own in masks_of.items() if says_tumor_free(name) for mask in own)
    for scan in scans:
        label, own = classes[inside.get(scan.name, scan.name)], [*masks_of[scan.name], *scan.segmentations]
        if errors := [error for mask in own if isinstance(error := filled[mask], InputError)]:
            yield from errors
            continue
        typed = None if label == UNTYPED else label  # a mask knows better than a folder called `tumor`
        marks = [
            mask_mark(tree.path(mask), typed or (UNTYPED if filled[mask] else NO_TUMOR), str(tree.path(mask)))
            for mask in own
        ]
        if (
            not marks
            and by_name
            and says_tumor_free(scan.name)
            and label in (None, UNTYPED if scan.is_volume else None)
        ):
            label = NO_TUMOR
        if not marks and label and (label == NO_TUMOR or not scan.is_volume):
            marks = [Annotation(label, source=str(tree.path(scan.name)))]
        if marks:
            yield labelled_scan(scan, marks, [*map(tree.path, own)], scan.person or people[scan.name])
