import numpy as np
import pytest
import SimpleITK

from support.scans import nifti_image, phantom, refusal, said, write_zip
from tumordet.datasets.reading import find_inputs, read_scan

VOLUME, MASK = phantom()
TILT = np.array([[1, 0, 0, 0], [0, 0.96, -0.28, 0], [0, 0.28, 0.96, 0], [0, 0, 0, 1]])


@pytest.fixture
def oblique(tmp_path):
    """A tilted volume with its slices on the first axis, as nibabel wrote it and SimpleITK read it."""
    image = nifti_image(VOLUME, axes="SRA")
    type(image)(image.dataobj, TILT @ image.affine, image.header).to_filename(tmp_path / "a.nii")
    return SimpleITK.ReadImage(tmp_path / "a.nii")


@pytest.mark.parametrize("suffix", [None, ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_it_is_read_as_the_nifti_is_and_takes_a_mask_back(tmp_path, oblique, suffix):
    if suffix:
        SimpleITK.WriteImage(oblique, tmp_path / f"b{suffix}", useCompression=True)
    scan, nifti = read_scan(tmp_path / f"b{suffix}" if suffix else oblique), read_scan(tmp_path / "a.nii")
    np.testing.assert_array_equal(scan.pixels, nifti.pixels, strict=True)
    for field in ("origins", "down", "across", "step"):
        np.testing.assert_allclose(getattr(scan.geometry, field), getattr(nifti.geometry, field), atol=1e-4)
    assert (scan.orientation, scan.notes) == (nifti.orientation, ())
    assert scan.native.suffix == {".nhdr": ".nrrd", ".mhd": ".mha"}.get(suffix, suffix)
    mask = scan.native.image_of(scan.pixels == VOLUME.max())
    assert not SimpleITK.GetArrayFromImage(mask != (oblique == int(VOLUME.max()))).any()  # refused if grids differ


def test_a_detached_pair_is_one_input_also_in_a_zip(tmp_path, oblique):
    (folder := tmp_path / "in").mkdir()
    SimpleITK.WriteImage(oblique, folder / "a_flair.mhd")
    [found] = find_inputs([folder])
    assert [path.name for path in found.files] == ["a_flair.mhd", "a_flair.raw"]
    assert read_scan(write_zip(tmp_path / "a.zip", folder)).other_sequence == "FLAIR"
    (folder / "a_flair.raw").unlink()
    assert "its data file a_flair.raw is not beside it" in refusal(folder)


@pytest.mark.parametrize("suffix", [".nhdr", ".mhd"])
def test_data_outside_the_headers_folder_is_never_read(tmp_path, oblique, suffix):
    SimpleITK.WriteImage(oblique, tmp_path / f"b{suffix}")
    (folder := tmp_path / "in").mkdir()
    (folder / "link.raw").symlink_to(tmp_path / "b.raw")
    for name in ("../b.raw", "..\\b.raw", str(tmp_path / "b.raw"), "LIST\n../b.raw", "%s 1 1 1", "link.raw"):
        (folder / f"b{suffix}").write_text((tmp_path / f"b{suffix}").read_text().replace("b.raw", name))
        assert "in one file beside it" in refusal(folder / f"b{suffix}"), name


def test_a_header_without_a_space_gives_no_side(tmp_path):
    header = (
        b"NRRD0004\ntype: ushort\ndimension: 3\nsizes: 80 96 6\nspacings: 0.7 0.9 4\nendian: little\nencoding: raw\n\n"
    )
    (tmp_path / "a.nrrd").write_bytes(header + VOLUME.astype("<u2").tobytes())
    scan = read_scan(tmp_path / "a.nrrd")
    assert (scan.geometry, scan.spacing) == (None, pytest.approx((0.9, 0.7)))
    assert "no orientation" in said(scan.notes)[0]
    (tmp_path / "a.nrrd").write_bytes(header.replace(b"80 96 6", b"2000 2000 2000"))
    assert "limit of 400,000,000 voxels" in refusal(tmp_path / "a.nrrd")


@pytest.mark.parametrize("name", ["b.nrrd", "b.mha"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_file_is_one_error_and_nothing_printed(tmp_path, oblique, name, compressed, capfd):
    SimpleITK.WriteImage(oblique, path := tmp_path / name, useCompression=compressed)
    capfd.readouterr()
    whole = path.read_bytes()
    for size in (60, len(whole) // 2, len(whole) - 200):
        path.write_bytes(whole[:size])
        assert "cut off, damaged" in refusal(path)
    assert capfd.readouterr().err == ""


def test_a_fourth_axis_or_components_need_a_frame_and_a_plane_stays_a_plane(oblique):
    for join in (SimpleITK.JoinSeries, SimpleITK.Compose):
        image = join([oblique, oblique + 1])
        assert "holds 2 volumes" in refusal(image)
        np.testing.assert_array_equal(read_scan(image, frame=1).pixels, read_scan(oblique).pixels + 1)
    plane = SimpleITK.GetImageFromArray(VOLUME[3])
    plane.SetSpacing((0.7, 0.9))
    scan = read_scan(plane)
    np.testing.assert_array_equal(scan.upright(0).pixels, VOLUME[3])
    assert (scan.spacing, scan.native.image_of(MASK[3:4]).GetSize()) == ((0.9, 0.7), (80, 96))
