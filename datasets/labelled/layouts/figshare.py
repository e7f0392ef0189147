"""Jun Cheng's set on Figshare: one `k.mat` a slice, and the publisher's folds in `cvind.mat`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks, Sets
from tumordet.datasets.formats.matlab import FIGSHARE_FOLDS, read_figshare, read_figshare_labels, read_variable
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import LabelledScan, SliceLabels
from tumordet.datasets.labelled.masks.values import region_of
from tumordet.datasets.labelled.memo import remembered
from tumordet.datasets.labelled.names import stem
from tumordet.datasets.scan import Scan


def person_of(patient_id: str) -> str | None:
    """`MR024780B` and `MR024780D` are visits of one person."""
    return re.sub(r"(?<=[0-9])[A-Za-z]$", "", patient_id) or None


def _load(path: Path) -> tuple[Scan, list[SliceLabels]]:
    scan, mask, label, _ = read_figshare(path)
    if not mask.any():
        raise InputError(path, Masks.EMPTY(label=label))
    return scan, [SliceLabels(0, label, (region_of(mask, label),))]


def _official_folds(path: Path) -> dict[str, int]:
    """By the stem of a slice's file: `k.mat` takes the k-th value, however few slices were downloaded."""
    folds = read_variable(path, "cvind").ravel()
    if folds.dtype.kind not in "fui" or not ((folds >= 1) & (folds % 1 == 0)).all():
        raise InputError(path, Sets.BAD_CVIND())
    return {str(number): int(fold) for number, fold in enumerate(folds, 1)}


def read_slices(tree: Tree) -> Iterator[LabelledScan | InputError]:
    names = [name for name in tree.label_files(".mat") if re.fullmatch("[0-9]+", stem(name))]
    names.sort(key=lambda name: int(stem(name)))
    given = tree.named(FIGSHARE_FOLDS) if names else []
    folds = _official_folds(tree.path(given[0])) if given else {}
    paths = [tree.path(name) for name in names]
    facts = remembered("figshare", [[path] for path in paths], lambda at: read_figshare_labels(paths[at]))
    for name, path, fact in zip(names, paths, facts, strict=True):
        if isinstance(fact, InputError):
            yield fact
        else:
            label, patient_id = fact.tolist()
            yield LabelledScan(
                name,
                label,
                partial(_load, path),
                (path,),
                person_of(patient_id),
                part=folds.get(stem(name)),
                classes=(label,),
            )
