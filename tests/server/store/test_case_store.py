import errno
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

from support import scans
from support.fakes import head
from support.phantoms import axial_scan
from support.serving import api, every_byte, new_case, review, send
from tumordet.core.errors import InputError
from tumordet.core.messages.common import Common
from tumordet.datasets.scan import Orientation
from tumordet.server.store.stored_scan import StoredScan

FORMAT_1 = Path(__file__).with_name("store_format_1")


def refusal(store):
    with pytest.raises(InputError) as caught, api(store):
        pass
    return str(caught.value.cause)


def test_a_synthetic_store_of_format_1_opens(store):
    shutil.copytree(FORMAT_1, store)
    with api(store) as client:
        volume, picture = (
            client.get(f"/api/cases/{one['id']}").json() for one in client.get("/api/cases").json()["cases"]
        )
        assert (picture["name"], picture["reviewed"], picture["review"]["note"]) == ("Synthetic picture", True, "Größe")
        pixels = client.get(f"/api/cases/{picture['id']}/scans/0/slices/0/pixels").content
        assert np.array_equal(np.frombuffer(pixels, "<f4").reshape(40, 32) == 240, head(40, 32, [(14, 10, 4)])[1])
        assert volume["scans"][0]["lesions"][0]["side"] == "right"
        for part in ("display", "report.pdf", "scans/0/mask", "scans/0/slices/1/heat.png"):
            assert client.get(f"/api/cases/{volume['id']}/{part}").status_code == 200
        assert client.get("/api/reviews.zip").status_code == 200
        assert [entry["action"] for entry in client.get("/api/audit").json()][:3] == ["upload", "upload", "review"]


def test_a_store_of_format_1_is_carried_forward_whole_and_lists_the_readers_answer(store):
    shutil.copytree(FORMAT_1, store)
    with closing(sqlite3.connect(store / "cases.sqlite")) as database, database:
        rejected = {"revision": 2, "note": "Größe", "verdicts": [{"finding": 0, "decision": "reject"}]}
        database.execute("UPDATE cases SET review = ? WHERE name = 'Synthetic picture'", [json.dumps(rejected)])
        flipped = "json_set(inputs, '$[0].turn.flip_rows', json('true'))"
        database.execute(f"UPDATE cases SET inputs = {flipped} WHERE name = 'Synthetic picture'")
        kept = "SELECT id, name, created, status, confidence, urgency, model, review, inputs, scans FROM cases"
        before, log = database.execute(kept).fetchall(), database.execute("SELECT * FROM audit").fetchall()
    for _ in range(2):
        with api(store) as client:
            volume, picture = client.get("/api/cases").json()["cases"]
            assert (picture["label"], picture["model_label"], picture["reviewed"]) == ("no_tumor", "glioma", True)
            assert volume["label"] == volume["model_label"] == "glioma"
            assert client.app.state.service.store.scan(picture["id"], 0).orientation.flip_rows
    with closing(sqlite3.connect(store / "cases.sqlite")) as database:
        assert (database.execute(kept).fetchall(), database.execute("SELECT * FROM audit").fetchall()) == (before, log)
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_stored_scan_keeps_every_field_that_bears_on_its_answer():
    said = Common.VERBATIM(text="words")
    scan = axial_scan(3, other_sequence="T2", has_gaps=True, orientation=Orientation(True, True, True))
    scan = replace(scan, geometry=replace(scan.geometry, oriented=False), not_mri=said)
    scan = replace(scan, notes=(said,), not_assessed=(said,), doubts=(said,))
    stored = StoredScan.model_validate_json(StoredScan.of(scan, scan.source, 1, b"key").model_dump_json())
    restored = stored.restore(scan.pixels)
    for whole, again in ((scan, restored), (scan.geometry, restored.geometry)):
        for field in fields(whole):
            if field.name not in ("geometry", "patient", "native"):
                assert getattr(whole, field.name) is not field.default, f"give {field.name} a value in this test"
                assert np.array_equal(getattr(again, field.name), getattr(whole, field.name)), field.name


