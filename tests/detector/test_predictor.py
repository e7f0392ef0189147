import subprocess
import sys

import cv2
import numpy as np
import pytest

from support.fakes import fake_detector, head
from tumordet.core.boxes import box_of
from tumordet.datasets.scan import Orientation, Scan
from tumordet.detector import Detector
from tumordet.detector.runtime import Graph
from tumordet.detector.slice_answer import decide
from tumordet.tools.demo_sample import synthetic_scan


@pytest.mark.parametrize("orientation", [Orientation(*flags) for flags in np.ndindex(2, 2, 2)])
def test_findings_are_in_the_pixels_as_given(orientation):
    pixels, mask = head()
    (finding,) = (
        fake_detector().predict(Scan("a", pixels[None], (0.5, 2.0), orientation=orientation)).slices[0].findings
    )
    assert finding.box == box_of(mask)
    assert (finding.mask.decode() == mask).all()
    assert finding.area_px == finding.area_mm2 == mask.sum()


def test_noise_beyond_the_head_is_not_read():
    noise = np.random.default_rng(0).poisson(0.7, (96, 80)).astype(np.uint8)
    assert fake_detector().predict(Scan("alone", noise[None])).slices[0].findings
    result = fake_detector().predict(Scan("volume", np.stack([noise, *[head(lesions=())[0]] * 3])))
    assert [(one.findings, one.set_aside, one.probabilities["no_tumor"] > 0.95) for one in result.slices] == [
        ([], [], True)
    ] * 4


@pytest.mark.parametrize(
    ("glioma", "none", "found", "typed", "answer"),
    [
        (0.85, 0.0, True, True, ("glioma", "high")),
        (0.6, 0.0, True, True, ("glioma", "moderate")),
        (0.55, 0.0, True, True, ("indeterminate", "low")),
        (0.01, 0.98, False, True, ("no_tumor", "high")),
        (0.01, 0.98, True, True, ("indeterminate", "low")),
        (0.01, 0.98, False, False, ("indeterminate", "low")),
        (0.5, 0.02, True, False, ("tumor", "high")),
    ],
)
def test_labels_and_tiers(glioma, none, found, typed, answer):
    assert decide({"glioma": glioma, "other": 1 - glioma - none, "no_tumor": none}, found, typed) == answer


def test_predicting_imports_neither_torch_nor_usage_reporting(tmp_path):
    cv2.imwrite(str(tmp_path / "head.png"), head()[0])
    program = (
        "import sys; from tumordet.detector import Detector; Detector.load().predict('head.png');"
        "print([name for name in ('torch', 'openvino_telemetry', 'openvino.tools.ovc') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).strip() == "[]"


@pytest.mark.parametrize("name", ["astronaut", "camera", "coffee", "coins", "page", "rocket", "noise"])
def test_photographs_and_noise_are_indeterminate(name):
    from skimage import data

    picture = (
        np.random.default_rng(0).integers(0, 255, (300, 400), np.uint8) if name == "noise" else getattr(data, name)()
    )
    assert Detector.load().predict(picture).label == "indeterminate"


def test_the_compiled_cache_changes_no_answer_whatever_its_state(tmp_path, monkeypatch):
    def answer():
        return Detector.load().predict(synthetic_scan()[0])

    monkeypatch.setenv("TUMORDET_CACHE", str(tmp_path))
    first, kept = answer(), list((tmp_path / "compiled").iterdir())
    assert (len(kept), len(first.slices[0].findings)) == (3, 1)
    with monkeypatch.context() as patch:
        patch.delattr(Graph, "_compile")
        assert answer() == first
    kept[0].write_bytes(b"")
    kept[1].write_bytes(kept[1].read_bytes()[:5000])
    assert answer() == first
    monkeypatch.setenv("TUMORDET_CACHE", str(kept[2]))  # a file, so nothing can be written under it
    assert answer() == first
