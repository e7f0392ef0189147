from itertools import product

import numpy as np
import pytest

from support import scans
from support.fakes import head
from support.serving import new_case, png, review
from support.training import train
from tumordet.datasets.labelled.reading import read_sets
from tumordet.detector import Detector
from tumordet.server.review.training_set import settled_slices

TWO = [(30, 25, 8), (65, 50, 5)]
EMPTY = {"size": [96, 80], "counts": "P`7"}


def accept(finding=0, **others):
    return {"finding": finding, "decision": "accept", **others}


def reject(finding=0, **others):
    return {"finding": finding, "decision": "reject", **others}


def exported(client, tmp_path):
    """As training reads it: (person, pixels, truth) for each slice."""
    (path := tmp_path / "reviews.zip").write_bytes(client.get("/api/reviews.zip").content)
    labelled = read_sets([path])
    assert labelled.unlabelled == []
    loaded = [(one.person, *one.load()) for one in labelled.scans]
    return [(person, scan.pixels[0], truth) for person, scan, (truth,) in loaded]


def test_a_reviewed_picture_comes_back_with_its_pixels_masks_and_boxes(client, tmp_path):
    case = new_case(client, ("a.png", png(lesions=[*TWO, (60, 20, 3)])))
    boxes = [finding["box"] for finding in case["scans"][0]["slices"][0]["findings"]]
    first, second, third = (boxes.index(box) for box in ([17, 22, 34, 39], [45, 60, 56, 71], [17, 57, 24, 64]))
    verdicts = [accept(first), accept(second, label="meningioma"), reject(third)]
    assert review(client, case, verdicts=verdicts, boxes=[{"box": [50, 10, 62, 30], "label": "pituitary"}]).is_success
    ((_, pixels, truth),) = exported(client, tmp_path)
    regions = {region.label: region for region in truth.regions}
    assert np.array_equal(pixels, head(lesions=[*TWO, (60, 20, 3)])[0])
    assert len(truth.regions) == 3
    assert np.array_equal(regions["glioma"].mask, head(lesions=TWO[:1])[1])
    assert np.array_equal(regions["meningioma"].mask, head(lesions=TWO[1:])[1])
    assert (regions["pituitary"].box, regions["pituitary"].mask) == ((50, 10, 62, 30), None)


def test_only_settled_slices_of_a_volume_are_exported_upright_with_square_pixels(client, tmp_path):
    case = new_case(client, scans.write_nifti(tmp_path / "a.nii", scans.phantom()[0] - 100.5, axes="ARS"))
    new_case(client)
    review(client, case, verdicts=[accept(slice=2)], tumor_free=[{"slice": 0}])
    free, tumour = exported(client, tmp_path)
    assert (free[2].label, tumour[2].label, free[0]) == ("no_tumor", "glioma", tumour[0])
    assert tumour[1].shape == (123, 80)  # 96 rows of 0.9 mm, in pixels of 0.7 mm
    mask = tumour[2].regions[0].mask
    assert np.argwhere(mask).mean(0) == pytest.approx([30.5 * 123 / 96 - 0.5, 25], abs=0.3)
    assert tumour[1][mask].mean() > 0.9 * tumour[1].max()


@pytest.mark.parametrize("verdicts", [[], [accept()], [reject()], [reject(), reject(1)]])
def test_a_slice_that_is_not_settled_is_not_exported(client, verdicts):
    assert review(client, new_case(client, ("a.png", png(lesions=TWO))), verdicts=verdicts, note="later").is_success
    assert client.get("/api/reviews.zip").status_code == 409


def test_a_box_of_no_known_type_stays_untyped_beside_typed_findings(client, tmp_path):
    review(client, new_case(client), verdicts=[accept()])
    review(client, new_case(client, ("a.png", png(lesions=()))), boxes=[{"box": [9, 9, 20, 30], "label": "tumor"}])
    assert sorted(truth.label for *_, truth in exported(client, tmp_path)) == ["glioma", "tumor"]


