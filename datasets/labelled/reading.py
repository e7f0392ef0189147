"""Listing labelled sets: each data folder is read by the first layout that it has."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.limits import MAX_LABELLED_SCANS
from tumordet.datasets.labelled.folds import NEVER_TESTED
from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan, LabelledSet
from tumordet.datasets.labelled.layouts.coco import read_coco
from tumordet.datasets.labelled.layouts.figshare import read_slices
from tumordet.datasets.labelled.layouts.folders import known_folder_class, read_folders
from tumordet.datasets.labelled.layouts.manifest import read_manifests
from tumordet.datasets.labelled.layouts.via import read_via
from tumordet.datasets.labelled.layouts.yolo import read_yolo
from tumordet.datasets.labelled.names import TEST, TRAIN, VALIDATION, class_order, part_of
from tumordet.datasets.labelled.scan_files import mask_names, scan_files
from tumordet.datasets.labelled.tree import Tree, open_tree

_LAYOUTS = (read_manifests, read_slices, read_coco, read_via, read_yolo)
_NO_LABELS = (
    "no labels found: expected Figshare .mat files, a CSV manifest, COCO or VIA JSON, YOLO text files, "
    "masks named after their scans, or a folder for each class"
)


def _listed(tree: Tree) -> Iterator[LabelledScan | InputError | str]:
    """Labelled scans, broken labels, and the names of scans without a label."""
    layout, found = next(((read, items) for read in _LAYOUTS if (items := list(read(tree)))), (None, []))
    yield from found
    rest = list(scan_files(tree, {path for item in found if isinstance(item, LabelledScan) for path in item.files}))
    scans = [item for item in rest if not isinstance(item, InputError)]
    if layout is None and not tree.only:
        yield from (item for item in rest if isinstance(item, InputError))
        found = list(read_folders(tree, scans, mask_names(tree)))
    elif layout is read_manifests or tree.only:
        found = []
    else:  # annotation tools have nothing to draw on a tumour-free picture, so its folder speaks for it
        free = [scan for scan in scans if known_folder_class(tree, scan.name) == NO_TUMOR]
        found = list(read_folders(tree, free, []))
    yield from found
    labelled = {item.source for item in found if isinstance(item, LabelledScan)}
    yield from (scan.name for scan in scans if scan.name not in labelled)


def _given_folds(entries: list[LabelledScan]) -> list[int | None]:
    """Numbered folds count from 1. Of named parts the test part is fold 1, or the validation part if there is none."""
    parts = [part_of(entry.source) if entry.part is None else entry.part for entry in entries]
    if numbers := [part for part in parts if isinstance(part, int)]:
        if mixed := next((entry for entry in entries if isinstance(entry.part, str)), None):
            raise InputError(mixed.files[-1], f"{mixed.source} is in {mixed.part!r}, where other folds are numbers")
        return [part + (0 in numbers) if isinstance(part, int) else None for part in parts]
    if len(named := {part for part in (TEST, VALIDATION, TRAIN) if part in parts}) < 2:
        return [None] * len(parts)
    return [1 if part == (TEST if TEST in named else VALIDATION) else NEVER_TESTED for part in parts]


def _origins(paths: Iterable[Path | str]) -> dict[str, Path]:
    """Each path once, under a name of its own."""
    origins: dict[str, Path] = {}
    for real, path in {Path(path).resolve(): Path(path) for path in paths}.items():
        name = real.name if real.is_dir() else real.stem if real.suffix.lower() == ".zip" else real.parent.name
        names = (name, f"{real.parent.name}-{real.name}", f"{name}-{len(origins) + 1}")
        origins[next(name for name in names if name not in origins)] = path
    return origins


def list_sets(paths: Sequence[Path | str]) -> tuple[LabelledSet, list[InputError]]:
    """What can be used, and every fault that shows without loading the scans."""
    scans: dict[str, LabelledScan] = {}
    unlabelled: list[str] = []
    problems: list[InputError] = []
    labels: set[str] = set()
    for origin, path in _origins(paths).items():
        try:
            items = list(_listed(open_tree(path)))
            entries = [item for item in items if isinstance(item, LabelledScan)]
            if len(scans) + len(entries) > MAX_LABELLED_SCANS:
                raise InputError(path, f"too large: the data are over the limit of {MAX_LABELLED_SCANS:,} scans")
            folds = _given_folds(entries)
        except InputError as error:
            problems.append(error)
            continue
        broken = [item for item in items if isinstance(item, InputError)]
        problems += broken if broken or entries else [InputError(path, _NO_LABELS)]
        prefix = ""
        while any(prefix + entry.source in scans for entry in entries):
            prefix += f"{origin}/"
        for entry, fold in zip(entries, folds, strict=True):
            source = prefix + entry.source
            scans[source] = replace(entry, source=source, fold=fold, origin=origin)
            labels.update(entry.classes)
        unlabelled += [prefix + item for item in items if isinstance(item, str)]
    return LabelledSet(list(scans.values()), class_order(labels), unlabelled), problems


def read_sets(paths: Sequence[Path | str]) -> LabelledSet:
    """The labelled scans in folders, zips or files of labels. Raises InputError for the first broken label."""
    labelled, problems = list_sets(paths)
    if problems:
        more = f" (and {len(problems) - 1} more; `tumordet audit` lists them)" if problems[1:] else ""
        raise InputError(problems[0].source, problems[0].cause + more)
    return labelled
