import pytest

from support import scans
from support.serving import change, every_byte, new_case, visit_file, visit_pixels


def dicom_case(client, folder, radius, person=0, **tags):
    client.app.state.service.store.tag_key = b"a key under which the tags of these tests differ"
    return new_case(client, *scans.write_dicom(folder, visit_pixels(radius, person), spacing=(2, 2), step=2, **tags))


def compared(client, earlier, later, ending="", **options):
    return client.get(f"/api/cases/{later['id']}/comparison{ending}", params={"earlier": earlier["id"], **options})


def test_a_comparison_follows_the_reviewed_answers(client):
    earlier, later = new_case(client, visit_file(8)), new_case(client, visit_file(12))
    (lesion,) = compared(client, earlier, later).json()["lesions"]
    volumes = [case["scans"][0]["lesions"][0]["volume_ml"] for case in (earlier, later)]
    assert lesion["status"] == "changed"
    assert [lesion["earlier_ml"], lesion["later_ml"]] == pytest.approx(volumes)
    for ending, start in ((".png", b"\x89PNG"), (".pdf", b"%PDF"), (".csv", b"")):
        response = compared(client, earlier, later, ending)
        assert response.is_success and response.content.startswith(start)

    change(client, earlier, {"kind": "verdict", "lesion": "1", "decision": "reject"})
    again = compared(client, earlier, later).json()
    assert again["headline"] == "1 lesion: 1 new"
    assert "The later scan's review is not complete." in again["remarks"]
    assert {entry["case_id"] for entry in client.get("/api/audit").json() if entry["action"] == "compare"} == {
        earlier["id"],
        later["id"],
    }

    change(client, later, {"kind": "box", "slice": 3, "box": [5, 5, 9, 9], "label": "glioma"})
    assert "a box but no outline" in compared(client, earlier, later).json()["detail"]
    assert "two different cases" in compared(client, earlier, earlier).json()["detail"]


def test_different_patients_are_refused_by_id_or_anatomy_and_no_id_is_stored(client, store, tmp_path):
    first = dicom_case(client, tmp_path / "a", 8, patient="HOSP-4471")
    other_id = dicom_case(client, tmp_path / "b", 8, patient="HOSP-4472")
    other_head = dicom_case(client, tmp_path / "c", 8, person=1, patient="hosp-4471 ", study=2)
    assert "different patient IDs" in compared(client, first, other_id).json()["detail"]
    assert compared(client, first, other_id, ignore_ids=True).is_success
    assert "different patient IDs" in compared(client, first, other_id).json()["detail"]
    assert "anatomy differs" in compared(client, first, other_head).json()["detail"]
    assert b"hosp-447" not in every_byte(store)
    assert len(client.app.state.service.store.input(first["id"], 0).patient_tag) == 3
