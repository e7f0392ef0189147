"""The files that `infer` writes for one scan."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from tumordet.core.errors import InputError
from tumordet.core.files import write_file
from tumordet.datasets.scan import Scan
from tumordet.detector import Detector
from tumordet.detector.results import ScanResult
from tumordet.reporting import names
from tumordet.reporting.contact_sheet import draw_contact_sheet, key_slices
from tumordet.reporting.explanation import draw_explanation, draw_stages, heat_inside
from tumordet.reporting.lettering import png_bytes
from tumordet.reporting.masks import mask_files
from tumordet.reporting.overlay import draw_overlay

EXPLAINED_SLICES = 6


@dataclass(frozen=True)
class Options:
    """All that a scan's outputs depend on, besides the scan and the model."""

    series: str | None = None
    frame: int | None = None
    pictures: bool = True
    explain: bool = False
    masked: bool = False
    stages: bool = False
    report: bool = False


def write_scan_files(
    folder: Path, stem: str, scan: Scan, result: ScanResult, detector: Detector, options: Options
) -> None:
    """Write each output, and name it in `result.files`. Where one does not apply, `result.notes` says why."""
    for ending, content in _contents(scan, result, detector, options):
        path = folder / f"{stem}{ending}"
        try:
            write_file(path, content)
        except OSError as error:
            raise InputError(scan.source, f"cannot write {path} ({error.strerror})") from error
        result.files[names.KINDS[ending]] = f"{stem}{ending}"


def _contents(scan: Scan, result: ScanResult, detector: Detector, options: Options) -> Iterator[tuple[str, bytes]]:
    if options.pictures:
        picture = draw_overlay(scan, result.slices[0]) if len(scan) == 1 else draw_contact_sheet(scan, result)
        yield names.OVERLAY, png_bytes(picture)

    heat_of = cache(partial(detector.heat, scan)) if options.explain or options.report else None
    if heat_of and options.explain:
        heats = {index: heat for index in key_slices(result)[:EXPLAINED_SLICES] if (heat := heat_of(index)) is not None}
        for index, heat in heats.items():
            result.slices[index].heat_inside = heat_inside(heat, result.slices[index])
        if not heats:
            result.notes.append("This model gives no heat map.")
        elif options.pictures:
            yield names.HEAT, png_bytes(draw_explanation(scan, result, heats, options.masked))

    if options.stages:
        index = key_slices(result)[0]
        if stages := detector.stages(scan, index):
            yield names.STAGES, png_bytes(draw_stages(stages, index))
        else:
            result.notes.append("This model has no stages to draw.")

    if heat_of and options.report:
        from tumordet.reporting.pdf.report import Section, report_bytes

        yield names.REPORT, report_bytes([Section(scan, result, heat_of)], detector.info)

    masks, notes = mask_files(scan, result, detector.info)
    result.notes += notes
    yield from masks.items()
