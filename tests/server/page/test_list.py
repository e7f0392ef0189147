"""Uploads, the list of cases, and messages."""

import pytest
from playwright.sync_api import expect

from support import scans
from support.browsing import FRONT, TOKEN, until, volume
from support.serving import new_case, png


def test_a_mixed_upload_opens_on_its_most_serious_scan_and_shows_every_answer(reader):
    reader.choose(("1 clear.png", png(lesions=())), ("2 tumour.png", png()), ("3 cut.png", png()[:200]))
    expect(reader["#answer h2"]).to_contain_text("glioma")
    rows = ["1 clear.pngNo tumour found", "2 tumour.pngGlioma", "3 cut.pngNot read: cut off"]
    expect(reader["#scans li"]).to_contain_text(rows)
    reader["#scans li"].last.click()
    expect(reader[".viewer"]).to_contain_text("3 cut.png was not readCut off")


@pytest.mark.parametrize("name", ["a_FLAIR_ax.nii", "a_t1_pre.nii"])
def test_a_files_name_tells_its_sequence(reader, name):
    reader.choose((name, volume((FRONT, (4, 5, 6)))[1]))
    expect(reader["#notes"]).to_contain_text("not contrast T1, going by its file name")
    expect(reader["#answer h2"]).not_to_contain_text("glioma")


def test_a_name_goes_with_its_upload(reader, site):
    reader["#new-name"].fill("First patient")
    reader.choose(("scan 4.png", png()[:200]))
    expect(reader["#uploads"]).to_contain_text("First patient")
    expect(reader.page.get_by_role("alert")).to_contain_text("scan 4.png: cut off")
    expect(reader["#new-name"]).to_have_value("")
    reader.choose(("a.png", png()))
    expect(reader["#accept"]).to_be_enabled()
    assert site.cases()[0]["name"].startswith("Case ")


def test_a_folders_pictures_are_in_order_and_an_error_names_its_own_file(reader, tmp_path):
    (folder := tmp_path / "set").mkdir()
    for name in ("10", "9", "1", "100", "2"):
        (folder / f"s{name}.png").write_bytes(png()[: 200 if name == "10" else None])
    (folder / ".DS_Store").write_bytes(b"litter")
    reader.choose_folder(folder)
    expect(reader["#scans bdi"]).to_have_text([f"set/s{number}.png" for number in (1, 2, 9, 10, 100)])
    expect(reader["#scans li"].filter(has_text="Not read")).to_contain_text("s10.png")

    paths = scans.write_dicom(tmp_path / "series", scans.phantom()[0], name="IM{}.dcm")
    paths[3].write_bytes(paths[3].read_bytes()[:-2000])
    reader.page.get_by_role("link", name="New case").click()
    reader.choose_folder(tmp_path / "series")
    expect(reader["#uploads, #scans"]).to_contain_text("series/IM3.dcm")


def test_the_list_shows_a_case_while_it_is_read_and_keeps_a_rename_in_progress(reader, site, model):
    model.going.clear()
    try:
        reader.choose(("a.png", png()))
        expect(reader["#worklist"]).to_contain_text("Being read")
    finally:
        model.going.set()
    expect(reader["#worklist"]).to_contain_text("Glioma")
    (case,) = site.cases()
    with site.holding("PATCH"):
        expect(reader["#accept"]).to_be_enabled()
        reader.press("a")
        reader["#name"].fill("Half a na")
    expect(reader["#worklist"]).to_contain_text("reviewed")
    reader.page.keyboard.type("me")
    reader.press("Enter")
    expect(reader["#worklist"]).to_contain_text("Half a name")
    assert reader.saved(case)["name"] == "Half a name"


def test_search_finds_names_in_any_script_and_answers(reader, site):
    for name in ("Größe 1", "ΟΛΥΜΠΊΑ", "100%"):
        new_case(site.api, ("a.png", png(lesions=[FRONT] * (name == "100%"))), name=name)
    reader.press("/")
    for typed, found in [("grösse", "Größe 1"), ("ολυμπία", "ΟΛΥΜΠΊΑ"), ("%", "100%"), ("Glioma", "100%")]:
        expect(reader["#search"]).to_be_focused()
        reader["#search"].fill(typed)
        expect(reader["#worklist bdi"]).to_have_text([found])
    reader["#search"].fill("nobody")
    expect(reader["nav"]).to_contain_text("No case matches.")


def test_a_cancelled_upload_leaves_no_case(reader, site):
    with site.holding("POST"):
        reader.choose(("a.png", png()))
        until(lambda: site.waiting)
        reader.button("Cancel").click()
        expect(reader["#uploads li"]).to_have_count(0)
        reader.page.wait_for_timeout(300)  # for the browser to close the connection
    until(lambda: not site.waiting and not site.api.get("/api/health").json()["queue"])
    assert site.cases() == []


def test_a_message_covers_no_tool_and_clears_by_itself(reader):
    reader.read()
    reader.page.evaluate("""() => {
        const set = setTimeout;
        window.setTimeout = (then, delay) => delay === 8000 ? void (window.clear = then) : set(then, delay);
    }""")
    reader.button("Export reviews").click()
    expect(reader["#message"]).to_contain_text("nothing to export")
    message, viewer = reader["#message"].bounding_box(), reader[".viewer"].bounding_box()
    assert message["x"] >= viewer["x"] + viewer["width"]
    reader.page.evaluate("window.clear()")
    expect(reader["#message"]).to_have_count(0)


def test_the_token_leaves_the_address_and_is_asked_for_when_missing(reader):
    assert TOKEN not in reader.page.url
    reader.page.evaluate("sessionStorage.clear()")
    reader.page.reload()
    reader["#token"].fill(TOKEN)
    reader.press("Enter")
    expect(reader["nav"]).to_contain_text("None yet")
    expect(reader["#start"]).to_be_visible()
