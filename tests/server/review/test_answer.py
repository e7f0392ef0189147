"""One current answer, in the list, the case and the mask; and changes that merge."""

import gzip

import cv2
import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import scans
from support.fakes import fake_detector, head
from support.phantoms import axial_scan
from support.serving import change, new_case, png, review
from tumordet.datasets.reading import read_scan
from tumordet.detector.results import Rle
from tumordet.reporting.masks import label_volume
from tumordet.server.review.answer import current_answers, reviewed_result
from tumordet.server.review.changes import Decide, Stroke, WriteNote
from tumordet.server.review.checks import check_fit
from tumordet.server.review.review import Review

TWO = [(30, 25, 8), (65, 50, 5)]


def verdict(lesion, decision, **others):
    return {"kind": "verdict", "lesion": str(lesion), "decision": decision, **others}


def stroke(lesion, *runs, fill=True):
    return {"kind": "stroke", "lesion": str(lesion), "fill": fill, "runs": runs}


def mask_of(client, case, query=""):
    content = client.get(f"/api/cases/{case['id']}/scans/0/mask{query}").content
    return cv2.imdecode(np.frombuffer(content, np.uint8), 0) > 0


@pytest.mark.parametrize(
    ("changes", "label", "by", "reviewed", "kept"),
    [
        ([verdict(1, "reject")], "glioma", "model", False, TWO[1:]),
        ([verdict(1, "reject"), verdict(2, "reject")], "no_tumor", "reader", True, []),
        ([verdict(2, "accept", label="pituitary")], "pituitary", "reader", False, TWO),
        ([verdict(1, "accept", label="tumor"), verdict(2, "accept")], "glioma", "reader", True, TWO),
        ([verdict(1, "reject"), verdict(1, None), {"kind": "clear"}], "glioma", "model", False, TWO),
    ],
)
def test_the_list_the_case_and_the_mask_give_one_answer(client, changes, label, by, reviewed, kept):
    case = new_case(client, ("a.png", png(lesions=TWO)))
    changed = change(client, case, *changes).json()
    (listed,), (answer,) = client.get("/api/cases").json()["cases"], changed["answers"]
    assert changed == client.get(f"/api/cases/{case['id']}").json()
    assert (answer["label"], answer["by"], answer["reviewed"]) == (label, by, reviewed)
    assert (listed["label"], listed["model_label"], listed["reviewed"]) == (label, "glioma", reviewed)
    assert changed["scans"] == case["scans"]
    assert np.array_equal(mask_of(client, case), head(lesions=kept)[1])
    assert np.array_equal(mask_of(client, case, "?answer=model"), head(lesions=TWO)[1])


def test_a_drawn_box_overrules_no_tumour_and_is_filled_in_the_mask(client):
    case = new_case(client, ("a.png", png(lesions=())))
    review(client, case, boxes=[{"box": [10, 20, 30, 25], "label": "glioma"}])
    assert client.get("/api/cases").json()["cases"][0]["label"] == "glioma"
    assert mask_of(client, case).sum() == mask_of(client, case)[20:25, 10:30].sum() == 100


def test_rejections_clear_only_a_scan_that_could_have_been_cleared(client, tmp_path):
    volume = scans.whole_head(16, lesion=(8, 36, 30, 6))
    for name, label in (("t1c.nii", "no_tumor"), ("flair.nii", "indeterminate")):
        case = new_case(client, scans.write_nifti(tmp_path / name, volume))
        rejected = change(client, case, verdict(1, "reject")).json()
        assert (rejected["label"], rejected["reviewed"]) == (label, label == "no_tumor")
        assert change(client, case, {"kind": "clear"}).json()["label"] == "no_tumor"


def test_a_cleared_scan_does_not_clear_a_case_with_an_unread_one(client):
    case = new_case(client, ("a.png", png()), ("b.png", b"bad"))
    changed = change(client, case, verdict(1, "reject")).json()
    assert (changed["label"], changed["most_serious"]) == (None, 1)


def test_a_verdict_on_one_slice_through_the_api_changes_the_lesions_size(client, tmp_path):
    case = new_case(client, scans.write_nifti(tmp_path / "a.nii", scans.phantom()[0]))
    decisions = {2: "accept", 3: "accept", 4: "reject"}
    review(client, case, verdicts=[{"slice": n, "finding": 0, "decision": one} for n, one in decisions.items()])
    (row,) = client.get(f"/api/cases/{case['id']}").json()["answers"][0]["lesions"]
    content = client.get(f"/api/cases/{case['id']}/scans/0/mask").content
    mask = np.asarray(nibabel.Nifti1Image.from_bytes(gzip.decompress(content)).dataobj)
    assert (row["decision"], row["place"]) == ("accept", "right, slices 3 to 4")
    assert row["lesion"]["volume_ml"] == pytest.approx(mask.sum() * 0.7 * 0.9 * 4 / 1000, abs=0.001)


