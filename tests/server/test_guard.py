import pytest

from support.serving import api, png, send

TOKEN = "a-token-of-some-length"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 201),
        ({"Host": "[::1]:8000"}, 201),
        ({"Host": "example.org"}, 403),
        ({"Host": "localhost.example.org:8000", "Origin": "http://localhost.example.org:8000"}, 403),
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    assert send(client, headers=headers).status_code == status
    assert client.get("/api/cases").json()["total"] == (status == 201)


def test_with_a_token_every_route_needs_it_and_any_host_name_serves(store):
    with api(store, token=TOKEN) as client:
        for path, methods in client.get("/openapi.json").json()["paths"].items():
            assert {client.request(method, path).status_code for method in methods} == {401}
        assert client.get("/api/health", headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
        assert client.get("/api/health", headers={"Authorization": "Bearer é".encode()}).status_code == 401
        assert send(client, headers={"Authorization": f"Bearer {TOKEN}", "Host": "scanner.example"}).status_code == 201
        assert client.get("/").status_code == 200


@pytest.mark.parametrize(
    "limit", [{"upload_bytes": 3 * len(png())}, {"files": 2}, {"scans": 2}, {"voxels": 2 * 96 * 80}]
)
def test_an_upload_past_a_limit_gets_413_and_one_within_it_is_taken(store, limit):
    with api(store, **limit) as client:
        refused = send(client, *[("a.png", png())] * 3)
        assert refused.status_code == 413
        assert "limit of" in refused.json()["detail"]
        assert send(client, *[("a.png", png())] * 2).status_code == 201
        assert len(list((store / "pixels").iterdir())) == 1


def test_a_body_that_declares_no_length_is_counted(store):
    with api(store, upload_bytes=1000, json_bytes=100) as client:
        whole = client.build_request("POST", "/api/cases", files={"files": ("a.png", png())})
        headers = {"content-type": whole.headers["content-type"]}
        assert client.post("/api/cases", content=iter([whole.read()]), headers=headers).status_code == 413
        assert client.put("/api/cases/0/review", content=iter([b" " * 200])).status_code == 413
