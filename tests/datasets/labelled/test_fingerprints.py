import cv2
import numpy as np
import pytest

from support.labelled import texture
from tumordet.datasets.labelled.fingerprints import fingerprint, seen

CHANGES = {
    "jpeg": lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0),
    "resized": lambda pixels: cv2.resize(pixels, (224, 224)),
    "deeper": lambda pixels: pixels.astype(np.int16) * 16 - 100,
    "margins": lambda pixels: np.pad(pixels, ((10, 40), (50, 0))),
}


def textured_head(seed):
    oval = cv2.ellipse(np.zeros((240, 200), np.uint8), (100, 120), (85, 105), 0, 0, 360, 1, -1)
    detail = np.vstack([np.hstack([texture([seed, row, column]) for column in (0, 1)]) for row in (0, 1)])
    return oval * (cv2.resize(detail, (200, 240)) // 2 + 80)


@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_is_seen_and_another_head_is_not(change):
    known = [fingerprint(textured_head(seed)) for seed in range(4)]
    prints = [fingerprint(CHANGES[change](textured_head(seed))) for seed in range(8)]
    assert seen(np.array(prints), np.array(known)).tolist() == [True] * 4 + [False] * 4


def test_real_slices_are_told_apart(real_data):
    slices = [cv2.imread(str(real_data / f"figshare/images/{number}.jpg"), 0) for number in range(1, 3064, 150)]
    prints = np.array([fingerprint(CHANGES["jpeg"](CHANGES["resized"](pixels))) for pixels in slices])
    known = np.array([fingerprint(pixels) for pixels in slices[:10]])
    assert seen(prints, known).tolist() == [True] * 10 + [False] * 11


def test_fingerprints_that_models_hold_stay_valid():
    rows, columns = np.mgrid[:96, :80]
    stored = np.frombuffer(bytes.fromhex("414e72e4cd4ad42942814f7541be679199ca912b6d2b0f15fe822f73a466f4d5"), np.uint8)
    assert np.bitwise_count(fingerprint((rows * columns * 7 + rows**2) % 251) ^ stored).sum() <= 4


def test_nothing_known_and_nothing_asked():
    one = fingerprint(np.zeros((9, 8)))[None]
    assert seen(one, one[:0]).tolist() == [False]
    assert seen(one[:0], one).tolist() == []
