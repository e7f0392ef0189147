"""Reading files of labels, and naming the line or record that is at fault."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from tumordet.core.errors import InputError
from tumordet.core.messages.labelled import LabelFiles
from tumordet.core.yaml_keys import UniqueKeys

MAX_LABEL_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what Excel saves


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise InputError(path, LabelFiles.TOO_LARGE(megabytes=MAX_LABEL_BYTES // 2**20))
        text = from_bytes(path.read_bytes(), threshold=math.inf, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise InputError(path, LabelFiles.UNREADABLE(why=error.strerror)) from error
    if text is None:
        raise InputError(path, LabelFiles.NOT_TEXT())
    return str(text)


def parse_json(path: Path, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = LabelFiles.NOT_VALID(format="JSON", detail=error.msg)
        raise InputError(f"{path}, line {error.lineno}", cause) from error


def parse_xml(path: Path, text: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(path, LabelFiles.NOT_VALID(format="XML", detail=str(error))) from error


class _TextLoader(UniqueKeys, yaml.BaseLoader):
    """Keeps every value as text, so that `no` is not False."""


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), _TextLoader)
    except yaml.YAMLError as error:
        raise InputError(path, LabelFiles.NOT_VALID(format="YAML", detail=" ".join(str(error).split()))) from error


@contextmanager
def located(where: object) -> Iterator[None]:
    """Give a source to errors that have none, and turn a record of the wrong form into an InputError."""
    try:
        yield
    except InputError as error:
        if error.source:
            raise
        raise InputError(where, error.cause) from error
    except KeyError as error:
        raise InputError(where, LabelFiles.KEY_MISSING(key=str(error))) from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise InputError(where, LabelFiles.MALFORMED(detail=str(error))) from error


@contextmanager
def collecting(where: object, problems: list[InputError]) -> Iterator[None]:
    """Record what is wrong with one line or record of a file, and go on to the next."""
    try:
        with located(where):
            yield
    except InputError as error:
        problems.append(error)
