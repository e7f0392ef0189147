"""Comparing two scans in one call, from their paths to the files that show the result."""

from pathlib import Path

from tumordet.core.files import write_file
from tumordet.core.remote import fetch, locate, writing_to
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.detector.results import ScanResult
from tumordet.inference.follow_up.checks import check_scans
from tumordet.inference.follow_up.comparison import compare
from tumordet.reporting.follow_up.picture import draw_follow_up
from tumordet.reporting.follow_up.results import FollowUp
from tumordet.reporting.follow_up.table import table_bytes
from tumordet.reporting.lettering import png_bytes

JSON, TABLE, PICTURE, PDF = "follow_up.json", "follow_up.csv", "follow_up.png", "follow_up.pdf"


def compare_scans(
    earlier: Scan | Path | str,
    later: Scan | Path | str,
    out: Path | str | None = None,
    *,
    detector: Predictor | None = None,
    ignore_headers: bool = False,
) -> FollowUp:
    """Read both scans with one model, by default the bundled one, and compare them. Raises InputError.

    With `out`, the JSON, the table, the picture and the PDF are written to that folder. Any path may be a URL.
    """
    earlier_scan, later_scan = (scan if isinstance(scan, Scan) else read_scan(fetch(scan)) for scan in (earlier, later))
    check_scans(earlier_scan, later_scan, ignore_headers=ignore_headers)
    detector = detector or Predictor.load()
    visits = earlier_scan, detector.predict(earlier_scan), later_scan, detector.predict(later_scan)
    follow_up = compare(*visits, ignore_headers=ignore_headers)
    follow_up.model = detector.info
    if out is not None:
        files = follow_up_files(*visits, follow_up)
        with writing_to(locate(out), last=[JSON]) as folder:
            for name, content in files.items():
                write_file(folder / name, content)
    return follow_up


def follow_up_files(
    earlier_scan: Scan, earlier_result: ScanResult, later_scan: Scan, later_result: ScanResult, follow_up: FollowUp
) -> dict[str, bytes]:
    """The content of each file, by its name."""
    from tumordet.reporting.pdf.follow_up import follow_up_pdf

    shown = earlier_scan, earlier_result, later_scan, later_result, follow_up
    return {
        PICTURE: png_bytes(draw_follow_up(*shown)),
        PDF: follow_up_pdf(*shown),
        TABLE: table_bytes(follow_up),
        JSON: follow_up.model_dump_json(indent=2).encode(),
    }
