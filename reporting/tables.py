"""Many scans' results as a spreadsheet, and as COCO JSON. Both hold one scan at a time."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from tumordet.core.boxes import box_area
from tumordet.core.files import replacing
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.detector.result_files import write_results
from tumordet.detector.results import Confidence, Finding, ModelInfo, ScanResult, SliceResult, Typed, confidence_of
from tumordet.reporting.masks import covered, numbered_findings

RESULTS, SPREADSHEET, LESIONS, COCO = "results.json", "results.csv", "lesions.csv", "results.coco.json"
TABLES = (RESULTS, SPREADSHEET, LESIONS, COCO)
LESION_COLUMNS = (
    *("source", "lesion", "label", "confidence", "score", "type_probability", "side"),
    *("volume_ml", "diameter_mm", "in_plane_diameter_mm", "area_px", "area_mm2"),
    *("first_slice", "last_slice", "key_slice", "x0", "y0", "x1", "y1"),
)


def write_tables(folder: Path, model: ModelInfo, scans: Callable[[], Iterable[ScanResult]]) -> None:
    """`scans` is called once for each pass over the results."""
    write_results(folder / RESULTS, model, scans())
    write_csv(folder / SPREADSHEET, model, scans())
    write_lesions(folder / LESIONS, scans())
    write_coco(folder / COCO, model, scans)


def _as_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A spreadsheet's lines. The byte-order mark before them is what makes Excel read the file as UTF-8."""
    yield "\ufeff"
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(_as_text, row))
        yield line.getvalue()


def _write_rows(path: Path, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(csv_text(chain([headings], rows)))


def _total(values: list[float | None]) -> float | None:
    return None if not values or None in values else round(sum(value or 0 for value in values), 3)


def _outlined_area(one: SliceResult) -> tuple[float | None, float | None]:
    """The area of a picture's mask in pixels and in mm², in which findings that overlap count once."""
    summed_px = _total([finding.area_px for finding in one.findings])
    summed_mm2 = _total([finding.area_mm2 for finding in one.findings])
    if not summed_px or len(one.findings) == 1:
        return summed_px, summed_mm2
    pixels = int(covered(one).sum())
    return pixels, summed_mm2 and round(summed_mm2 * pixels / summed_px, 2)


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
        *(_outlined_area(scan.slices[0]) if findings else (None, None)),
        _total([lesion.volume_ml for lesion in scan.lesions]),
        leading and (leading.diameter_mm or leading.in_plane_diameter_mm),
        leading and leading.side,
        scan.files.get("overlay"),
        scan.files.get("mask"),
        " ".join(scan.notes),
        scan.error,
    ]


def write_csv(path: Path, model: ModelInfo, scans: Iterable[ScanResult]) -> None:
    """One row a scan."""
    classes = [*model.classes, NO_TUMOR]
    chances = [f"p_{name}" for name in classes]
    sizes = ["slices", "lesions", "area_px", "area_mm2", "volume_ml", "diameter_mm", "side"]
    headings = ["source", "label", "confidence", *chances, *sizes, "overlay", "mask", "notes", "error"]
    _write_rows(path, headings, (_row(scan, classes) for scan in scans))


def write_lesions(path: Path, scans: Iterable[ScanResult]) -> None:
    _write_rows(path, LESION_COLUMNS, (row.values() for scan in scans for row in lesion_rows(scan)))


def lesion_rows(result: ScanResult) -> list[dict[str, Any]]:
    """One row of `LESION_COLUMNS` for each lesion of a volume or finding of a picture, numbered as in the label map.

    The area and the box are those in the key slice. Slices count from 0, as in results.json.
    """
    rows = []
    for lesion in result.lesions:
        parts = [finding for finding in result.slices[lesion.key_slice].findings if finding.lesion == lesion.number]
        rows.append(lesion.model_dump() | _shared_cells(result, lesion.number, lesion, parts))
    for number, one, finding in [] if result.lesions else numbered_findings(result):
        cells = dict.fromkeys(("first_slice", "last_slice", "key_slice"), one.index)
        rows.append({**cells, "confidence": _tier(finding, one), **_shared_cells(result, number, finding, [finding])})
    return [{column: row.get(column) for column in LESION_COLUMNS} for row in rows]


def _tier(finding: Finding, one: SliceResult) -> Confidence:
    """By its own probability, but never above its picture's."""
    return min(confidence_of(finding.typed_score), one.confidence, key=("low", "moderate", "high").index)


def _shared_cells(result: ScanResult, number: int, found: Typed, parts: list[Finding]) -> dict[str, Any]:
    x0, y0, x1, y1 = zip(*(part.box for part in parts), strict=True) if parts else [()] * 4
    return {
        "source": result.source,
        "lesion": number,
        "label": found.label,
        "score": found.score,
        "type_probability": found.probabilities.get(found.label),
        "area_px": _total([part.area_px for part in parts]),
        "area_mm2": _total([part.area_mm2 for part in parts]),
        **{name: min(edges, default=None) for name, edges in (("x0", x0), ("y0", y0))},
        **{name: max(edges, default=None) for name, edges in (("x1", x1), ("y1", y1))},
    }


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
