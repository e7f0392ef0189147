import numpy as np
import pytest
from scipy.special import expit, softmax

from tumordet.training.calibration import fit_further, fit_presence, fit_temperature


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_known_sigmoid_is_recovered_whatever_the_share_of_tumours(share):
    rng = np.random.default_rng(0)
    right = rng.random(40_000) < share
    evidence = rng.normal(np.where(right, 3, -1), 2)  # the log likelihood ratio is evidence - 1
    assert fit_presence(evidence, right) == pytest.approx((1, np.log(2) - 1), abs=0.07)


def test_a_set_of_tumours_alone_does_not_make_everything_a_tumour():
    evidence = np.random.default_rng(0).normal(0, 2, 500)
    assert fit_presence(evidence, np.ones(500, bool))[1] == 0


@pytest.mark.parametrize(("offset", "fitted"), [(-1.2, -1.2), (0.7, 0)])
def test_further_boxes_are_only_ever_marked_down(offset, fitted):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 20_000)
    assert fit_further(logits, rng.random(len(logits)) < expit(logits + offset)) == pytest.approx(fitted, abs=0.07)


def test_a_known_temperature_is_recovered():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 4, (20_000, 3))
    labels = (softmax(logits / 2.5, 1).cumsum(1) < rng.random((len(logits), 1))).sum(1)
    assert fit_temperature(logits, labels) == pytest.approx(2.5, abs=0.1)


def test_nothing_held_out_changes_nothing():
    assert fit_presence(np.empty(0), np.empty(0, bool))[1] == 0
    assert fit_further(np.empty(0), np.empty(0, bool)) == 0
    assert fit_temperature(np.empty((0, 3)), np.empty(0, int)) == 1
