"""The pictures drawn for a step are of the kinds and shares asked for, and their labels are true."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.training import write_set
from tumordet.datasets.labelled.folds import people
from tumordet.datasets.labelled.reading import read_sets
from tumordet.training.examples import prepare_examples
from tumordet.training.two_stage import mix
from tumordet.training.two_stage.config import MixConfig
from tumordet.training.two_stage.grafts import aligned, distance_from

NOTHING = dict.fromkeys(MixConfig().shares, 0)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    labelled = read_sets([write_set(tmp_path_factory.mktemp("set"), 45)])
    return [one for scan in prepare_examples(labelled.scans, people(labelled), 96) for one in scan]


def drawn(examples, count=60, **settings):
    urn, rng = mix.Mix(MixConfig(**NOTHING | settings), examples), np.random.default_rng(0)
    return [urn.draw(rng) for _ in range(count)]


def lesion_pixels(picture):
    """The synthetic lesions are all that is bright inside the scalp."""
    return np.count_nonzero(picture.image[18:78, 30:66] > 0.85)


def test_a_healed_slice_has_lost_its_tumour(examples, monkeypatch):
    monkeypatch.setattr(mix, "_HEALS_UP_TO", 1)
    pictures = drawn(examples, healed=0.5, heals=["disc"])
    healed = [picture for picture in pictures if picture.label == "no_tumor"]
    assert len(healed) > 15
    assert max(map(lesion_pixels, healed)) == 0
    assert min(lesion_pixels(picture) for picture in pictures if picture.label == "disc") > 100


def test_a_transplant_keeps_its_type_and_place_in_another_head(examples):
    originals = {example.load()[1].tobytes(): example for example in examples}
    moved = 0
    for picture in drawn(examples, transplanted=0.9):
        source = originals[picture.regions.tobytes()]
        image, inside = source.load()[0], picture.regions > 0
        assert picture.label == source.summary.label
        assert picture.image[inside] == pytest.approx(image[inside], abs=0.15)
        moved += not np.array_equal(picture.image, image)
    assert moved > 40


def test_a_patients_own_tumour_free_slices_are_drawn_more_often(examples):
    free = [example for example in examples if example.summary.label == "no_tumor"]
    own = replace(free[0], person=examples[0].person)
    pictures = drawn([examples[0], own, free[1]], 600, tumour_free=0.99, patient_weight=4)
    assert np.mean([np.array_equal(one.image, own.load()[0]) for one in pictures]) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("kind", list(NOTHING))
def test_every_kind_can_be_asked_of_a_set_with_one_slice(examples, kind):
    for picture in drawn(examples[:1], 10, **{kind: 0.9}):
        assert (picture.label == "no_tumor") == (not picture.regions.any())


@given(st.integers(-3, 3), st.integers(-3, 3))
def test_a_shifted_look_alike_is_laid_back(down, across):
    image, regions = np.random.default_rng(0).random((96, 96), np.float32), np.zeros((96, 96), np.uint8)
    regions[40:50, 30:42] = 1
    laid = aligned(image, np.roll(image, (down, across), (0, 1)), distance_from(regions))
    assert np.array_equal(laid[8:-8, 8:-8], image[8:-8, 8:-8])