@pytest.mark.skipif(sys.platform != "linux", reason="open files are read from /proc")
def test_no_pixel_file_stays_mapped_or_open_since_windows_could_not_delete_it(client, store, tmp_path):
    case = new_case(client, scans.write_nifti(tmp_path / "a.nii", scans.phantom()[0]))
    held = client.app.state.service.store.scan(case["id"], 0)
    for part in ("display", "scans/0/mask", "scans/0/slices/2/pixels", "scans/0/slices/2/voxels?count=9"):
        assert client.get(f"/api/cases/{case['id']}/{part}").is_success
    opened = Path("/proc/self/maps").read_text() + str([os.path.realpath(fd) for fd in Path("/proc/self/fd").iterdir()])
    assert str(store / "cases.sqlite") in opened and str(store / "pixels") not in opened
    assert client.delete(f"/api/cases/{case['id']}").status_code == 204
    assert np.array_equal(held.pixels, scans.phantom()[0])


def test_the_audit_log_records_each_act_and_cannot_be_changed(store):
    with api(store) as client:
        case = new_case(client)
        where = f"/api/cases/{case['id']}"
        client.get(where)
        review(client, case, verdicts=[{"finding": 0, "decision": "accept"}])
        assert client.patch(where, json={"name": "'); DROP TABLE audit; --"}).json()["name"].endswith("audit; --")
        for path in (f"{where}/report.pdf", f"{where}/scans/0/mask", "/api/reviews.zip"):
            client.get(path)
        client.delete(where)
        log = client.get("/api/audit").json()
        assert client.get(f"/api/audit?after={log[-2]['id']}").json() == log[-1:]
    assert [entry["action"] for entry in log] == ["upload", "view", "review", "rename", *["export"] * 3, "delete"]
    assert {entry["case_id"] for entry in log} == {case["id"]}
    with closing(sqlite3.connect(store / "cases.sqlite")) as database:
        for change in ("DELETE FROM audit", "UPDATE audit SET action = 'view'"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(change)


def test_a_deleted_case_is_gone_from_the_disk_and_the_others_stay(client, store):
    kept, case = new_case(client, name="kept"), new_case(client, name="first-name")
    where = f"/api/cases/{case['id']}"
    client.patch(where, json={"name": "second-name"})
    review(client, case, note="a-note " * 500)
    assert b"a-note" in every_byte(store)
    assert client.delete(where).status_code == 204
    assert [word for word in (b"first-name", b"second-name", b"a-note") if word in every_byte(store)] == []
    assert [folder.name for folder in (store / "pixels").iterdir()] == [kept["id"]]
    assert client.get(where).status_code == client.delete(where).status_code == 404


def test_pixels_without_a_case_are_swept_at_the_start_and_nothing_else_is(store):
    with api(store) as client:
        case = new_case(client)
    for name in ("0" * 32, "mine"):
        (store / "pixels" / name).mkdir()
    with api(store):
        assert {folder.name for folder in (store / "pixels").iterdir()} == {case["id"], "mine"}


def test_a_full_disk_gets_507_and_leaves_no_half_of_a_case(client, store, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert send(client).status_code == 507
    assert not list((store / "pixels").iterdir())


def test_a_store_that_cannot_be_used_is_refused_and_left_alone(store, tmp_path):
    with api(store) as client:
        new_case(client)
        assert refusal(store) == "in use by another server"
        new_case(client)
    with api(store):
        assert refusal(store) == "in use by another server"
    with closing(sqlite3.connect(store / "cases.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    assert "format 3" in refusal(store)
    for content in (b"not a database" * 20, b""):
        (store / "cases.sqlite").write_bytes(content)
        assert "damaged" in refusal(store)
    assert len(list((store / "pixels").iterdir())) == 2
    assert "not a case store" in refusal(tmp_path)
