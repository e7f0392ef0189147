"""Labels that lie in the folders themselves: a folder for each class, masks beside their scans, or both."""

from collections.abc import Iterator, Mapping

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.discovery.channels import other_sequences
from tumordet.datasets.labelled.discovery.scan_files import ScanFile
from tumordet.datasets.labelled.discovery.text import collecting
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.class_folders import folder_classes, people_by_folder
from tumordet.datasets.labelled.layouts.mask_pairs import masks_by_scan
from tumordet.datasets.labelled.loading import labelled_scan
from tumordet.datasets.labelled.masks.annotations import MaskReader
from tumordet.datasets.labelled.names import says_tumor_free
from tumordet.datasets.labelled.options import IGNORE


def with_masks(
    tree: Tree,
    scans: list[ScanFile],
    masks: Mapping[str, list[str]],
    classes: Mapping[str, str | None],
    hints: Mapping[str, str],
) -> Iterator[LabelledScan | InputError]:
    """Label scans by their masks and classes. A hint is a weaker class, which gives way to a mask."""
    own_masks = {scan.name: [*masks.get(scan.name, ()), *scan.segmentations] for scan in scans}
    reader = MaskReader(tree, [mask for own in own_masks.values() for mask in own])
    people = people_by_folder([scan.name for scan in scans])
    problems: list[InputError] = []
    drawn: dict[str, list[Annotation]] = {}
    for scan in scans:
        label, hint = classes.get(scan.name), hints.get(scan.name)
        if (own := own_masks[scan.name]) and label != IGNORE:
            with collecting(source := tree.path(own[0]), problems):
                typed = None if label == UNTYPED else label  # a mask knows better than a folder called `tumor`
                drawn[scan.name] = reader.annotations(own, typed, source, type_hint=hint)
    yield from problems
    # A tumour in a scan that is hinted to have none shows that the hint means something else in this set.
    trusted = not any(hints.get(name) == NO_TUMOR != one.label for name, own in drawn.items() for one in own)
    for scan in scans:
        label, own, annotations = classes.get(scan.name), own_masks[scan.name], drawn.get(scan.name)
        if trusted and (label is None or (label == UNTYPED and scan.is_volume)):
            label = hints.get(scan.name)
        if not own and label and label != IGNORE and (label == NO_TUMOR or not scan.is_volume):
            annotations = [Annotation(label, source=str(tree.path(scan.name)))]
        if annotations:
            yield labelled_scan(scan, annotations, reader.files(own), scan.person or people[scan.name])


def read_folders(
    tree: Tree, scans: list[ScanFile], masks: list[str], types: Mapping[str, str] | None = None
) -> Iterator[LabelledScan | InputError]:
    """`types` gives a class to the outlines of scans whose masks and folders name none."""
    problems: list[InputError] = []
    paired = masks_by_scan(tree, scans, masks, problems)
    yield from problems
    passed_over = other_sequences(tree, [s.name for s in scans if s.is_volume and not s.segmentations]) - paired.keys()
    passed_over |= {mask for own in paired.values() for mask in own}
    scans = [scan for scan in scans if scan.name not in passed_over]
    paths = {scan.name: scan.name if scan.name in tree.files else f"{scan.name}/file" for scan in scans}
    any_name = not (masks or paired or any(scan.segmentations for scan in scans))
    by_path = folder_classes(tree, list(paths.values()), any_name)
    hints = dict.fromkeys(filter(says_tumor_free, paths), NO_TUMOR) | dict(types or {})
    yield from with_masks(tree, scans, paired, {name: by_path[path] for name, path in paths.items()}, hints)
