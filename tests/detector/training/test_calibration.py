import numpy as np
import pytest
from scipy.special import expit, softmax

from tumordet.detector.training.calibration import fit_sigmoid, fit_temperature


def test_a_known_sigmoid_is_recovered():
    rng = np.random.default_rng(0)
    evidence = rng.normal(1, 2, 20_000)  # two of three are then right, as the fit takes them to be
    further = rng.random(len(evidence)) < 0.5
    right = rng.random(len(evidence)) < expit(1.7 * evidence - 1.2 * further)
    assert fit_sigmoid(evidence, further, right) == pytest.approx((1.7, 0, -1.2), abs=0.1)


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_the_threshold_does_not_follow_the_share_of_tumours(share):
    rng = np.random.default_rng(0)
    right = rng.random(20_000) < share
    evidence = rng.normal(np.where(right, 3, -1), 2)
    slope, intercept, _ = fit_sigmoid(evidence, np.zeros_like(right), right)
    assert -intercept / slope == pytest.approx(1 - np.log(2), abs=0.1)


def test_a_set_of_tumours_alone_does_not_make_everything_a_tumour():
    evidence = np.random.default_rng(0).normal(0, 2, 500)
    assert fit_sigmoid(evidence, np.zeros(500, bool), np.ones(500, bool)) == pytest.approx((1, 0, 0))


def test_a_known_temperature_is_recovered():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, (20_000, 3))
    labels = (softmax(logits / 2.5, 1).cumsum(1) < rng.random((len(logits), 1))).sum(1)
    assert fit_temperature(logits, labels) == pytest.approx(2.5, abs=0.1)


def test_nothing_held_out_changes_nothing():
    assert fit_sigmoid(np.empty(0), np.empty(0, bool), np.empty(0, bool)) == pytest.approx((1, 0, 0))
    assert fit_temperature(np.empty((0, 3)), np.empty(0, int)) == 1
