import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from pydicom.data import get_testdata_file

from support.scans import BORN, SAGITTAL, dicom_series, phantom, refusal, said, save_dicom, write_dicom
from tumordet.core.errors import InputError
from tumordet.datasets.reading import find_inputs, read_scan

VOLUME = phantom()[0][:, 16:48, 10:38]
STUDY = {2: "Ax T1", 3: "Ax T2", 4: "Ax FLAIR", 5: "Ax T1 +C", 6: "DWI", 7: "T1 +C MIP"}


def shipped(name):
    return Path(get_testdata_file(name, download=False))


def write_series(folder, number, description, slices=6, **options):
    """Its pixels are `VOLUME + number`, which shows what was read."""
    volume = VOLUME[:slices] + number
    write_dicom(folder, volume, name=f"S{number}I{{}}", number=number, description=description, **options)


def number_read(given, **options):
    return read_scan(given, **options).pixels.min() - VOLUME.min()


@pytest.fixture(scope="module")
def disc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disc")
    for number, description in STUDY.items():
        write_series(folder / "DICOM", number, description)
    write_dicom(folder / "DICOM", VOLUME[:2], name="LOC{}", description="Ax T1 +C", orientation=SAGITTAL)
    shutil.copy(shipped("DICOMDIR"), folder)
    (folder / "viewer").mkdir()
    (folder / "viewer/run.exe").write_bytes(b"MZ" + bytes(500))
    (folder / "viewer/lib.zip").write_bytes(b"PK")
    cv2.imwrite(str(folder / "autorun.bmp"), np.uint8(VOLUME[3] // 8))
    return folder


def test_a_hospital_disc_gives_its_contrast_t1_and_lists_the_rest(disc):
    scan = read_scan(disc)
    np.testing.assert_array_equal(scan.pixels, VOLUME + 5)
    assert (scan.source, scan.other_sequence) == (str(disc / "DICOM"), None)
    assert said(scan.notes) == ('Read series 5 "Ax T1 +C": it is contrast T1, going by its description.',)
    assert said(scan.not_assessed) == (
        'series 2 "Ax T1" (T1, 6 axial images)',
        'series 3 "Ax T2" (T2, 6 axial images)',
        'series 4 "Ax FLAIR" (FLAIR, 6 axial images)',
        'series 5 "Ax T1 +C" (contrast T1, 2 sagittal images)',
        'series 6 "DWI" (DWI, 6 axial images)',
        'series 7 "T1 +C MIP" (a MIP, 6 axial images)',
        "autorun.bmp (not a scan)",
        "viewer/lib.zip (not a scan)",
        "viewer/run.exe (not a scan)",
    )
    assert number_read(disc / "DICOMDIR") == 5


def test_series_overrules_by_number_description_or_uid(disc):
    t2_uid = dicom_series(VOLUME[:1], number=3)[0].SeriesInstanceUID
    assert [number_read(disc, series=wanted) for wanted in ("03", "flair", "ax t1", t2_uid)] == [3, 4, 2, 3]
    scan = read_scan(disc, series="3")
    assert scan.other_sequence == "T2"
    assert "as the series option asks" in str(scan.notes[0])
    assert '"9" matches no series: series 2 "Ax T1"' in refusal(disc, series="9")
    assert '"+C" matches several series' in refusal(disc, series="+C")


def test_a_study_in_sibling_folders_is_told_apart_by_timing_and_agent(tmp_path):
    write_series(tmp_path / "a", 1, "", EchoTime=10, RepetitionTime=500, ContrastBolusAgent="Dotarem", slices=4)
    write_series(tmp_path / "b", 2, "", EchoTime=10, RepetitionTime=500)
    write_series(tmp_path / "c", 3, "", EchoTime=99, RepetitionTime=4000, ContrastBolusAgent="Dotarem")
    scan = read_scan(tmp_path)
    assert scan.source == str(tmp_path / "a")
    assert "TR 500 ms, TE 10 ms) and the contrast agent" in str(scan.notes[0])


def test_of_several_contrast_series_the_original_with_most_slices_wins(tmp_path):
    write_series(tmp_path, 1, "T1 post sag", slices=5, orientation=SAGITTAL)
    write_series(tmp_path, 2, "T1 post sella", slices=3)
    write_series(tmp_path, 3, "T1 post reformat", ImageType=["DERIVED", "SECONDARY"])
    assert number_read(tmp_path) == 1
    assert "Of 3 such series" in str(read_scan(tmp_path).notes[0])


@pytest.mark.parametrize(
    ("description", "other"), [("T2", "T2"), ("T1 pre", "T1 without contrast"), ("T1", None), ("", None)]
)
def test_a_lone_series_is_read_whatever_it_is(tmp_path, description, other):
    write_series(tmp_path, 1, description)
    assert read_scan(tmp_path).other_sequence == other


def test_a_scanned_form_is_never_chosen_over_a_scan(tmp_path):
    write_series(tmp_path, 9, "Request", slices=1, Modality="OT")
    assert number_read(tmp_path) == 9
    write_series(tmp_path, 1, "Head", Modality="CT")
    assert refusal(tmp_path) == f"{tmp_path}: CT, not MRI"
    write_series(tmp_path, 2, "T2")
    assert number_read(tmp_path) == 2
    assert 'series 1 "Head" (CT, not MRI)' in said(read_scan(tmp_path).not_assessed)
    assert "CT, not MRI" in refusal(tmp_path, series="1")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("CT_small.dcm", "CT, not MRI"), ("test-SR.dcm", "SR object, not a scan"), ("liver_1frame.dcm", "SEG object")],
)
def test_other_objects_are_refused(name, cause):
    assert cause in refusal(shipped(name))


