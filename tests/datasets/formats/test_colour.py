from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage
from PIL import Image

from support.fakes import head
from support.scans import dicom_series
from tumordet.datasets.reading import read_scan

SAMPLES = Path(skimage.__file__).parent / "data"
PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "color.png", "ihc.png",
               "motorcycle_left.png", "retina.jpg", "rocket.jpg"]  # fmt: skip
GREY = cv2.resize(head()[0], None, fx=4, fy=4)[..., None].astype(float)
ACROSS = np.linspace(-1, 1, GREY.shape[1])[:, None]


def annotated():
    picture = np.uint8(GREY).repeat(3, 2)
    cv2.arrowedLine(picture, (300, 20), (130, 100), (255, 0, 0), 12)
    cv2.circle(picture, (100, 120), 40, (0, 255, 0), 5)
    cv2.putText(picture, "Lesion 1", (10, 350), cv2.FONT_HERSHEY_SIMPLEX, 2, (255, 255, 0), 5)
    picture[:30] = (30, 80, 200)  # a viewer's toolbar
    return picture


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_a_real_photograph_is_no_mri_in_any_form(name):
    image = Image.open(SAMPLES / name)
    array = np.asarray(image.convert("RGB"))
    for given in (
        SAMPLES / name,
        image,
        array[::2, ::2] / 255,
        np.pad(array, ((300, 300), (300, 300), (0, 0)), constant_values=255),
    ):
        assert "not an MRI" in str(read_scan(given).not_mri)


def test_a_photograph_in_tiff_or_dicom(tmp_path):
    image = Image.open(SAMPLES / "chelsea.png")
    image.save(tmp_path / "a.tif")
    [dataset] = dicom_series(np.zeros((1, 8, 8), np.uint8), Modality="OT")
    dataset.set_pixel_data(np.asarray(image), "RGB", 8)
    assert read_scan(tmp_path / "a.tif").not_mri and read_scan(dataset).not_mri


@pytest.mark.parametrize(
    "picture",
    [
        GREY * (1.35, 1.2, 0.94),
        GREY * (0.5, 0.75, 1),
        GREY * (1, 0.6, 0.1),
        (GREY * 0.8 + 30) * ((1.1, 1, 0.85) + ACROSS * (0.1, 0, -0.1)),
        GREY + np.random.default_rng(0).normal(0, 12, (*GREY.shape[:2], 3)),
        annotated(),
    ],
    ids=["sepia", "blue film", "amber", "phone", "chroma noise", "annotated"],
)
def test_a_tinted_or_annotated_mri_is_read(tmp_path, picture):
    image = Image.fromarray(np.uint8(picture.clip(0, 255)))
    image.save(tmp_path / "a.jpg", quality=60)
    assert [read_scan(given).not_mri for given in (image, tmp_path / "a.jpg")] == [None, None]


def test_no_real_mri_is_refused(real_data):
    paths = sorted((real_data / "br35h").glob("*.jpg"))
    assert len(paths) == 250
    assert [path.name for path in paths if read_scan(path).not_mri] == []
