"""Results on disk, as .json or .json.gz. The model is on the first line and each scan on one of the next, so that
the file is plain JSON and yet any number of scans can be written and read one at a time."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tumordet.core.errors import InputError
from tumordet.core.files import replacing
from tumordet.core.messages.answers import ModelError
from tumordet.detector.results import ModelInfo, Results, ScanResult


def _opener(path: Path) -> Any:
    return gzip.open if path.suffix == ".gz" else open


def write_results(path: Path, model: ModelInfo, scans: Iterable[ScanResult]) -> None:
    with replacing(path) as draft, _opener(path)(draft, "wt", encoding="utf-8") as file:
        file.write(f'{{"format": 1, "model": {model.model_dump_json()}, "scans": [')
        for position, scan in enumerate(scans):
            file.write(f"{',' if position else ''}\n{scan.model_dump_json()}")
        file.write("\n]}\n")


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with _opener(path)(path, "rb") as file:
            yield file
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = str(error).splitlines()[0]
        raise InputError(path, ModelError.RESULTS_CHANGED(cause=cause)) from error


def read_results(path: Path) -> Results:
    with _reading(path) as file:
        return Results.model_validate_json(file.read())


def read_model(path: Path) -> ModelInfo:
    with _reading(path) as file:
        return Results.model_validate_json(file.readline() + b"]}").model


def read_scans(path: Path) -> Iterator[ScanResult]:
    with _reading(path) as file:
        file.readline()
        while (line := file.readline().rstrip()) != b"]}":  # a file that was cut short fails on its empty last line
            yield ScanResult.model_validate_json(line.removesuffix(b","))
