from dataclasses import replace

import numpy as np
import pytest

from support.fakes import BrightSpots, fake_detector
from support.phantoms import prediction, synthetic_head
from tumordet.datasets.reading import read_scan
from tumordet.detector.volume import sampling

FINE = (2, 2, 2)  # read as closely as a 1 mm head


class Counting:
    def __init__(self, model):
        self.model, self.images = model, []

    def read(self, image, detail):
        self.images.append(image)
        return self.model.read(image, detail)


class Classifier(BrightSpots):
    def read(self, image, detail):
        return replace(super().read(image, detail), detections=[])


class Rims(BrightSpots):
    """Is less sure of a small section, as a network is."""

    def read(self, image, detail):
        found = super().read(image, detail)
        rescored = [replace(one, score=min(0.1 + one.mask.sum() / 20, 0.98)) for one in found.detections]
        return replace(found, detections=rescored)


class DoubtsSmallSections:
    def read(self, image, detail):
        return prediction(doubt="Not a head." if np.count_nonzero(image.pixels) < 1700 else None)


@pytest.fixture
def both_ways(monkeypatch):
    """The result and the number of slices read, as usual and with every slice read."""

    def predict(model, image):
        counting = Counting(model)
        return replace(fake_detector(), model=counting).predict(read_scan(image)), len(counting.images)

    def compare(model, image):
        usual = predict(model, image)
        with monkeypatch.context() as patch:
            patch.setattr(sampling, "COARSE_MAIN_MM", 0)
            patch.setattr(sampling, "COARSE_OTHERS_MM", 0)
            return usual, predict(model, image)

    return compare


@pytest.mark.parametrize("shift", range(6))
def test_no_lesion_of_eight_millimetres_falls_between_the_slices(both_ways, shift):
    image = synthetic_head(FINE, ((50 + shift, 90 + shift, 70 + shift), (4, 4, 4)))
    (result, _), (whole, _) = both_ways(Rims(), image)
    assert len(result.lesions) == 1
    assert result == whole


@pytest.mark.parametrize("model", [Rims(), Classifier()])
@pytest.mark.parametrize("lesions", [[], [((45, 100, 80), (9, 14, 11)), ((100, 60, 60), (5, 5, 5))]])
def test_far_fewer_slices_give_the_answer_of_all(both_ways, model, lesions):
    (result, read), (whole, every) = both_ways(model, synthetic_head(FINE, *lesions))
    assert result.label == ("glioma" if lesions else "no_tumor")
    assert result == whole
    assert read < 0.7 * every


@pytest.mark.parametrize("steps", [(2, 2, 5), (4, 4, 2)])
def test_a_lone_plane_is_read_whole(both_ways, steps):
    (_, read), (_, every) = both_ways(BrightSpots(), synthetic_head(steps))
    assert read == every


def test_unjudged_slices_are_counted_in_full(both_ways):
    (result, read), (whole, every) = both_ways(DoubtsSmallSections(), synthetic_head(FINE))
    assert any(f"of the {every} slices" in note for note in result.notes)
    assert (result, read) == (whole, every)


def test_a_faint_outline_in_every_slice_is_not_thinned_out(both_ways):
    class Faint(BrightSpots):
        def read(self, image, detail):
            found = super().read(image, detail)
            return replace(found, detections=[replace(one, score=0.25) for one in found.detections])

    (result, read), (whole, every) = both_ways(Faint(), synthetic_head(FINE, ((45, 100, 80), (12, 14, 12))))
    assert read < every / 2
    assert result.set_aside[0].score == pytest.approx(whole.set_aside[0].score)
    assert result.set_aside[0].volume_ml == pytest.approx(whole.set_aside[0].volume_ml, rel=0.15)
