"""The files in which a set names the values of its masks."""

import re
from collections.abc import Iterator

from tumordet.datasets.labelled.discovery.channels import DESCRIPTION
from tumordet.datasets.labelled.discovery.text import located, parse_json, read_text
from tumordet.datasets.labelled.discovery.tree import Tree
from tumordet.datasets.labelled.masks.pictures import colour_value, voc_value
from tumordet.datasets.labelled.names import stem

_TABLES = (DESCRIPTION, "labelmap.txt", "label_colors.txt", "class_names.txt", "_classes.csv", "dseg.tsv")


def table_of(tree: Tree, mask: str) -> str | None:
    """The name of the nearest file that may name a mask's values."""
    return tree.nearest(mask, f"{stem(mask)}.tsv", *_TABLES)


def _of_description(labels: dict[str, object]) -> Iterator[tuple[int, str]]:
    """nnU-Net has names as keys, and a list for a region of several values. The Decathlon has values as keys."""
    for key, value in labels.items():
        if key.isdecimal() and isinstance(value, str):
            yield int(key), value
        else:
            yield from ((int(str(one)), key) for one in (value if isinstance(value, list) else [value]))


def _of_lines(file_name: str, lines: list[str]) -> Iterator[tuple[int, str]]:
    for index, line in enumerate(lines):
        if file_name == "class_names.txt":  # LabelMe's export to Pascal VOC
            yield from ((value, line) for value in {index, voc_value(index)})
        elif file_name == "labelmap.txt":  # CVAT: name:red,green,blue:parts:actions, for masks in colour or by index
            name, _, rest = line.partition(":")
            colour = [int(level) for level in re.findall("[0-9]+", rest.partition(":")[0])]
            yield (colour_value(*colour) if colour else voc_value(index)), name
            if index:
                yield index, name
        elif file_name == "label_colors.txt":  # CamVid
            red, green, blue, name = line.split(maxsplit=3)
            yield colour_value(int(red), int(green), int(blue)), name
        elif row := re.match(r"([0-9]+)[,\t] *([^,\t]+)", line):  # Roboflow and BIDS
            yield int(row[1]), row[2]


def read_label_table(tree: Tree, name: str) -> list[tuple[int, str]]:
    """(value, name) pairs. A value may have several names, and a name several values."""
    with located(path := tree.path(name)):
        if path.name.lower() == DESCRIPTION:
            content = parse_json(path, read_text(path))
            labels = content.get("labels") if isinstance(content, dict) else None
            table = list(_of_description(labels)) if isinstance(labels, dict) else []
        else:
            lines = (line.strip() for line in read_text(path).splitlines())
            table = list(_of_lines(path.name.lower(), [line for line in lines if line and not line.startswith("#")]))
    if table:
        tree.used.add(name)
    return table
