"""Many scans' results as a spreadsheet, and as COCO JSON. Both hold one scan at a time."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from tumordet.core.boxes import box_area
from tumordet.core.files import replacing
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.detector.result_files import write_results
from tumordet.detector.results import ModelInfo, ScanResult

RESULTS, SPREADSHEET, COCO = "results.json", "results.csv", "results.coco.json"


def write_tables(folder: Path, model: ModelInfo, scans: Callable[[], Iterable[ScanResult]]) -> None:
    """`scans` is called once for each pass over the results."""
    write_results(folder / RESULTS, model, scans())
    write_csv(folder / SPREADSHEET, model, scans())
    write_coco(folder / COCO, model, scans)


def _as_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _total(values: list[float | None]) -> float | None:
    return None if not values or None in values else round(sum(value or 0 for value in values), 3)


def _row(scan: ScanResult, classes: list[str]) -> list[object]:
    findings = scan.slices[0].findings if len(scan.slices) == 1 else []
    leading = scan.lesions[0] if scan.lesions else None
    return [
        scan.source,
        scan.label,
        scan.confidence,
        *(scan.probabilities.get(name) for name in classes),
        len(scan.slices) or None,
        None if scan.error else len(scan.lesions or findings),
        _total([finding.area_px for finding in findings]),
        _total([finding.area_mm2 for finding in findings]),
        _total([lesion.volume_ml for lesion in scan.lesions]),
        leading and (leading.diameter_mm or leading.in_plane_diameter_mm),
        leading and leading.side,
        scan.files.get("overlay"),
        scan.files.get("mask"),
        " ".join(scan.notes),
        scan.error,
    ]


def write_csv(path: Path, model: ModelInfo, scans: Iterable[ScanResult]) -> None:
    """One row a scan. The byte-order mark is what makes Excel read it as UTF-8."""
    classes = [*model.classes, NO_TUMOR]
    chances = [f"p_{name}" for name in classes]
    sizes = ["slices", "lesions", "area_px", "area_mm2", "volume_ml", "diameter_mm", "side"]
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["source", "label", "confidence", *chances, *sizes, "overlay", "mask", "notes", "error"])
        writer.writerows(map(_as_text, _row(scan, classes)) for scan in scans)


def _images(scans: Iterable[ScanResult]) -> Iterator[dict[str, Any]]:
    slices = ((scan, one) for scan in scans for one in scan.slices)
    for number, (scan, one) in enumerate(slices, 1):
        yield {
            "id": number,
            "file_name": scan.source,
            "slice": one.index,
            "height": one.height,
            "width": one.width,
            "label": one.label,
        }


def _annotations(scans: Iterable[ScanResult], categories: list[str]) -> Iterator[dict[str, Any]]:
    slices = (one for scan in scans for one in scan.slices)
    findings = ((image, finding) for image, one in enumerate(slices, 1) for finding in one.findings)
    for number, (image, finding) in enumerate(findings, 1):
        x0, y0, x1, y1 = finding.box
        yield {
            "id": number,
            "image_id": image,
            "category_id": categories.index(finding.label) + 1,
            "bbox": [x0, y0, round(x1 - x0, 1), round(y1 - y0, 1)],
            "area": finding.area_px or round(box_area(finding.box), 1),
            "iscrowd": 0,
            "score": round(finding.typed_score, 5),
            **({"segmentation": finding.mask.model_dump()} if finding.mask else {}),
        }


def _write_list(file: TextIO, name: str, items: Iterable[dict[str, Any]]) -> None:
    file.write(f',\n"{name}": [')
    for position, item in enumerate(items):
        file.write(f"{',' if position else ''}\n{json.dumps(item)}")
    file.write("\n]")


def write_coco(path: Path, model: ModelInfo, scans: Callable[[], Iterable[ScanResult]]) -> None:
    """A COCO data set with one image a slice. Its annotations have scores, so they also serve as detections."""
    categories = list(dict.fromkeys([*model.classes, UNTYPED]))
    info = {"description": f"Predictions of the model {model.name} ({model.digest})", "version": model.tumordet}
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(f'{{"info": {json.dumps(info)}')
        _write_list(file, "categories", ({"id": number, "name": name} for number, name in enumerate(categories, 1)))
        _write_list(file, "images", _images(scans()))
        _write_list(file, "annotations", _annotations(scans(), categories))
        file.write("}\n")
