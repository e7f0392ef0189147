"""The reading page in a real browser: a server on loopback that can be held up or stopped, and a reader's hands."""

import asyncio
import threading
import time
from contextlib import contextmanager

import httpx
import numpy as np
import uvicorn
from playwright.sync_api import expect

from support import scans
from support.fakes import BrightSpots, head
from support.serving import new_case
from tumordet.tools.serve import listen

TOKEN = "a-token-of-some-length"
PATIENCE = 60  # seconds, for a machine that is busy with other things
FRONT, BACK = (30, 25, 8), (65, 52, 5)  # the row, column and radius of a lesion

expect.set_options(timeout=1000 * PATIENCE)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return value


def volume(*lesions, slices=12, axes="LPS"):
    """A synthetic NIfTI upload. Each lesion is its row, column and radius, and the slices that it is on."""
    planes = [head(lesions=[one for one, on in lesions if index in on], seed=index)[0] for index in range(slices)]
    return "a.nii", scans.nifti_image(np.stack(planes).astype(np.uint16) * 8, axes=axes).to_bytes()


class Pausable(BrightSpots):
    def __init__(self):
        self.going = threading.Event()
        self.going.set()

    def read(self, image, detail):
        assert self.going.wait(PATIENCE)
        return super().read(image, detail)


class Site:
    """Serves an application from a thread."""

    def __init__(self, app):
        self.app, self.port, self.held, self.waiting = app, 0, None, 0
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {TOKEN}", "Connection": "close"}
        self.api = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=PATIENCE)

    async def __call__(self, scope, receive, send):
        if self.held == scope["method"]:
            self.waiting += 1
            while self.held == scope["method"]:
                await asyncio.sleep(0.02)
            self.waiting -= 1
        await self.app(scope, receive, send)

    def start(self):
        listener = listen("127.0.0.1", self.port)
        self.port = listener.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(self, interface="asgi3", lifespan="off", log_config=None))
        self._thread = threading.Thread(target=self._server.run, args=[[listener]])
        self._thread.start()

    def stop(self):
        until(lambda: self._server.started)
        self._server.should_exit = True
        self._thread.join()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def holding(self, method):
        """Requests of this method wait until the block ends."""
        self.held = method
        try:
            yield
        finally:
            self.held = None

    def cases(self):
        return self.api.get("/api/cases").json()["cases"]

    def case(self, case):
        return self.api.get(f"/api/cases/{case['id']}").json()


class Reader:
    """One tab. Points are the column and row of the upright phantom, which has 80 by 96 pixels of 0.7 by 0.9 mm."""

    def __init__(self, page, site):
        self.page, self.site = page, site

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def open(self, case):
        self.page.evaluate("id => location.hash = id", case["id"])
        expect(self["#name"]).to_have_value(case["name"])
        expect(self[".pane"].first).to_be_visible()
        expect(self[".hint"].filter(has_text="Loading")).to_have_count(0)
        return case

    def read(self, *files, **fields):
        """Make a case through the API, and open it."""
        return self.open(new_case(self.site.api, *files, **fields))

    def choose(self, *files):
        buffers = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files]
        self.page.set_input_files("#files", buffers)

    def choose_folder(self, folder):
        if self.page.context.browser.browser_type.name == "chromium":
            return self.page.set_input_files("#folder", folder)
        paths = [path for path in folder.rglob("*") if path.is_file()]  # Firefox cannot be made to choose a folder
        self.choose(*[(path.relative_to(folder.parent).as_posix(), path.read_bytes()) for path in paths])

    def saved(self, case):
        """The case as the server has it, once the page says that all is saved."""
        expect(self["#saved"]).to_have_text("All changes saved")
        return self.site.case(case)

    def expect_position(self, words, pane=0):
        expect(self[f"[data-pane='{pane}'] .position"]).to_contain_text(words)

    def at_mm(self, pane, right, down, extent):
        """The window's point that lies so many mm from the middle of a plane whose size in mm is `extent`."""
        box = self[f"[data-pane='{pane}']"].bounding_box()
        scale = 0.96 * min(box["width"] / extent[0], box["height"] / extent[1])
        return box["x"] + box["width"] / 2 + right * scale, box["y"] + box["height"] / 2 + down * scale

    def at(self, column, row):
        return self.at_mm(0, (column - 40) * 0.7, (row - 48) * 0.9, (56, 86.4))

    def colour(self, point, pane=0):
        return self[f"[data-pane='{pane}'] canvas"].evaluate(
            """(canvas, [x, y]) => {
                const { left, top } = canvas.getBoundingClientRect();
                return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data.slice(0, 3)];
            }""",
            list(point),
        )

    def picture(self, pane=0):
        return self[f"[data-pane='{pane}'] canvas"].evaluate("canvas => canvas.toDataURL()")

    def drag(self, start, end, button="left"):
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up(button=button)

    def download(self, name):
        """The content of the file that a button saves."""
        self.page.evaluate("""() => {
            const make = URL.createObjectURL;
            window.file = new Promise((resolve) => URL.createObjectURL = (blob) => (resolve(blob), make(blob)));
        }""")
        self.button(name).click()
        return bytes.fromhex(self.page.evaluate("async () => (await (await window.file).bytes()).toHex()"))
