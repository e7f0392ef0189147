"""Looking at a scan, measuring it and correcting its outlines."""

import gzip
import io
import re
import zipfile

import nibabel
import numpy as np
import pytest
from playwright.sync_api import expect

from support import scans
from support.browsing import FRONT, until, volume
from support.serving import new_case, png, visit_file

ONE = (FRONT, (4, 5, 6))
CORONAL, SAGITTAL = (56, 48), (86.4, 48)  # the phantom's extent in mm
PIXEL_ML = 0.7 * 0.9 * 4 / 1000
MARKUP = "<img src=x onerror=alert(1)> ورم"


def lesions_of(case):
    return case["answers"][0]["lesions"]


def mask_of(reader):
    return np.asarray(nibabel.Nifti1Image.from_bytes(gzip.decompress(reader.download("Mask"))).dataobj).T


def test_a_dicom_folder_is_scrolled_windowed_and_shown_the_right_way_round(reader, tmp_path):
    page = reader.page
    scans.write_dicom(tmp_path / "disc" / "series", scans.phantom()[0], name="IM{}")
    reader.choose_folder(tmp_path / "disc")
    expect(reader["#lesions li"]).to_contain_text(re.compile(r"Glioma.*1\.5 ml.*right, slices 3 to 5.*high"))
    expect(reader["#accept"]).to_be_enabled()
    key_slice = reader[".position"].first.text_content()
    assert reader["[data-pane='0'] [data-mark]"].all_text_contents() == ["R", "L", "A", "P"]
    ticks = [tick.get_attribute("class") or "" for tick in reader["#ticks i"].all()]
    assert [index for index, tick in enumerate(ticks) if tick == "finding"] == [2, 3, 4]
    lesion, tissue = reader.at(23, 27), reader.at(55, 36)
    assert reader.colour(lesion) == [255, 255, 255]
    assert max(reader.colour(tissue)) < 128

    reader.press("Home")
    page.mouse.move(*reader.at(40, 48))
    page.mouse.wheel(0, 100)
    reader.expect_position("Slice 2 / 6")
    assert max(reader.colour(lesion)) < 128
    page.mouse.wheel(0, 300)  # three notches, which a busy browser reports as one event
    reader.expect_position("Slice 5 / 6")
    for key, expected in [("End", "6 / 6"), ("ArrowDown", "6 / 6"), ("ArrowUp", "5 / 6"), ("n", key_slice)]:
        reader.press(key)
        reader.expect_position(expected)

    before = reader.colour(tissue)[0]
    reader.press("w")
    reader.drag(reader.at(40, 48), reader.at(40, 36))
    assert reader.colour(tissue)[0] > before + 30
    reader.press("+")
    expect(reader[".zoom"].first).to_have_text("Zoom 125%")
    reader.press("0")
    assert reader.colour(tissue)[0] == before

    layers = [reader.picture()]
    for key in "bo":
        reader.press(key)
        layers.append(reader.picture())
    assert len(set(layers)) == 3
    reader.press("h")
    until(lambda: (colour := reader.colour(lesion))[0] > colour[2])


@pytest.mark.parametrize("axes", ["LPS", "ARI"])
def test_three_planes_are_upright_linked_and_outlined_however_the_file_is_stored(reader, axes):
    reader.read(volume((FRONT, (8, 9, 10)), axes=axes))
    names = [name.lower() for name in reader[".position b"].all_text_contents()]
    coronal, sagittal = names.index("coronal"), names.index("sagittal")
    assert reader[f"[data-pane='{coronal}'] [data-mark]"].all_text_contents() == ["R", "L", "S", "I"]
    assert reader[f"[data-pane='{sagittal}'] [data-mark]"].all_text_contents() == ["A", "P", "S", "I"]
    # The lesion is 10 mm to the patient's right, 16 mm to the front and 14 mm above the middle.
    assert reader.colour(reader.at_mm(coronal, -9, -13, CORONAL), coronal) == [255, 255, 255]
    assert reader.colour(reader.at_mm(sagittal, -15, -13, SAGITTAL), sagittal) == [255, 255, 255]
    assert max(reader.colour(reader.at_mm(coronal, 9, 13, CORONAL), coronal)) < 128
    outlined = [reader.picture(pane) for pane in range(3)]
    reader.press("o")
    assert not set(outlined) & {reader.picture(pane) for pane in range(3)}

    reader.page.mouse.click(*reader.at_mm(coronal, 10, 18, CORONAL))
    reader.expect_position("Slice 2 / 12" if axes == "LPS" else "Slice 11 / 12")
    assert max(reader.colour(reader.at_mm(sagittal, -15, -13, SAGITTAL), sagittal)) < 128
    expect(reader["#shown"]).to_have_text("Lesion 1 of 1")
    reader.press("v")
    expect(reader[".position b"]).to_have_text("Coronal")


