"""A verdict lands on what the reader sees, and the reader's answer leads."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from support.browsing import BACK, FRONT, volume
from support.serving import png

TWO = (FRONT, (2, 3, 4)), (BACK, (8, 9))


def decisions(case):
    return [(lesion["decision"], lesion["label"]) for lesion in case["answers"][0]["lesions"]]


def test_the_readers_answer_leads_in_the_panel_the_list_and_the_mask(reader):
    case = reader.read()
    listed = reader[f"#case-{case['id']}"]
    expect(reader["#answer h2"]).to_have_text("Tumour, closest of 3 types: glioma")
    reader.button("Meningioma").click()
    expect(reader["#answer h2"]).to_have_text("Tumour: meningioma")
    expect(listed.locator(".answer")).to_have_text("Meningioma")
    reader.press("r")
    expect(reader["#answer"]).to_have_text("No tumour foundThe reader's answer")
    expect(reader["#models-answer"]).to_contain_text("glioma")
    expect(listed.locator(".answer")).to_have_text("No tumour found")
    expect(listed).to_contain_text("Model: glioma")
    assert not cv2.imdecode(np.frombuffer(reader.download("Mask"), np.uint8), 0).any()
    reader.button("Withdraw verdict").click()
    expect(listed.locator(".answer")).to_have_text("Glioma")
    assert not reader.saved(case)["reviewed"]


def test_each_lesion_and_its_buttons_are_in_view_together_in_small_windows(reader):
    discs = [(row, column, 3) for row in (22, 35, 48, 61, 74) for column in (28, 52)]
    case = reader.read(("a.png", png(lesions=discs)))
    sizes = [(1366, 640)] * 4 + [(1024, 768)] * 3 + [(768, 1024)] * 2 + [(360, 700)]
    for number, (width, height) in enumerate(sizes, 1):
        reader.page.set_viewport_size({"width": width, "height": height})
        expect(reader["#shown"]).to_have_text(f"Lesion {number} of 10")
        for part in (".pane", "#accept", "#reject"):
            expect(reader[part]).to_be_in_viewport(ratio=0.99)
        reader["#reject" if number % 3 else "#accept"].click()
        reader.press("n")
    assert [decision for decision, _ in decisions(reader.saved(case))] == [
        *["reject", "reject", "accept"] * 3,
        "reject",
    ]


@pytest.mark.parametrize("away", [["End"], ["+"] * 8 + ["Shift+ArrowDown"] * 14], ids=["scrolled", "zoomed"])
def test_a_lesion_that_is_not_on_screen_is_shown_and_not_judged(reader, away):
    case = reader.read(volume(TWO[0]))
    reader.press(*away)
    expect(reader["#shown"]).to_have_text("Show lesion 1")
    expect(reader["#accept"]).to_be_disabled()
    reader.press("a")
    expect(reader["#shown"]).to_have_text("Lesion 1 of 1")
    expect(reader["#lesions"]).to_contain_text("to review")
    reader.press("a")
    assert reader.saved(case)["review"]["revision"] == 1


def test_a_jump_pans_to_the_lesion_and_nothing_is_judged_before_its_pixels_come(reader, site):
    case = reader.read(volume(*TWO))
    reader.press(*["+"] * 7, "n")
    pane = reader["[data-pane='0']"].bounding_box()
    assert reader.colour((pane["x"] + pane["width"] / 2 + 9, pane["y"] + pane["height"] / 2 + 9)) == [255, 255, 255]

    reader.page.evaluate("""() => {
        const fetched = fetch;
        window.fetch = (path, options) => path.includes("voxels") ? new Promise(() => {}) : fetched(path, options);
        location.hash = "";
    }""")
    expect(reader["#start"]).to_be_visible()
    reader[f"#case-{case['id']}"].click()
    expect(reader[".hint"].first).to_contain_text("Loading")
    reader.press("a", "a", "End", "f")
    expect(reader.button("Undo")).to_be_disabled()


def test_double_clicks_and_keys_after_a_type_change_nothing_unasked(reader):
    case = reader.read(volume(*TWO))
    reader["#lesions li"].nth(1).dblclick()
    expect(reader["#shown"]).to_have_text("Lesion 2 of 2")
    expect(reader.button("Undo")).to_be_disabled()
    reader.button("Meningioma").click()
    reader.press("p", "g", "ArrowDown", "ArrowUp", "n", "Space", "Enter", "n")
    reader["#accept"].dblclick()
    reader.press("a")
    reader["#lesions li"].nth(1).dblclick(position={"x": 20, "y": 15})
    saved = reader.saved(case)
    assert decisions(saved) == [(None, "glioma"), ("accept", "meningioma")]
    assert saved["review"]["revision"] == 1


def test_only_slices_that_were_on_screen_are_marked_together(reader):
    case = reader.read(volume((FRONT, (2, 3))))
    reader.press("Home", "End")
    reader.button("2 viewed").click()
    reader.button("Mark them").click()
    assert [mark["slice"] for mark in reader.saved(case)["review"]["tumor_free"]] == [0, 11]

    reader.read()
    expect(reader["#worklist li"]).to_have_count(2)
    reader.press("j")
    expect(reader.page).to_have_url(f"{reader.site.url}/#{case['id']}")
    expect(reader["#ticks .settled"]).to_have_count(2)


def test_a_scan_is_cleared_only_once_no_lesion_stands_in_it(reader):
    case = reader.read(volume(TWO[0]))
    expect(reader["#clear"]).to_be_disabled()
    reader.press("c", "r")
    expect(reader["#answer h2"]).to_have_text("Indeterminate")  # the phantom is only a slab of a head
    reader.press("c")
    expect(reader["#answer h2"]).to_have_text("No tumour found")
    reader.press("a")
    assert reader.saved(case)["review"]["cleared"] == []
    reader.press("Control+z")
    assert reader.saved(case)["label"] == "no_tumor"


def test_a_dropped_picture_is_reviewed_and_deleted_by_keyboard_in_a_narrow_window(reader, site):
    page = reader.page
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate(
        """bytes => {
            const drop = new Event("drop", { bubbles: true, cancelable: true });
            drop.dataTransfer = { types: ["Files"], items: [], files: [new File([new Uint8Array(bytes)], "a.png")] };
            document.body.dispatchEvent(drop);
        }""",
        list(png()),
    )
    expect(reader["#accept"]).to_be_enabled()
    expect(page.get_by_text("Not a diagnosis.")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert reader["[data-mark]"].count() == 0
    (case,) = site.cases()

    reader.press("r", "f")
    assert len(reader.saved(case)["review"]["tumor_free"]) == 1
    reader.press("d", "ArrowRight", "Shift+ArrowDown", "Enter")
    review = reader.saved(case)["review"]
    assert (review["verdicts"][0]["decision"], review["tumor_free"]) == ("reject", [])
    assert review["boxes"][0]["box"] == [36, 43, 46, 54]

    listed = reader[f"#case-{case['id']}"]
    expect(listed).to_have_count(1)
    reader["#delete"].press("Enter")
    reader.press("Tab", "Enter")
    expect(listed).to_have_count(0)
    expect(reader["#start"]).to_be_visible()
