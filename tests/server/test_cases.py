import gzip
import threading
from dataclasses import replace

import cv2
import nibabel
import numpy as np
import pytest

from support import scans
from support.fakes import BrightSpots, fake_detector, head
from support.serving import api, benchmark, new_case, png, review, send
from tumordet.detector.model import SlicePrediction

ASYNC = {"Prefer": "respond-async"}


class Held(BrightSpots):
    """Reads one slice for each release, and says when it is waiting."""

    def __init__(self):
        self.waiting, self.allowed = threading.Semaphore(0), threading.Semaphore(0)

    def read(self, image, detail):
        self.waiting.release()
        assert self.allowed.acquire(timeout=20)
        return super().read(image, detail)


def using(model):
    return replace(fake_detector(), model=model)


def test_a_picture_gets_the_predictors_answer_and_can_be_fetched_again(client):
    response = send(client, name=" Ward 3 ")
    case = response.json()
    assert (response.status_code, case["name"], case["label"], case["status"]) == (201, "Ward 3", "glioma", "done")
    assert case["scans"][0]["slices"][0]["findings"][0]["box"] == [17, 22, 34, 39]
    assert client.get(response.headers["location"]).json() == case
    assert [one["id"] for one in client.get("/api/cases").json()["cases"]] == [case["id"]]


@pytest.mark.parametrize("form", ["dicom", "zip", "nifti", "flair"])
def test_a_volume_gets_the_answer_that_its_files_get_outside_the_server(client, tmp_path, form):
    volume, _ = scans.phantom()
    files = scans.write_dicom(given := tmp_path / "study", volume, name="IM{}", orientation=scans.CORONAL)[::-1]
    if form == "zip":
        files = [scans.write_zip(tmp_path / "study.ZIP", given)]
    elif form != "dicom":
        files = [given := scans.write_nifti(tmp_path / f"sub-1_{form}.nii.gz", volume, axes="ARS")]
    (served,) = new_case(client, *files)["scans"]
    direct = fake_detector().predict(given).model_dump(mode="json")
    assert served["label"] == ("tumor" if form == "flair" else "glioma")
    assert benchmark.answer_of(served) | {"notes": []} == benchmark.answer_of(direct) | {"notes": []}
    assert len(served["notes"]) == len(direct["notes"])