def test_the_ruler_gives_millimetres_in_every_plane_and_pixels_without_spacing(reader):
    reader.page.evaluate("""() => {
        const write = CanvasRenderingContext2D.prototype.fillText;
        CanvasRenderingContext2D.prototype.fillText = function (...given) {
            if (/ (mm|px)$/.test(given[0])) window.written = given[0];
            return write.apply(this, given);
        };
    }""")

    def measured(start, end):
        reader.press("Delete", "m")
        reader.drag(start, end)
        number, unit = reader.page.evaluate("window.written").split()
        return float(number), unit

    reader.read(volume(ONE))
    assert measured(reader.at_mm(0, -15, -20, (56, 86.4)), reader.at_mm(0, 15, 20, (56, 86.4))) == (
        pytest.approx(50, abs=0.5),
        "mm",
    )
    assert measured(reader.at_mm(2, -20, -15, SAGITTAL), reader.at_mm(2, 20, 15, SAGITTAL)) == (
        pytest.approx(50, abs=0.7),
        "mm",
    )
    reader.read()
    assert measured(reader.at_mm(0, -15, -20, (80, 96)), reader.at_mm(0, 15, 20, (80, 96))) == (50, "px")


def test_brush_eraser_and_undo_change_the_size_the_mask_and_the_training_set(reader):
    case = reader.read(volume(ONE))
    original, before = mask_of(reader), lesions_of(case)[0]
    key = before["key_slice"]
    reader.press("u")
    reader.drag(reader.at(30, 30.5), reader.at(45, 30.5))
    (grown,) = lesions_of(reader.saved(case))
    mask = mask_of(reader)
    assert mask[key, 30, 33:45].all() and not original[key, 30, 34:].any()
    assert np.array_equal(np.delete(mask, key, 0), np.delete(original, key, 0))
    assert grown["lesion"]["volume_ml"] == pytest.approx(mask.sum() * PIXEL_ML, abs=0.001)
    expect(reader["#lesions"]).to_contain_text(re.compile(f"{grown['size']}.*outline corrected"))
    assert grown["size"] != before["size"]

    reader.press("e")
    reader.drag(reader.at(25.5, 18), reader.at(25.5, 42))
    reader.press("a")
    reader.saved(case)
    assert not mask_of(reader)[key, :, 25].any()
    exported = zipfile.ZipFile(io.BytesIO(reader.download("Export reviews")))
    assert len({exported.read(name) for name in exported.namelist() if name.startswith("masks/")}) > 1

    reader.press("Control+z", "Control+z")
    assert lesions_of(reader.saved(case)) == [grown]
    reader.button("Undo").click()
    assert lesions_of(reader.saved(case)) == [before]
    expect(reader.button("Undo")).to_be_disabled()


def test_a_stroke_away_from_every_lesion_is_a_new_one_also_in_another_plane(reader):
    case = reader.read(volume(ONE))
    reader.press("u")
    reader.drag(reader.at_mm(1, 14, -8, CORONAL), reader.at_mm(1, 14, 8, CORONAL))
    expect(reader["#shown"]).to_have_text("Lesion 2 of 2")
    reader.press("1")
    first, second = lesions_of(reader.saved(case))
    assert first == lesions_of(case)[0]
    assert (second["origin"], second["label"], second["lesion"]["side"]) == ("brush", "meningioma", "left")
    slices, rows, columns = np.nonzero(mask_of(reader)[:, :, 50:])
    assert set(slices) >= {4, 5, 6, 7} and len(set(rows)) == 1 and np.median(columns + 50) == pytest.approx(60, abs=1)
    reader.press("Control+z", "Control+z")
    assert reader.saved(case)["review"] | {"revision": 0} == case["review"]


