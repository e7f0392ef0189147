import numpy as np

from tumordet.baselines.regions import RegionChoice, brain_mask, central_region

Y, X = np.ogrid[:200, :200]


def disc(row, column, radius):
    return np.hypot(Y - row, X - column) <= radius


def test_the_brain_has_no_skull_no_holes_and_nothing_beside_the_head():
    image = np.select([disc(100, 90, 20), disc(100, 90, 70), disc(100, 90, 80), disc(15, 185, 10)], [0, 90, 250, 250])
    brain = brain_mask(image.astype(np.uint8), 0.08)
    assert brain[disc(100, 90, 62)].all()
    assert not brain[~disc(100, 90, 66)].any()


def test_the_central_region_of_valid_size_is_kept_without_its_tail():
    tumour, speck, far = disc(110, 90, 14), disc(100, 112, 2), disc(30, 100, 16)
    bright = tumour | speck | far
    bright[110, 40:90] = True
    chosen = central_region(bright, disc(100, 100, 90), RegionChoice())
    assert (chosen ^ tumour).sum() < 10


def test_regions_too_large_too_small_or_outside_the_brain_give_nothing():
    brain = disc(100, 100, 70)
    for bright in (disc(100, 100, 60), disc(100, 100, 3), disc(12, 12, 11)):
        assert not central_region(bright, brain, RegionChoice()).any()
