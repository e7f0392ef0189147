import gzip
import io

import cv2
import highdicom as hd
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from support.fakes import fake_detector
from support.phantoms import answer, axial_scan, patch, prediction
from support.scans import NAME, SAGITTAL, dicom_series, enhanced_dicom, nifti_image, phantom, save_dicom
from tumordet.datasets.reading import read_scan
from tumordet.reporting.masks import mask_files, mask_volume


def outputs(source, **options):
    detector, scan = fake_detector(), read_scan(source, **options)
    result = detector.predict(scan)
    return result, *mask_files(scan, result, detector.info)


def two_lesions():
    """The volume, and each voxel's lesion number."""
    volume, mask = phantom(rows=95, columns=81)
    volume[1:3, 60:66, 50:58] = volume.max()
    numbers = mask.astype(np.uint8)
    numbers[1:3, 60:66, 50:58] = 2
    return volume, numbers


def read_seg(files):
    return hd.seg.segread(io.BytesIO(files[".seg.dcm"]))


def by_source(files, datasets):
    uids = [dataset.SOPInstanceUID for dataset in datasets]
    return read_seg(files).get_pixels_by_source_instance(
        uids, combine_segments=True, assert_missing_frames_are_empty=True
    )


@pytest.mark.parametrize("axes", ["LPS", "RAS", "PIL", "SRA"])
def test_a_nifti_mask_lies_on_the_inputs_grid(tmp_path, axes):
    volume, mask = phantom()
    image = nifti_image(volume.astype(np.float32), axes=axes)
    image.set_qform(image.affine, code=1)
    image.set_sform(image.affine + np.eye(4, k=3), code=4)
    image.header["descrip"] = image.header["db_name"] = NAME[:12]
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", NAME.encode()))
    image.to_filename(tmp_path / "a.nii")
    result, files, _ = outputs(tmp_path / "a.nii")
    content = gzip.decompress(files[".mask.nii.gz"])
    written = nibabel.Nifti1Image.from_bytes(content)
    assert written.get_data_dtype() == np.uint8 and NAME[:12].encode() not in content
    assert np.array_equal(written.dataobj, nifti_image(mask, axes=axes).dataobj)
    assert np.allclose(written.get_sform(), image.get_sform()) and np.allclose(written.get_qform(), image.get_qform())
    assert (written.header["qform_code"], written.header["sform_code"]) == (1, 4)
    assert written.header.get_zooms() == image.header.get_zooms()
    assert (result.lesions[0].side, result.lesions[0].volume_ml) == ("right", round(mask.sum() * 0.9 * 0.7 * 4e-3, 3))


@pytest.mark.parametrize("options", [{}, {"step": -4.0}, {"orientation": SAGITTAL}])
def test_a_seg_is_read_back_by_source_uid(tmp_path, options):
    volume, numbers = two_lesions()
    datasets = dicom_series(volume, SliceThickness=4, **options)
    save_dicom(tmp_path, [datasets[index] for index in (3, 0, 5, 1, 4, 2)])
    _, files, notes = outputs(tmp_path)
    assert not notes and np.array_equal(by_source(files, datasets), numbers)
    assert read_seg(files).get_segment_description(2).segment_label == "Lesion 2: glioma"


@pytest.mark.parametrize("per_frame", [False, True])
def test_a_seg_of_a_multi_frame_file_follows_its_frames(tmp_path, per_frame):
    volume, numbers = two_lesions()
    order = [4, 1, 0, 5, 3, 2]
    dataset = enhanced_dicom(volume, order=order)
    if per_frame:
        for group in dataset.PerFrameFunctionalGroupsSequence:
            group.update(dataset.SharedFunctionalGroupsSequence[0])
        dataset.SharedFunctionalGroupsSequence = [pydicom.Dataset()]
    _, files, _ = outputs(save_dicom(tmp_path, [dataset])[0])
    found = read_seg(files).get_pixels_by_source_frame(
        dataset.SOPInstanceUID, range(1, 7), combine_segments=True, assert_missing_frames_are_empty=True
    )
    assert np.array_equal(found, numbers[order])