def test_two_patients_are_never_merged_even_with_the_same_uids(tmp_path):
    datasets = dicom_series(VOLUME)
    for dataset in datasets[3:]:
        dataset.PatientID = "P2"
    save_dicom(tmp_path, datasets)
    first, second = (found.read() for found in find_inputs([tmp_path]))
    assert (first.source, second.source) == (str(tmp_path), f"{tmp_path}#2")
    np.testing.assert_array_equal([first.pixels, second.pixels], [VOLUME[:3], VOLUME[3:]])
    assert first.patient != second.patient


def test_two_visits_are_two_scans_of_one_patient(tmp_path):
    write_dicom(tmp_path / "a", VOLUME, study=1)
    write_dicom(tmp_path / "b", VOLUME, study=2, PatientName="Spelt^Otherwise")
    first, second = (found.read() for found in find_inputs([tmp_path]))
    assert first.patient == second.patient
    assert read_scan(tmp_path, series=second.native.datasets[0].SeriesInstanceUID).source == str(tmp_path / "b")


def test_a_copy_of_a_series_does_not_double_it(tmp_path):
    write_dicom(tmp_path / "a", VOLUME)
    write_dicom(tmp_path / "a copy", VOLUME)
    scan = read_scan(tmp_path)
    assert (scan.source, len(scan), len(scan.not_assessed)) == (str(tmp_path / "a"), 6, 1)


