"""nnU-Net, the Decathlon and BIDS."""

import nibabel
import numpy as np
import pytest

from support.labelled import DISC, PIXELS, by_source, faults, only_mask, put, truths
from support.scans import nifti_image, phantom, write_nifti
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.reading import read_sets

VOLUME, MASK = phantom(lesion_slices=(1, 2))
OEDEMA = np.roll(MASK, 30, axis=1)
BRATS = (MASK * 3 + OEDEMA).astype(np.uint8)
CHANNELS = {"0": "FLAIR", "1": "T1w", "2": "t1gd", "3": "T2w"}


def channel_read(path):
    (scan,) = read_sets([path]).scans
    return int(scan.load()[0].pixels.max()) - int(VOLUME.max())


def write_set(folder, layout, channels=CHANNELS):
    """Each channel is brighter by its number."""
    write_nifti(folder / "labelsTr/BRATS_001.nii.gz", BRATS)
    if layout == "nnunet":
        for channel in range(4):
            write_nifti(folder / f"imagesTr/BRATS_001_000{channel}.nii.gz", VOLUME + channel)
        labels = {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": 3}
        description = {"channel_names": channels, "labels": labels}
    else:
        images = [nifti_image(VOLUME + channel) for channel in range(4)]
        stacked = nibabel.Nifti1Image(np.stack([one.dataobj for one in images], -1), images[0].affine)
        stacked.to_filename(put(folder / "imagesTr/BRATS_001.nii.gz", b""))
        labels = {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"}
        description = {"modality": channels, "labels": labels}
    if channels:
        put(folder / "dataset.json", description)
    return folder


@pytest.mark.parametrize(("layout", "core"), [("nnunet", "Tumor core"), ("decathlon", "[2, Enhancing tumour]")])
def test_the_contrast_t1_is_read_unless_the_user_chooses(tmp_path, layout, core):
    folder = write_set(tmp_path / "set", layout)
    labelled = read_sets([folder])
    assert (labelled.scans[0].person, labelled.unlabelled, labelled.unread) == ("BRATS_001", [], [])
    assert channel_read(folder) == 2
    assert np.array_equal(only_mask(folder), MASK | OEDEMA)
    for channel, number in (("flair", 0), ("3", 3), ("T1ce", 2)):
        choices = put(tmp_path / "core.yaml", f"path: set\nchannel: {channel}\ntumor_labels: {core}")
        assert channel_read(choices) == number
    assert np.array_equal(only_mask(choices), MASK)
    assert choices in read_sets([choices]).scans[0].files


@pytest.mark.parametrize("name", ["T1ce", "T1c", "ceT1", "T1+C", "T1 post-contrast", "t1_gad", "T1wCE"])
def test_names_of_the_contrast_channel(tmp_path, name):
    for channel in range(2):
        put(tmp_path / f"imagesTr/case_000{channel}.png", PIXELS)
    put(tmp_path / "labelsTr/case.png", DISC.astype(np.uint8))
    put(tmp_path / "dataset.json", {"channel_names": {"0": "T1", "1": name}, "labels": {"background": 0, "glioma": 1}})
    assert by_source("label", tmp_path) == {"imagesTr/case_0001.png": "glioma"}


@pytest.mark.parametrize("layout", ["nnunet", "decathlon"])
@pytest.mark.parametrize("channels", [None, CHANNELS | {"2": "MR"}])
def test_a_channel_is_never_guessed(tmp_path, layout, channels):
    with pytest.raises(InputError, match="set `channel` in"):
        truths(write_set(tmp_path, layout, channels))
    put(tmp_path / "tumordet.yaml", "channel: 1")
    assert channel_read(tmp_path) == 1


def test_a_manifest_chooses_its_own_channel(tmp_path):
    write_set(tmp_path, "nnunet", CHANNELS | {"2": "MR"})
    put(tmp_path / "m.csv", "path,mask\nimagesTr/BRATS_001_0003.nii.gz,labelsTr/BRATS_001.nii.gz")
    assert channel_read(tmp_path) == 3


def test_a_case_that_lacks_the_channel_is_named(tmp_path):
    (write_set(tmp_path, "nnunet") / "imagesTr/BRATS_001_0002.nii.gz").unlink()
    assert faults(tmp_path)[0] == "imagesTr/BRATS_001_0000.nii.gz: this case has no file for channel 2"


def test_brats_by_sequence_and_value(tmp_path):
    for at, sequence in enumerate(("t1", "t1ce", "flair")):
        write_nifti(tmp_path / f"c1/c1_{sequence}.nii", VOLUME + at)
    write_nifti(tmp_path / "c1/c1_seg.nii", BRATS)
    write_nifti(tmp_path / "c2/c2_flair.nii", VOLUME)
    write_nifti(tmp_path / "c2/c2_seg.nii", OEDEMA)
    put(tmp_path / "tumordet.yaml", "channel: FLAIR\ntumor_labels: [3]")
    assert channel_read(tmp_path) == 2
    assert np.array_equal(only_mask(tmp_path), MASK)
    assert "c2/c2_flair.nii" in read_sets([tmp_path]).unlabelled  # oedema alone does not clear a scan
    put(tmp_path / "tumordet.yaml", "channel: t1")
    assert faults(tmp_path) == ["c2/c2_seg.nii: this case has no file for channel t1"]
    put(tmp_path / "tumordet.yaml", "tumor_labels: [1, 4]")
    assert faults(tmp_path) == ["tumordet.yaml: tumor_labels lists '4', which matches nothing in the set"]


@pytest.mark.parametrize(
    ("contrast", "mask"),
    [
        ("ce-gadolinium_T1w", "derivatives/manual/sub-01/ses-2/anat/sub-01_ses-2_space-orig_label-tumor_mask"),
        ("run-2_T1w", "derivatives/labels/sub-01/ses-2/anat/sub-01_ses-2_dseg"),
        ("T1ce", "sub-01/ses-2/anat/sub-01_ses-2_label-lesion_roi"),
    ],
)
def test_bids(tmp_path, contrast, mask):
    put(tmp_path / "dataset_description.json", {"Name": "synthetic"})
    put(tmp_path / "participants.tsv", "participant_id\tgroup\nsub-01\tMeningioma I\nsub-02\tcontrol\nsub-03\tglioma\n")
    scan = f"sub-01/ses-2/anat/sub-01_ses-2_{contrast}"
    if "run" in contrast:
        put(tmp_path / f"{scan}.json", {"ContrastBolusIngredient": "GADOLINIUM"})
    others = ["sub-01/ses-2/anat/sub-01_ses-2_T1w", "sub-01/ses-2/anat/sub-01_ses-2_FLAIR"]
    others += ["sub-01/ses-1/anat/sub-01_ses-1_T1w", "sub-02/anat/sub-02_T1w", "sub-02/anat/sub-02_T2w"]
    others += ["sub-03/anat/sub-03_T1w", "derivatives/fmriprep/sub-02/anat/sub-02_desc-preproc_T1w"]
    for name in (scan, *others):
        write_nifti(tmp_path / f"{name}.nii.gz", VOLUME)
    write_nifti(tmp_path / f"{mask}.nii.gz", MASK)
    for name in ("dseg", "desc-brain_mask", "label-GM_probseg", "space-MNI152_label-tumor_mask"):
        write_nifti(tmp_path / f"derivatives/fmriprep/sub-02/anat/sub-02_{name}.nii.gz", VOLUME > 0)
    assert {(one.source, one.label, one.person) for one in read_sets([tmp_path]).scans} == {
        (f"{scan}.nii.gz", "meningioma", "sub-01"),
        ("sub-02/anat/sub-02_T1w.nii.gz", "no_tumor", "sub-02"),
    }
    assert [one.index for one in truths(tmp_path)[f"{scan}.nii.gz"] if one.regions] == [1, 2]
    write_nifti(tmp_path / "derivatives/unet/sub-01/ses-2/anat/sub-01_ses-2_label-tumor_mask.nii.gz", MASK)
    assert "outlines the same scan as" in faults(tmp_path)[0]


def test_bids_masks_are_chosen_by_their_label(tmp_path):
    write_nifti(tmp_path / "sub-01/anat/sub-01_T1w.nii", VOLUME)
    for label, mask in (("tumor", MASK), ("edema", OEDEMA)):
        write_nifti(tmp_path / f"derivatives/sub-01/anat/sub-01_label-{label}_mask.nii", mask)
    assert np.array_equal(only_mask(tmp_path), MASK)
    put(tmp_path / "tumordet.yaml", "tumor_labels: [tumor, edema]")
    assert np.array_equal(only_mask(tmp_path), MASK | OEDEMA)


def test_a_scan_without_a_mask_is_tumour_free_only_if_its_name_says_so(tmp_path):
    free = ["healthy_01_T1.nii", "no_tumor-3.nii", "normal2.nii", "p4_tumour_free.nii"]
    unsaid = ["abnormal_5.nii", "control_6.nii", "no_7.nii", "not_healthy_8.nii", "p9.nii", "p10_normal.nii"]
    for name in ("p1.nii", *free, *unsaid):
        write_nifti(tmp_path / name, VOLUME)
    write_nifti(tmp_path / "p1_mask.nii", MASK)
    assert by_source("label", tmp_path) == {"p1.nii": "tumor"} | dict.fromkeys(free, "no_tumor")
    assert read_sets([tmp_path]).unlabelled == unsaid
    write_nifti(tmp_path / "normal2_mask.nii", MASK)
    assert by_source("label", tmp_path) == {"p1.nii": "tumor", "normal2.nii": "tumor"}


def test_the_real_heads(real_data):
    labels = list(by_source("label", real_data / "heads").values())
    assert (labels.count("no_tumor"), labels.count("tumor")) == (9, 10)