def test_the_sr_measures_each_segment(tmp_path):
    volume, numbers = two_lesions()
    save_dicom(tmp_path, dicom_series(volume))
    result, files, _ = outputs(tmp_path)
    report, seg = hd.sr.srread(io.BytesIO(files[".sr.dcm"])), read_seg(files)
    groups = report.content.get_volumetric_roi_measurement_groups()
    assert report.StudyInstanceUID == seg.StudyInstanceUID and len(groups) == 2
    for number, (group, side) in enumerate(zip(groups, (codes.SCT.Right, codes.SCT.Left), strict=True), 1):
        assert group.get_measurements(codes.SCT.Volume)[0].value == pytest.approx(
            (numbers == number).sum() * 0.9 * 0.7 * 4e-3, abs=1e-3
        )
        assert group.get_measurements(codes.SCT.Diameter)[0].value == result.lesions[number - 1].diameter_mm
        assert group.finding_sites[0].laterality == side
        assert group.referenced_segment.referenced_sop_instance_uid == seg.SOPInstanceUID
        assert group.tracking_uid == seg.get_segment_description(number).tracking_uid


def test_with_nothing_found_the_seg_is_empty_and_both_files_give_the_answer(tmp_path):
    datasets = dicom_series(phantom(lesion_slices=())[0], description="T2 FLAIR")
    save_dicom(tmp_path, datasets)
    _, files, _ = outputs(tmp_path)
    (group,) = hd.sr.srread(io.BytesIO(files[".sr.dcm"])).content.get_image_measurement_groups()
    assert not by_source(files, datasets).any()
    assert read_seg(files).get_segment_description(1).segment_label == "Indeterminate (empty)"
    assert [item.value.value for item in group.get_qualitative_evaluations()] == ["indeterminate", "low"]


@pytest.mark.filterwarnings("ignore:Invalid value for VR DA")
@pytest.mark.parametrize(
    "tags",
    [
        dict.fromkeys(
            ["PatientName", "PatientBirthDate", "PatientSex", "StudyID", "AccessionNumber", "SliceThickness"]
        ),
        {"PatientBirthDate": "00000000", "PatientSex": "U", "StudyTime": ""},
        {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Zoë"},
    ],
)
def test_headers_as_scanners_and_anonymisers_leave_them(tmp_path, tags):
    volume, mask = phantom()
    datasets = dicom_series(volume, **tags)
    datasets[2].ImageOrientationPatient = [1, 1e-7, 0, 0, 1, 0]
    save_dicom(tmp_path, datasets)
    _, files, notes = outputs(tmp_path)
    assert not notes and np.array_equal(by_source(files, datasets), mask)
    assert read_seg(files).PatientName == (datasets[0].get("PatientName") or "")


def test_a_lone_dicom_slice_gets_a_seg(tmp_path):
    volume, mask = phantom()
    datasets = dicom_series(volume[3:4])
    assert np.array_equal(by_source(outputs(save_dicom(tmp_path, datasets)[0])[1], datasets), mask[3:4])


@pytest.mark.parametrize(
    ("lacking", "said"), [("FrameOfReferenceUID", "FrameOfReferenceUID"), ("PixelSpacing", "place")]
)
def test_where_no_seg_can_be_made_the_reason_and_a_picture_mask_are_given(tmp_path, lacking, said):
    volume, mask = phantom()
    save_dicom(tmp_path, dicom_series(volume, **{lacking: None}))
    _, files, notes = outputs(tmp_path)
    assert list(files) == [".mask.tif"] and said in notes[0]
    pages = cv2.imdecodemulti(np.frombuffer(files[".mask.tif"], np.uint8), cv2.IMREAD_UNCHANGED)[1]
    assert np.array_equal(pages, mask * 255)


def test_findings_set_aside_are_in_no_mask():
    result = answer(axial_scan(), {index: prediction(patch()) for index in (3, 4, 5, 12)})
    assert list(np.flatnonzero(mask_volume(result).any((1, 2)))) == [3, 4, 5]
    assert np.array_equal(mask_volume(result)[4], patch())