def test_a_review_is_saved_in_the_files_pixels_and_leaves_as_a_report_and_a_set(reader):
    case = reader.read(volume(ONE, axes="RAS"), name=MARKUP)
    key = lesions_of(case)[0]["key_slice"]
    reader.button("Meningioma").click()
    reader.button("Draw box").click()
    reader.drag(reader.at(50, 60), reader.at(62, 75))
    reader.button("Pituitary").click()
    reader.press("Home", "f")
    reader["#note"].fill(MARKUP)
    assert reader.download("PDF report").startswith(b"%PDF")

    review = reader.saved(case)["review"]
    assert [(one["slice"], one["label"]) for one in review["verdicts"]] == [(n, "meningioma") for n in (4, 5, 6)]
    assert review["boxes"] == [{"scan": 0, "slice": key, "box": [18, 21, 30, 36], "label": "pituitary"}]
    assert (review["tumor_free"], review["note"]) == ([{"scan": 0, "slice": 0}], MARKUP)
    assert b"pituitary" in zipfile.ZipFile(io.BytesIO(reader.download("Export reviews"))).read("manifest.csv")

    reader.page.reload()
    expect(reader["#accept"]).to_have_attribute("aria-pressed", "true")
    expect(reader["#worklist [aria-current=true]"]).to_contain_text(f"{MARKUP}reviewed")
    assert reader["img"].count() == 1


def test_fingers_swipe_through_slices_pinch_and_pan(reader, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("touches are sent through Chromium's own protocol")
    reader.page.set_viewport_size({"width": 820, "height": 1100})
    session = reader.page.context.new_cdp_session(reader.page)
    session.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})

    def touch(*fingers):
        """Each finger is its start and its end."""
        for kind, end in (("touchStart", 0), ("touchMove", 1)):
            points = [{"x": finger[end][0], "y": finger[end][1], "id": n} for n, finger in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    case = reader.read(volume((FRONT, range(2, 10))))
    reader.press("Home")
    x, y = reader.at(25.5, 30.5)
    touch([(x, y), (x, y + 120)])
    reader.expect_position("Slice 5 / 12")
    touch([(x - 30, y), (x - 60, y)], [(x + 30, y), (x + 60, y)])
    expect(reader[".zoom"].first).to_have_text("Zoom 200%")
    assert reader.colour((x, y)) == [255, 255, 255] != reader.colour((x + 200, y + 200))
    touch([(x, y), (x + 200, y + 200)])
    until(lambda: reader.colour((x + 200, y + 200)) == [255, 255, 255])
    reader.expect_position("Slice 5 / 12")

    reader.press("u")
    touch([(x - 30, y), (x - 15, y)], [(x + 30, y), (x + 15, y)])  # a pinch paints nothing
    expect(reader[".zoom"].first).to_have_text("Zoom 100%")
    expect(reader.button("Undo")).to_be_disabled()
    assert reader.site.case(case)["review"]["revision"] == 0


def test_two_cases_are_compared_and_a_refusal_gives_its_cause(reader):
    new_case(reader.site.api, visit_file(8), name="March")
    new_case(reader.site.api, ("a.png", png()), name="A picture")
    reader.read(visit_file(12), name="June")
    expect(reader["#worklist li"]).to_have_count(3)
    reader.button("Compare").click()
    dialog = reader.page.get_by_role("dialog")
    reader["#other-case"].select_option(label="A picture")
    dialog.get_by_role("button", name="Compare").click()
    expect(dialog.get_by_role("alert")).to_have_text("The earlier case holds no volume.")
    reader["#other-case"].select_option(label="March")
    dialog.get_by_role("button", name="Compare").click()
    expect(dialog).to_contain_text("1 lesion: 1 larger")
    until(lambda: dialog.locator("img").evaluate("picture => picture.naturalWidth"))
    assert reader.download("PDF").startswith(b"%PDF")
