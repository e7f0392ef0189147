import csv
import hashlib
import http.server
import shutil
import threading
from functools import partial

import cv2
import numpy as np
import pytest

from support.labelled import DISC, DISC_BOX, PIXELS, by_source, faults, put
from support.scans import write_figshare, write_mat, write_zip
from tumordet.core.errors import InputError
from tumordet.datasets.labelled import download
from tumordet.datasets.labelled.folds import assign_folds
from tumordet.datasets.labelled.labels import LabelledScan, LabelledSet
from tumordet.datasets.labelled.layouts.figshare import person_of
from tumordet.datasets.labelled.reading import read_sets

LOW, HIGH = "brainTumorDataPublic_1-9", "brainTumorDataPublic_10-12"
OFFICIAL = {f"{LOW}/1.mat": 5, f"{LOW}/2.mat": 4, f"{HIGH}/10.mat": 2, f"{HIGH}/12.mat": 1}


@pytest.fixture
def part(tmp_path):
    """A partial download, with one version 5 file."""
    root = tmp_path / "figshare"
    slices = zip(OFFICIAL, (3, 2, 2, 1), ("100", "MR7B", "MR7D", "200"), ("7.3", "7.3", "5", "7.3"), strict=True)
    for name, label, patient, version in slices:
        write_figshare(root / name, PIXELS, DISC, label, patient, version)
    write_mat(root / "cvind.mat", {"cvind": np.array([5, 4, 3, 3, 3, 3, 3, 3, 3, 2, 3, 1.0])})
    return root


def zipped(part, folder):
    folder.mkdir()
    shutil.copy(part / "cvind.mat", folder)
    for name in (LOW, HIGH):
        write_zip(folder / f"{name}.zip", part / name)
    return folder


def test_a_partial_download_keeps_its_folds_and_people(part):
    labelled = read_sets([part])
    assert labelled.classes == ["meningioma", "glioma", "pituitary"]
    assert assign_folds(labelled, "official") == OFFICIAL
    assert assign_folds(labelled, "person") == OFFICIAL | {f"{HIGH}/10.mat": 4}
    for scan in labelled.scans:
        loaded, (truth,) = scan.load()
        assert np.array_equal(loaded.pixels[0], PIXELS)
        assert np.array_equal(truth.regions[0].mask, DISC)
        assert (truth.label, truth.regions[0].box) == (scan.label, DISC_BOX)


def test_zips_read_as_the_folder_does(part, tmp_path):
    zips = zipped(part, tmp_path / "zips")
    assert by_source("fold", zips) == by_source("fold", write_zip(tmp_path / "1512427.zip", zips)) == OFFICIAL
    assert by_source("fold", zips / f"{HIGH}.zip") == {"10.mat": 2, "12.mat": 1}
    shutil.copytree(part, zips, dirs_exist_ok=True)
    assert [scan.source for scan in read_sets([zips]).scans] == list(OFFICIAL)


def test_a_changed_or_damaged_slice_is_noticed(part):
    read_sets([part])
    write_figshare(part / LOW / "1.mat", PIXELS, DISC, 1, "300")
    assert by_source("person", part)[f"{LOW}/1.mat"] == "300"
    put(part / LOW / "2.mat", b"cut")
    (part / LOW / "3.mat").symlink_to("nowhere")
    assert [message.split(":")[0] for message in faults(part)] == [f"{LOW}/2.mat", f"{LOW}/3.mat"]


def test_the_untouched_files_agree_with_the_index(real_data):
    with (real_data / "figshare/index.csv").open() as file:
        index = {row["slice"]: row for row in csv.DictReader(file)}
    scans = read_sets([real_data / "figshare/original_mat"]).scans
    assert len(scans) == 12
    for scan in scans:
        row = index[scan.files[0].stem]
        assert (scan.label, scan.person, scan.fold) == (row["type"], row["person"], int(row["official_fold"]))
        mask = cv2.imread(str(real_data / f"figshare/masks/{row['slice']}.png"), 0) > 0
        assert np.array_equal(scan.load()[1][0].regions[0].mask, mask)
    listed = [
        LabelledScan(name, row["type"], None, (), person_of(row["patient_id"]), int(row["official_fold"]))
        for name, row in index.items()
    ]
    folds = assign_folds(LabelledSet(listed, [], []), "person")
    assert folds == {name: int(row["person_fold"]) for name, row in index.items()}


@pytest.fixture
def served(part, tmp_path, monkeypatch):
    """The set on a loopback server: (the folder that it serves, the paths that it was asked for)."""
    files, asked = {}, []
    for number, path in enumerate(sorted(zipped(part, tmp_path / "zips").iterdir())):
        files[path.name] = (number, hashlib.md5(path.read_bytes()).hexdigest())
        put(tmp_path / f"site/{number}", path.read_bytes())

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(download, "FILES", files)
        monkeypatch.setattr(download, "FILES_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("TUMORDET_CACHE", str(tmp_path / "cache"))
        yield tmp_path / "site", asked
        server.shutdown()


def test_the_download_fetches_only_what_is_missing_or_damaged(served):
    folder = download.fetch_figshare()
    assert by_source("fold", folder) == OFFICIAL
    put(folder / "cvind.mat", b"damaged")
    assert by_source("fold", download.fetch_figshare()) == OFFICIAL
    assert served[1] == ["/0", "/1", "/2", "/2"]


@pytest.mark.parametrize(("body", "cause"), [(b"", "wrong checksum"), (None, r"refused \(HTTP 404\)")])
def test_a_refused_download_says_how_to_do_it_by_hand(served, tmp_path, body, cause):
    (served[0] / "0").unlink() if body is None else put(served[0] / "0", body)
    with pytest.raises(InputError, match=f"{cause}.*browser.*--data"):
        download.fetch_figshare()
    assert not list((tmp_path / "cache/figshare").iterdir())
