import gzip
import itertools

import nibabel
import numpy as np
import pytest

from support.scans import centre_in_patient, nifti_image, peak_memory, phantom, refusal, write_nifti
from tumordet.datasets.reading import read_scan

VOLUME, MASK = phantom()
LESION = (-28 + 25 * 0.7, -43 + 30 * 0.9, 10 + 3 * 4.0)
ALL_AXES = ["".join(axes) for pairs in itertools.permutations(["LR", "PA", "SI"]) for axes in itertools.product(*pairs)]


def upright(scan):
    """The slices as a model gets them, from the lowest up."""
    return np.stack([scan.upright(index).pixels for index in np.argsort(scan.geometry.origins[:, 2])])


def save(path, image):
    image.to_filename(path)
    return path


def test_every_axis_order_gives_the_same_slices_and_takes_a_mask_back(tmp_path):
    for axes in ALL_AXES:
        scan = read_scan(write_nifti(tmp_path / "a.nii", VOLUME, axes=axes))
        np.testing.assert_array_equal(upright(scan), VOLUME, strict=True)
        assert scan.upright(0).spacing == pytest.approx((0.9, 0.7))
        assert scan.geometry.step == pytest.approx(4)
        lesion = scan.pixels == VOLUME.max()
        np.testing.assert_allclose(centre_in_patient(scan, lesion), LESION, atol=1e-4)
        np.testing.assert_array_equal(scan.native.on_grid(lesion), nifti_image(MASK, axes=axes).dataobj)


@pytest.mark.parametrize("axes", ["RAS", "ASL", "IRP"])
@pytest.mark.parametrize(
    ("shape", "steps", "expected"),
    [
        ((14, 12, 10), (1, 1, 1), lambda v: v),
        ((14, 12, 10), (1, 1, 1.2), lambda v: v),
        ((14, 12, 10), (1, 5, 1), lambda v: v[::-1].transpose(1, 0, 2)),  # coronal: top down, right to left
        ((14, 12, 10), (1, 1, 5), lambda v: v[::-1].transpose(2, 0, 1)),  # sagittal: top down, face first
        ((30, 28, 10), (1, 1, 1), lambda v: v[::-1].transpose(2, 0, 1)),  # a slab whose step was lost
    ],
)
def test_the_acquired_slices_are_kept_and_like_steps_are_cut_axially(tmp_path, axes, shape, steps, expected):
    volume = np.random.default_rng(0).integers(0, 999, shape, np.int16)
    scan = read_scan(write_nifti(tmp_path / "a.nii", volume, step=steps[0], spacing=steps[1:], axes=axes))
    order = np.argsort(scan.geometry.origins.sum(1))
    np.testing.assert_array_equal([scan.upright(index).pixels for index in order], expected(volume))


def test_nifti_2_big_endian_scaled_and_in_capitals(tmp_path):
    header = nibabel.Nifti2Header(endianness=">")
    header.set_data_dtype(np.int16)
    image = nibabel.Nifti2Image(VOLUME.T.astype(np.int16), nifti_image(VOLUME).affine, header)
    image.header.set_slope_inter(0.5, 10)
    (tmp_path / "A.NII.GZ").write_bytes(gzip.compress(image.to_bytes()))
    np.testing.assert_array_equal(read_scan(tmp_path / "A.NII.GZ").pixels, np.float32(VOLUME * 0.5 + 10), strict=True)


def test_nan_is_background(tmp_path):
    scan = read_scan(write_nifti(tmp_path / "a.nii", np.where(VOLUME > 0, VOLUME, np.nan)))
    np.testing.assert_array_equal(scan.pixels, VOLUME)


