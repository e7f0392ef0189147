"""Predicting many scans for a Python caller, who takes each result as it comes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tumordet.core.errors import InputError
from tumordet.core.messages.inference import Batch
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult
from tumordet.inference.batch import map_scans, predict_source
from tumordet.inference.result import Origin, Result
from tumordet.inference.sources import ScanFinder, ScanSource, is_place


def _is_one_input(given: Any) -> bool:
    """Arrays, SimpleITK images and pydicom data sets can be iterated over, but not as scans."""
    is_image = isinstance(given, np.ndarray) or hasattr(given, "GetSpacing") or hasattr(given, "pixel_array_options")
    return is_place(given) or is_image or not isinstance(given, Iterable)


def predict_many(
    predictor: Predictor, inputs: Any, series: str | None, frame: int | None, reading: dict[str, Any]
) -> Iterator[Result]:
    """See `Detector.predict_many`."""

    def answer(source: ScanSource) -> tuple[Result, list[Scan]]:
        held: list[Scan] = []

        def attach(scan: Scan, result: ScanResult) -> Result:
            held.append(scan)
            return Result.of(result, Origin(predictor, scan, source.name, source.read if source.identity else None))

        result = predict_source(predictor, source, attach)
        return result if isinstance(result, Result) else Result.of(result), held

    finder, result = ScanFinder(series, frame, reading), None
    sources = finder.find([inputs] if _is_one_input(inputs) else inputs)
    for result, held in map_scans(answer, sources, lambda source: source.is_picture):
        yield result
        held.clear()  # kept until now, so that drawing or saving the result need not read its file again
    if result is None and finder.masks:
        raise InputError("the inputs", Batch.ONLY_MASKS(count=finder.masks))
