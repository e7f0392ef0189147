"""One server, and one of each browser, serve all tests of the page."""

import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browsing import TOKEN, Pausable, Reader, Site
from support.fakes import fake_detector
from tumordet.server.app import open_app
from tumordet.server.limits import Limits

CHROMIUM = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package", params=os.environ.get("TUMORDET_TEST_BROWSERS", "chromium").split(","))
def browser(request, playwright):
    path = next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{request.param} is not on PATH")
    if request.param == "firefox":  # driven through WebDriver BiDi, so it needs no patched build
        launched = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
    else:
        launched = playwright.chromium.launch(executable_path=path, args=[*CHROMIUM, "--no-first-run"])
    with launched:
        yield launched


@pytest.fixture(scope="package")
def model():
    return Pausable()


@pytest.fixture(scope="package")
def site(model, tmp_path_factory):
    with open_app(replace(fake_detector(), model=model), tmp_path_factory.mktemp("page"), TOKEN, Limits()) as app:
        served = Site(app)
        yield served
        served.stop()


@pytest.fixture
def new_tab(browser, site):
    """Opens tabs on an empty store. The test fails on a script error, a policy breach, or a request to elsewhere."""
    faults = []

    def open_tab():
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content" in line.text and "Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: site.url in request.url or faults.append(request.url))
        page.goto(f"{site.url}/#token={TOKEN}")
        expect(page.locator("#worklist li, nav > p").first).to_be_attached()
        return Reader(page, site)

    for case in site.cases():
        site.api.delete(f"/api/cases/{case['id']}")
    with browser.new_context(viewport={"width": 1366, "height": 640}) as context:
        yield open_tab
    assert faults == []


@pytest.fixture
def reader(new_tab):
    return new_tab()
