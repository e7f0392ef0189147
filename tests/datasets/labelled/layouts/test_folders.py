import cv2
import numpy as np
import pytest

from support.labelled import DISC, DISC_BOX, PIXELS, by_source, faults, put, rectangle, truths
from tumordet.core.errors import InputError
from tumordet.datasets.labelled.names import class_name
from tumordet.datasets.labelled.reading import read_sets

EMPTY = np.zeros_like(DISC)


@pytest.mark.parametrize(
    ("spellings", "name"),
    [
        (["notumor", "no_tumor", "No Tumor", "no", "healthy", "tumor_free", "Non-Tumour", "NORMAL_scans"], "no_tumor"),
        (["Glioma", "glioma_tumor", "GliomaTumor", " gliomas ", "brain_glioma"], "glioma"),
        (["yes", "Tumour", "Brain Tumor"], "tumor"),
        (["Low-grade glioma", "low_grade_glioma_tumor"], "low_grade_glioma"),
        (["", "?", "Unknown", "None", "indeterminate"], None),
    ],
)
def test_spellings_of_a_class(spellings, name):
    assert {class_name(text) for text in spellings} == {name}


def test_class_folders_keep_their_split_and_pass_over_litter(tmp_path):
    expected = {
        "Testing/Glioma/a.JPG": ("glioma", 1),
        "Testing/No Tumor/a.png": ("no_tumor", 1),
        "Training/glioma_tumor/a.jpg": ("glioma", 0),
        "Training/notumor/é.png": ("no_tumor", 0),
        "Training/schwannoma/a.png": ("schwannoma", 0),
    }
    for name in (*expected, "Training/unlabelled/b.png", "stray.png"):
        put(tmp_path / name)
    for name in ("Testing/Glioma/._a.JPG", "__MACOSX/Testing/Glioma/a.JPG", ".DS_Store", "Testing/Glioma/Thumbs.db"):
        put(tmp_path / name, b"litter")
    labelled = read_sets([tmp_path])
    assert {scan.source: (scan.label, scan.fold) for scan in labelled.scans} == expected
    assert labelled.classes == ["glioma", "schwannoma"]
    assert labelled.unlabelled == ["stray.png", "Training/unlabelled/b.png"]
    assert [(truth.label, truth.regions) for truth in labelled.scans[0].load()[1]] == [("glioma", ())]


def test_classes_of_any_name(tmp_path):
    for name in ("Brain Tumor/lymphoma/a.png", "Brain Tumor/metastasis/a.png"):
        put(tmp_path / name)
    assert read_sets([tmp_path]).classes == ["lymphoma", "metastasis"]


@pytest.mark.parametrize(
    "names", [["a.png"], ["p01/a.png", "p02/a.png"], ["brain_tumor/a.png"], ["0/a.png", "1/a.png"]]
)
def test_folders_that_are_not_classes_label_nothing(tmp_path, names):
    for name in names:
        put(tmp_path / name)
    with pytest.raises(InputError, match="no labels found"):
        read_sets([tmp_path])


def test_sources_stay_unique_across_data_folders(tmp_path):
    folders = [put(tmp_path / name / "1.png").parent for name in ("a/healthy", "b/healthy", "yes")]
    scans = read_sets([*folders, folders[0]]).scans
    assert [(scan.source, scan.origin, scan.label) for scan in scans] == [
        ("1.png", "healthy", "no_tumor"),
        ("b-healthy/1.png", "b-healthy", "no_tumor"),
        ("yes/1.png", "yes", "tumor"),
    ]


@pytest.mark.parametrize(
    ("picture", "mask", "label"),
    [
        ("images/1.jpg", "masks/1.png", "tumor"),
        ("1.tif", "1_mask.tif", "tumor"),
        ("train_images/img001.png", "train_masks/MASK001.PNG", "tumor"),
        ("segmentation_task/images/1.png", "segmentation_task/masks/1.png", "tumor"),
        ("glioma/images/1.png", "glioma/ground_truth/1_tumor_seg.png", "glioma"),
        ("images/glioma/1.png", "masks/1.png", "glioma"),
    ],
)
def test_masks_find_their_pictures(tmp_path, picture, mask, label):
    put(tmp_path / picture)
    put(tmp_path / mask, DISC)
    ((source, (truth,)),) = truths(tmp_path).items()
    assert (source, truth.label, truth.regions[0].box) == (picture, label, DISC_BOX)


