from dataclasses import replace
from types import SimpleNamespace

from support.visits import head_scan, outlined


def test_a_copy_is_compared_with_its_head_and_a_refusal_is_counted(load):
    noise_floor = load("noise_floor")
    detector = SimpleNamespace(predict=lambda scan: outlined(scan, scan.pixels > 190))
    scan = head_scan([((15, 10, 0), 14)], steps=(4.0, 1.5, 1.25))
    result = detector.predict(scan)
    (row,) = noise_floor.pair_rows("a", 0, scan, result, detector)
    assert 0 < abs(row.later_ml / row.earlier_ml - 1) < 0.15 and row.registration_error_mm < 2
    refused = noise_floor.pair_rows("b", 0, replace(scan, geometry=None), result, detector)
    rows = [noise_floor.Row("a", 0, "changed", 10, 8), noise_floor.Row("a", 0, "new", 0, 1), *refused]
    text = "\n".join(noise_floor.summary([*rows, noise_floor.Row("c", 0, "no lesion")]))
    assert "refused: NO_GEOMETRY: 1" in text and "(1): median 20.00%" in text and "new: 1 of 2 (50%)" in text
