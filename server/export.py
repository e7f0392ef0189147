"""Reviewed slices as a zip that `tumordet train --data` takes: pictures, masks and a manifest."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from typing import IO
from zipfile import ZipFile

import cv2
import numpy as np
from fastapi import HTTPException

from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.scan import Scan
from tumordet.reporting.view import View
from tumordet.server.reviews import Label, reviewed_slices
from tumordet.server.store.case_store import Store

COLUMNS = ("path", "label", "mask", "patient", "box")


def write_export(file: IO[bytes], store: Store, client: str) -> None:
    """Cases that the reader gave one name count as one patient, so that they stay in one fold."""
    manifest = io.StringIO()
    rows = csv.DictWriter(manifest, COLUMNS)
    rows.writeheader()
    patients: dict[str, str] = {}
    with ZipFile(file, "w") as archive:
        for case in map(store.case, store.with_reviews()):
            settled = reviewed_slices(case.review, case.scans)
            scans = {number: store.scan(case.id, number) for number in {number for number, _ in settled}}
            for (number, index), labels in settled.items():
                patient = patients.setdefault(case.name.casefold(), f"case-{case.id[:12]}")
                stem = f"{case.id[:12]}-{number}-{index}"
                rows.writerows(row | {"patient": patient} for row in _add(archive, stem, scans[number], index, labels))
            if settled:
                store.log("export", case.id, client, f"training set, slices: {len(settled)}")
        if not patients:
            raise HTTPException(409, "no slice has been reviewed yet, so there is nothing to export")
        archive.writestr("manifest.csv", manifest.getvalue())


def _add(archive: ZipFile, stem: str, scan: Scan, index: int, labels: list[Label]) -> Iterator[dict[str, str]]:
    """Write one slice and its masks, and give its rows of the manifest."""
    view = _as_the_model_sees(scan)
    path = f"images/{stem}.png"
    archive.writestr(path, _png(_sixteen_bits(view.plane(scan.pixels[index]))))
    if not labels:
        yield {"path": path, "label": NO_TUMOR}
    for position, (label, box, mask) in enumerate(labels):
        if mask and (outline := view.mask(mask.decode())).any():
            mask_path = f"masks/{stem}-{position}.png"
            archive.writestr(mask_path, _png(outline.astype(np.uint8) * 255))
            yield {"path": path, "label": label, "mask": mask_path}
        else:
            yield {"path": path, "label": label, "box": " ".join(f"{edge:g}" for edge in view.box(box))}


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
