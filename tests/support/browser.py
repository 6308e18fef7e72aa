"""Runs the viewer in the system's Chromium, with Playwright, and its modules in Node."""

import base64
import contextlib
import json
import subprocess
import time

import numpy as np
from playwright.sync_api import sync_playwright

import support
from motionserve.motion import g1

DISABLED_FEATURES = [
    # These contact other hosts. Playwright disables them too, but our list replaces its list.
    "AimEnabled,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter",
    "NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
    # Playwright relies on these being off.
    "AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose,PaintHolding,ThirdPartyStoragePartitioning",
    # These start processes for each new window.
    "InitialWebUI,SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup,WebUIOmniboxPopup,WebUIReloadButton",
]
FLAGS = [
    f"--disable-features={','.join(DISABLED_FEATURES)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu-compositing",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
]
TIMEOUT = 30  # s
POLL_MILLISECONDS = 10
FRAMES_PER_POLL = 4

# Software WebGL is slow, so the page gets an animation frame only when a test asks for one.
# `skipFrame` moves the page's clock on by a frame and runs its interval timers.
CONTROLLED_CLOCK = """{
  let draws = [], skipped = 0;
  const timers = [], now = performance.now.bind(performance), setTimer = setInterval;
  performance.now = () => now() + skipped;
  window.setInterval = (tick, period) => (timers.push(tick), setTimer(tick, period));
  window.requestAnimationFrame = (draw) => draws.push(draw);
  window.drawFrame = () => draws.splice(0).forEach((draw) => draw(performance.now()));
  window.skipFrame = () => {
    skipped += 1000 / 30;
    timers.forEach((tick) => tick());
  };
}"""

WEB = support.REPOSITORY / "web"
SCRIPT = """
import { readFileSync } from "node:fs";
const { modules, body, given } = JSON.parse(readFileSync(0));
for (const url of modules) Object.assign(globalThis, await import(url));
globalThis.chunk = (hex) => decodeChunk(new Uint8Array(Buffer.from(hex, "hex")).buffer);
const AsyncFunction = (async () => {}).constructor;
const result = await new AsyncFunction("given", body)(given);
const plain = (_, value) => (ArrayBuffer.isView(value) ? [...value] : value);
process.stdout.write(JSON.stringify(result, plain), () => process.exit());
"""


