"""The files that `infer` writes for one scan."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from tumordet.core.errors import InputError, UsageError
from tumordet.core.messages.inference import Output
from tumordet.core.remote import RemoteError, UnreachableError
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult
from tumordet.inference.folders import OutputFolder
from tumordet.reporting import names
from tumordet.reporting.contact_sheet import draw_overview, key_slices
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
    nifti: bool = False
    rtstruct: bool = False

    def __post_init__(self) -> None:
        if not self.pictures and (self.masked or self.stages or self.report):
            raise UsageError("--no-pictures cannot go with --explain-masked, --stages or --report, which only draw")


def draw_result(scan: Scan, result: ScanResult) -> np.ndarray:
    """A picture's overlay, or a volume's overview."""
    return draw_overlay(scan, result.slices[0]) if len(scan) == 1 else draw_overview(scan, result)


def write_scan_files(
    folder: OutputFolder, stem: str, scan: Scan, result: ScanResult, detector: Predictor, options: Options
) -> None:
    """Write each output, and name it in `result.files`. Where one does not apply, `result.notes` says why."""
    for ending, content in _contents(scan, result, detector, options):
        name = f"{stem}{ending}"
        try:
            folder.write(name, content)
        except UnreachableError:
            raise
        except (OSError, RemoteError) as error:
            reason = error.cause if isinstance(error, RemoteError) else error.strerror
            raise InputError(scan.source, Output.CANNOT_WRITE(path=str(folder.place / name), reason=reason)) from error
        result.files[names.KINDS[ending]] = name


def _contents(scan: Scan, result: ScanResult, detector: Predictor, options: Options) -> Iterator[tuple[str, bytes]]:
    if options.pictures:
        yield names.OVERLAY, png_bytes(draw_result(scan, result))

    explain = options.explain or options.masked
    heat_of = cache(partial(detector.heat, scan)) if explain or options.report else None
    if heat_of and explain:
        heats = {index: heat for index in key_slices(result)[:EXPLAINED_SLICES] if (heat := heat_of(index)) is not None}
        for index, heat in heats.items():
            result.slices[index].heat_inside = heat_inside(heat, result.slices[index])
        if not heats:
            result.notes.append(str(Output.NO_HEAT()))
        elif options.pictures:
            yield names.HEAT, png_bytes(draw_explanation(scan, result, heats, options.masked))

    if options.stages:
        index = key_slices(result)[0]
        if stages := detector.stages(scan, index):
            yield names.STAGES, png_bytes(draw_stages(stages, index))
        else:
            result.notes.append(str(Output.NO_STAGES()))

    if heat_of and options.report:
        from tumordet.reporting.pdf.report import Section, report_bytes

        yield names.REPORT, report_bytes([Section(scan, result, heat_of)], detector.info)

    masks, notes = mask_files(scan, result, detector.info, nifti=options.nifti, rtstruct=options.rtstruct)
    result.notes += map(str, notes)
    yield from masks.items()
