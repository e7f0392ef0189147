"""The server for tests, with the stand-in model: in this process, or as the real command on loopback."""

import runpy
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
from fastapi.testclient import TestClient

from support import scans
from support.fakes import fake_detector, head
from support.visits import head_scan
from tumordet.server.app import open_app
from tumordet.server.limits import Limits

TESTS = Path(__file__).parents[1]
benchmark = SimpleNamespace(**runpy.run_path(str(TESTS.parent / "benchmarks" / "server_load.py")))


def faked(name):
    """The start of a command line that runs `tumordet NAME` with the stand-in model."""
    script = (
        f"import sys; sys.path.insert(0, {str(TESTS)!r}); from support.fakes import fake_detector;"
        "from tumordet.detector import Detector; Detector.load = lambda *_: fake_detector();"
        "from tumordet.tools.cli import main; main()"
    )
    return [sys.executable, "-c", script, name]


@contextmanager
def api(store, detector=None, token=None, archive=None, archive_pixels=False, **limits):
    with (
        open_app(detector or fake_detector(), store, token, Limits(**limits), archive, archive_pixels) as app,
        TestClient(app, base_url="http://127.0.0.1:8000") as client,
    ):
        yield client


def png(pixels=None, **options):
    return cv2.imencode(".png", head(**options)[0] if pixels is None else pixels)[1].tobytes()


def send(client, *files, headers=None, **fields):
    """Upload paths or (name, content) pairs; by default one picture with one lesion."""
    pairs = [(one.name, one.read_bytes()) if isinstance(one, Path) else one for one in files or [("a.png", png())]]
    return client.post("/api/cases", files=[("files", pair) for pair in pairs], data=fields, headers=headers)


def new_case(client, *files, **fields):
    response = send(client, *files, **fields)
    assert response.status_code == 201, response.text
    return response.json()


def review(client, case, **parts):
    return client.put(f"/api/cases/{case['id']}/review", json=parts)


def change(client, case, *changes):
    return client.patch(f"/api/cases/{case['id']}/review", json=changes)


def visit_pixels(radius, person=0):
    """A synthetic head with one lesion, in voxels of 2 mm a side."""
    return head_scan([((20, -15, 5), radius)], person=person, steps=(2.0, 2.0, 2.0)).pixels


def visit_file(radius):
    return "head.nii", scans.nifti_image(visit_pixels(radius), spacing=(2, 2), step=2).to_bytes()


def every_byte(folder):
    """The names and contents of all files under a folder, in lower case."""
    return b"\n".join(bytes(path) + path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()
