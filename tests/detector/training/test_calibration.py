import numpy as np
import pytest
from scipy.special import expit, softmax

from tumordet.detector.training.calibration import fit_sigmoid, fit_temperature


def test_a_known_sigmoid_is_recovered():
    rng = np.random.default_rng(0)
    evidence = rng.normal(0, 2, 20_000)
    right = rng.random(len(evidence)) < expit(1.7 * evidence + 0.8)
    assert fit_sigmoid(evidence, right) == pytest.approx((1.7, 0.8), abs=0.08)


def test_a_known_temperature_is_recovered():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, (20_000, 3))
    labels = (softmax(logits / 2.5, 1).cumsum(1) < rng.random((len(logits), 1))).sum(1)
    assert fit_temperature(logits, labels) == pytest.approx(2.5, abs=0.1)


def test_nothing_held_out_changes_nothing():
    assert fit_sigmoid(np.empty(0), np.empty(0, bool)) == pytest.approx((1, 0))
    assert fit_temperature(np.empty((0, 3)), np.empty(0, int)) == 1
