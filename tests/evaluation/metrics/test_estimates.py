import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from tumordet.evaluation.metrics.estimates import MAX_BLOCKS, Sample, wilson
from tumordet.evaluation.metrics.ranking import roc_areas


@given(st.integers(1, 5000), st.floats(0, 1))
def test_wilson_equals_scipy(n, share):
    count = round(n * share)
    assert wilson(count, n) == pytest.approx(tuple(binomtest(count, n).proportion_ci(method="wilson")), abs=1e-6)


def interval_of(right, people):
    return Sample.draw(people).mean(right, np.ones(len(right), bool)).estimate()


def test_more_slices_of_the_same_people_narrow_only_wilsons_interval():
    right, people = np.arange(50) % 5 > 0, np.arange(50)
    once, repeated = interval_of(right, people), interval_of(right.repeat(40), people.repeat(40))
    assert once.interval == repeated.interval == pytest.approx((0.69, 0.91), abs=0.02)
    assert np.ptp(repeated.wilson) < np.ptp(once.wilson) / 5
    assert (repeated.count, repeated.n) == (1600, 2000)


def test_many_people_in_blocks_get_the_normal_interval():
    n = 5 * MAX_BLOCKS
    estimate = interval_of(np.arange(n) < n // 2, np.arange(n))
    assert np.ptp(estimate.interval) == pytest.approx(2 * 1.96 * 0.5 / n**0.5, rel=0.1)


def test_one_person_has_no_interval():
    estimate = interval_of(np.array([True, False]), np.array([3, 3]))
    assert (estimate.value, estimate.interval) == (0.5, None)


@given(st.integers(0, 1000))
def test_roc_area_of_a_resample_equals_scikit_learn(seed):
    random = np.random.default_rng(seed)
    scores, positive, blocks = random.integers(6, size=40) / 5, np.arange(40) % 3 == 0, random.integers(9, size=40)
    times = random.integers(1, 4, (2, 9)).astype(float)
    expected = [roc_auc_score(positive, scores, sample_weight=row[blocks]) for row in times]
    assert roc_areas(times, blocks, scores, positive) == pytest.approx(expected)
