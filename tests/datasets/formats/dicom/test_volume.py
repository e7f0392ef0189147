import gzip
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate, generate_frames

from support.scans import (
    CORONAL,
    SAGITTAL,
    centre_in_patient,
    dicom_series,
    enhanced_dicom,
    peak_memory,
    phantom,
    refusal,
    save_dicom,
    write_dicom,
)
from tumordet.datasets.reading import find_inputs, read_scan

VOLUME, MASK = phantom()
LESION = (-28 + 25 * 0.7, -43 + 30 * 0.9, 10 + 3 * 4.0)


def shipped(name):
    return Path(get_testdata_file(name, download=False))


@given(names=st.permutations(range(6)), numbers=st.permutations(range(6)))
def test_slices_follow_their_positions_whatever_their_names_and_numbers(tmp_path_factory, names, numbers):
    datasets = dicom_series(VOLUME[:, 20:40, 15:31], SpacingBetweenSlices=9, SliceThickness=3)
    for dataset, number in zip(datasets, numbers, strict=True):
        dataset.InstanceNumber = number
    folder = tmp_path_factory.mktemp("series")
    save_dicom(folder, [datasets[index] for index in names])
    scan = read_scan(folder)
    np.testing.assert_array_equal(scan.pixels, VOLUME[:, 20:40, 15:31], strict=True)
    assert (scan.geometry.step, scan.has_gaps) == (4, False)
    assert [dataset.SOPInstanceUID for dataset in scan.native.datasets] == [d.SOPInstanceUID for d in datasets]
    assert not any("PixelData" in dataset for dataset in scan.native.datasets)


def test_spacing_is_rows_then_columns_and_places_a_lesion(tmp_path):
    write_dicom(tmp_path, VOLUME)
    scan = read_scan(tmp_path)
    assert (scan.source, scan.spacing) == (str(tmp_path), (0.9, 0.7))
    np.testing.assert_allclose(centre_in_patient(scan, MASK), LESION)


@pytest.mark.parametrize(
    ("orientation", "stored", "spacing"),
    [
        (CORONAL, lambda plane: plane, (0.9, 0.7)),
        (SAGITTAL, lambda plane: plane, (0.9, 0.7)),
        ((-1, 0, 0, 0, -1, 0), lambda plane: plane[::-1, ::-1], (0.9, 0.7)),  # prone
        ((0, 0, 1, 0, 1, 0), lambda plane: plane[::-1].T, (0.7, 0.9)),  # sagittal, lying on its face
    ],
)
def test_slices_reach_the_model_upright(tmp_path, orientation, stored, spacing):
    [path] = write_dicom(tmp_path, [stored(VOLUME[3])], orientation=orientation, spacing=spacing)
    scan = read_scan(path)
    np.testing.assert_array_equal(scan.upright(0).pixels, VOLUME[3])
    assert (scan.upright(0).spacing, scan.geometry.step) == ((0.9, 0.7), None)


@pytest.mark.parametrize(
    ("kept", "thickness", "gap"),
    [
        ([0, 1, 2, 3], 2.7, None),
        ([0, 1, 3, 4, 5], 4, "widest gap is 8.0 mm"),
        ([0, 1, 5], 4, "widest gap is 16.0 mm"),
        ([0, 2, 4], 4, "8.0 mm apart and 4.0 mm thick"),
        ([0, 3], None, "12.0 mm apart"),
    ],
)
def test_gaps(tmp_path, kept, thickness, gap):
    datasets = dicom_series(VOLUME, SliceThickness=thickness)
    save_dicom(tmp_path, [datasets[index] for index in kept])
    scan = read_scan(tmp_path)
    assert (scan.has_gaps, scan.geometry.step) == (gap is not None, 4 * kept[1])
    assert gap is None or gap in str(scan.notes[-1])


def test_gaps_are_known_without_pixel_spacing(tmp_path):
    datasets = dicom_series(VOLUME)
    for dataset in datasets:
        del dataset.PixelSpacing
    save_dicom(tmp_path, [datasets[index] for index in (0, 1, 5)])
    scan = read_scan(tmp_path)
    assert (scan.geometry, scan.has_gaps) == (None, True)


@pytest.mark.parametrize(("dtype", "top", "scale"), [(np.uint16, 4095, 1), (np.int16, 30000, 30)])
def test_monochrome1_is_inverted_once(tmp_path, dtype, top, scale):
    signal = VOLUME.astype(int) * scale
    write_dicom(tmp_path, dtype(top - signal), PhotometricInterpretation="MONOCHROME1", PresentationLUTShape="INVERSE")
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, signal)