def test_a_lone_slice_and_rgb(tmp_path):
    plane = (VOLUME[3].T // 8).astype(np.uint8)
    rgb = np.rec.fromarrays([plane] * 3, names="R,G,B")
    for data in (plane, rgb):
        scan = read_scan(save(tmp_path / "a.nii", nibabel.Nifti1Image(data, nifti_image(VOLUME).affine)))
        np.testing.assert_array_equal(scan.pixels, plane.T[None])
        assert scan.geometry.step is None
        assert scan.native.on_grid(scan.pixels).shape == (80, 96)


def test_a_fourth_axis_needs_an_index_unless_it_has_length_one(tmp_path):
    affine = nifti_image(VOLUME).affine
    path = save(tmp_path / "a.nii.gz", nibabel.Nifti1Image(np.stack([VOLUME.T, VOLUME.T + 1], -1), affine))
    assert "holds 2 volumes; choose one with the frame option, from 0 to 1" in refusal(path)
    assert "no frame 2" in refusal(path, frame=2)
    scan = read_scan(path, frame=1)
    np.testing.assert_array_equal(scan.pixels, VOLUME + 1)
    assert scan.native.on_grid(MASK).shape == (80, 96, 6)
    single = read_scan(save(path, nibabel.Nifti1Image(VOLUME.T[..., None], affine)))
    assert single.native.on_grid(MASK).shape == (80, 96, 6, 1)


def test_units_become_millimetres(tmp_path):
    image = nifti_image(VOLUME, spacing=(0.0009, 0.0007), step=0.004)
    image.header.set_xyzt_units("meter", "sec")
    scan = read_scan(save(tmp_path / "a.nii", image))
    assert (*scan.spacing, scan.geometry.step) == pytest.approx((0.9, 0.7, 4))


@pytest.mark.parametrize(("steps", "spacing"), [((0.7, 0.9, 4), (0.9, 0.7)), ((0, 0, 0), None), ((np.nan,) * 3, None)])
def test_without_orientation_nothing_is_placed_or_invented(tmp_path, steps, spacing, capfd):
    image = nibabel.Nifti1Image(VOLUME.T, None)
    image.header["pixdim"][1:4] = steps
    image.header.set_xyzt_units("mm")
    scan = read_scan(save(tmp_path / "a.nii", image))
    assert scan.geometry is None
    assert scan.spacing == (spacing and pytest.approx(spacing))
    assert "no orientation" in str(scan.notes[0])
    assert capfd.readouterr().err == ""


def test_very_wide_steps_are_gaps(tmp_path):
    assert not read_scan(write_nifti(tmp_path / "a.nii", VOLUME, step=7.5)).has_gaps
    assert read_scan(write_nifti(tmp_path / "a.nii", VOLUME, step=15)).has_gaps


@pytest.mark.parametrize(
    ("name", "comment", "sequence"),
    [
        ("BraTS_001_flair", "", "FLAIR"), ("sub-01_T2w", "", "T2"), ("BraTS-GLI-1-t1n", "", "T1 without contrast"),
        ("BraTS_001_t1ce", "", None), ("sub-01_ses-t2_T1w", "", None), ("patient2", "TE=17;Time=1", None),
        ("patient2", "TE=95;Time=1", "T2"), ("patient2", "TE=1.2e+02;Time=1", "T2"),
    ],
)  # fmt: skip
def test_another_sequence_shows_in_the_name_or_the_echo_time(tmp_path, name, comment, sequence):
    image = nifti_image(VOLUME)
    image.header["descrip"] = comment
    assert read_scan(save(tmp_path / f"{name}.nii.gz", image)).other_sequence == sequence


def test_ct_is_refused(tmp_path):
    assert "CT, not MRI" in refusal(write_nifti(tmp_path / "a.nii", np.int16(np.where(VOLUME > 0, 35, -1000))))


def test_damage_is_refused(tmp_path):
    whole = nifti_image(VOLUME).to_bytes()
    packed = gzip.compress(whole, 0)
    flipped = packed[:9000] + bytes([packed[9000] ^ 1]) + packed[9001:]
    for name, content in (
        ("a.nii", whole[:-99]),
        ("b.nii", whole[:99]),
        ("c.nii.gz", packed[:-99]),
        ("d.nii.gz", flipped),
    ):
        (tmp_path / name).write_bytes(content)
        assert "cut off, damaged or not a NIfTI file" in refusal(tmp_path / name)


def test_a_giant_is_refused_from_its_header(tmp_path):
    header = nifti_image(VOLUME).header
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4))
    assert "limit of 400,000,000 voxels" in refusal(tmp_path / "a.nii")


def test_reading_takes_little_more_memory_than_the_voxels(tmp_path):
    volume = np.tile(VOLUME, (40, 1, 1))
    path = write_nifti(tmp_path / "a.nii.gz", volume)
    read_scan(path)
    assert peak_memory(lambda: read_scan(path)) < 1.3 * volume.nbytes


def test_real_volumes_and_their_masks_share_a_grid(real_data):
    scan = read_scan(real_data / "volumes/gbm01a_t1c.nii.gz")
    mask = read_scan(real_data / "volumes/gbm01a_mask.nii.gz")
    assert scan.pixels.shape == mask.pixels.shape == (24, 256, 256)
    assert "sizes may not be real" in str(scan.notes[0])
    native = read_scan(real_data / "volumes/glioma_native_t1c.nii.gz")
    assert (len(native), native.geometry.step, native.notes) == (26, pytest.approx(5.5), ())
