"""From a set's mask files to annotations: which of their values are tumour, and of which class."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import Masks, SetNotes
from tumordet.datasets.labelled.discovery.channels import DESCRIPTION
from tumordet.datasets.labelled.discovery.scan_files import with_data_files
from tumordet.datasets.labelled.discovery.text import located
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation
from tumordet.datasets.labelled.masks.files import Contents, Values, contents_of, mask_over
from tumordet.datasets.labelled.masks.label_tables import read_label_table, table_of
from tumordet.datasets.labelled.masks.pictures import value_name, voc_value
from tumordet.datasets.labelled.masks.segments import Tissue, tissue_of, tumor_segments, tumor_structures, type_in
from tumordet.datasets.labelled.options import IGNORE
from tumordet.datasets.scan import Scan

_VOC_INDICES = {voc_value(index): index for index in range(1, 7)}  # the seventh colour is a grey


def _union(parts: Sequence[tuple[Path, Values]], scan: Scan) -> np.ndarray:
    return np.logical_or.reduce(np.broadcast_arrays(*(mask_over(path, values, scan) for path, values in parts)))


class MaskReader:
    """Knows what each of a set's masks holds. The masks are read once, and then remembered in the cache."""

    def __init__(self, tree: Tree, names: Sequence[str]) -> None:
        names = list(dict.fromkeys(names))
        self._tree = tree
        tree.has_masks |= bool(names)
        tree.used.update(names)
        self._contents = dict(zip(names, contents_of([tree.path(name) for name in names]), strict=True))
        self._table = cache(partial(read_label_table, tree))
        self._classes = cache(self._classes_of)

    def files(self, names: Sequence[str]) -> list[Path]:
        """The masks, and the files that name their values."""
        tables = filter(None, (table_of(self._tree, name) for name in names))
        return [path for name in (*names, *tables) for path in with_data_files(self._tree.path(name))]

    def annotations(
        self,
        names: Sequence[str],
        label: str | None,
        source: object,
        index: int | None = None,
        type_hint: str | None = None,
    ) -> list[Annotation]:
        """One annotation for each class in one scan's masks. `label` is the class that the layout gives them,
        and `type_hint` one for a tumour that has no other.

        There is none if the masks hold only what the user has left out, since that may be a part of a tumour.
        """
        parts: dict[str, list[tuple[Path, Values]]] = defaultdict(list)
        left_out = False
        for name in names:
            with located(path := self._tree.path(name)):
                chosen, others = self._choose(name, label)
            left_out |= others
            for own, values in chosen.items():
                if own == UNTYPED and type_hint not in (None, NO_TUMOR, IGNORE):
                    own = str(type_hint)
                parts[own if label in (None, UNTYPED) else str(label)].append((path, values))
        if not parts and names and (label == NO_TUMOR or not left_out):
            parts[label or NO_TUMOR] = [(self._tree.path(name), ()) for name in names]
        return [
            Annotation(own, source=str(source), index=index, draw=partial(_union, part)) for own, part in parts.items()
        ]

    def _choose(self, name: str, label: str | None) -> tuple[dict[str, Values], bool]:
        """The values of each class, and whether any that may be tumour were left out."""
        contents = self._contents[name]
        if isinstance(contents, InputError):
            raise contents
        table = table_of(self._tree, name) if contents.kind == "values" else None
        pairs = self._table(table) if table else contents.names
        if contents.kind != "values":
            classes = self._classes(tuple(pairs), contents.kind)
            if not classes:
                raise InputError("", Masks.NO_TUMOR_SEGMENT(names=tuple(text for _, text in pairs)))
        elif table and pairs:
            classes = self._classes(tuple(pairs), DESCRIPTION if table.lower().endswith(DESCRIPTION) else "table")
            if unlisted := set(contents.values or ()) - {0, *dict(pairs)}:
                if len(set(classes.values())) != 1 or len(set(contents.values or ()) - {0}) > 1:
                    raise InputError("", Masks.UNLISTED_VALUE(value=value_name(min(unlisted)), table=table))
                return {next(iter(classes.values())): None}, False  # such as 255, where the table has 1
        else:
            return self._unnamed(contents, label)
        return _grouped(contents, classes, {value for value, text in pairs if tissue_of(text) is not Tissue.ANATOMY})

    def _unnamed(self, contents: Contents, label: str | None) -> tuple[dict[str, Values], bool]:
        options = self._tree.options
        values = [value for value in contents.values or () if value]
        # Where the layout gives the class, numbers under `classes` are the layout's and not the mask's.
        is_mapped = label is None and any(options.mapped_class(value_name(value)) for value in values)
        if not is_mapped and not any(text[0] in "#0123456789" for text in options.tumor_labels):
            return {UNTYPED: None} if values or contents.values is None else {}, False
        classes = self._classes(tuple((value, value_name(value)) for value in values), "values")
        return _grouped(contents, classes, set(values))

    def _classes_of(self, pairs: tuple[tuple[int, str], ...], kind: str) -> dict[int, str]:
        """The class of each value that is tumour. Only a table for the whole set names types."""
        options = self._tree.options
        mapped = {text: options.mapped_class(text) for _, text in pairs}
        names = [text for text, label in mapped.items() if not label]
        if options.tumor_labels:
            wanted = {
                (value, text)
                for value, text in pairs
                if options.is_tumor_label(text, value_name(value), str(_VOC_INDICES.get(value, value)))
            }
        else:
            by_name = (
                tumor_structures(names)
                if kind == "structures"
                else tumor_segments(names, with_oedema=kind == DESCRIPTION)
            )
            wanted = {(value, text) for value, text in pairs if text in by_name or mapped[text]}
            if kind == DESCRIPTION:  # where 0 is always the background
                wanted = {(value, text) for value, text in wanted if value}
        classes = {
            value: mapped[text] or (type_in(text) if kind in ("table", DESCRIPTION) else UNTYPED)
            for value, text in pairs
            if (value, text) in wanted and mapped[text] not in (IGNORE, NO_TUMOR)
        }
        for text in mapped:
            is_counted = all(value in classes for value, own in pairs if own == text)
            self._tree.note((SetNotes.COUNTED if is_counted else SetNotes.LEFT_OUT)(name=text))
        return classes


def _grouped(contents: Contents, classes: dict[int, str], suspect: set[int]) -> tuple[dict[str, Values], bool]:
    if contents.values is None:
        raise InputError("", Masks.BLENDED())
    groups: dict[str, Values] = {}
    for value in filter(classes.get, contents.values):
        groups[classes[value]] = (*(groups.get(classes[value]) or ()), value)
    return groups, any(value and value in suspect and value not in classes for value in contents.values)
