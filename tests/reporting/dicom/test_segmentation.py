import gzip
import io
import shutil
import subprocess
import warnings

import cv2
import highdicom as hd
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from support.exports import dicom, itk_lesions, outputs, seg_lesions, turned, two_lesions
from support.scans import SAGITTAL, dicom_series, enhanced_dicom, phantom, save_dicom


def read_seg(files):
    return hd.seg.segread(io.BytesIO(files[".seg.dcm"]))


def by_source(files, datasets):
    uids = [dataset.SOPInstanceUID for dataset in datasets]
    return read_seg(files).get_pixels_by_source_instance(
        uids, combine_segments=True, assert_missing_frames_are_empty=True
    )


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
    (group,) = hd.sr.srread(io.BytesIO(files[".sr.dcm"])).content.get_volumetric_roi_measurement_groups()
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
    assert list(files) == [".labels.tif", ".mask.tif"] and said in notes[0]
    pages = cv2.imdecodemulti(np.frombuffer(files[".mask.tif"], np.uint8), cv2.IMREAD_UNCHANGED)[1]
    assert np.array_equal(pages, mask * 255)


def test_a_missing_slice_leaves_a_true_seg_or_none_with_the_reason(tmp_path):
    datasets = dicom_series(two_lesions()[0][[0, 0, 1, 2, 3, 4, 5]])
    save_dicom(tmp_path / "outside", datasets[:1] + datasets[2:])
    result, files, notes = outputs(tmp_path / "outside", nifti=True)
    (tmp_path / "a.nii.gz").write_bytes(files[".converted.labels.nii.gz"])
    seg, nifti = seg_lesions(files[".seg.dcm"]), itk_lesions(tmp_path / "a.nii.gz")
    for lesion in result.lesions:
        assert seg[lesion.number][0] == pytest.approx(lesion.volume_ml, abs=0.001)
        assert np.hstack(nifti[lesion.number]) == pytest.approx(np.hstack(seg[lesion.number]), abs=0.001)
    assert len(result.lesions) == 2 and "blank slices" in notes[0]

    save_dicom(tmp_path / "inside", datasets[:4] + datasets[5:])
    _, files, notes = outputs(tmp_path / "inside", nifti=True)
    assert list(files) == [".labels.tif", ".mask.tif"] and all("missing from a lesion" in note for note in notes)


@pytest.mark.parametrize(("shift", "said"), [((0, 0.9, 0), "shifted"), ((0, 0, 0.3), "unevenly")])
def test_slices_off_a_square_grid_get_no_seg(tmp_path, shift, said):
    datasets = dicom_series(two_lesions()[0])
    for index, dataset in enumerate(datasets):
        moved = np.add(dataset.ImagePositionPatient, np.multiply(shift, index ** (1 + bool(shift[2]))))
        dataset.ImagePositionPatient = moved.round(3).tolist()
    save_dicom(tmp_path, datasets)
    _, files, notes = outputs(tmp_path, nifti=True, rtstruct=True)
    assert ".seg.dcm" not in files and {".mask.tif", ".rtstruct.dcm"} <= set(files) and said in notes[-1]
    if said == "shifted":
        image = nibabel.Nifti1Image.from_bytes(gzip.decompress(files[".converted.mask.nii.gz"]))
        assert (image.affine @ (0, 0, 5, 1))[:3] * (-1, -1, 1) == pytest.approx(datasets[5].ImagePositionPatient)
        assert image.header["qform_code"] == 0


@pytest.mark.parametrize(
    ("character_set", "text"), [("ISO_IR 100", "Schädel"), ("ISO_IR 144", "Череп"), (["", "ISO 2022 IR 87"], "山田")]
)
def test_text_from_the_source_stays_the_same_text(tmp_path, character_set, text):
    code = pydicom.Dataset()
    code.update({"CodeValue": "X1", "CodingSchemeDesignator": "99L", "CodeMeaning": text})
    tags = dict.fromkeys(("PatientName", "ReferringPhysicianName", "StudyDescription"), text)
    save_dicom(
        tmp_path, dicom_series(phantom()[0], SpecificCharacterSet=character_set, ProcedureCodeSequence=[code], **tags)
    )
    with warnings.catch_warnings(
        action="error", category=UserWarning
    ):  # highdicom would quote a name that has no caret
        files = outputs(tmp_path, rtstruct=True)[1]
    assert len(files) == 3
    for written in map(dicom, files.values()):
        assert (
            {str(written[keyword].value) for keyword in tags}
            == {written.ProcedureCodeSequence[0].CodeMeaning}
            == {text}
        )


@pytest.mark.parametrize("lesion_slices", [(), (2, 3)])
def test_every_group_of_the_sr_has_a_segment_and_the_answer_stands_beside_them(tmp_path, lesion_slices):
    save_dicom(tmp_path, dicom_series(phantom(lesion_slices=lesion_slices)[0]))
    result, files, _ = outputs(tmp_path)
    containers = {item.ConceptNameCodeSequence[0].CodeMeaning: item for item in dicom(files[".sr.dcm"]).ContentSequence}
    (group,) = containers["Imaging Measurements"].ContentSequence
    assert "Referenced Segment" in [item.ConceptNameCodeSequence[0].CodeMeaning for item in group.ContentSequence]
    answer = [item.ConceptCodeSequence[0].CodeValue for item in containers["Qualitative Evaluations"].ContentSequence]
    assert answer == [result.label, result.confidence]


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
@pytest.mark.parametrize("lesion_slices", [(), (2, 3)])
def test_dciodvfy_finds_no_error(tmp_path, lesion_slices):
    save_dicom(tmp_path / "study", dicom_series(phantom(lesion_slices=lesion_slices)[0], orientation=turned(9, 5, 0)))
    for ending, content in outputs(tmp_path / "study", rtstruct=True)[1].items():
        (tmp_path / ending).write_bytes(content)
        said = subprocess.run(["dciodvfy", tmp_path / ending], capture_output=True, text=True).stderr
        assert said and [line for line in said.splitlines() if "Error" in line] == [], ending
