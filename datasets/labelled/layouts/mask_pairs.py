"""Finding the scan that each mask belongs to."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks, Sets
from tumordet.datasets.labelled.discovery.channels import best_sequences
from tumordet.datasets.labelled.discovery.pairing import VOLUMES, is_voc_mask, pair_key
from tumordet.datasets.labelled.discovery.scan_files import ScanFile
from tumordet.datasets.labelled.discovery.text import collecting
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.mask_names import looks_like_mask
from tumordet.datasets.labelled.names import stem

_SAMPLED = 8  # files that are opened to tell whether a group of them are masks
_SLICER_NAME = re.compile(r"segmentation(_[0-9]+)?(\.seg|-label)", re.IGNORECASE)


def _without_repeats(tree: Tree, masks: list[str]) -> list[str]:
    """Pascal VOC has each mask by class and again by object, and LabelMe adds previews. The first kind is read."""
    folders = {mask: folder.lower() for mask in masks if (folder := is_voc_mask(mask))}
    kinds = ("segmentationclasspng", "segmentationclass", "segmentationobjectpng", "segmentationobject")
    read = next((kind for kind in kinds if kind in folders.values()), None)
    tree.used.update(folders)
    return [mask for mask in masks if folders.get(mask, read) == read]


def _unnamed_masks(tree: Tree, scans: list[ScanFile]) -> dict[str, list[str]]:
    """Masks that only their content gives away: `outlines/1.png` for `slices/1.png`, or `1_roi.png` beside `1.png`."""
    names = [scan.name for scan in scans if scan.name in tree.files]
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_stem[stem(name)].append(name)
    in_place = {(PurePosixPath(name).parent, stem(name)): name for name in names}
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in names:
        folder, suffixed = PurePosixPath(name).parent, re.fullmatch(r"(.+?)([ _.-]+[^\W\d_]+)", stem(name))
        if suffixed and (folder, suffixed[1]) in in_place:
            groups["suffix", suffixed[2]][name] = in_place[folder, suffixed[1]]
        elif len(twins := by_stem[stem(name)]) == 2:
            groups["folder", folder.name][name] = twins[twins[0] == name]
    found: dict[str, list[str]] = defaultdict(list)
    for pairs in groups.values():
        sample = list(pairs.items())[:: max(1, len(pairs) // _SAMPLED)]
        if all(looks_like_mask(tree.path(mask)) and not looks_like_mask(tree.path(scan)) for mask, scan in sample):
            for mask, scan in pairs.items():
                found[scan].append(mask)
    return found


def masks_by_scan(
    tree: Tree, scans: list[ScanFile], masks: list[str], problems: list[InputError]
) -> dict[str, list[str]]:
    """The whole path pairs them or, where masks are filed otherwise, the file's name alone."""
    if not masks:
        return _unnamed_masks(tree, scans)
    by_key: dict[tuple[str, ...], list[str]] = defaultdict(list)
    by_folder: dict[PurePosixPath, list[str]] = defaultdict(list)
    for scan in scans:
        key = pair_key(scan.name)
        by_key[key].append(scan.name)
        by_key[("", *key[-1:])].append(scan.name)
        if scan.is_volume:
            by_folder[PurePosixPath(scan.name).parent].append(scan.name)
    paired: dict[str, list[str]] = defaultdict(list)
    for mask in _without_repeats(tree, masks):
        with collecting(tree.path(mask), problems):
            key, own_name = pair_key(mask), PurePosixPath(mask).name
            found = by_key.get(key, [])
            if (
                not found
                and mask.lower().endswith(VOLUMES)
                and (not pair_key(own_name) or _SLICER_NAME.match(own_name))
            ):
                found = best_sequences(tree, by_folder[PurePosixPath(mask).parent])  # its name tells no case
            found = found or by_key.get(("", *key[-1:]), [])
            if len({pair_key(name) for name in found}) == 1 and not (found := best_sequences(tree, found)):
                raise InputError("", Sets.CHANNEL_MISSING(channel=tree.options.channel))
            if len(found) != 1:
                raise InputError("", Masks.SEVERAL_SCANS(one=found[0], other=found[1]) if found else Masks.NO_SCAN())
            paired[found[0]].append(mask)
        tree.used.add(mask)
    return paired
