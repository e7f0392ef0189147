"""The user's choices for one labelled set, from a small YAML file that can itself be given as the data."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import SetOptions
from tumordet.datasets.labelled.discovery.text import read_yaml
from tumordet.datasets.labelled.names import class_name, words

OPTIONS_FILES = ("tumordet.yaml", "tumordet.yml")  # these apply to the folder that they lie in
IGNORE = "ignore"  # as a class: leave it out
_KEYS = ("path", "channel", "tumor_labels", "classes", "ignore")


def _plain(text: str) -> str:
    """Equal for spellings of one name or number."""
    with suppress(ValueError):
        return f"{float(text):.10g}"
    return " ".join(words(text))


@dataclass(frozen=True)
class Options:
    """Each question that is asked of it is remembered, so that a choice that never applied can be reported."""

    file: Path | None = None
    path: str | None = None
    channel: str | None = None
    tumor_labels: tuple[str, ...] = ()
    classes: dict[str, str] = field(default_factory=dict)  # by the plain name in the set
    ignore: tuple[str, ...] = ()
    applied: set[tuple[str, str]] = field(default_factory=set)

    def mapped_class(self, text: str) -> str | None:
        """The class, or IGNORE, that the user gives a name or number."""
        if not self.classes or (name := _plain(text)) not in self.classes:
            return None
        self.applied.add(("classes", name))
        return self.classes[name]

    def is_tumor_label(self, *names: str) -> bool:
        """Whether `tumor_labels` lists any of a mask label's names."""
        found = {
            ("tumor_labels", wanted)
            for wanted in self.tumor_labels
            for name in names
            if (fnmatchcase(name.casefold(), wanted.casefold()) if "*" in wanted else _plain(name) == _plain(wanted))
        }
        self.applied.update(found)
        return bool(found)

    def ignores(self, name: str) -> bool:
        """Whether a pattern matches the file or one of its folders."""
        found = {
            ("ignore", pattern)
            for pattern in self.ignore
            if fnmatchcase(f"/{name}/".casefold(), f"*/{pattern.casefold()}/*")
        }
        self.applied.update(found)
        return bool(found)

    def channel_applied(self) -> None:
        self.applied.add(("channel", self.channel or ""))

    def unapplied(self) -> list[InputError]:
        """An error for each choice that matched nothing, as a misspelt one does."""
        given = {"channel": [self.channel] if self.channel else [], "classes": [*self.classes]}
        given |= {"tumor_labels": [*self.tumor_labels], "ignore": [*self.ignore]}
        return [
            InputError(self.file, SetOptions.MATCHES_NOTHING(key=key, value=value))
            for key, values in given.items()
            for value in values
            if (key, value) not in self.applied
        ]


def _text(file: Path, key: str, value: Any) -> str | None:
    if not isinstance(value, str):
        raise InputError(file, SetOptions.NEEDS_TEXT(key=key))
    return value.strip() or None


def _list(file: Path, key: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = re.split(r"[,;]|(?<=[0-9])\s+(?=[0-9]+\b)", value)
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InputError(file, SetOptions.NEEDS_LIST(key=key))
    return tuple(item.strip() for item in value if item.strip())


def _classes(file: Path, value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise InputError(file, SetOptions.NEEDS_CLASSES())
    classes: dict[str, str] = {}
    for name, text in value.items():
        if not isinstance(text, str) or not (label := class_name(text)):
            raise InputError(file, SetOptions.NEEDS_CLASSES())
        if classes.setdefault(_plain(name), label) != label:
            raise InputError(file, SetOptions.KEY_TWICE(key=name))
    return classes


def read_options(file: Path) -> Options | None:
    """None for the data.yaml of a YOLO set."""
    content = read_yaml(file)
    if not isinstance(content, dict):
        raise InputError(file, SetOptions.NOT_KEYS(keys=_KEYS))
    if file.name.lower() not in OPTIONS_FILES and content.keys() & {"names", "nc", "train"}:
        return None
    given: dict[str, Any] = {}
    for written, value in content.items():
        if (key := "_".join(words(written)).replace("tumour", "tumor")) not in _KEYS:
            raise InputError(file, SetOptions.UNKNOWN_KEY(key=written, keys=_KEYS))
        if given.setdefault(key, value) != value:
            raise InputError(file, SetOptions.KEY_TWICE(key=key))
    patterns = _list(file, "ignore", given.get("ignore", ""))
    return Options(
        file,
        _text(file, "path", given.get("path", "")),
        _text(file, "channel", given.get("channel", "")),
        _list(file, "tumor_labels", given.get("tumor_labels", "")),
        _classes(file, given.get("classes") or {}),
        tuple(pattern.replace("\\", "/").removeprefix("./").strip("/") for pattern in patterns),
    )