def test_each_file_has_its_own_slope_and_intercept(tmp_path):
    datasets = dicom_series(VOLUME)
    for index, dataset in enumerate(datasets):
        dataset.RescaleSlope, dataset.RescaleIntercept = 1 + index / 2, -200 * index
    save_dicom(tmp_path, datasets)
    expected = [plane * (1 + index / 2) - 200 * index for index, plane in enumerate(VOLUME)]
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, np.float32(expected), strict=True)


def test_enhanced_multi_frame(tmp_path):
    order, rescales = [3, 0, 5, 1, 4, 2], [(1.0 + index, 10.0 * index) for index in range(6)]
    [path] = save_dicom(tmp_path, [enhanced_dicom(VOLUME, order=order, rescales=rescales)])
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, [plane * a + b for plane, (a, b) in zip(VOLUME, rescales, strict=True)])
    assert (scan.source, scan.spacing, scan.geometry.step) == (str(path), (0.9, 0.7), 4)
    assert [order[frame] for frame in scan.native.frames] == list(range(6))
    np.testing.assert_allclose(centre_in_patient(scan, MASK), LESION)


@pytest.mark.parametrize("spacing", [None, (0, 0)])
def test_no_millimetres_are_invented(tmp_path, spacing):
    write_dicom(tmp_path, VOLUME, spacing=spacing)
    scan = read_scan(tmp_path)
    assert (len(scan), scan.spacing, scan.geometry) == (6, None, None)
    assert "sizes are in pixels" in str(scan.notes[-1])


def test_slices_without_positions_keep_their_numbered_order(tmp_path):
    save_dicom(tmp_path, dicom_series(VOLUME, ImagePositionPatient=None)[::-1])
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert (scan.spacing, scan.geometry) == ((0.9, 0.7), None)


def test_repeated_positions_need_a_frame(tmp_path):
    write_dicom(tmp_path, VOLUME + 1, name="a{}", InstanceNumber=2)
    write_dicom(tmp_path, VOLUME, name="b{}", InstanceNumber=1)
    assert refusal(tmp_path) == f"{tmp_path}: holds 2 volumes; choose one with the frame option, from 0 to 1"
    np.testing.assert_array_equal(read_scan(tmp_path, frame=1).pixels, VOLUME + 1)


def test_one_slice_sent_twice_is_left_out_with_a_note(tmp_path):
    write_dicom(tmp_path, VOLUME)
    write_dicom(tmp_path, VOLUME[:1] + 1, name="again", InstanceNumber=7)
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME)
    assert "Left out: 1" in str(scan.notes[-1])


@pytest.mark.parametrize(
    "name",
    ["MR_small_bigendian", "MR_small_implicit", "MR_small_RLE", "MR_small_jp2klossless", "MR_small_jpeg_ls_lossless",
     "emri_small_big_endian", "emri_small_jpeg_2k_lossless", "emri_small_jpeg_ls_lossless"],
)  # fmt: skip
def test_transfer_syntaxes(name):
    plain = pydicom.dcmread(shipped(name.split("small")[0] + "small.dcm")).pixel_array
    pixels = read_scan(shipped(f"{name}.dcm")).pixels
    np.testing.assert_array_equal(pixels.squeeze(), plain, strict=True)


def as_jpeg_lossless(path):
    import gdcm

    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(path))
    reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    writer.Write()
    assert pydicom.dcmread(path).file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    return path


def test_jpeg_lossless(tmp_path):
    [path] = write_dicom(tmp_path, VOLUME[3:4])
    np.testing.assert_array_equal(read_scan(as_jpeg_lossless(path)).pixels, VOLUME[3:4])


def test_a_jpeg_frame_with_stray_bytes_fails_alone(tmp_path, capfd):
    bad, good = (as_jpeg_lossless(write_dicom(tmp_path / name, VOLUME[3:4])[0]) for name in "ab")
    dataset = pydicom.dcmread(bad)
    frame = next(generate_frames(dataset.PixelData, number_of_frames=1))
    dataset.PixelData = encapsulate([frame.replace(b"\xff\xc4", b"\0\0\xff\xc4", 1)])  # GDCM aborts on these
    dataset.save_as(bad)
    assert refusal(bad) == f"{bad}: cut off, damaged or not a DICOM image"
    np.testing.assert_array_equal(read_scan(good).pixels, VOLUME[3:4])
    assert capfd.readouterr().err == ""


def test_uncompressed_files_start_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr("tumordet.datasets.formats.dicom.pixels.run_isolated", None)
    write_dicom(tmp_path, VOLUME)
    assert len(read_scan(tmp_path)) == 6


@pytest.mark.parametrize(
    ("dtype", "value", "vr"), [(np.int16, -2000, "SS"), (np.uint16, 63536, "US"), (np.int16, 3000, "SS")]
)
def test_stated_padding_is_air(tmp_path, dtype, value, vr):
    padded = VOLUME.astype(dtype)
    padded[:, 40:50, :2] = value
    datasets = dicom_series(padded)
    for dataset in datasets:
        dataset.add_new("PixelPaddingValue", vr, value)
    save_dicom(tmp_path, datasets)
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, VOLUME)


