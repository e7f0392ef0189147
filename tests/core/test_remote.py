import base64
import hashlib
import sys
import threading
import traceback
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.fakes import fake_detector
from support.inferring import files_in, write_head
from support.s3 import HOST, KEY, READER_KEY, SECRET, store, stored
from tumordet.core import remote
from tumordet.core.remote import Mirror, RemoteError, RemoteObject, UnreachableError, Url, fetch, locate
from tumordet.core.remote.copies import local_names

ODD_NAMES = ["a b+c%20d.png", "é脳/#1?.png", "star*[0].png", "quote'\"&=.png", "me@site:1.png"]


def refusal(function, *arguments):
    """All that a user could see of the error, traceback included."""
    with pytest.raises(RemoteError) as caught:
        function(*arguments)
    shown = "".join(traceback.format_exception(caught.value, limit=0)) + repr(caught.value)
    assert not any(secret in shown for secret in (SECRET, KEY, "hunter2"))
    return shown


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("s3://bucket/a/", Url("s3", "bucket/a")),
        (Path("s3://bucket/a"), Url("s3", "bucket/a")),
        ("GCS://bucket", Url("gs", "bucket")),
        ("s3://bucket/me@site:1?.png#2", Url("s3", "bucket/me@site:1?.png#2")),
        ("https://me:hunter2@host:81/a.zip?X-Amz-Signature=hunter2", Url("https", "host:81/a.zip")),
        (f"s3://bucket/a.zip#sha256={'A' * 64}", Url("s3", "bucket/a.zip", "a" * 64)),
        ("C://scans", Path("C:/scans")),
        ("s3/bucket", Path("s3/bucket")),
        ("file:///scans/a%20b", Path("/scans/a b")),
    ],
)
def test_urls_are_told_from_paths(typed, meant):
    assert locate(typed) == meant
    assert "hunter2" not in f"{locate(typed)} {locate(typed)!r}"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("s3://me:hunter2@bucket/a", "cannot hold a key"),
        ("s3://me:hunter2/more@bucket/a", "cannot hold a key"),
        ("gs://bucket/a?X-Goog-Signature=hunter2", "cannot hold a key"),
        ("ftp://me:hunter2@host/a", "not supported"),
        ("https://me:hunter2/more@host/a", "names no bucket or host"),
        ("s3://", "names no bucket"),
    ],
)
def test_a_url_that_cannot_be_used_is_refused_without_being_repeated(typed, cause):
    assert cause in refusal(locate, typed)


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    remote.objects._connect.cache_clear()
    assert "`cloud` extra" in refusal(fetch, "s3://bucket/a")


@given(
    st.sets(
        st.lists(st.sampled_from(["a", "b", "..", ".", "", "x" * 300 + ".png", "\0"]), min_size=2, max_size=4).map(
            "/".join
        )
    )
)
def test_every_key_gets_a_file_of_its_own_inside_the_folder(keys):
    names = local_names([RemoteObject(Url("s3", f"b/{key}"), key, 0, None, None) for key in keys])
    assert len(names) == len(keys)
    for name in names:
        assert all(part not in ("", ".", "..") and len(part) < 256 and "\0" not in part for part in name.split("/"))
        assert not any(other.startswith(f"{name}/") for other in names)


def test_odd_names_are_written_listed_fetched_and_deleted_as_they_are(s3, bucket):
    folder = locate(f"{bucket}/set")
    store(s3, f"{bucket}/set-2/other", b"other")
    store(s3, f"{bucket}/set/empty/", b"")
    for name in ODD_NAMES:
        remote.write_object(folder / name, name)
    expected = {name: name.encode() for name in ODD_NAMES}
    assert stored(s3, folder) == expected
    copy = fetch(folder)
    assert copy.name == "set" and {name: (copy / name).read_bytes() for name in files_in(copy)} == expected
    assert fetch(f"{folder}/é脳/#1?.png").read_text("utf-8") == "é脳/#1?.png"
    remote.delete(folder / "*")
    assert stored(s3, folder) == expected
    remote.delete(folder)
    assert list(stored(s3, bucket)) == ["set-2/other"]


def test_the_cache_is_reused_until_either_side_changes(s3, bucket, outage):
    def downloads():
        outage.requests.clear()
        copy = fetch(f"{bucket}/set")
        assert {name: (copy / name).read_bytes() for name in files_in(copy)} == stored(s3, f"{bucket}/set")
        return sorted(path[-1] for method, path in outage.requests if method == "GET" and "?" not in path)

    for name in "abc":
        store(s3, f"{bucket}/set/{name}", name.encode())
    assert (downloads(), downloads()) == (["a", "b", "c"], [])
    store(s3, f"{bucket}/set/a", b"z")
    (fetch(f"{bucket}/set") / "b").write_bytes(b"x")
    remote.delete(locate(f"{bucket}/set/c"))
    assert downloads() == ["b"]


def test_a_download_that_differs_from_its_digest_is_refused(s3, bucket, tmp_path):
    store(s3, f"{bucket}/a", b"one")
    assert fetch(f"{bucket}/a#sha256={hashlib.sha256(b'one').hexdigest()}").read_bytes() == b"one"
    assert "not the one that the URL asks for" in refusal(fetch, f"{bucket}/a#sha256={'0' * 64}")
    assert "this is a folder" in refusal(fetch, f"{bucket}#sha256={'0' * 64}")
    (listed,) = remote.list_objects(locate(f"{bucket}/a"))
    store(s3, f"{bucket}/a", b"two")
    for expected in (listed, replace(listed, md5=None, size=4)):
        assert "does not match" in refusal(remote.download, expected, tmp_path / "a")
    assert not files_in(tmp_path)


