import pytest

from support.scoring import Case, answer, pooled, truth, values
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED


def test_calibration_error_and_tiers(tmp_path):
    said = [("glioma", 0.9)] * 3 + [(NO_TUMOR, 0.9), ("glioma", 0.7), (NO_TUMOR, 0.7), ("glioma", 0.5), ("glioma", 0.5)]
    metrics = values(pooled(tmp_path, [Case(truth("glioma"), answer(*one)) for one in said]).by_slice)
    assert metrics["calibration_error"] == pytest.approx((4 * 0.15 + 2 * 0.2 + 2 * 0.5) / 8)
    assert [metrics[f"tier/{tier}/share"] for tier in ("high", "moderate", "low")] == [0.5, 0.25, 0.25]
    assert [metrics[f"tier/{tier}/accuracy"] for tier in ("high", "moderate", "low")] == [0.75, 0.5, 1]
    assert metrics["confidently_cleared"] == 1 / 8


def test_without_types_confidence_is_judged_on_tumour_or_not(tmp_path):
    cases = [Case(truth(UNTYPED), answer("pituitary", 0.85)), Case(truth(NO_TUMOR), answer(NO_TUMOR, 0.95))]
    metrics = values(pooled(tmp_path, cases).by_slice)
    assert metrics["calibration_error"] is None
    assert metrics["any_tumor/calibration_error"] == pytest.approx(0.05)
    assert metrics["tier/high/accuracy"] == 1
