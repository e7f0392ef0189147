import nibabel
import numpy as np
import pytest
import SimpleITK

from support.scans import nifti_image, said, whole_head, write_dicom
from tumordet.datasets.reading import read_scan
from tumordet.detector.all_clear import doubts_about

HEAD = whole_head(24, 192, 160)


def assert_nothing_is_measured(scan, cause):
    assert (scan.spacing, scan.geometry) == (None, None)
    assert cause in said(scan.notes)[-1]
    assert doubts_about(scan)


@pytest.mark.parametrize("scale", [0.001, 0.1, 2.2, 10, 1000])
def test_a_head_of_impossible_size(tmp_path, scale):
    grid = {"spacing": (1.1 * scale, scale), "step": 6 * scale}
    write_dicom(tmp_path, HEAD, **grid)
    for given in (tmp_path, nifti_image(HEAD, **grid)):
        assert_nothing_is_measured(read_scan(given), "mm wide, which cannot be true")


@pytest.mark.parametrize("step", [0.006, 0.6, 1])
def test_a_step_that_flattens_the_head(step):
    assert_nothing_is_measured(read_scan(nifti_image(HEAD, spacing=(1.1, 1.05), step=step)), "mm apart, which cannot")


def test_the_default_grids_of_nibabel_and_simpleitk():
    for image in (nibabel.Nifti1Image(HEAD.T, np.eye(4)), SimpleITK.GetImageFromArray(HEAD)):
        assert_nothing_is_measured(read_scan(image), "default grid")


@pytest.mark.parametrize("axes", ["LPS", "RPS"])
def test_qform_and_sform_of_opposite_hand(axes):
    image = nifti_image(HEAD, axes=axes)
    image.set_qform(image.affine, 1)
    assert read_scan(image).geometry
    image.set_sform(np.diag([-1, 1, 1, 1]) @ image.affine, 1)
    assert_nothing_is_measured(read_scan(image), "mirror images")


@pytest.mark.parametrize(
    ("volume", "spacing", "step"),
    [
        (HEAD, (0.5, 0.5), 3),  # a newborn
        (np.pad(HEAD, ((0, 0), (200, 200), (200, 200))), (1, 1), 6),
        (HEAD[10:14].repeat(4, 1).repeat(4, 2), (0.25, 0.25), 1),  # a thin slab of fine pixels
        (whole_head(160, 192, 160)[:40], (1, 1), 1),  # the vertex
    ],
)
def test_unusual_but_true_geometry_is_kept(volume, spacing, step):
    assert read_scan(nifti_image(volume, spacing=spacing, step=step)).geometry.step == pytest.approx(step)
