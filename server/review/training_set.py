"""Reviewed slices as a zip that `tumordet train --data` takes: pictures, masks and a manifest."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from typing import IO
from zipfile import ZipFile

import cv2
import numpy as np

from tumordet.core.messages.server import Storing
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.scan import Scan
from tumordet.detector.results import Finding, SliceResult
from tumordet.reporting.view import View
from tumordet.server.cases import Case
from tumordet.server.errors import ConflictError
from tumordet.server.review.answer import reviewed_result
from tumordet.server.store.case_store import Store

COLUMNS = ("path", "label", "mask", "patient", "box")


def settled_slices(case: Case, number: int) -> list[SliceResult]:
    """The slices of a scan that the reader has settled, with the findings of the current answer.

    A slice with an undecided finding is not settled. Nor is one whose findings are merely rejected: that says that
    the model was wrong, not that the slice is free of tumour.
    """
    review, result, answer = case.review, case.scans[number], case.answers[number]
    judged = {(one.slice, one.finding) for one in review.verdicts if one.scan == number}
    undecided = {part[0] for row in answer.lesions for part in row.parts if part not in judged}
    free = {mark.slice for mark in review.tumor_free if mark.scan == number}
    if len(result.slices) == 1 and any(mark.scan == number for mark in review.cleared):
        free = {0}
    slices = reviewed_result(result, answer).slices
    return [one for one in slices if one.index in free or (one.findings and one.index not in undecided)]


def write_training_set(file: IO[bytes], store: Store, client: str) -> None:
    """Cases that the reader gave one name count as one patient, so that they stay in one fold."""
    manifest = io.StringIO()
    rows = csv.DictWriter(manifest, COLUMNS)
    rows.writeheader()
    patients: dict[str, str] = {}
    with ZipFile(file, "w") as archive:
        for case in map(store.case, store.with_reviews()):
            settled = [(number, one) for number in range(len(case.scans)) for one in settled_slices(case, number)]
            for number, one in settled:
                patient = patients.setdefault(case.name.casefold(), f"case-{case.id[:12]}")
                stem, scan = f"{case.id[:12]}-{number}-{one.index}", store.scan(case.id, number)
                rows.writerows(row | {"patient": patient} for row in _add(archive, stem, scan, one.index, one.findings))
            if settled:
                store.log("export", case.id, client, f"training set, slices: {len(settled)}")
        if not patients:
            raise ConflictError(Storing.NOTHING_REVIEWED())
        archive.writestr("manifest.csv", manifest.getvalue())


def _add(archive: ZipFile, stem: str, scan: Scan, index: int, findings: list[Finding]) -> Iterator[dict[str, str]]:
    """Write one slice and its masks, and give its rows of the manifest."""
    view = _as_the_model_sees(scan)
    path = f"images/{stem}.png"
    archive.writestr(path, _png(_sixteen_bits(view.plane(scan.pixels[index]))))
    if not findings:
        yield {"path": path, "label": NO_TUMOR}
    for position, finding in enumerate(findings):
        row = {"path": path, "label": finding.label}
        if finding.mask and (outline := view.mask(finding.mask.decode())).any():
            mask_path = f"masks/{stem}-{position}.png"
            archive.writestr(mask_path, _png(outline.astype(np.uint8) * 255))
            yield row | {"mask": mask_path}
        else:
            yield row | {"box": " ".join(f"{edge:g}" for edge in view.box(finding.box))}


def _as_the_model_sees(scan: Scan) -> View:
    """A PNG keeps neither orientation nor spacing, so it is made upright, with square pixels of the finer size."""
    shape, spacing = np.array(scan.pixels.shape[1:]), np.array(scan.spacing or (1, 1))
    side = min(round((shape * spacing).max() / spacing.min()), 4 * shape.max())
    return replace(View.of(scan, side), orientation=scan.orientation)


def _sixteen_bits(plane: np.ndarray) -> np.ndarray:
    """Values that fit are kept as they are; others are spread over the range."""
    rounded = plane.round().clip(0, 65535).astype(np.uint16)
    if np.array_equal(rounded, plane):
        return rounded
    return ((plane - plane.min()) / (np.ptp(plane) or 1) * 65535).round().astype(np.uint16)


def _png(plane: np.ndarray) -> bytes:
    return cv2.imencode(".png", plane)[1].tobytes()
