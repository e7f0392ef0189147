"""The other commands and steps, at their usual size and at ten times that."""

from collections.abc import Iterator
from functools import partial

import cv2
from measuring import TUMORDET, command_cost, median_seconds
from table import Entry, Growth
from workload import Workload

from tumordet.datasets.reading import read_scan
from tumordet.detector import Detector
from tumordet.reporting.overlay import draw_overlay

DEPTH, SIDE = 150, 256


def evaluate(work: Workload) -> Iterator[Entry]:
    Detector.load().predict(work.pictures[0])  # Compiling belongs to the first run's figure.
    seconds = _on_both_sets(work, "evaluate", "--model", "bundled", "--data")
    yield Growth("`evaluate`, predicting included", f"{work.count} slices", *seconds)


def audit(work: Workload) -> Iterator[Entry]:
    yield Growth("`audit`", f"{work.count} slices", *_on_both_sets(work, "audit"))


def drawing(work: Workload) -> Iterator[Entry]:
    detector, pixels = Detector.load(), read_scan(work.pictures[0]).upright(0).pixels
    scans = [read_scan(cv2.resize(pixels, None, fx=zoom, fy=zoom)) for zoom in (1, 10**0.5)]
    seconds = (median_seconds(partial(draw_overlay, scan), detector.predict(scan).slices * 9) for scan in scans)
    yield Growth("Drawing an overlay", f"{pixels.shape[1]} x {pixels.shape[0]} pixels", *seconds)


def dicom(work: Workload) -> Iterator[Entry]:
    read_scan(work.dicom_series(2, SIDE))
    seconds = (median_seconds(read_scan, [work.dicom_series(n, SIDE)] * work.repeats) for n in (DEPTH, 10 * DEPTH))
    yield Growth("Reading a DICOM series", f"{DEPTH} files of {SIDE} x {SIDE}", *seconds)


def _on_both_sets(work: Workload, *words: str) -> list[float]:
    """A command's seconds on sets that it has not met, so that none of its caches of their contents helps."""
    sets = (work.labelled_set(work.count), work.labelled_set(10 * work.count))
    return [command_cost(TUMORDET, *words, data, "-o", work.new_folder()).seconds for data in sets]