def js(body, given=None, *, imports=()):
    """Runs a function body, with `given`, `chunk(hex)` and the exports of client/ in scope."""
    modules = [path.as_uri() for path in (*WEB.glob("client/*.js"), *(WEB / n for n in imports))]
    node = subprocess.run(
        [support.program("node"), "--experimental-websocket", "--input-type=module", "-e", SCRIPT],
        input=json.dumps({"modules": modules, "body": body, "given": given}),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert node.returncode == 0, node.stderr
    return json.loads(node.stdout)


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
    """A page, with a record of its errors, its requests and the stream messages that it sent."""

    def __init__(self, context, url):
        self.page, self.url = context.new_page(), url
        self.errors, self.requests, self.sent = [], [], []
        self.page.add_init_script(CONTROLLED_CLOCK)
        self.page.emulate_media(reduced_motion="reduce")  # a robot at rest does not breathe
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda m: m.type == "error" and self.errors.append(m.text))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", self._record_socket)

    def _record_socket(self, socket):
        self.requests.append(socket.url)
        socket.on("framesent", lambda text: self._record_message(json.loads(text)))

    def _record_message(self, message):
        if message["type"] != "join":
            self.sent.append(message)

    def open(self, path="", state="live"):
        self.page.goto(f"{self.url.rstrip('/')}/{path}")
        self.wait_for_state(state)
        return self

    def until(self, condition):
        """The first true value of `condition()`. Routes and events are handled meanwhile."""
        deadline = time.monotonic() + TIMEOUT
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out in state {self.state}: {self.errors}"
            self.page.wait_for_timeout(POLL_MILLISECONDS)
        return value

    def play_until(self, condition):
        """Like `until`, with playback faster than real time."""
        return self.until(lambda: condition() or self.skip(FRAMES_PER_POLL))

    def skip(self, frames):
        """Plays up to `frames` at once. It stops at a request, so that no plan arrives late."""
        self.read(f"""{{
          for (let n = 0; n < {frames} && !buffer?.inFlight; n++) skipFrame();
        }}""")

    def draw(self):
        self.page.evaluate("drawFrame()")

    def read(self, expression):
        """The value of a JavaScript expression that may use `viewer` and its `buffer`."""
        return self.page.evaluate(
            f"""import("./static/main.js").then(({{ viewer }}) =>
              ((buffer) => {expression})(viewer.robot.connection.buffer))"""
        )

    def text(self, selector):
        return self.page.text_content(selector)

    def click(self, selector):
        self.page.click(selector, force=True)  # or Playwright waits for animation frames

    def pixel(self, x, z, height=0):
        """Where a point is on the page. It places the camera without the cost of drawing."""
        right, up, _ = self.read(f"""{{
          const {{ camera }} = viewer.view;
          camera.aspect = innerWidth / innerHeight;
          camera.updateProjectionMatrix();
          viewer.orbit.applyTo(camera);
          return [...viewer.orbit.centre.clone().set({x}, {height}, {z}).project(camera)];
        }}""")
        size = self.page.viewport_size
        return size["width"] * (1 + right) / 2, size["height"] * (1 - up) / 2

    def wait_for_state(self, state):
        self.until(lambda: self.state == state)

    @property
    def state(self):
        return self.page.evaluate("document.body.dataset.state")

    @property
    def qpos(self):
        """The pose that is shown."""
        return np.array(self.until(lambda: self.read("Array.from(viewer.frame?.qpos ?? [])")))

    @property
    def position(self):
        """The robot's (x, z)."""
        return self.qpos[g1.ROOT_GROUND]

    @property
    def command(self):
        """The command of the newest plan."""
        return self.read("buffer.chunk.command") or {}

    @property
    def session(self):
        """The credentials that a reload would use."""
        return self.read(
            "import('./static/ui/storage.js').then((s) => s.tabStorage.get('session'))"
        )

    def walk(self, metres):
        """Plays until the robot is that far from here, and returns its displacement."""
        start = self.position
        self.play_until(lambda: np.linalg.norm(self.position - start) > metres)
        return self.position - start

    def play_to_rest(self):
        """Plays until the robot stands at the end of a plan that needs no successor."""
        self.play_until(lambda: self.read("buffer.atRest"))
        self.skip(2)  # the pose that is shown is up to two frames behind

    def drop(self, **files):
        """Drops files, given as bytes by name, on the page."""
        self.page.evaluate(
            """(files) => {
              const dataTransfer = new DataTransfer();
              for (const [name, data] of files) {
                const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
                dataTransfer.items.add(new File([bytes], name));
              }
              dispatchEvent(new DragEvent("drop", { dataTransfer }));
            }""",
            [[name, base64.b64encode(data).decode()] for name, data in files.items()],
        )

    def download(self, selector, folder, count=1):
        """Clicks a button, and saves the files that it downloads."""
        files = []
        self.page.on("download", listener := lambda file: files.append(file))
        self.click(selector)
        self.until(lambda: len(files) == count)
        self.page.remove_listener("download", listener)
        for file in files:
            file.save_as(folder / file.suggested_filename)

    def record(self, key="w", metres=0.3):
        """Starts a take, and walks."""
        take = self.read("buffer.chunk.take")
        self.page.keyboard.press("m")
        self.until(lambda: self.read("buffer.chunk.take") > take)
        self.page.keyboard.down(key)
        self.walk(metres)
        self.page.keyboard.up(key)

    def pose_scene(self):
        """Does all that drawing does, without the cost of rendering."""
        self.read("{ viewer.view.renderer.render = () => {}; viewer.draw(); }")

    def set_hidden(self, hidden):
        """As when another tab comes to the front, which headless Chromium never does."""
        self.page.evaluate(
            """(value) => {
              Object.defineProperty(document, "hidden", { value, configurable: true });
              document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
            }""",
            hidden,
        )

    def reload(self, state="live"):
        self.page.reload()
        self.wait_for_state(state)