def test_deflated_and_bare_files_and_colour(tmp_path):
    deflated, bare, colour = dicom_series(VOLUME[2:5])
    deflated.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    colour.set_pixel_data(np.dstack([np.uint8(VOLUME[4] // 8)] * 3), "RGB", 8)
    save_dicom(tmp_path, [deflated, colour])
    del bare.file_meta
    bare.save_as(tmp_path / "bare", implicit_vr=True)
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, [VOLUME[2], VOLUME[3], VOLUME[4] // 8])


def test_a_real_enhanced_header(tmp_path):
    packed = Path(nibabel.__file__).parent / "nicom/tests/data/philips_mprage.dcm.gz"
    (tmp_path / "a").write_bytes(gzip.decompress(packed.read_bytes()))
    scan = next(find_inputs([tmp_path])).load()  # its pixels are zeroed, which `read` would refuse
    assert (scan.pixels.shape, scan.spacing, scan.other_sequence) == ((176, 256, 256), (1, 1), None)
    assert (scan.geometry.step, scan.has_gaps) == (pytest.approx(1, abs=0.001), False)


def test_a_file_cut_off_in_its_pixels_fails_its_series_by_name(tmp_path):
    paths = write_dicom(tmp_path, VOLUME)
    paths[2].write_bytes(paths[2].read_bytes()[:-500])
    assert refusal(tmp_path) == f"{tmp_path}: 2.dcm: cut off, damaged or not a DICOM image"


@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize("name", ["MR_small.dcm", "MR_small_jp2klossless.dcm"])
def test_a_file_cut_off_anywhere_is_refused(tmp_path, name):
    whole = shipped(name).read_bytes()
    for size in [*range(100, 1700, 67), len(whole) - 500]:
        (tmp_path / "a.dcm").write_bytes(whole[:size])
        assert "cut off" in refusal(tmp_path / "a.dcm"), size


def test_pydicoms_warnings_about_header_values_are_not_printed(tmp_path):
    [path] = write_dicom(tmp_path, VOLUME[:1], SeriesInstanceUID="1.2.3.4.5.6.78")
    path.write_bytes(path.read_bytes().replace(b"1.2.3.4.5.6.78", b"Quillfeather.1"))
    code = "import sys; from tumordet.datasets.reading import read_scan; read_scan(sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", code, path], check=True, capture_output=True).stderr == b""


@pytest.mark.parametrize("syntax", [uid.JPEGExtended12Bit, uid.MPEG2MPML])
def test_a_compression_without_a_decoder_is_named(tmp_path, syntax):
    dataset = pydicom.dcmread(shipped("JPEG-lossy.dcm"))
    dataset.Modality, dataset.file_meta.TransferSyntaxUID = "MR", syntax
    assert f"compression is not read ({syntax.name}" in refusal(save_dicom(tmp_path, [dataset])[0])


@pytest.mark.parametrize("size", [0, 600])
def test_a_last_file_lost_in_its_header_is_reported_and_leaves_a_gap(tmp_path, size):
    paths = write_dicom(tmp_path, VOLUME, name="IM{}")
    paths[-1].write_bytes(paths[-1].read_bytes()[:size])
    lost, series = find_inputs([tmp_path])
    assert lost.source == str(paths[-1])
    assert series.read().has_gaps


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_a_giant_is_refused_from_its_header(tmp_path, syntax):
    [dataset] = dicom_series(VOLUME[:1], Rows=30000, Columns=30000)
    dataset.file_meta.TransferSyntaxUID = syntax
    assert "30000 x 30000 is over the limit" in refusal(save_dicom(tmp_path, [dataset])[0])


def test_a_series_of_too_many_voxels_is_refused_before_decoding(tmp_path):
    write_dicom(tmp_path, np.tile(VOLUME, (2, 1, 1)), Rows=7000, Columns=7000)
    assert "limit of 400,000,000 voxels" in refusal(tmp_path)


def test_reading_takes_little_more_memory_than_the_voxels(tmp_path):
    volume = np.tile(VOLUME, (5, 5, 6))
    write_dicom(tmp_path, volume)
    read_scan(tmp_path / "0.dcm")
    assert peak_memory(lambda: read_scan(tmp_path)) < 1.3 * volume.nbytes


def test_a_real_oblique_series_with_gaps(real_data):
    scan = read_scan(real_data / "dicom_healthy")
    assert scan.pixels.shape == (20, 384, 274)
    assert (*scan.spacing, scan.geometry.step) == pytest.approx((2 / 3, 0.7, 20 / 3), abs=0.001)
    assert (scan.has_gaps, scan.other_sequence) == (True, None)