def test_a_localizer_on_the_same_grid_stays_out(tmp_path):
    write_dicom(tmp_path, VOLUME[:3])
    write_dicom(tmp_path, VOLUME, name="L{}", origin=(0, 0, 50), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    np.testing.assert_array_equal(read_scan(tmp_path).pixels, VOLUME[:3])


def test_rounding_noise_does_not_split_a_series(tmp_path):
    datasets = dicom_series(VOLUME)
    datasets[2].ImageOrientationPatient = [0.999999, 0.0006, 0, -0.0006, 0.999999, 0]
    datasets[3].PixelSpacing = [0.9001, 0.6999]
    save_dicom(tmp_path, datasets)
    assert len(read_scan(tmp_path)) == 6


def test_named_files_join_their_series_and_none_is_left_out(tmp_path):
    write_series(tmp_path, 1, "T1 post")
    write_series(tmp_path, 2, "T2", slices=2)
    assert [len(found.read()) for found in find_inputs(sorted(tmp_path.iterdir()))] == [6, 2]


def test_no_name_or_birth_date_is_repeated(tmp_path):
    write_series(tmp_path, 1, f"T1 post QUILLFEATHER_{BORN}")
    write_series(tmp_path, 2, "T2 Zebedee 14.03.1957")
    scan = read_scan(tmp_path)
    text = " ".join([*said(scan.notes), *said(scan.not_assessed), scan.patient, refusal(tmp_path, series="9")]).lower()
    assert "t1 post *_*" in text
    assert not any(word in text.replace(str(tmp_path).lower(), "") for word in ("quillfeather", "zebedee", "1957"))


def test_a_long_list_of_other_files_is_counted(tmp_path):
    write_dicom(tmp_path, VOLUME)
    for number in range(25):
        (tmp_path / f"{number}.dll").write_bytes(b"MZ")
    assert said(read_scan(tmp_path).not_assessed[19:]) == ("19.dll (not a scan)", "5 more that are not scans")


def test_anonymous_messages_keep_every_warning_and_no_name(tmp_path):
    write_series(tmp_path, 1, 'T1 post "Okonkwo"', ImagesInAcquisition=9)
    write_series(tmp_path, 2, "T1 post Okonkwo", slices=2)
    (tmp_path / "Okonkwo.txt").write_text("a")
    scan = read_scan(tmp_path)
    with pytest.raises(InputError) as raised:
        read_scan(tmp_path, series="Okonkwo 2")
    messages = (*scan.notes, *scan.not_assessed, raised.value.cause)
    assert sum("Okonkwo" in text for text in said(messages)) == 4
    assert said(message.anonymous() for message in messages[1:]) == (
        "The series is incomplete: its headers count 9 images, and it has 6.",
        "series 2 (contrast T1, 2 axial images)",
        "a file (not a scan)",
        "the series option matches no series: series 1 (contrast T1, 6 axial images); "
        "series 2 (contrast T1, 2 axial images)",
    )
    assert str(messages[0].anonymous()).endswith("can choose another: series 2.")
    assert "Okonkwo" not in repr([message.anonymous() for message in messages])


@pytest.mark.parametrize(
    ("description", "tags"),
    [
        ("T1 post", {"ImageType": ["ORIGINAL", "PRIMARY", "P", "ND"]}),
        ("T1 post", {"ComplexImageComponent": "IMAGINARY"}),
        ("Images", {"EchoTime": 20, "RepetitionTime": 28}),
        ("t1_vibe_dixon_KM_F", {}),
        ("T1 dyn +C", {}),
        ("T1 senza mdc", {}),
        ("T1 C-", {}),
    ],
)
def test_a_later_and_longer_series_of_another_kind_does_not_win(tmp_path, description, tags):
    write_series(tmp_path, 1, "T1 post", slices=4)
    write_series(tmp_path, 2, description, ContrastBolusAgent="Gadovist", **tags)
    assert number_read(tmp_path) == 1


def test_a_series_that_repeats_its_places_loses_to_a_plain_one(tmp_path):
    write_series(tmp_path, 1, "T1 post", slices=4)
    for time in (1, 2):
        write_dicom(tmp_path, VOLUME, name=f"T{time}I{{}}", number=2, InstanceNumber=time)
    assert number_read(tmp_path) == 1


def test_magnitude_is_picked_out_of_a_series_that_holds_its_phase_too(tmp_path):
    write_dicom(tmp_path, VOLUME + 9, name="P{}", number=1, ImageType=["ORIGINAL", "PRIMARY", "PHASE MAP", "P", "FFE"])
    write_series(tmp_path, 1, "T1 post", ImagesInAcquisition=12)
    assert (number_read(tmp_path), read_scan(tmp_path).has_gaps) == (1, False)


def test_a_lone_mip_subtraction_or_mosaic_is_named(tmp_path):
    def lone(value, slices=6):
        write_series(tmp_path / value, 1, "T1 post", slices, ImageType=["DERIVED", "PRIMARY", value])
        return read_scan(tmp_path / value)

    mip, subtraction, mosaic = lone("MIP"), lone("SUB"), lone("MOSAIC", 1)
    assert (mip.other_sequence, mip.geometry) == ("a MIP", None)
    assert (subtraction.other_sequence, subtraction.geometry.step) == ("a subtraction", 4)
    assert (mosaic.other_sequence, mosaic.geometry) == ("a mosaic", None)
    assert "mosaic" in str(mosaic.not_mri)


def split_by_uid(datasets, pieces, renumber=False):
    for index, dataset in enumerate(datasets):
        dataset.SeriesInstanceUID = f"1.2.{dataset.SeriesNumber}.{index * pieces // len(datasets)}"
        dataset.SeriesNumber = 100 * dataset.SeriesNumber + index if renumber else dataset.SeriesNumber
    return datasets


@pytest.mark.parametrize(("pieces", "renumber"), [(6, False), (6, True), (2, False)])
def test_a_volume_with_many_series_uids_is_joined_and_kept_apart_from_its_repeat(tmp_path, pieces, renumber):
    paths = save_dicom(tmp_path, split_by_uid(dicom_series(VOLUME + 2, number=2), pieces, renumber)[::-1])
    [named] = find_inputs(paths)
    np.testing.assert_array_equal(named.read().pixels, VOLUME + 2)
    save_dicom(tmp_path, split_by_uid(dicom_series(VOLUME + 1, number=1), pieces, renumber), "earlier{}")
    scan = read_scan(tmp_path)
    np.testing.assert_array_equal(scan.pixels, VOLUME + 2)
    assert f"{pieces} series UIDs" in str(scan.notes[1])
    assert (scan.has_gaps, len(scan.not_assessed)) == (False, 1)


def test_two_acquisitions_half_a_slice_apart_are_not_interleaved(tmp_path):
    write_series(tmp_path, 1, "T1 post")
    write_series(tmp_path, 2, "T1 post", origin=(-28, -43, 12), SeriesNumber=1)
    assert len(read_scan(tmp_path)) == 6


def test_one_of_many_slices_that_cannot_be_joined_is_incomplete(tmp_path):
    save_dicom(tmp_path, split_by_uid(dicom_series(VOLUME, ImagePositionPatient=None), 6))
    scan = read_scan(tmp_path)
    assert (len(scan), scan.has_gaps) == (1, True)
    assert "of 6 like it" in str(scan.notes[-1])


@pytest.mark.parametrize(("slices", "incomplete"), [(6, False), (3, True), (1, True)])
def test_a_half_copied_series_is_incomplete_even_if_copied_twice(tmp_path, slices, incomplete):
    for folder in "ab":
        write_series(tmp_path / folder, 1, "T1 post", slices, ImagesInAcquisition=6)
    assert read_scan(tmp_path).has_gaps == incomplete


def test_pydicoms_own_disc():
    found = list(find_inputs([shipped("DICOMDIR").parent / "98892003"]))
    assert len(found) == len({one.source for one in found}) == 3
    assert all(one.read().pixels.shape[1:] == (16, 16) for one in found)
