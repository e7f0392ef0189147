"""A real S3 server (SeaweedFS) on loopback. Tests that use these fixtures are skipped where `weed` is not on PATH.

`bucket` is the `s3://` URL of a new, empty bucket. While it is in use, the environment holds explicit keys and the
server's address, and nothing else that could supply credentials. `outage` can cut the connection to that server.
"""

import itertools
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import pytest

HOST = "127.0.0.1"
KEY, SECRET = "TESTACCESSKEY7", "test-secret/never+shown"
READER_KEY = "TESTREADERKEY7"  # has the same secret, and may only list and read
START_WITHIN = 120  # seconds

_bucket_numbers = itertools.count()


def client(endpoint):
    """A plain botocore client, to see what is stored without going through the code under test."""
    from botocore.config import Config
    from botocore.session import Session

    config = Config(retries={"total_max_attempts": 1}, proxies={})
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
    return Session().create_client("s3", "us-east-1", endpoint_url=endpoint, config=config, **keys)


def _use_only(patch, endpoint):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
        "no_proxy": HOST,
    }
    for name, value in settings.items():
        patch.setenv(name, value)


def _weed_command(folder):
    """The command, and its S3 port."""
    with ExitStack() as held:
        parts = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = {part: held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for part in parts}
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
        for key, actions in ((KEY, ["Admin", "Read", "Write", "List"]), (READER_KEY, ["Read", "List"]))
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    options = {
        **ports,
        **{"ip": HOST, "ip.bind": HOST, "s3.ip.bind": HOST, "master.telemetry": "false", "s3.port.iceberg": 0},
        **{"dir": folder, "s3": "true", "s3.config": folder / "s3.json", "master.peers": "none"},
        **{"master.volumeSizeLimitMB": 256, "volume.max": 2000, "volume.minFreeSpace": 0},
        **{"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"},
    }
    return ["weed", "server", *(f"-{name}={value}" for name, value in options.items())], ports["s3.port"]


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """The server's endpoint. For its first 15 seconds, SeaweedFS keeps writes to a new bucket waiting."""
    pytest.importorskip("s3fs")
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    folder = tmp_path_factory.mktemp("seaweedfs")
    command, port = _weed_command(folder)
    endpoint, log = f"http://{HOST}:{port}", folder / "log"
    alone = {"PATH": os.environ["PATH"], "HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true"}
    with log.open("wb") as said, subprocess.Popen(command, cwd=folder, env=alone, stdout=said, stderr=said) as server:
        try:
            with pytest.MonkeyPatch.context() as patch:
                _use_only(patch, endpoint)
                s3, deadline = client(endpoint), time.monotonic() + START_WITHIN
                while not _stores(s3):
                    assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-2000:]
                    time.sleep(0.25)
            yield endpoint
        finally:
            server.kill()


def _stores(s3):
    with suppress(Exception):
        s3.create_bucket(Bucket="ready")
    with suppress(Exception):
        return s3.put_object(Bucket="ready", Key="ready", Body=b"ready")
    return False


@pytest.fixture
def s3(s3_server, monkeypatch):
    """A client of the test's own. The code under test finds the server through the environment."""
    _use_only(monkeypatch, s3_server)
    monkeypatch.setattr("fsspec.config.conf", {})
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    return client(s3_server)


@pytest.fixture
def bucket(s3):
    name = f"bucket-{next(_bucket_numbers)}"
    s3.create_bucket(Bucket=name)
    return f"s3://{name}"


def stored(s3, url):
    """The content of each object below a URL, by its name below it."""
    bucket, _, prefix = f"{url}/".removeprefix("s3://").partition("/")
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    keys = [one["Key"] for page in pages for one in page.get("Contents", []) if not one["Key"].endswith("/")]
    return {key.removeprefix(prefix): s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


def store(s3, url, content):
    bucket, _, key = url.removeprefix("s3://").partition("/")
    s3.put_object(Bucket=bucket, Key=key, Body=content)


def store_folder(s3, url, folder):
    for path in folder.rglob("*"):
        if path.is_file():
            store(s3, f"{url}/{path.relative_to(folder).as_posix()}", path.read_bytes())


class Outage:
    """Stands between the code under test and the server, and passes everything on until it is told to die."""

    def __init__(self, port):
        self.listener, self._port = socket.create_server((HOST, 0)), port
        self.is_down, self._fatal = False, None
        self.requests = []  # each one's method and path
        threading.Thread(target=self._accept, daemon=True).start()

    def begin(self):
        self.is_down = True

    def begin_while_writing(self, ending):
        """Die halfway through the first piece of the body of an upload whose key has this ending."""
        self._fatal = ending

    def end(self):
        self.is_down, self._fatal = False, None

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.create_connection((HOST, self._port))
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, target):
        doomed = False
        with source, suppress(OSError):
            while (data := source.recv(65536)) and not self.is_down:
                body = data
                if data.startswith((b"GET /", b"PUT /", b"HEAD /", b"POST /", b"DELETE /")):
                    method, path = data.split(b" HTTP/")[0].decode().split(" ")
                    self.requests.append((method, path))
                    doomed = method == "PUT" and self._fatal and path.endswith(self._fatal)
                    body = data.partition(b"\r\n\r\n")[2]
                if doomed and body:
                    self.is_down = True
                    data = data[: len(data) - (len(body) + 1) // 2]
                target.sendall(data)
                if self.is_down:
                    break
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def outage(s3, s3_server, monkeypatch):
    relay = Outage(int(s3_server.rpartition(":")[2]))
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{relay.listener.getsockname()[1]}")
    yield relay
    with relay.listener, suppress(OSError):
        relay.listener.shutdown(socket.SHUT_RDWR)
