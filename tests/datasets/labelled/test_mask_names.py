import cv2
import numpy as np
import pytest

from support.labelled import DISC, PIXELS, put, rectangle, texture
from support.scans import phantom, write_nifti
from tumordet.datasets.labelled import mask_names
from tumordet.datasets.labelled.mask_names import is_mask_file

NAMES = ["1_mask.png", "masks/1.jpg", "masks/train/1.png", "SegmentationClass/1.png", "1_seg.tif", "1_roi.png"]
MASKS = {
    "0 and 255": DISC,
    "empty": np.zeros_like(DISC),
    "blurred": cv2.GaussianBlur(DISC * np.uint8(255), (0, 0), 1),
    "labels": (DISC * 4 + rectangle(50, 60, 60, 70)).astype(np.uint8),
    "alpha": (DISC[..., None] * (0, 0, 0, 255)).astype(np.uint8),
}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_alone_does_not_hide_a_scan(tmp_path, name):
    hot_pixel = PIXELS.astype(np.uint16)
    hot_pixel[0, 1] = 65535
    assert is_mask_file(put(tmp_path / name, DISC))
    for scan in (PIXELS, texture(0), *([] if name.endswith("jpg") else [hot_pixel]), b"damaged"):
        assert not is_mask_file(put(tmp_path / name, scan))


@pytest.mark.parametrize("kind", MASKS)
def test_every_way_of_saving_a_mask(tmp_path, kind):
    assert is_mask_file(put(tmp_path / "1_mask.png", MASKS[kind]))


def test_volumes(tmp_path):
    volume, mask = phantom(lesion_slices=(0,))
    assert is_mask_file(write_nifti(tmp_path / "labelsTr/1.nii.gz", mask))
    assert is_mask_file(write_nifti(tmp_path / "1_brainmask.nii.gz", volume > 0))
    assert not is_mask_file(write_nifti(tmp_path / "T1_for_seg.nii.gz", volume))


def test_other_files_are_not_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(mask_names, "looks_like_mask", pytest.fail)
    for name in ("images/1.png", "glioma_tumor/1.png", "no_tumor/segal_1.png", "masks/notes.txt"):
        assert not is_mask_file(tmp_path / "set" / name)
