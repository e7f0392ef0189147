import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.training import synthetic_slice
from tumordet.core.boxes import box_of
from tumordet.datasets.head import find_head
from tumordet.datasets.prepare import prepare
from tumordet.datasets.scan import Slice

HEAD, LESION = (cv2.resize(plane, None, fx=4, fy=4) for plane in synthetic_slice(np.random.default_rng(0), "disc"))


def screenshot(pixels, margins, frame, panel=0):
    """Returns the picture, and where the original's corner lies in it."""
    (top, bottom), (left, right) = margins
    picture = np.pad(pixels, margins, constant_values=panel)
    if top > 60:
        cv2.putText(picture, "Series 4  TE 12", (10, 36), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
    if bottom > 60 and right > 200:
        cv2.putText(picture, "W 800", (picture.shape[1] - 150, len(picture) - 14), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
    return np.pad(picture, frame, constant_values=255), np.array([left + frame, top + frame] * 2)


@pytest.mark.parametrize(
    ("margins", "frame", "panel"),
    [
        (((90, 90), (250, 250)), 12, 0),
        (((200, 480), (1100, 480)), 3, 0),
        (((0, 0), (0, 0)), 80, 0),
        (((100, 70), (300, 40)), 0, 60),
    ],
)
def test_a_screenshot_is_cropped_to_the_head(margins, frame, panel):
    picture, corner = screenshot(HEAD, margins, frame, panel)
    assert np.abs(np.array(find_head(picture)) - corner - find_head(HEAD)).max() <= 14


def test_depth_and_offset_do_not_matter():
    deep = HEAD.astype(np.int16) * 16 - 1000
    np.testing.assert_allclose(prepare(Slice(deep), 64).image, prepare(Slice(HEAD), 64).image, atol=1e-4)


def test_unequal_spacing_gives_square_pixels():
    squashed = Slice(LESION[::2], (1.0, 0.5))
    x0, y0, x1, y1 = box_of(prepare(Slice(HEAD[::2], (1.0, 0.5)), 128).mask_to_image(squashed.pixels > 127))
    assert abs((x1 - x0) - (y1 - y0)) <= 1


def test_boxes_and_masks_land_on_the_lesion_and_come_back():
    prepared = prepare(Slice(HEAD), 128)
    mask, box = prepared.mask_to_image(LESION > 127), np.array(box_of(LESION > 127))
    assert prepared.image[mask].mean() > 0.9
    np.testing.assert_allclose(prepared.boxes_to_image(box), box_of(mask), atol=1)
    np.testing.assert_allclose(prepared.boxes_to_slice(prepared.boxes_to_image(box)), box)
    np.testing.assert_allclose(box_of(prepared.plane_to_slice(mask.astype(np.float32)) > 0.5), box, atol=3)


@given(
    st.integers(1, 700), st.integers(1, 700), st.sampled_from([0, 0.001, 0.5, 1]), st.sampled_from(["u1", "i2", "f8"])
)
def test_any_picture_gives_a_square_from_0_to_1(rows, columns, lit, dtype):
    rng = np.random.default_rng(rows)
    pixels = (rng.integers(1, 255, (rows, columns)) * (rng.random((rows, columns)) < lit)).astype(dtype)
    image = prepare(Slice(pixels), 64).image
    assert (image.shape, image.dtype) == ((64, 64), np.float32)
    assert 0 <= image.min() <= image.max() <= 1


@given(st.lists(st.integers(0, 600), min_size=4, max_size=4))
def test_trimmed_black_margins_change_no_pixel_and_masks_come_back(margins):
    top, bottom, left, right = margins
    x0, y0, x1, y1 = find_head(HEAD)
    tight = HEAD[y0 + 20 : y1, x0:x1]  # the head touches an edge, so its crop reaches beyond it
    plain = prepare(Slice(tight), 64)
    wide = prepare(Slice(np.pad(tight, ((top, bottom), (left, right)))), 64)
    assert plain.crop[1] < 0
    np.testing.assert_array_equal(wide.image, plain.image)
    back = wide.plane_to_slice(wide.image)[top : top + len(tight), left : left + tight.shape[1]]
    np.testing.assert_array_equal(back, plain.plane_to_slice(plain.image))


def test_real_tumours_are_never_cropped_away(real_data):
    for number in range(1, 3065, 12):
        image, mask = (
            cv2.imread(str(real_data / "figshare" / name), 0)
            for name in (f"images/{number}.jpg", f"masks/{number}.png")
        )
        x0, y0, x1, y1 = find_head(image)
        assert mask[y0:y1, x0:x1].sum() == mask.sum(), number
