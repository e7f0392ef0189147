from dataclasses import replace

import pytest

from support.fakes import fake_detector, head
from support.phantoms import axial_scan, ellipsoid, patch, prediction
from tumordet.core.errors import UsageError
from tumordet.core.messages.common import Common
from tumordet.datasets.scan import Scan
from tumordet.detector import Detector

TUMOUR, HEALTHY = (Scan("a", head(**options)[0][None]) for options in ({}, {"lesions": ()}))


def with_info(**changes):
    detector = fake_detector()
    return replace(detector, info=detector.info.model_copy(update=changes))


def verdicts(detector):
    return [(one.label, one.confidence) for one in map(detector.predict, (TUMOUR, HEALTHY))]


def test_a_model_that_never_saw_a_tumour_free_scan_neither_clears_nor_alarms():
    assert verdicts(with_info(training={"tumour_free": "trained"})) == [("glioma", "high"), ("no_tumor", "high")]
    assert verdicts(with_info(training={"tumour_free": "inherited"})) == [
        ("glioma", "moderate"),
        ("no_tumor", "moderate"),
    ]
    blind = with_info(training={"tumour_free": "none"})
    assert verdicts(blind) == [("indeterminate", "low")] * 2
    result = blind.predict(TUMOUR)
    assert result.slices[0].findings[0].label == "glioma" and "without tumour-free scans" in result.notes[-1]


def test_a_model_without_a_volume_calibration_says_so_of_volumes_alone():
    detector = replace(fake_detector(), volumes=None)
    result = detector.predict(axial_scan(20, 5, lesion=ellipsoid((20, 60, 80), (5, 1.5, 0.8), (50, 44, 31), (9, 9, 9))))
    assert (result.label, result.confidence) == ("glioma", "moderate")
    assert any("not calibrated for volumes" in note for note in result.notes)
    assert verdicts(detector) == [("glioma", "high"), ("no_tumor", "high")]


def test_a_doubt_withholds_the_all_clear_but_not_a_tumour():
    doubt = {"doubts": (Common.VERBATIM(text="Half is missing."),)}
    tumour, healthy = (fake_detector().predict(replace(scan, **doubt)) for scan in (TUMOUR, HEALTHY))
    assert (tumour.label, healthy.label, healthy.slices[0].label) == ("glioma", "indeterminate", "indeterminate")
    assert tumour.notes == ["Half is missing."]
    assert healthy.notes == ["Nothing was found, but the scan is not cleared. Half is missing."]


def test_what_is_no_mri_gets_no_finding():
    result = fake_detector().predict(replace(TUMOUR, not_mri=Common.VERBATIM(text="A photograph.")))
    assert (result.label, result.slices[0].findings, result.notes) == ("indeterminate", [], ["A photograph."])


@pytest.mark.parametrize(
    ("threshold", "score", "label", "findings"),
    [
        (0.5, 0.3, "no_tumor", 0),
        (0.2, 0.3, "indeterminate", 1),
        (0.5, 0.7, "glioma", 1),
        (0.8, 0.7, "indeterminate", 0),
    ],
)
def test_the_threshold_moves_findings_but_never_clears_a_likely_tumour(threshold, score, label, findings):
    class Fixed:
        def read(self, image, detail):
            return prediction(patch(), score=score)

    result = replace(with_info(threshold=threshold), model=Fixed()).predict(replace(axial_scan(1), geometry=None))
    assert (result.label, len(result.slices[0].findings)) == (label, findings)


@pytest.mark.parametrize("threshold", [0, 1, 50, float("nan")])
def test_a_threshold_that_is_no_usable_score_is_refused(threshold):
    with pytest.raises(UsageError, match="threshold"):
        Detector.load(threshold=threshold)
