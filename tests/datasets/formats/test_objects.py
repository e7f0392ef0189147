import copy

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image, ImageOps

from support.fakes import head
from support.scans import (
    centre_in_patient,
    dicom_series,
    enhanced_dicom,
    nifti_image,
    phantom,
    refusal,
    said,
    write_dicom,
)
from tumordet.datasets.reading import read_scan

VOLUME, MASK = phantom()
GREY = head()[0]
LESION = (-28 + 25 * 0.7, -43 + 30 * 0.9, 10 + 3 * 4.0)


def assert_is_the_phantom(scan):
    upright = [scan.upright(index).pixels for index in np.argsort(scan.geometry.origins[:, 2])]
    np.testing.assert_array_equal(upright, VOLUME)
    np.testing.assert_allclose(centre_in_patient(scan, scan.pixels == VOLUME.max()), LESION, atol=1e-4)


@pytest.mark.parametrize("axes", ["LPS", "RAS", "ILA"])
def test_a_nibabel_image_or_its_array_and_affine(tmp_path, axes):
    image = nifti_image(VOLUME, axes=axes)
    image.to_filename(tmp_path / "a.nii.gz")
    array = np.asarray(image.dataobj)
    for given in (image, nibabel.load(tmp_path / "a.nii.gz"), nibabel.MGHImage(np.float32(array), image.affine)):
        scan = read_scan(given)
        assert_is_the_phantom(scan)
        np.testing.assert_array_equal(scan.native.on_grid(scan.pixels), array)
        assert not np.shares_memory(scan.pixels, array)
    scan = read_scan(array, affine=image.affine)
    assert_is_the_phantom(scan)
    np.testing.assert_array_equal(scan.native.array_of(scan.pixels), array)


def test_a_frame_of_a_nibabel_image():
    image = nibabel.Nifti1Image(np.stack([VOLUME.T + 1, VOLUME.T], -1), nifti_image(VOLUME).affine)
    assert_is_the_phantom(read_scan(image, frame=1))


def test_an_array_says_that_its_way_up_is_unknown_and_spacing_gives_no_side():
    bare, sized = read_scan(VOLUME), read_scan(VOLUME, spacing=(4, 0.9, 0.7))
    assert all("upside down" in said(scan.notes)[0] for scan in (bare, sized))
    assert (bare.geometry, sized.spacing, sized.geometry.step) == (None, (0.9, 0.7), pytest.approx(4))
    assert not sized.geometry.oriented
    assert read_scan(VOLUME, spacing=1).geometry.step == 1
    assert (read_scan(GREY, spacing=0.8).spacing, read_scan(GREY).notes) == ((0.8, 0.8), ())


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "LA", "CMYK", "I", "I;16", "F"])
def test_a_pillow_image_in_any_mode(mode):
    scan = read_scan(Image.fromarray(GREY).convert(mode), spacing=(0.9, 0.7))
    np.testing.assert_array_equal(scan.pixels, GREY[None])
    assert (scan.spacing, scan.native.image_of(scan.pixels > 200).size) == ((0.9, 0.7), (80, 96))


@pytest.mark.parametrize("turn", range(1, 9))
def test_a_pillow_image_keeps_its_grid_and_is_read_as_its_exif_turns_it(turn):
    image = Image.fromarray(GREY)
    image.getexif()[0x0112] = turn
    scan = read_scan(image)
    np.testing.assert_array_equal(scan.pixels[0], GREY)
    np.testing.assert_array_equal(scan.upright(0).pixels, ImageOps.exif_transpose(image))


def test_pydicom_datasets_are_read_as_their_files_are_and_left_unchanged(tmp_path):
    datasets, bare = dicom_series(VOLUME)[::-1], dicom_series(VOLUME)
    before = copy.deepcopy(datasets)
    for dataset in bare:
        del dataset.file_meta
    from_files = [pydicom.dcmread(path) for path in write_dicom(tmp_path, VOLUME)]
    for given in (
        datasets,
        tuple(bare),
        from_files,
        enhanced_dicom(VOLUME),
        datasets + dicom_series(VOLUME + 1, number=6, description="T2"),
    ):
        scan = read_scan(given)
        assert_is_the_phantom(scan)
        assert (scan.source, len(scan.native.datasets)) == ("pydicom datasets", 6)
    assert datasets == before


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (VOLUME, {"spacing": (0.9, 0.7)}, "each of the array's 3 axes"),
        (GREY, {"spacing": (0, np.nan)}, "positive number"),
        (GREY, {"spacing": "fine"}, "positive number"),
        (VOLUME, {"affine": np.zeros((4, 4))}, "invertible 4 x 4"),
        (VOLUME, {"affine": np.eye(4), "spacing": 1}, "not both"),
        ("a.nii", {"spacing": 1}, "header of its own"),
        (nifti_image(VOLUME), {"spacing": 1}, "header of its own"),
        (["a.png", "b.png"], {}, "a list is not a scan"),
        ([], {}, "a list is not a scan"),
        (dicom_series(VOLUME[:1], PixelData=None), {}, "pydicom datasets: cut off"),
    ],
)
def test_refusals_name_the_cause(given, options, cause):
    assert cause in refusal(given, **options)
