"""What the layouts with a file of labels share."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED, Annotation, LabelledScan
from tumordet.datasets.labelled.layouts.folders import known_folder_class, people_by_folder
from tumordet.datasets.labelled.loading import labelled_scan
from tumordet.datasets.labelled.names import part_name, part_of, stem
from tumordet.datasets.labelled.scan_files import scan_file
from tumordet.datasets.labelled.tree import Tree

MAX_LABEL_BYTES = 256 * 2**20
_ENCODINGS = ("utf_8", "utf_16", "cp1252")  # what spreadsheets save, by preference
LABEL_HEADINGS = ("label", "class", "type", "tumor_type", "tumour_type", "diagnosis", "category", "class_name")


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    if path.stat().st_size > MAX_LABEL_BYTES:
        raise InputError(path, f"is over the limit of {MAX_LABEL_BYTES // 2**20} MB for a file of labels")
    readings = from_bytes(path.read_bytes(), threshold=math.inf, cp_isolation=list(_ENCODINGS))
    if not readings:
        raise InputError(path, "is not text; save it as UTF-8")
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))


def json_files(tree: Tree, key: str) -> Iterator[tuple[str, Any] | InputError]:
    """The name and content of each JSON file in which `key` occurs."""
    for name in tree.label_files(".json"):
        path = tree.path(name)
        try:
            if re.search(rf'"{key}"\s*:', text := read_text(path)):
                yield name, json.loads(text)
        except json.JSONDecodeError as error:
            yield InputError(f"{path}, line {error.lineno}", f"is not valid JSON: {error.msg}")
        except InputError as error:
            yield error


@contextmanager
def collecting(where: str, problems: list[InputError]) -> Iterator[None]:
    """Record what is wrong with one line or record of a file, and go on to the next."""
    try:
        yield
    except InputError as error:
        problems.append(error)
    except KeyError as error:
        problems.append(InputError(where, f"{error} is missing"))
    except ValueError as error:
        problems.append(InputError(where, str(error)))
    except (TypeError, AttributeError, IndexError, OverflowError) as error:
        problems.append(InputError(where, f"is not laid out as the format has it ({error})"))


def annotated(tree: Tree, found: Sequence[tuple[str, str, list[Annotation]]]) -> Iterator[LabelledScan | InputError]:
    """Entries for (scan, file of labels, marks). A class folder gives a type to marks that have none."""
    labelled_in: dict[str, str] = {}
    people = people_by_folder([name for name, _, _ in found])
    for name, labels, marks in found:
        if name in labelled_in:
            cause = f"{name} is also labelled in {labelled_in[name]}; keep one, or give one file as the data"
            yield InputError(tree.path(labels), cause)
            continue
        labelled_in[name] = labels
        if (folder := known_folder_class(tree, name)) and folder != NO_TUMOR:
            marks = [replace(mark, label=folder) if mark.label == UNTYPED else mark for mark in marks]
        scan = scan_file(tree, name)
        part = part_of(name) or part_name(stem(labels) if labels.lower().endswith(".json") else "") or part_of(labels)
        yield labelled_scan(scan, marks, [tree.path(labels)], scan.person or people[name], part)