def test_series_and_frame_choose(client, tmp_path):
    volume, _ = scans.phantom()
    files = scans.write_dicom(tmp_path / "a", volume) + scans.write_dicom(tmp_path / "b", volume[:2], number=7)
    assert len(new_case(client, *files, series="7")["scans"][0]["slices"]) == 2
    frames = np.stack([scans.whole_head(16).T, scans.whole_head(16, lesion=(8, 36, 30, 6)).T], axis=-1)
    nibabel.Nifti1Image(frames, np.diag([1, 1, 4, 1])).to_filename(both := tmp_path / "both.nii")
    assert "choose one with the frame option" in send(client, both).json()["detail"]
    assert [new_case(client, both, frame=frame)["label"] for frame in "01"] == ["no_tumor", "glioma"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (("a.png", b""), "file 1: the file is empty"),
        (("a.png", png()[:300]), "file 1: cut off"),
        (("a.png", png(np.zeros((40, 50), np.uint8))), "blank"),
        (("a.nii.gz", gzip.compress(b"nonsense")), "not a NIfTI"),
        (("a.zip", b"PK nonsense"), "not a zip"),
        (("a.txt", b"words"), "holds no scans"),
        (("._a.png", png()), "holds no scans"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause_and_leaves_nothing(client, store, file, cause):
    response = send(client, file)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert client.get("/api/cases").json()["total"] == client.get("/api/health").json()["queue"] == 0
    assert not list((store / "pixels").iterdir())


def test_a_bad_file_among_good_ones_is_listed_and_puts_the_case_first(client):
    case = new_case(client, ("a.png", png()), ("Thumbs.db", b"litter"), ("a.png", b"bad"), ("a.png", png(lesions=())))
    found = [(scan["source"], scan["label"], bool(scan["error"])) for scan in case["scans"]]
    assert found == [("file 1", "glioma", False), ("file 3", None, True), ("file 4", "no_tumor", False)]
    assert (case["label"], case["confidence"]) == ("glioma", None)
    assert new_case(client, ("a.png", png(lesions=())), ("b.png", png()))["label"] == "glioma"
    assert client.get("/api/cases").json()["cases"][0]["id"] == case["id"]
    assert client.get(f"/api/cases/{case['id']}/report.pdf").content.startswith(b"%PDF")
    assert client.get(f"/api/cases/{case['id']}/scans/1/mask").status_code == 404


def test_scans_stand_in_the_order_of_their_files_and_a_refusal_says_which_failed(client):
    case = new_case(client, ("z.png", png(lesions=())), ("b/m.png", b"bad"), ("a.png", png()))
    assert [scan["label"] for scan in case["scans"]] == ["no_tumor", None, "glioma"]
    assert (case["files"], case["most_serious"]) == ([1, 2, 3], 2)
    pixels = client.get(f"/api/cases/{case['id']}/scans/2/slices/0/voxels").content
    assert np.array_equal(np.frombuffer(pixels, np.uint8).reshape(96, 80), head()[0])
    failures = send(client, ("notes.txt", b"words"), ("a.png", b"")).json()["failures"]
    assert failures == [{"source": "file 2", "file": 2, "error": "the file is empty"}]


def test_masks_are_passed_over_and_a_colour_picture_gets_no_answer_as_outside_the_server(client, tmp_path):
    mask = ("set/a_mask.png", png(head()[1].astype(np.uint8) * 255))
    assert [scan["source"] for scan in new_case(client, mask, ("set/a.png", png()))["scans"]] == ["file 2"]
    assert "only masks" in send(client, mask).json()["detail"]
    colours = cv2.resize(np.random.default_rng(0).integers(0, 255, (6, 5, 3), np.uint8), (80, 96))
    (path := tmp_path / "a.png").write_bytes(png(colours))
    (scan,) = new_case(client, path)["scans"]
    assert (scan["label"], scan["notes"]) == ("indeterminate", fake_detector().predict(path).notes)
    assert "not an MRI" in scan["notes"][0]


def test_a_damaged_member_of_a_zip_fails_alone(client, tmp_path):
    damaged = bytearray(scans.write_zip(tmp_path / "a.zip", {"a.png": png(), "b.png": png(seed=1)}).read_bytes())
    damaged[100] ^= 0xFF
    found = [(scan["source"], scan["label"]) for scan in new_case(client, ("a.zip", bytes(damaged)))["scans"]]
    assert found == [("file 1", None), ("file 1 (2)", "glioma")]


def test_zips_that_together_unpack_to_too_much_are_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr("tumordet.server.intake.scans.MAX_UNPACKED_BYTES", 1.5 * len(png()))
    archive = scans.write_zip(tmp_path / "a.zip", {"a.png": png()})
    assert (send(client, archive).status_code, send(client, archive, archive).status_code) == (201, 413)


@pytest.mark.parametrize("ending", [".nrrd", ".mha", ".mhd"])
def test_nrrd_and_metaimage_are_read_as_outside_the_server(client, tmp_path, ending):
    import SimpleITK

    image = SimpleITK.ReadImage(scans.write_nifti(tmp_path / "a.nii", scans.phantom()[0]))
    (folder := tmp_path / "given").mkdir()
    SimpleITK.WriteImage(image, path := folder / f"head{ending}")
    case = new_case(client, *sorted(folder.iterdir()))
    assert [scan["source"] for scan in case["scans"]] == ["file 1"]
    assert case["scans"][0]["lesions"] == fake_detector().predict(path).model_dump(mode="json")["lesions"] != []
    assert client.get(f"/api/cases/{case['id']}/scans/0/mask").headers["content-type"] == "application/gzip"


def test_malformed_forms_are_refused(client):
    assert client.post("/api/cases", json={}).status_code == 415
    assert client.post("/api/cases", files={"file": ("a.png", png())}).status_code == 422
    assert "frame" in send(client, frame="first").json()["detail"]
    assert send(client, name="n" * 121).status_code == send(client, series="s" * 3000).status_code == 422
    whole = client.build_request("POST", "/api/cases", files={"files": ("a.png", png())})
    headers = {"content-type": whole.headers["content-type"]}
    assert client.post("/api/cases", content=whole.read()[:-30], headers=headers).status_code == 400


def test_doubtful_cases_come_first_and_reviewed_ones_last(store):
    class BySize:
        def read(self, image, detail):
            free = {90: 0.5, 91: 0.7, 92: 0.99}.get(len(image.pixels))
            return SlicePrediction(np.array([1 - free, 0, 0, free])) if free else BrightSpots().read(image, detail)

    with api(store, using(BySize())) as client:
        sizes = {"moderate": 91, "low": 90, "tumour": 96, "clear": 92, "reviewed": 90}
        cases = [new_case(client, ("a.png", png(rows=rows)), name=name) for name, rows in sizes.items()]
        review(client, cases[-1], tumor_free=[{}])
        names = [case["name"] for case in client.get("/api/cases").json()["cases"]]
        assert names == ["low", "moderate", "tumour", "clear", "reviewed"]
        assert [case["name"] for case in client.get("/api/cases?offset=1&limit=2").json()["cases"]] == names[1:3]


def test_202_shows_progress_and_a_full_queue_answers_429(store, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    volume, model = scans.write_nifti(tmp_path / "a.nii", scans.phantom(4)[0]), Held()
    with api(store, using(model), queue=1) as client:
        response = send(client, volume, headers=ASYNC)
        assert (response.status_code, response.json()["status"], response.json()["scans"]) == (202, "reading", [])
        where = response.headers["location"]
        model.allowed.release()
        assert model.waiting.acquire(timeout=20) and model.waiting.acquire(timeout=20)
        assert client.get(where).json()["progress"] == 0.25
        assert client.get(f"{where}/report.pdf").status_code == 409
        refused = send(client)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
        client.app.state.service.jobs.cancel(response.json()["id"])  # as stopping the server does
        model.allowed.release()
    with api(store) as client:
        new_case(client)  # the one reading thread takes the older case first
        assert client.get(where).json()["label"] == "glioma"


def test_a_model_that_fails_is_no_answer_and_its_message_is_not_logged(store, caplog):
    class Broken:
        def read(self, image, detail):
            raise ValueError(scans.NAME)

    with api(store, using(Broken())) as client:
        response = send(client)
        (case,) = client.get("/api/cases").json()["cases"]
    assert (response.status_code, case["status"], case["label"]) == (500, "failed", None)
    assert "ValueError" in caplog.text
    assert scans.NAME not in caplog.text + response.text


def test_a_pictures_mask_is_a_png(client):
    response = client.get(f"/api/cases/{new_case(client)['id']}/scans/0/mask")
    assert response.headers["content-type"] == "image/png"
    assert np.array_equal(cv2.imdecode(np.frombuffer(response.content, np.uint8), 0) > 0, head()[1])


@pytest.mark.parametrize("axes", ["LPS", "SAR", None])
def test_a_volumes_mask_lies_on_it_in_the_patient(client, tmp_path, axes):
    volume, mask = scans.phantom()
    files = [scans.write_nifti(tmp_path / "a.nii", volume, axes=axes)] if axes else scans.write_dicom(tmp_path, volume)
    content = client.get(f"/api/cases/{new_case(client, *files)['id']}/scans/0/mask").content
    image, expected = (
        nibabel.Nifti1Image.from_bytes(gzip.decompress(content)),
        scans.nifti_image(mask, axes=axes or "LPS"),
    )
    assert np.array_equal(image.dataobj, expected.dataobj)
    assert np.allclose(image.affine, expected.affine)


def test_unevenly_spaced_slices_get_a_tiff_and_no_invented_affine(client, tmp_path):
    files = scans.write_dicom(tmp_path, scans.phantom()[0])
    case = new_case(client, files[0], *files[2:])
    assert client.get(f"/api/cases/{case['id']}/scans/0/mask").headers["content-type"] == "image/tiff"


def test_heat_comes_only_from_the_model_that_read_the_case(store):
    with api(store) as client:
        where = f"/api/cases/{new_case(client)['id']}"
        layer = cv2.imdecode(np.frombuffer(client.get(f"{where}/scans/0/slices/0/heat.png").content, np.uint8), -1)
        assert layer[30, 25, 3] > 128 and layer[80, 70, 3] == 0
        assert layer[30, 25, 2] > layer[30, 25, 0]  # red, not blue
        assert client.get(f"{where}/scans/0/slices/-1/heat.png").status_code == 404
    other = replace(fake_detector(), model=None, info=fake_detector().info.model_copy(update={"digest": "1"}))
    with api(store, other) as client:
        assert client.get(f"{where}/scans/0/slices/0/heat.png").status_code == 409
        assert "not the one loaded" in client.get(f"{where}/display").json()[0]["no_heat"]
        assert client.get(f"{where}/report.pdf").status_code == 200


@pytest.mark.parametrize("axes", ["LPS", "RAS", "ALI"])
def test_the_display_puts_a_right_frontal_lesion_at_the_top_left(client, tmp_path, axes):
    case = new_case(client, scans.write_nifti(tmp_path / "a.nii", scans.phantom()[0], axes=axes))
    (display,) = client.get(f"/api/cases/{case['id']}/display").json()
    x0, y0, x1, y1 = case["scans"][0]["slices"][3]["findings"][0]["box"]
    centre = np.array([(x0 + x1) / 2, (y0 + y1) / 2, 1]) @ np.reshape(display["matrix"], (3, 2))
    assert display["marks"] == {"left": "R", "right": "L", "top": "A", "bottom": "P"}
    assert centre / (display["width"], display["height"]) == pytest.approx([25.5 / 80, 30.5 / 96])
    assert display["width"] / display["height"] == pytest.approx(80 * 0.7 / (96 * 0.9), abs=0.002)


def test_openapi_describes_the_upload_and_no_page_loads_from_elsewhere(client):
    upload = client.get("/openapi.json").json()["paths"]["/api/cases"]["post"]
    assert "files" in upload["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    assert {"201", "202", "413", "429"} <= set(upload["responses"])
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
