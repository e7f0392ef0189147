"""The archive, against a real S3 server on loopback."""

import io
import json
import time

import numpy as np
import pytest

from support.fakes import head
from support.s3 import SECRET, stored
from support.serving import api, change, new_case
from tumordet.core.remote import locate
from tumordet.detector.results import Results

REJECT = {"kind": "verdict", "lesion": "1", "decision": "reject"}


def catch_up(client):
    return client.app.state.service.archive.catch_up()


def state(client):
    return client.get("/api/health").json()["archive"]


def actions(content):
    return [json.loads(line)["action"] for line in content.splitlines()]


def test_results_reviews_and_audit_entries_are_copied_unasked_and_pixels_are_not(store, s3, bucket, monkeypatch):
    monkeypatch.setattr("tumordet.server.store.archive.PAUSE_SECONDS", 0.05)
    with api(store, archive=locate(f"{bucket}/ward")) as client:
        case = new_case(client)
        change(client, case, REJECT)
        deadline = time.monotonic() + 120
        while state(client)["behind"]:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    copies, folder = stored(s3, f"{bucket}/ward"), f"cases/{case['id']}"
    assert set(copies) == {f"{folder}/results.json", f"{folder}/review.json", f"audit/{case['id']}.jsonl"}
    assert Results.model_validate_json(copies[f"{folder}/results.json"]).scans[0].label == "glioma"
    assert json.loads(copies[f"{folder}/review.json"])["label"] == "no_tumor"
    assert actions(copies[f"audit/{case['id']}.jsonl"]) == ["upload", "review"]


def test_it_catches_up_after_an_outage_and_a_restart_and_a_deleted_case_leaves_its_audit(store, s3, bucket, outage):
    with api(store) as client:
        kept, deleted = new_case(client), new_case(client)
    with api(store, archive=locate(bucket), archive_pixels=True) as client:
        assert catch_up(client)
        pixels = stored(s3, bucket)[f"cases/{kept['id']}/pixels/0.npy"]
        assert np.array_equal(np.load(io.BytesIO(pixels))[0], head()[0])
        outage.begin()
        assert change(client, kept, REJECT).is_success
        assert client.delete(f"/api/cases/{deleted['id']}").is_success
        assert not catch_up(client)
        assert state(client)["behind"] == 2 and bucket in state(client)["error"]
    outage.end()
    with api(store, archive=locate(bucket), archive_pixels=True) as client:
        assert catch_up(client)
        assert state(client) == {"behind": 0, "error": None}
    copies = stored(s3, bucket)
    assert [name for name in copies if deleted["id"] in name] == [f"audit/{deleted['id']}.jsonl"]
    assert actions(copies[f"audit/{deleted['id']}.jsonl"]) == ["upload", "delete"]
    assert json.loads(copies[f"cases/{kept['id']}/review.json"])["reviewed"]
    assert sum(method == "PUT" and path.endswith(".npy") for method, path in outage.requests) == 2


@pytest.mark.parametrize("fault", ["key", "bucket"])
def test_a_wrong_key_or_bucket_is_reported_without_a_secret_and_stops_no_reading(
    store, bucket, monkeypatch, caplog, fault
):
    if fault == "key":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET}-wrong")
    with api(store, archive=locate(bucket if fault == "key" else "s3://no-such-bucket")) as client:
        assert new_case(client)["label"] == "glioma"
        assert not catch_up(client)
        error = state(client)["error"]
    assert {"key": "access was refused", "bucket": "does not exist"}[fault] in error and error in caplog.text
    assert SECRET not in error + caplog.text
