import numpy as np
import pytest

from support.fakes import head
from support.scans import phantom, refusal
from tumordet.datasets.reading import read_scan

GREY = head()[0]


@pytest.mark.parametrize(
    "array",
    [GREY, GREY[None], GREY[..., None], np.dstack([GREY] * 3), np.dstack([GREY] * 3 + [GREY * 0 + 255]),
     GREY.astype(">i2"), GREY.astype(np.int64), GREY.astype(np.float16), np.dstack([GREY] * 3).astype(float),
     np.asfortranarray(GREY)],
)  # fmt: skip
def test_a_picture_in_any_layout_or_type(array):
    pixels = read_scan(array).pixels
    np.testing.assert_array_equal(pixels, GREY[None])
    assert pixels.dtype in (np.uint8, np.int16, np.float32)


def test_a_stack_has_its_slices_first(tmp_path):
    volume = phantom()[0]
    np.save(tmp_path / "a.npy", volume)
    np.testing.assert_array_equal(read_scan(volume).pixels, volume)
    np.testing.assert_array_equal(read_scan(tmp_path / "a.npy").pixels, volume)


def test_nan_becomes_background_and_the_callers_array_is_untouched():
    array = GREY.astype(np.float32) - 5
    array[0, :3] = np.nan, np.inf, -np.inf
    np.testing.assert_array_equal(read_scan(array).pixels[0], GREY - 5.0)
    assert np.isnan(array[0, 0])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.stack([GREY] * 3), "may be RGB or three slices"),
        (np.dstack([GREY] * 20), "slices last"),
        (np.broadcast_to(1, (240, 240, 155)), "slices last"),
        (GREY[None, None], "has shape (1 x 1 x 96 x 80)"),
        (GREY[0], "has shape (80)"),
        (GREY[:0], "has shape (0 x 80)"),
        (GREY * 1j, "not real numbers"),
        (GREY[30:34], "too small"),
        (GREY * np.nan, "blank"),
        (np.broadcast_to(1, (2000, 512, 512)), "limit of 400,000,000 voxels"),
        (np.broadcast_to(1, (20000, 16, 16)), "limit of 10,000 slices"),
    ],
)
def test_refusals_name_the_cause(array, cause):
    assert cause in refusal(array)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"a": 1}]))
    assert "not a NumPy array of numbers" in refusal(tmp_path / "a.npy")
