"""The reading page in headless Chromium, against the real command."""

import os
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from support import scans
from support.serving import benchmark, faked, png

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
TOKEN = "a-token-of-some-length"
MARKUP = "<img src=x onerror=alert(1)> ورم"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--no-first-run"])


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    environment = os.environ | {"TUMORDET_TOKEN": TOKEN}
    with benchmark.serving(faked("serve"), tmp_path_factory.mktemp("page"), env=environment) as started:
        yield started


@pytest.fixture
def page(browser, server):
    """Fails its test on a script error, a breach of the content policy, or a request to anywhere else."""
    faults = []
    with browser.new_context(viewport={"width": 1300, "height": 800}) as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        opened.on("request", lambda request: server.url in request.url or faults.append(request.url))
        with opened.expect_response(re.compile("api/cases")):
            opened.goto(f"{server.url}/#token={TOKEN}")
        yield opened
    assert faults == []


def choose(page, content, name="a.png"):
    page.set_input_files("#files", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def stored(page, server):
    expect(page.locator("#saved")).to_have_text("Review saved")
    with server.client() as client:
        return client.get(
            f"/api/cases/{page.url.partition('#')[2]}", headers={"Authorization": f"Bearer {TOKEN}"}
        ).json()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path()


def on_screen(page, x, y):
    """Where a point of the upright phantom (80 by 96 pixels, of 0.7 by 0.9 mm) lies in the window."""
    stage = page.locator("#stage").bounding_box()
    scale = 0.96 * min(stage["width"] / 56, stage["height"] / 86.4)
    middle = stage["x"] + stage["width"] / 2, stage["y"] + stage["height"] / 2
    return middle[0] + (x - 40) * 0.7 * scale, middle[1] + (y - 48) * 0.9 * scale


def colour_at(page, x, y):
    return page.evaluate(
        """([x, y]) => {
            const canvas = document.querySelector("#picture"), { left, top } = canvas.getBoundingClientRect();
            return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data.slice(0, 3)];
        }""",
        on_screen(page, x, y),
    )


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=2)
    page.mouse.up()


def test_a_dicom_folder_is_scrolled_windowed_and_shown_the_right_way_round(page, tmp_path):
    scans.write_dicom(tmp_path / "disc" / "series", scans.phantom()[0], name="IM{}")
    page.set_input_files("#folder", tmp_path / "disc")
    position = page.locator("#position")
    expect(position).to_have_text("Slice 3 / 6")
    expect(page.locator("#findings li")).to_contain_text(re.compile(r"Glioma.*high.*1\.5 ml.*right, slices 3 to 5"))
    assert page.locator("[data-mark]").all_text_contents() == ["R", "L", "A", "P"]
    assert [tick.get_attribute("class") for tick in page.locator("#ticks i").all()] == ["", "", *["finding"] * 3, ""]
    assert colour_at(page, 25, 30) == [255, 255, 255]
    assert max(colour_at(page, 55, 30)) < 128

    page.mouse.move(*on_screen(page, 40, 48))
    page.mouse.wheel(0, -100)
    expect(position).to_have_text("Slice 2 / 6")
    assert max(colour_at(page, 25, 30)) < 128
    for key, expected in [("End", 6), ("ArrowDown", 6), ("ArrowUp", 5), ("n", 3)]:
        page.keyboard.press(key)
        expect(position).to_have_text(f"Slice {expected} / 6")

    before = colour_at(page, 55, 30)[0]
    drag(page, (40, 48), (40, 38))
    assert colour_at(page, 55, 30)[0] > before + 30
    page.keyboard.press("+")
    expect(page.locator("#zoom")).to_have_text("Zoom 125%")
    page.keyboard.press("0")
    assert colour_at(page, 55, 30)[0] == before

    layers = [page.locator("#picture").evaluate("canvas => canvas.toDataURL()")]
    for key in "bo":
        page.keyboard.press(key)
        layers.append(page.locator("#picture").evaluate("canvas => canvas.toDataURL()"))
    assert len(set(layers)) == 3
    with page.expect_response(re.compile("heat.png")):
        page.keyboard.press("h")
    for _ in range(100):
        red, _, blue = colour_at(page, 25, 30)
        if red > blue:
            break
        page.wait_for_timeout(100)
    assert red > blue


