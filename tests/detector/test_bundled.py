"""The bundled model on real pictures of people that it was not trained on. The floors lie just under its figures."""

import nibabel
import numpy as np
import pytest
from skimage import color, data

from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector import Detector
from tumordet.detector.result_files import write_results
from tumordet.evaluation.metrics.groups import measure
from tumordet.evaluation.predictions import Part, Predictions
from tumordet.evaluation.scoring import Scorer


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


def metrics_of(detector, folder, wanted, scratch):
    labelled = read_sets([folder])
    write_results(scratch / "results.json", detector.info, detector.predict_labelled(filter(wanted, labelled.scans)))
    scored = Scorer(labelled).score(Predictions("bundled", [Part(scratch / "results.json")]))
    return {name: one.value for name, one in measure(scored).overall["pooled"].by_slice.items()}


def test_it_finds_and_outlines_another_sources_tumours(detector, real_data, tmp_path):
    metrics = metrics_of(detector, real_data / "br35h", lambda scan: True, tmp_path)
    assert metrics["dice"] >= 0.86
    assert metrics["found"] >= 0.92
    assert metrics["heat_peak_inside"] >= 0.9


def test_it_measures_tumour_cores_and_clears_a_healthy_head(detector, real_data, tmp_path):
    def wanted(scan):
        return scan.source.startswith(("core_Brats18_2013", "core_Brats18_CBICA", "healthy_patient"))

    metrics = metrics_of(detector, real_data / "heads", wanted, tmp_path)
    assert (metrics["cases/cleared"], metrics["cases/found"], metrics["cases/false_per_scan"]) == (1, 1, 0)
    assert metrics["cases/dice"] >= 0.85
    assert metrics["cases/error_share"] <= 0.1


def test_a_real_head_gives_the_same_lesions_in_another_axis_order(detector, real_data):
    image = nibabel.load(real_data / "heads/lgg_TCGA_DU_5871_19941206.nii.gz")
    first, second = (detector.predict(one) for one in (image, image.as_reoriented([[2, -1], [0, 1], [1, -1]])))
    assert first.lesions
    assert [(one.label, one.side, one.volume_ml) for one in second.lesions] == [
        (one.label, one.side, pytest.approx(one.volume_ml, rel=1e-3)) for one in first.lesions
    ]


@pytest.mark.parametrize("name", ["astronaut", "cat", "coffee", "rocket", "retina", "immunohistochemistry"])
def test_a_real_colour_photograph_gets_no_finding(detector, name):
    result = detector.predict(getattr(data, name)())
    assert (result.label, result.slices[0].findings) == ("indeterminate", [])


@pytest.mark.parametrize("name", ["astronaut", "cat", "coffee", "camera", "coins", "page", "brick", "moon", "grass"])
def test_a_real_grey_photograph_is_indeterminate(detector, name):
    picture = getattr(data, name)()
    result = detector.predict(color.rgb2gray(picture).astype(np.float32) if picture.ndim == 3 else picture)
    assert result.label == "indeterminate"
