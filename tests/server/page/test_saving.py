"""Nothing that a reader does is lost, or saved to another case."""

from playwright.sync_api import expect

from support.browsing import BACK, FRONT, until, volume
from support.serving import new_case, png

WARNS = """() => {
    const leaving = new Event("beforeunload", { cancelable: true });
    dispatchEvent(leaving);
    return leaving.defaultPrevented;
}"""


def test_saves_under_way_go_to_their_own_case_and_show_on_coming_back(reader, site):
    other = new_case(site.api, volume(), name="Other")
    case = reader.read(volume())
    with site.holding("PATCH"):
        reader.press("Home", "f", "ArrowDown", "f", "ArrowDown", "f")
        reader["#note"].fill("First case")
        reader["#name"].fill("Renamed")
        reader.open(other)
        expect(reader["#ticks .settled"]).to_have_count(0)
        expect(reader["#note"]).to_have_value("")
        reader.open(case | {"name": "Renamed"})
        expect(reader["#ticks .settled"]).to_have_count(3)
        reader.open(other)
    saved = reader.saved(case)
    assert [mark["slice"] for mark in saved["review"]["tumor_free"]] == [0, 1, 2]
    assert (saved["name"], saved["review"]["note"]) == ("Renamed", "First case")
    assert site.case(other) == other


def test_a_note_and_the_click_after_it_both_count(reader):
    case = reader.read()
    reader["#note"].press_sequentially("Dural tail.")
    reader["#accept"].click(delay=300)  # long enough for the page to be drawn again between press and release
    review = reader.saved(case)["review"]
    assert (review["note"], review["verdicts"][0]["decision"]) == ("Dural tail.", "accept")


def test_two_tabs_merge_their_verdicts_and_notes(new_tab, site):
    first, second = new_tab(), new_tab()
    case = second.open(first.read(("a.png", png(lesions=[FRONT, BACK]))))
    with site.holding("PATCH"):  # so that neither knows of the other's work
        first.press("a")
        first["#note"].fill("From the first tab.")
        second.press("n", "r")
        second["#note"].fill("From the second.")
    first.saved(case)
    saved = second.saved(case)
    assert [lesion["decision"] for lesion in saved["answers"][0]["lesions"]] == ["accept", "reject"]
    assert sorted(saved["review"]["note"].splitlines()) == ["From the first tab.", "From the second."]
    for tab in (first, second):
        tab.page.evaluate("dispatchEvent(new Event('focus'))")
        expect(tab["#lesions li"]).to_contain_text(["accepted", "rejected"])
        expect(tab["#note"]).to_have_value(saved["review"]["note"])


def test_while_the_server_is_away_work_shows_as_unsaved_and_is_saved_later(reader, site):
    case = reader.read(volume((FRONT, (4, 5, 6))))
    assert not reader.page.evaluate(WARNS)
    with site.stopped():
        reader.press("1", "Home", "f")
        reader["#note"].fill("Kept")
        expect(reader["#saved"]).to_contain_text("3 changes not saved yet")
        expect(reader["#answer"]).to_contain_text("unsaved changes are not in this answer")
        expect(reader["#lesions"]).to_contain_text("Meningiomaaccepted")
        expect(reader["#worklist"]).to_contain_text("unsaved")
        assert reader.page.evaluate(WARNS)
        reader.button("PDF report").click()
        expect(reader["#message"]).to_contain_text("not saved yet")
    saved = reader.saved(case)
    assert (saved["label"], saved["review"]["note"], len(saved["review"]["tumor_free"])) == ("meningioma", "Kept", 1)
    assert not reader.page.evaluate(WARNS)


def test_a_change_to_a_case_that_was_deleted_elsewhere_is_reported(reader, site):
    case = reader.read()
    with site.holding("PATCH"):
        reader.press("a")
        until(lambda: site.waiting)
        site.api.delete(f"/api/cases/{case['id']}")
    expect(reader["#message"]).to_contain_text("A change was not saved. There is no such case.")
    expect(reader["#saved"]).to_have_text("")
