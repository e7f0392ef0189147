import highdicom as hd
import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.sr.codedict import codes

from support.labelled import DISC, by_source, faults, only_mask, put, truths, volume_of
from support.scans import SPACING, dicom_series, phantom, save_dicom, write_dicom, write_nifti
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.discovery.pairing import person_in
from tumordet.datasets.labelled.masks.alignment import aligned
from tumordet.datasets.labelled.reading import read_sets
from tumordet.datasets.scan import Geometry

VOLUME, MASK = phantom(lesion_slices=(1, 2))


@pytest.mark.parametrize(
    ("name", "person"),
    [
        ("gbm01b_t1c.nii.gz", "gbm01"),
        ("sub-07/ses-2/anat/sub-07_ses-2_ce-gad_T1w.nii.gz", "sub-07"),
        ("BraTS-GLI-00012-001/BraTS-GLI-00012-001-t1c.nii.gz", "BraTS-GLI-00012"),
        ("imagesTr/case_004_0000.nii.gz", "case_004"),
        ("p3/visit2/t1ce.nii", "p3"),
        ("p3_followup.nii", "p3"),
        ("smith/image.nii", "smith"),
    ],
)
def test_the_person_in_a_name(name, person):
    assert person_in(name) == person


def test_a_case_with_several_sequences_and_padding(tmp_path):
    padded = VOLUME * (np.arange(6) < 5)[:, None, None]
    for sequence in ("t1", "t1ce", "t2", "flair"):
        write_nifti(tmp_path / f"c1/c1_{sequence}.nii.gz", padded)
    write_nifti(tmp_path / "c1/c1_seg.nii.gz", MASK * np.uint8(4))
    write_nifti(tmp_path / "c1/c1_brain_mask.nii.gz", (VOLUME > 0).astype(np.uint8))
    write_nifti(tmp_path / "glioma/c2_t1ce.nii.gz", VOLUME)
    found = truths(tmp_path)
    assert list(found) == ["c1/c1_t1ce.nii.gz"]
    assert [truth.label for truth in found["c1/c1_t1ce.nii.gz"]] == ["no_tumor", "tumor", "tumor"] + ["no_tumor"] * 2
    assert "glioma/c2_t1ce.nii.gz" in read_sets([tmp_path]).unlabelled


@pytest.mark.parametrize("axes", ["LPS", "RAI", "SAL"])
def test_a_nifti_mask_in_any_axis_order_lands_on_nifti_and_dicom(tmp_path, axes):
    write_nifti(tmp_path / "a/imagesTr/c_1_0000.nii.gz", VOLUME)
    write_dicom(tmp_path / "b/c_1/dicom", VOLUME)
    for name in ("a/labelsTr/c_1.nii.gz", "b/c_1/mask.nii.gz"):
        write_nifti(tmp_path / name, MASK.astype(np.uint8), axes=axes)
        assert np.array_equal(only_mask(tmp_path / name[0]), MASK)


def test_a_mask_saved_without_the_affine_is_refused(tmp_path):
    write_nifti(tmp_path / "c1.nii", VOLUME)
    nibabel.Nifti1Image(MASK.T.astype(np.uint8), np.eye(4)).to_filename(tmp_path / "c1_mask.nii")
    with pytest.raises(InputError, match=r"c1_mask.nii: .*c1.nii: it lies elsewhere in patient space"):
        only_mask(tmp_path)


@given(st.integers(0, 999), st.sampled_from([1, 3]), st.sampled_from([1, 3]))
def test_a_coarser_mask_on_an_oblique_grid_repeats_its_voxels(seed, deep, wide):
    random = np.random.default_rng(seed)
    onward, down, across = np.linalg.qr(random.normal(size=(3, 3)))[0] * [[2], [SPACING[0]], [SPACING[1]]]
    mask = random.random((3, 5, 4)) < 0.2
    expected = mask.repeat(deep, 0).repeat(wide, 2)
    fine = Geometry(np.arange(3 * deep)[:, None] * onward, down, across, 2)
    coarse = Geometry(fine.origins[deep // 2 :: deep] + wide // 2 * across, down, across * wide, 2 * deep)
    assert np.array_equal(aligned(mask, coarse, expected.shape, fine), expected)


def write_seg(path, images, numbers, kind="BINARY"):
    segments = [
        hd.seg.SegmentDescription(number, label, codes.SCT.Tissue, codes.SCT.Neoplasm, "MANUAL")
        for number, label in enumerate(("Enhancing tumour", "Edema"), 1)
    ]
    seg = hd.seg.Segmentation(images, numbers, kind, segments, hd.UID(), 99, hd.UID(), 1, "maker", "model", "1", "1")
    seg.save_as(path)


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_seg_labels_the_series_it_was_drawn_on(tmp_path, kind):
    numbers = MASK.astype(np.uint8)
    numbers[4, 60:70, 40:50] = 2
    drawn_on = dicom_series(VOLUME, description="T1", number=3, SliceThickness=4)
    save_dicom(tmp_path / "study/3", drawn_on[::-1], "IM{}")
    write_dicom(tmp_path / "study/5", VOLUME)
    write_seg(tmp_path / "outline.dcm", drawn_on, numbers, kind)
    assert by_source("label", tmp_path) == {"study/3": "tumor"}
    assert np.array_equal(only_mask(tmp_path), MASK)


def test_a_seg_without_its_series_is_named(tmp_path):
    write_seg(tmp_path / "outline.dcm", dicom_series(VOLUME, SliceThickness=4), MASK.astype(np.uint8))
    assert faults(tmp_path) == ["outline.dcm: the series it was drawn on is not here"]


def test_dicom_studies_are_grouped_by_a_patient_who_is_not_named(tmp_path):
    for folder, patient, study in (("a", "Anna", 1), ("b", "Anna", 2), ("c", "Carl", 1)):
        write_dicom(tmp_path / "healthy" / folder, VOLUME, patient=patient, study=study)
    people = by_source("person", tmp_path)
    assert people["healthy/a"] == people["healthy/b"] != people["healthy/c"]
    assert "Anna" not in people["healthy/a"]
    assert [truth.label for truth in truths(tmp_path)["healthy/a"]] == ["no_tumor"] * 6


def test_a_name_spelt_otherwise_at_the_next_visit_is_the_same_person(tmp_path):
    for study, name in enumerate(("Müller^Anna", "MUELLER^ANNA"), 1):
        folder = tmp_path / "healthy" / f"visit{study}"
        write_dicom(folder, VOLUME, study=study)
        for path in folder.iterdir():
            image = pydicom.dcmread(path)
            image.SpecificCharacterSet, image.PatientID, image.PatientName = "ISO_IR 192", "4711", name
            image.save_as(path)
    assert len(set(by_source("person", tmp_path).values())) == 1


def test_dicom_slices_with_picture_masks(tmp_path):
    write_dicom(tmp_path / "images", VOLUME[:2])
    put(tmp_path / "masks/1.png", DISC)
    assert np.array_equal(only_mask(tmp_path), DISC[None])


def test_the_real_volumes(real_data):
    labelled = read_sets([real_data / "volumes"])
    assert [scan.person for scan in labelled.scans] == [f"gbm0{number // 2}" for number in range(2, 12)]
    assert labelled.unlabelled == ["glioma_native_t1c.nii.gz"]
    scan, known = labelled.scans[0].load()
    stored = np.asarray(nibabel.load(real_data / "volumes/gbm01a_mask.nii.gz").dataobj)
    assert np.array_equal(scan.native.on_grid(volume_of(scan, known)), stored > 0)
    assert len(known) == 20
