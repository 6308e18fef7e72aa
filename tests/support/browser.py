"""The system's Chromium, driven by Playwright, on the viewer."""

import contextlib
import json
import time

import numpy as np
from playwright.sync_api import sync_playwright

import support
from motionserve.motion import g1

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
]
PATIENCE = 30  # s
NO_FRAMES = "window.requestAnimationFrame = () => 0"
TWO_FRAMES_A_SECOND = """{
  const request = requestAnimationFrame;
  window.requestAnimationFrame = (draw) => setTimeout(() => request(draw), 500);
}"""


@contextlib.contextmanager
def chromium():
    path = support.program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """A page, and a record of what it said and sent.

    Software WebGL is slow, so a tab gets few animation frames if it `draws`, and else none.
    Playback and networking must go on without them.
    """

    def __init__(self, context, url, *, draws=False):
        self.page, self.url = context.new_page(), url
        self.errors, self.requests, self.sent, self.joins = [], [], [], []
        self.page.add_init_script(TWO_FRAMES_A_SECOND if draws else NO_FRAMES)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda m: m.type == "error" and self.errors.append(m.text))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", self._watch)

    def _watch(self, socket):
        self.requests.append(socket.url)
        socket.on("framesent", lambda text: self._note(json.loads(text)))

    def _note(self, message):
        (self.joins if message["type"] == "join" else self.sent).append(message)

    def open(self, path="", state="live"):
        self.page.goto(f"{self.url.rstrip('/')}/{path}")
        self.reaches(state)
        return self

    def until(self, condition):
        """The first true value of `condition()`. Routes and events are handled meanwhile."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out in state {self.state}: {self.errors}"
            self.page.wait_for_timeout(25)
        return value

    def read(self, expression):
        """The value of a JavaScript expression that may use `viewer`."""
        return self.page.evaluate(
            f"import('./static/main.js').then(({{ viewer }}) => {expression})"
        )

    def text(self, selector):
        return self.page.text_content(selector)

    def click(self, selector):
        self.page.click(selector, force=True)  # or Playwright waits for animation frames

    def reaches(self, state):
        self.until(lambda: self.state == state)

    @property
    def state(self):
        return self.page.evaluate("document.body.dataset.state")

    @property
    def qpos(self):
        """The pose on show."""
        return np.array(self.until(lambda: self.read("Array.from(viewer.player.qpos ?? [])")))

    @property
    def place(self):
        return self.qpos[g1.ROOT_GROUND]

    @property
    def command(self):
        """What the newest plan was made for."""
        return self.read("viewer.connection.buffer.chunk.command") or {}

    @property
    def session(self):
        """The credentials that a reload would use."""
        return self.read("import('./static/storage.js').then((s) => s.thisTab.get('session'))")

    def walk(self, metres):
        """Waits until the robot is that far from here, and returns the way it went."""
        start = self.place
        self.until(lambda: np.linalg.norm(self.place - start) > metres)
        return self.place - start

    def rests(self):
        self.until(lambda: self.command.get("style") == "idle")
        self.until(lambda: self.read("viewer.connection.buffer.buffered") == 0)
