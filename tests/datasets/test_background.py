import cv2
import numpy as np
import pytest

from support.scans import said, whole_head, write_nifti
from tumordet.datasets.prepare import prepare
from tumordet.datasets.reading import read_scan
from tumordet.datasets.scan import Slice

BRAIN = np.pad(whole_head(8, lesion=(4, 30, 25, 8)), ((0, 0), (12, 12), (20, 20))).astype(np.int16)
BRAIN[3:5, 55:65, 55:65] = 20  # a ventricle
NOISY = BRAIN + np.random.default_rng(0).integers(0, 25, BRAIN.shape, np.int16)
FIELD = np.hypot(*np.ogrid[-59.5:60, -59.5:60]) < 60


def assert_seen_alike(scan, reference):
    seen, expected = (prepare(Slice(volume[4]), 64).image for volume in (scan.pixels, reference))
    np.testing.assert_allclose(seen, expected, atol=0.03)


@pytest.mark.parametrize(
    "padded",
    [
        np.where(FIELD, NOISY, -2000),
        np.where(FIELD, NOISY, -1024),
        np.where(FIELD, NOISY, -32768),
        np.where(FIELD, NOISY, -2000).astype(np.uint16),
        np.where(FIELD, NOISY + 2000, 0),
        np.where(FIELD, NOISY / 300 - 1, -100),
        np.where(BRAIN > 0, BRAIN, -2000),
        NOISY * FIELD - 2000 * (1 - cv2.resize(cv2.resize(np.float32(FIELD), (119, 119)), (120, 120)).round(1)),
    ],
)
def test_padding_is_air(tmp_path, padded):
    scan = read_scan(write_nifti(tmp_path / "a.nii", padded))
    reference = BRAIN if (padded[4, 60, :8] == -2000).all() else NOISY * FIELD
    assert_seen_alike(scan, reference)
    assert "was treated as air" in said(scan.notes)[0]


def test_a_brain_z_scored_on_zero_looks_as_it_did():
    inside = BRAIN > 0
    scored = np.where(inside, (BRAIN - BRAIN[inside].mean()) / BRAIN[inside].std(), 0)
    assert_seen_alike(read_scan(scored), BRAIN)
    assert scored[0, 0, 0] == 0


@pytest.mark.parametrize(
    "volume",
    [
        BRAIN,
        NOISY,
        NOISY * FIELD,
        (NOISY - 12) * FIELD,
        (BRAIN - BRAIN.mean()) / BRAIN.std(),
        BRAIN / 960 - 1,
        BRAIN + 500,
    ],
)
def test_other_backgrounds_are_left_alone(volume):
    np.testing.assert_array_equal(read_scan(volume).pixels, np.float32(volume))
