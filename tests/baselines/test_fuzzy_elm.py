import numpy as np
import pytest
import safetensors.numpy
from scipy import stats
from scipy.special import expit
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from support.baselines import LABELS, synthetic_head, train
from tumordet.baselines.fuzzy_elm import features
from tumordet.baselines.fuzzy_elm.learners import Learner
from tumordet.baselines.fuzzy_elm.preprocessing import deviation_contrast
from tumordet.baselines.fuzzy_elm.training import select
from tumordet.core.errors import UsageError
from tumordet.detector import Detector

THEIRS = {
    "svm": SVC(),
    "random-forest": RandomForestClassifier(10, random_state=3),
    "naive-bayes": GaussianNB(),
    "knn": KNeighborsClassifier(),
}


def test_the_contrast_step_lifts_textured_places_and_leaves_flat_ones():
    image = np.full((20, 40), 100, np.uint8)
    image[:, 20:] = 80 + 40 * (np.indices((20, 20)).sum(0) % 2)
    lift = deviation_contrast(image, 7).astype(int) - image
    assert not lift[:, :10].any()
    assert lift[:, 30:] == pytest.approx(20, abs=1)


def test_intensity_features_are_scipys():
    pixels = np.random.default_rng(0).gamma(2, 15, 500).clip(0, 255).astype(np.uint8)
    shares = np.unique_counts(pixels).counts / 500
    moments = [pixels.mean(), pixels.std(), stats.skew(pixels), stats.kurtosis(pixels, fisher=False)]
    assert features.intensity(pixels) == pytest.approx([*moments, (shares**2).sum(), stats.entropy(shares, base=2)])


def test_shape_of_a_rectangle():
    mask = np.zeros((100, 100), bool)
    mask[10:20, 55:95] = True
    assert features.shape(mask) == pytest.approx([0.04, 0.96, (1 - 1 / 16) ** 0.5, 1, 1, 0.15, 0.25], abs=0.001)


def test_texture_by_hand_ignores_what_is_outside_the_region():
    tones = np.pad(np.array([[1, 3, 3, 1, 2]], np.uint8), 5)
    contrast, far_contrast, dissimilarity = features.co_occurrence(tones)[:3]
    assert (contrast, far_contrast, dissimilarity) == pytest.approx(((4 + 0 + 4 + 1) / 4, 1, (2 + 0 + 2 + 1) / 4))
    # Tones 1, 2 and 3 have shares 0.4, 0.2 and 0.4, and differ from their neighbours' mean by 2 + 1.5, 1, and 1 + 1.
    busyness = (0.4 * 3.5 + 0.2 * 1 + 0.4 * 2) / (2 * (0 + 0.8 + 0.8))
    strength = 2 * (0.6 * 1 + 0.8 * 4 + 0.6 * 1) / 6.5
    assert features.tone_difference(tones) == pytest.approx([busyness, strength])


def test_selection_keeps_the_informative_features():
    rng = np.random.default_rng(0)
    targets, table = rng.integers(3, size=900), rng.normal(size=(900, len(features.NAMES)))
    table[:, 4] += 3 * targets
    table[:, 9] *= 1 + 4 * targets
    table[:, 11] = 7
    assert select(table, targets, 0.1).names == [features.NAMES[4], features.NAMES[9]]


def test_the_machine_is_ridge_regression_on_a_random_layer_smaller_than_the_set():
    table, targets = make_blobs(60, 5, random_state=0, center_box=(-1, 1))
    arrays = Learner().fit(table, targets, 0)
    hidden = expit(table @ arrays["weights"] + arrays["biases"])
    assert hidden.shape == (60, 59)
    expected = Ridge(fit_intercept=False).fit(hidden, np.eye(3)[targets]).predict(hidden)
    np.testing.assert_allclose(Learner().open(arrays)(table), 6 * expected, atol=1e-3)


@pytest.mark.parametrize("kind", THEIRS)
@pytest.mark.parametrize("labels", [2, 3])
def test_a_stored_learner_predicts_as_scikit_learns_own(kind, labels):
    table, targets = make_blobs(160, 4, centers=labels, cluster_std=5, random_state=1)
    learner = Learner(kind=kind, trees=10)
    stored = safetensors.numpy.load(safetensors.numpy.save(learner.fit(table[:100], targets[:100], 3)))
    expected = THEIRS[kind].fit(table[:100], targets[:100]).predict(table[100:])
    np.testing.assert_array_equal(learner.open(stored)(table[100:]).argmax(1), expected)


def test_another_learner_trains_and_predicts(tmp_path):
    detector = Detector.load(train(tmp_path, "fuzzy-elm", "learner.kind=svm", "holdout=0.2"))
    assert [detector.predict(synthetic_head(label, 100)[0]).label for label in LABELS] == list(LABELS)


def test_init_is_refused(tmp_path, trained):
    with pytest.raises(UsageError, match="one pass"):
        train(tmp_path, "fuzzy-elm", init=trained("fuzzy-elm"))
