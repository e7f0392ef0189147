import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from support.fakes import head
from support.serving import api, every_byte, new_case, review, send
from tumordet.core.errors import InputError

FORMAT_1 = Path(__file__).with_name("store_format_1")


def refusal(store):
    with pytest.raises(InputError) as caught, api(store):
        pass
    return caught.value.cause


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
        database.execute("PRAGMA user_version = 2")
    assert "format 2" in refusal(store)
    for content in (b"not a database" * 20, b""):
        (store / "cases.sqlite").write_bytes(content)
        assert "damaged" in refusal(store)
    assert len(list((store / "pixels").iterdir())) == 2
    assert "not a case store" in refusal(tmp_path)