def test_a_lesion_that_was_set_aside_counts_once_accepted(tmp_path):
    scan = read_scan(scans.write_nifti(tmp_path / "a.nii", scans.phantom()[0]))
    result = fake_detector().predict(scan)
    found = label_volume(result)
    for part in (result, *result.slices):
        kind = "lesions" if part is result else "findings"
        part.set_aside, part.label = getattr(part, kind), "indeterminate"
        setattr(part, kind, [])
    for decision, label, voxels in ((None, "indeterminate", 0), ("accept", "glioma", found.sum())):
        made = Review()
        Decide(kind="verdict", lesion="1", decision=decision).apply(made, [result])
        check_fit(made, [result], [])
        (answer,) = current_answers([result], made, lambda _: scan)
        assert (answer.label, label_volume(reviewed_result(result, answer)).sum()) == (label, voxels)


RUNS = st.lists(st.tuples(st.integers(0, 3), st.integers(20, 30), st.integers(15, 30), st.integers(15, 30)), max_size=9)


@given(st.lists(st.tuples(st.sampled_from(["brush-a", "brush-b"]), st.booleans(), RUNS), max_size=6))
def test_after_any_strokes_lesions_are_disjoint_and_their_volumes_are_those_of_the_mask(strokes):
    scan = axial_scan(4, step=2.0)
    result, made = fake_detector().predict(scan), Review()
    painted = {name: np.zeros(scan.pixels.shape, bool) for name in ("brush-a", "brush-b")}
    for name in painted:
        Decide(kind="verdict", lesion=name, decision="accept").apply(made, [result])
    for name, fill, runs in strokes:
        for _ in range(2):  # a change may be sent twice
            Stroke(kind="stroke", lesion=name, fill=fill, runs=runs).apply(made, [result])
        for index, column, first, stop in runs:
            painted[name][index, first:stop, column] = fill
    check_fit(made, [result], [])
    current = reviewed_result(result, *current_answers([result], made, lambda _: scan))
    labels = label_volume(current)
    assert np.array_equal(labels > 0, painted["brush-a"] | painted["brush-b"])
    for lesion in current.lesions:
        assert lesion.volume_ml == pytest.approx((labels == lesion.number).sum() * 1.5 * 0.8 * 2 / 1000, abs=0.001)


def test_an_outline_may_be_given_whole(client):
    case, mask = new_case(client), head(lesions=[(32, 25, 11)])[1]
    assert review(client, case, outlines=[{"lesion": "1", "mask": Rle.encode(mask).model_dump()}]).is_success
    assert np.array_equal(mask_of(client, case), mask)
    assert client.get(f"/api/cases/{case['id']}").json()["answers"][0]["lesions"][0]["size"] == f"{mask.sum()} pixels"


@pytest.mark.parametrize(
    "bad", [stroke(1, [0, 80, 0, 5]), stroke(1, [1, 0, 0, 5]), stroke(7, [0, 1, 1, 5]), verdict(1, "accept", scan=3)]
)
def test_changes_are_made_all_or_none(client, bad):
    case = new_case(client)
    assert change(client, case, verdict(1, "reject"), bad).status_code == 422
    assert client.get(f"/api/cases/{case['id']}").json() == case


@pytest.mark.parametrize(
    ("stored", "was", "text", "merged"),
    [
        ("One.", "One.", "", ""),
        ("Theirs.", "", "Mine.", "Theirs.\nMine."),
        ("Theirs.\nMine.", "Mine.", "Mine, more.", "Theirs.\nMine, more."),
        ("Theirs.\nMine. More.", "Mine. More.", "Mine.", "Theirs.\nMine."),
        ("Changed.", "Shared.", "Shared. More.", "Changed.\nShared. More."),
    ],
)
def test_two_writers_notes_are_both_kept_and_a_repeat_changes_nothing(stored, was, text, merged):
    made = Review(note=stored)
    for _ in range(2):
        WriteNote(kind="note", text=text, was=was).apply(made, [])
        assert made.note == merged