def test_wrong_keys_and_missing_places_are_named(s3, bucket, monkeypatch):
    store(s3, f"{bucket}/a", b"one")
    assert "nothing is stored here" in refusal(fetch, f"{bucket}/b")
    assert "bucket does not exist" in refusal(fetch, "s3://no-such-bucket/a")
    for name, value in (("AWS_SECRET_ACCESS_KEY", "hunter2"), ("AWS_ACCESS_KEY_ID", "hunter2")):
        with monkeypatch.context() as wrong:
            wrong.setenv(name, value)
            assert "access was refused" in refusal(fetch, f"{bucket}/a")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", READER_KEY)
    assert fetch(f"{bucket}/a").read_bytes() == b"one"
    assert "may write here" in refusal(remote.write_object, locate(f"{bucket}/a"), b"two")


def test_a_server_that_dies_in_mid_write_keeps_the_old_object(s3, bucket, outage):
    url = locate(f"{bucket}/results.json")
    remote.write_object(url, b"old")
    outage.begin_while_writing("results.json")
    with pytest.raises(UnreachableError, match="stopped answering"):
        remote.write_object(url, bytes(300_000))
    with pytest.raises(UnreachableError):
        fetch(url)
    assert stored(s3, bucket) == {"results.json": b"old"}
    outage.end()
    remote.write_object(url, b"new")
    assert remote.read_object(url) == b"new"


def test_a_mirror_sends_changes_alone_and_its_marker_last(s3, bucket, outage, tmp_path):
    here = Mirror(tmp_path / "here", locate(f"{bucket}/run"))
    here.pull()
    (here.folder / "model").mkdir(parents=True)
    for name in ("model/model.json", "model/weights", "checkpoint", "curves", ".lock"):
        (here.folder / name).write_text(name)
    outage.begin_while_writing("weights")
    with pytest.raises(UnreachableError):
        here.push(last=["model.json"])
    assert "model/model.json" not in stored(s3, here.url)
    outage.end()
    here.push(last=["model.json"])

    store(s3, f"{here.url}/from-elsewhere", b"kept")
    (here.folder / "checkpoint").unlink()
    (here.folder / "curves").write_text("longer than before")
    outage.requests.clear()
    here.push()
    assert [(method, Path(path).name) for method, path in outage.requests] == [
        ("PUT", "curves"),
        ("DELETE", "checkpoint"),
    ]
    there = Mirror(tmp_path / "there", here.url)
    there.pull()
    assert files_in(there.folder) == ["curves", "from-elsewhere", "model/model.json", "model/weights"]
    assert (there.folder / "curves").read_text() == "longer than before"


@pytest.fixture
def web(tmp_path, monkeypatch):
    """Serves tmp_path."""
    pytest.importorskip("aiohttp")
    monkeypatch.setenv("no_proxy", HOST)
    with ThreadingHTTPServer((HOST, 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://{HOST}:{server.server_port}"
        server.shutdown()


def test_a_signed_web_address_of_a_zip_gives_its_folder(web, tmp_path):
    with zipfile.ZipFile(tmp_path / "my model.zip", "w") as archive:
        archive.writestr("model/model.json", "{}")
    (tmp_path / "text").write_text("text")
    assert files_in(remote.fetch_folder(f"{web}/my%20model.zip?Signature=hunter2")) == ["model.json"]
    assert "nothing is stored here" in refusal(fetch, f"{web}/absent.zip?Signature=hunter2")
    assert "nor a zip" in refusal(remote.fetch_folder, f"{web}/text")
    assert "can only be read" in refusal(remote.write_object, locate(web) / "a", b"")


def test_web_addresses_that_differ_in_more_than_a_signature_are_kept_apart(web, tmp_path):
    write_head(tmp_path / "a.png")
    first, signed, second = (f"{web}/a.png?{query}" for query in ("id=1", "id=1&Expires=9&Signature=hunter2", "id=2"))
    assert fetch(first) == fetch(signed) != fetch(second)
    summary = fake_detector().infer([signed, second, (tmp_path / "a.png").as_uri()], tmp_path / "out", pictures=False)
    assert (summary.scans, summary.failed) == (3, 0)
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "out").iterdir())


def test_a_file_of_labels_comes_with_its_folder(s3, bucket):
    for name in ("set/labels.csv", "set/scans/a.png", "set.zip"):
        store(s3, f"{bucket}/{name}", b"content")
    assert files_in(remote.fetch_set(f"{bucket}/set/labels.csv").parent) == ["labels.csv", "scans/a.png"]
    assert files_in(remote.fetch_set(f"{bucket}/set.zip").parent) == ["set.zip"]


def test_google_storage_is_checked_by_its_own_checksum_on_a_mock(monkeypatch):
    fsspec = pytest.importorskip("fsspec")

    class Google(fsspec.AbstractFileSystem):
        content = b"one"

        def find(self, path, detail):
            if path.startswith("private"):
                raise OSError(f"Forbidden: {path}\nhunter2@example.com does not have access")
            md5 = base64.b64encode(hashlib.md5(b"one").digest()).decode()
            return {f"{path}/a": {"type": "file", "size": 3, "md5Hash": md5, "etag": "CJ4="}}

        def get_file(self, path, target):
            Path(target).write_bytes(self.content)

    monkeypatch.setattr(remote.objects, "_connect", lambda scheme, settings: {"gs": Google()}[scheme])
    assert (fetch("gs://bucket/set") / "a").read_bytes() == b"one"
    Google.content = b"two"
    assert "does not match" in refusal(fetch, "gs://bucket/other")
    assert "access was refused" in refusal(fetch, "gs://private/set")