def test_every_way_of_saving_a_mask_reads_the_same(tmp_path):
    exact = rectangle(10, 20, 40, 44)
    grey = exact * np.uint8(255)
    levels = np.where(rectangle(20, 25, 30, 35), 255, exact * 85).astype(np.uint8)
    masks = {
        "ones.png": exact.astype(np.uint8),
        "full.png": grey,
        "deep.png": exact * np.uint16(65535),
        "red.png": np.dstack([grey * 0, grey * 0, grey // 2]),
        "levels.png": levels,
        "ringing.jpg": grey,
        "blurred.png": cv2.GaussianBlur(grey, (0, 0), 0.7),
    }
    for name, mask in masks.items():
        put(tmp_path / "images" / name)
        put(tmp_path / "masks" / name, mask)
    found = truths(tmp_path)
    assert len(found) == len(masks)
    assert all(np.array_equal(truth.regions[0].mask, exact) for (truth,) in found.values())


def test_an_empty_mask_is_tumour_free_and_a_missing_one_is_not(tmp_path):
    for name in "abc":
        put(tmp_path / f"images/{name}.png")
    put(tmp_path / "masks/a.png", EMPTY)
    put(tmp_path / "masks/b.png", DISC | rectangle(50, 60, 60, 70))
    assert by_source("label", tmp_path) == {"images/a.png": "no_tumor", "images/b.png": "tumor"}
    assert read_sets([tmp_path]).unlabelled == ["images/c.png"]
    assert [region.box for region in truths(tmp_path)["images/b.png"][0].regions] == [DISC_BOX, (50, 60, 60, 70)]


@pytest.mark.parametrize(
    ("folder", "mask", "message"),
    [
        ("x", DISC.T, r"1_mask.png: the mask does not fit .*1.png: it is 96 x 80, and the scan 80 x 96"),
        ("x", ~DISC, "must be bright"),
        ("glioma", EMPTY, "glioma, but the mask is empty"),
        ("healthy", DISC, "no_tumor, but the mask is not empty"),
    ],
)
def test_a_wrong_mask_is_an_error(tmp_path, folder, mask, message):
    put(tmp_path / folder / "1.png")
    put(tmp_path / folder / "1_mask.png", mask)
    with pytest.raises(InputError, match=message):
        truths(tmp_path)


def test_a_mask_without_one_scan_is_named(tmp_path):
    for name in ("images/1.png", "images/1.jpg", "masks/1.png", "masks/2.png"):
        put(tmp_path / name, DISC if "masks" in name else PIXELS)
    assert faults(tmp_path) == [
        "masks/1.png: could be the mask of images/1.jpg or images/1.png; pair them in a manifest",
        "masks/2.png: is a mask, but no scan has its name",
    ]


def test_a_folder_for_each_case_gives_people(tmp_path):
    for case in range(5):
        put(tmp_path / f"TCGA_{case}/s1.png")
        put(tmp_path / f"TCGA_{case}/s1_mask.png", DISC)
    assert by_source("person", tmp_path) == {f"TCGA_{case}/s1.png": f"TCGA_{case}" for case in range(5)}


def test_too_many_scans_in_all_folders_together_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tumordet.datasets.labelled.reading.MAX_LABELLED_SCANS", 3)
    for name in ("a/glioma/1.png", "a/no_tumor/2.png", "b/glioma/3.png", "b/no_tumor/4.png"):
        put(tmp_path / name, PIXELS)
    assert len(read_sets([tmp_path / "a"]).scans) == 2
    with pytest.raises(InputError, match="over the limit of 3 scans"):
        read_sets([tmp_path / "a", tmp_path / "b"])
