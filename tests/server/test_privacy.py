import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import scans
from support.fakes import fake_detector
from support.serving import api, every_byte, new_case, png, send
from tumordet.core.folders import walk
from tumordet.server.intake.names import place_for

# "Marrowby" is in no patient tag, so no reader can know it for a name.
SECRETS = (b"quillfeather", b"zebedee", b"19570314", b"hosp-4471", b"marrowby")
OPTIONS = {"patient": "HOSP-4471", "name": "Marrowby_{}.dcm"}


def assert_anonymous(client, store, response):
    everything = every_byte(store) + response.content.lower() + client.get("/api/audit").content.lower()
    assert [secret for secret in SECRETS if secret in everything] == []
    assert not list(client.app.state.service.scratch.iterdir())


@pytest.fixture
def study(tmp_path):
    volume, folder = scans.phantom(4)[0], tmp_path / "study" / "Marrowby"
    scans.write_dicom(folder / "Marrowby T1", volume, description='T1 post "Mrs" Marrowby', **OPTIONS)
    scans.write_dicom(folder / "Marrowby T2", volume, description="T2 Marrowby", number=6, **OPTIONS)
    (folder / "Letter to Marrowby.txt").write_text("Dear Zebedee")
    (folder / "Marrowby T1" / "Marrowby_9.dcm").write_bytes((folder / "Marrowby T1/Marrowby_0.dcm").read_bytes()[:200])
    return folder.parent


@pytest.mark.parametrize("zipped", [False, True])
def test_no_name_from_a_header_description_or_file_is_kept(client, store, study, tmp_path, zipped):
    files = [scans.write_zip(tmp_path / "Marrowby.zip", study)] if zipped else sorted(study.rglob("*.*"))
    response = send(client, *files)
    (scan,) = [scan for scan in response.json()["scans"] if not scan["error"]]
    assert scan["not_assessed"] == ["series 6 (T2, 4 axial images)", "a file (not a scan)"]
    assert scan["notes"][0].startswith("Read series 5: it is contrast T1")
    assert_anonymous(client, store, response)


def test_a_nifti_headers_text_is_not_kept(client, store):
    image = scans.nifti_image(scans.phantom()[0])
    image.header["descrip"] = image.header["aux_file"] = image.header["db_name"] = b"Marrowby"
    response = send(client, ("../Zebedee_Marrowby.nii", image.to_bytes()))
    assert response.status_code == 201
    assert_anonymous(client, store, response)


def test_errors_name_nobody(client, store, study, tmp_path):
    pixels = scans.phantom()[0][0]
    damaged = bytearray(scans.write_zip(tmp_path / "a.zip", {"Marrowby.png": png()}).read_bytes())
    damaged[100] ^= 0xFF
    refusals = [
        send(client, *sorted(study.rglob("*.dcm")), series="99"),
        send(client, ("Marrowby.png", b"bad")),
        send(client, ("Marrowby.zip", bytes(damaged))),
        send(client, scans.write_zip(tmp_path / "b.zip", {"Marrowby/Marrowby.png": b"bad"})),
        send(client, scans.write_zip(tmp_path / "c.zip", {"Marrowby.png": png(), "./Marrowby.png": png()})),
        send(client, scans.write_mat(tmp_path / "d.mat", {"Marrowby": pixels, "Zebedee": pixels})),
    ]
    for response in refusals:
        assert response.status_code == 422
        assert_anonymous(client, store, response)


def test_two_patients_are_refused_but_two_visits_of_one_are_two_scans(client, store, tmp_path):
    volume = scans.phantom(3)[0]
    first = scans.write_dicom(tmp_path / "a", volume)
    response = send(client, *first, *scans.write_dicom(tmp_path / "b", volume, patient="P2"))
    assert response.status_code == 422
    assert "more than one patient" in response.json()["detail"]
    assert not list((store / "pixels").iterdir())
    case = new_case(client, *first, *scans.write_dicom(tmp_path / "c", volume, study=2))
    assert [scan["source"] for scan in case["scans"]] == ["DICOM series", "DICOM series (2)"]


@given(st.lists(st.text() | st.sampled_from(["..", "a.png", "C:", "CON", "x" * 300, "file 2"]), max_size=12))
def test_a_file_of_any_name_lands_inside_the_uploads_folder_and_replaces_no_other(tmp_path_factory, parts):
    folder = tmp_path_factory.mktemp("upload")
    for position, given_name in enumerate(["/".join([*parts, "a.png"])] * 2 + ["\\".join([*parts, "a.png/a.png"])], 1):
        path = place_for(folder, position, given_name)
        assert path.resolve().is_relative_to(folder) and path.suffix == ".png"
        path.touch(exist_ok=False)
    assert len(list(walk(folder))) == 3


@pytest.mark.parametrize("name", ["Marrowby_FLAIR_ax.nii.gz", "Marrowby_t1_pre.nii.gz"])
def test_the_warning_that_a_files_name_gives_is_kept_without_the_name(client, store, tmp_path, name):
    path = scans.write_nifti(tmp_path / name, scans.whole_head(16))
    response, direct = send(client, path), fake_detector().predict(path)
    (scan,) = response.json()["scans"]
    assert (scan["label"], scan["notes"]) == ("indeterminate", direct.notes)
    assert "not contrast T1, going by its file name" in scan["notes"][0]
    assert_anonymous(client, store, response)


def test_the_words_between_two_descriptions_are_kept(client, store, tmp_path):
    volume = scans.phantom(4)[0]
    files = scans.write_dicom(tmp_path / "a", volume, description="T1 post Marrowby")
    files += scans.write_dicom(tmp_path / "b", volume[:3], description="T1 post Marrowby again", number=6)
    response, unmatched = send(client, *files), send(client, *files, series="Marrowby 9")
    note = response.json()["scans"][0]["notes"][0]
    assert "it is contrast T1" in note and "Of 2 such series it ranks first" in note and "series 6" in note
    assert "matches no series: series 5 (contrast T1, 4 axial images); series 6" in unmatched.json()["detail"]
    assert_anonymous(client, store, response)
    assert_anonymous(client, store, unmatched)


def test_uploads_left_by_a_power_cut_go_at_the_next_start(store, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with api(store) as client:
        scratch = client.app.state.service.scratch
    assert not scratch.exists()
    (scratch / "upload").mkdir(parents=True)
    with api(tmp_path / "another store"):
        assert scratch.exists()
    with api(store):
        assert not scratch.exists()
