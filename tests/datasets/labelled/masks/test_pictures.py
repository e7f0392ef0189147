import numpy as np
import pytest
from PIL import Image

from support.labelled import DISC, PIXELS, by_source, faults, only_mask, put, rectangle

ALL = np.ones_like(DISC)
FRAME = rectangle(4, 4, 76, 92)


def layers(*planes):
    return Image.fromarray(np.dstack([ALL * plane for plane in planes]).astype(np.uint8))


def palette():
    picture = Image.fromarray(DISC.astype(np.uint8))
    picture.putpalette([0] * 6)
    picture.info["transparency"] = 0
    return picture


def write(folder, mask, suffix="png"):
    put(folder / "images/1.png")
    mask.save(put(folder / f"masks/1.{suffix}", b""))


@pytest.mark.parametrize(
    ("mask", "suffix"),
    [
        pytest.param(layers(0, 0, 0, DISC * 255), "png", id="black on transparent"),
        pytest.param(layers(0, 0, 0, DISC * 255), "tif", id="the same as a TIFF"),
        pytest.param(layers(255, 255, 255, DISC * 255), "png", id="white on transparent white"),
        pytest.param(layers(255, 0, 0, DISC * 90), "png", id="translucent red"),
        pytest.param(layers(0, DISC * 255), "png", id="grey and alpha"),
        pytest.param(layers(PIXELS.T.reshape(DISC.shape), DISC), "png", id="a cut-out with an alpha of 1"),
        pytest.param(palette(), "png", id="palette"),
        pytest.param(layers(DISC * 255, 255), "png", id="opaque"),
        pytest.param(layers(DISC * 255, 0), "png", id="unused alpha"),
        pytest.param(layers(DISC * 255 + ~FRAME * 255, FRAME * 255), "png", id="transparent margins"),
    ],
)
def test_a_mask_with_transparency(tmp_path, mask, suffix):
    write(tmp_path, mask, suffix)
    assert np.array_equal(only_mask(tmp_path)[0], DISC)


def test_an_untouched_layer_is_empty_and_a_hole_is_refused(tmp_path):
    write(tmp_path, layers(255, 0))
    assert by_source("label", tmp_path) == {"images/1.png": "no_tumor"}
    write(tmp_path, layers(0, ~DISC * 255))
    assert "black with a transparent part" in faults(tmp_path)[0]


def test_a_dark_colour_counts_beside_a_bright_one(tmp_path):
    other = rectangle(50, 60, 60, 70)
    write(tmp_path, layers(DISC * 255, DISC * 255, (DISC | other) * 255))
    assert np.array_equal(only_mask(tmp_path)[0], DISC | other)
