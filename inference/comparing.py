"""`tumordet.compare`: follow-up for whatever a Python user holds."""

from typing import Any

from tumordet.core.remote import Location, is_url, locate
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Scan
from tumordet.detector.predictor import Predictor
from tumordet.inference.follow_up import FollowUp, compare_scans
from tumordet.inference.result import Result
from tumordet.inference.sources import only_source


def compare(
    earlier: Any,
    later: Any,
    out: Location | str | None = None,
    *,
    detector: Predictor | None = None,
    ignore_headers: bool = False,
) -> FollowUp:
    """Register two scans of one patient, match their lesions, and give each as new, gone or changed.

    Each scan is a `Result`, or anything that `Detector.predict` takes. Both are read by one model: `detector`, or else
    the one behind a given result, or else the bundled one. With `out`, the picture, table, PDF and JSON are written
    there. `ignore_headers` skips the check of DICOM patient IDs and dates. Raises InputError for a pair that cannot be
    compared.
    """
    behind = (given.origin().predictor for given in (later, earlier) if isinstance(given, Result))
    return compare_scans(
        _scan(earlier),
        _scan(later),
        None if out is None else str(locate(out)),
        detector=detector or next(behind, None),
        ignore_headers=ignore_headers,
    )


def _scan(given: Any) -> Scan:
    if isinstance(given, Result):
        return given.origin().scan()
    if is_url(given):
        return only_source(given, None, None).read()
    return given if isinstance(given, Scan) else read_scan(given)