def test_train_takes_the_export(client, tmp_path):
    review(client, new_case(client), verdicts=[accept()])
    review(client, new_case(client, ("a.png", png(lesions=()))), boxes=[{"box": [9, 9, 20, 30], "label": "pituitary"}])
    review(client, new_case(client, ("a.png", png(lesions=(), seed=1))), tumor_free=[{}])
    (tmp_path / "reviews.zip").write_bytes(client.get("/api/reviews.zip").content)
    assert train(tmp_path / "reviews.zip", tmp_path / "run", "--fold", "none") == 0
    info = Detector.load(tmp_path / "run").info
    assert (info.classes, info.training["slices"]) == (["glioma", "pituitary"], 3)


def test_cases_of_one_name_are_one_patient_and_the_name_is_not_exported(client, tmp_path):
    for seed, name in enumerate(["=Study 7", "=study 7", "Other"]):
        review(client, new_case(client, ("a.png", png(seed=seed)), name=name), verdicts=[accept()])
    assert len({person for person, *_ in exported(client, tmp_path)}) == 2
    assert b"tudy 7" not in (tmp_path / "reviews.zip").read_bytes()


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"verdicts": [accept(1)]}, "no finding 1"),
        ({"verdicts": [accept(slice=1)]}, "no slice 1"),
        ({"verdicts": [accept(), reject()]}, "several verdicts"),
        ({"verdicts": [accept(label="no_tumor")]}, "one of meningioma"),
        ({"boxes": [{"box": [0, 0, 90, 50], "label": "glioma"}]}, "80 x 96"),
        ({"boxes": [{"box": [20, 9, 10, 50], "label": "glioma"}]}, "at least a pixel"),
        ({"tumor_free": [{}]}, "cannot be tumour-free"),
        ({"verdict": []}, "verdict"),
        ({"cleared": [{}]}, "cannot be cleared"),
        ({"cleared": [{"scan": 1}]}, "no scan 1"),
        ({"lesions": [{"lesion": "1", "decision": "accept"}]}, "no lesion 1"),
        ({"outlines": [{"lesion": "2", "mask": EMPTY}]}, "no lesion 2"),
        ({"outlines": [{"lesion": "1", "mask": EMPTY}] * 2}, "several outlines"),
        ({"outlines": [{"lesion": "1", "mask": EMPTY | {"size": [80, 96]}}]}, "80 x 96 slice"),
        ({"outlines": [{"lesion": "1", "mask": EMPTY | {"counts": "0ooo7"}}]}, "80 x 96 slice"),
        ({"outlines": [{"lesion": "1", "mask": EMPTY | {"counts": "é"}}]}, "80 x 96 slice"),
    ],
)
def test_a_review_that_does_not_fit_is_refused(client, parts, cause):
    response = review(client, new_case(client), **parts)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_a_stale_review_does_not_overwrite_a_newer_one(client):
    case = new_case(client)
    assert review(client, case, note="first").json()["revision"] == 1
    assert review(client, case, note="stale").status_code == 409
    assert not client.get(f"/api/cases/{case['id']}").json()["reviewed"]
    assert review(client, case, revision=1, verdicts=[reject()]).is_success
    assert client.get(f"/api/cases/{case['id']}").json()["reviewed"]


@pytest.mark.parametrize("marked", [False, True])
def test_tumour_free_takes_the_readers_own_word_and_every_finding_rejected(client, marked):
    case, store = new_case(client, ("a.png", png(lesions=TWO))), client.app.state.service.store
    for decisions in product(["accept", "reject", None], repeat=2):
        verdicts = [{"finding": position, "decision": one} for position, one in enumerate(decisions) if one]
        revision = store.case(case["id"]).review.revision
        response = review(client, case, revision=revision, verdicts=verdicts, tumor_free=[{}] * marked)
        if marked and decisions != ("reject", "reject"):
            assert "cannot be tumour-free" in response.json()["detail"]
        else:
            findings = [one.findings for one in settled_slices(store.case(case["id"]), 0)]
            assert (findings == [[]]) == marked
            assert any(findings) == (None not in decisions and "accept" in decisions)