def test_a_review_is_saved_in_the_files_pixels_and_leaves_as_a_report_and_a_set(page, server):
    page.fill("#new-name", MARKUP)
    choose(page, scans.nifti_image(scans.phantom()[0], axes="RAS").to_bytes(), "a.nii")
    expect(page.locator("#position")).to_have_text("Slice 3 / 6")
    page.select_option("#type-0", "meningioma")
    page.get_by_role("button", name="Draw box").click()
    drag(page, (50, 60), (62, 75))
    page.select_option("#box-type-0", "pituitary")
    page.locator("#stage").press("Home")
    page.keyboard.press("f")
    page.fill("#note", MARKUP)
    assert downloaded(page, "PDF report").read_bytes().startswith(b"%PDF")

    review = stored(page, server)["review"]
    assert [(one["slice"], one["label"]) for one in review["verdicts"]] == [(n, "meningioma") for n in (2, 3, 4)]
    assert review["boxes"] == [{"scan": 0, "slice": 2, "box": [18, 21, 30, 36], "label": "pituitary"}]
    assert (review["tumor_free"], review["note"]) == ([{"scan": 0, "slice": 0}], MARKUP)
    assert b"pituitary" in zipfile.ZipFile(downloaded(page, "Export reviews")).read("manifest.csv")

    page.reload()
    expect(page.locator("#accept-0")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#worklist [aria-current=true]")).to_contain_text(f"{MARKUP}reviewed")
    assert page.locator("img").count() == 1


def test_only_slices_that_were_on_screen_are_marked_together(page, server):
    choose(page, scans.nifti_image(scans.phantom(lesion_slices=(2,))[0]).to_bytes(), "a.nii")
    for key, number in [("0", 3), ("ArrowUp", 2), ("End", 6)]:
        page.keyboard.press(key)
        expect(page.locator("#position")).to_have_text(f"Slice {number} / 6")
    page.get_by_role("button", name="None on 2 viewed slices").click()
    page.get_by_role("button", name="Mark them").click()
    assert [mark["slice"] for mark in stored(page, server)["review"]["tumor_free"]] == [1, 5]

    volume = page.url
    choose(page, png())
    expect(page.locator("#position")).to_have_text("Slice 1 / 1")
    expect(page.locator("#worklist [aria-current=true]")).not_to_have_attribute("href", f"#{volume.partition('#')[2]}")
    page.keyboard.press("j")
    expect(page).to_have_url(volume)
    expect(page.locator("#ticks .settled")).to_have_count(2)


def test_a_dropped_picture_is_reviewed_and_deleted_by_keyboard_in_a_narrow_window(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    transfer = page.evaluate_handle(
        "bytes => { const made = new DataTransfer(); made.items.add(new File([new Uint8Array(bytes)], 'a.png'));"
        "return made; }",
        list(png()),
    )
    page.dispatch_event("#start", "drop", {"dataTransfer": transfer})
    expect(page.locator("#position")).to_have_text("Slice 1 / 1")
    expect(page.get_by_text("Not a diagnosis.")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("[data-mark]").all_text_contents() == [""] * 4

    for key in "rf":
        page.keyboard.press(key)
    assert len(stored(page, server)["review"]["tumor_free"]) == 1
    for key in ("d", "ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    review = stored(page, server)["review"]
    assert (review["verdicts"][0]["decision"], review["tumor_free"]) == ("reject", [])
    assert review["boxes"][0]["box"] == [36, 43, 46, 54]

    listed = page.locator(f"#case-{page.url.partition('#')[2]}")
    expect(listed).to_have_count(1)
    page.locator("#delete").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(listed).to_have_count(0)
    expect(page.locator("#start")).to_be_visible()


def test_the_token_is_asked_for_and_a_bad_file_is_named_with_its_cause(page):
    assert TOKEN not in page.url
    page.evaluate("sessionStorage.clear()")
    page.reload()
    page.fill("#token", TOKEN)
    with page.expect_response(re.compile("api/cases")):
        page.keyboard.press("Enter")
    choose(page, png()[:200], "scan 4.png")
    expect(page.get_by_role("alert")).to_contain_text("scan 4.png: cut off")
    expect(page.locator("#start")).to_be_visible()
