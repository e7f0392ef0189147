"""Listing labelled sets: each data folder is read by the first layout that it has."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.limits import MAX_LABELLED_SCANS
from tumordet.core.messages.labelled import Sets
from tumordet.datasets.labelled.discovery.scan_files import mask_names, scan_files
from tumordet.datasets.labelled.discovery.tree import Tree, open_tree
from tumordet.datasets.labelled.folds import NEVER_TESTED
from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan, LabelledSet
from tumordet.datasets.labelled.layouts.bids import read_bids
from tumordet.datasets.labelled.layouts.class_folders import known_folder_class
from tumordet.datasets.labelled.layouts.coco import read_coco
from tumordet.datasets.labelled.layouts.figshare import read_slices
from tumordet.datasets.labelled.layouts.folders import read_folders
from tumordet.datasets.labelled.layouts.labelme import read_labelme
from tumordet.datasets.labelled.layouts.manifest import read_manifests
from tumordet.datasets.labelled.layouts.split_lists import parts_in_lists
from tumordet.datasets.labelled.layouts.unread import unread_files
from tumordet.datasets.labelled.layouts.via import read_via
from tumordet.datasets.labelled.layouts.voc import read_xml
from tumordet.datasets.labelled.layouts.yolo import read_yolo
from tumordet.datasets.labelled.names import TEST, TRAIN, VALIDATION, class_order, part_of

_LAYOUTS = (read_manifests, read_slices, read_coco, read_via, read_yolo, read_labelme, read_xml, read_bids)
_UNREAD_SHOWN = 5


def _read_tree(tree: Tree, problems: list[InputError]) -> tuple[list[LabelledScan], list[str], list[str]]:
    """The labelled scans, the names of the scans without a label, and those of files of labels that were not read."""
    layout, found = next(((read, items) for read in _LAYOUTS if (items := list(read(tree)))), (None, []))
    rest = list(scan_files(tree, {path for item in found if isinstance(item, LabelledScan) for path in item.files}))
    files = [item for item in rest if not isinstance(item, InputError)]
    if layout is None and not tree.only:
        found = [*(item for item in rest if isinstance(item, InputError)), *read_folders(tree, files, mask_names(tree))]
    elif layout not in (read_manifests, read_bids) and not tree.only:
        # Annotation tools have nothing to draw on a tumour-free picture, so its folder speaks for it.
        free = [file for file in files if known_folder_class(tree, file.name) == NO_TUMOR]
        found += read_folders(tree, free, [])
    problems += [item for item in found if isinstance(item, InputError)]
    scans = [item for item in found if isinstance(item, LabelledScan)]
    if layout is not read_manifests or all(scan.part is None for scan in scans):
        listed = parts_in_lists(tree, [scan.source for scan in scans])
        scans = [replace(scan, part=listed.get(scan.source, scan.part)) for scan in scans]
    taken = {path for scan in scans for path in scan.files}
    unread = {} if tree.only else unread_files(tree, taken)
    if layout is None and not tree.has_masks:  # the folders alone would teach classes, and lose the lesions' places
        problems += [InputError(tree.path(name), Sets.ANNOTATIONS_NOT_READ()) for name in unread if unread[name]]
    sources = {scan.source for scan in scans}
    return scans, [file.name for file in files if file.name not in sources and file.files[0] not in taken], [*unread]


def _given_folds(scans: list[LabelledScan]) -> list[int | None]:
    """Numbered folds count from 1. Of named parts the test part is fold 1, or the validation part if there is none."""
    parts = [part_of(scan.source) if scan.part is None else scan.part for scan in scans]
    if numbers := [part for part in parts if isinstance(part, int)]:
        if mixed := next((scan for scan in scans if isinstance(scan.part, str)), None):
            raise InputError(mixed.files[-1], Sets.MIXED_FOLDS(name=mixed.source, part=mixed.part))
        first = min(1, *numbers)
        return [part + 1 - first if isinstance(part, int) else None for part in parts]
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
    labelled = LabelledSet([], [], [])
    problems: list[InputError] = []
    for origin, path in _origins(paths).items():
        known_faults = len(problems)
        try:
            tree = open_tree(path)
            own, unlabelled, unread = _read_tree(tree, problems)
            if len(scans) + len(own) > MAX_LABELLED_SCANS:
                raise InputError(path, Sets.TOO_MANY_SCANS(limit=MAX_LABELLED_SCANS))
            folds = _given_folds(own)
        except InputError as error:
            problems.append(error)
            continue
        if len(problems) == known_faults:
            problems += tree.options.unapplied() or ([] if own else [InputError(path, Sets.NO_LABELS())])
        prefix = ""
        while any(prefix + scan.source in scans for scan in own):
            prefix += f"{origin}/"
        options = (tree.options.file,) if tree.options.file else ()
        for scan, fold in zip(own, folds, strict=True):
            source = prefix + scan.source
            scans[source] = replace(scan, source=source, files=scan.files + options, fold=fold, origin=origin)
        labelled.unlabelled.extend(prefix + name for name in unlabelled)
        labelled.unread.extend(str(tree.root / name) if path.is_dir() else f"{origin}/{name}" for name in unread)
        labelled.notes.extend(f"{origin}: {note}" for note in tree.notes)
    classes = class_order(label for scan in scans.values() for label in scan.classes)
    return replace(labelled, scans=list(scans.values()), classes=classes), problems


def read_sets(paths: Sequence[Path | str]) -> LabelledSet:
    """The labelled scans in folders, zips or files of labels. Raises InputError for the first broken label.

    Files that seem to hold labels and were not read are logged as a warning, and listed as `unread`.
    """
    labelled, problems = list_sets(paths)
    if unread := labelled.unread:
        names = (*unread[:_UNREAD_SHOWN], "...") if unread[_UNREAD_SHOWN:] else tuple(unread)
        logging.getLogger(__name__).warning("%s", Sets.FILES_NOT_READ(count=len(unread), names=names))
    if problems:
        cause, more = problems[0].cause, len(problems) - 1
        raise InputError(problems[0].source, Sets.AND_MORE(cause=cause, count=more) if more else cause)
    return labelled
