"""How the viewer recovers. Faults are injected between the page and the real service."""

import json

import numpy as np
import pytest

from motionserve.client.protocol.errors import ServiceError
from motionserve.core import envelope
from support.browser import Tab


class StreamProxy:
    """Relays a tab's streams. It can drop or refuse requests, and change the chunks' flags."""

    def __init__(self, tab):
        self.sent, self.refusal = [], None
        self.drops_requests, self.stored, self.fallback = False, True, False
        tab.page.route_web_socket("**/stream", self._connect)

    def _connect(self, page_end):
        self.page_end, self.server_end = page_end, page_end.connect_to_server()
        page_end.on_message(self._to_server)
        self.server_end.on_message(lambda message: page_end.send(self._changed(message)))

    def _to_server(self, text):
        if (message := json.loads(text))["type"] == "join":
            return self.server_end.send(text)
        self.sent.append(message)
        if self.refusal:
            fields = {"type": "error", "sequence": message["sequence"], "closing": False}
            self.page_end.send(json.dumps(fields | self.refusal.to_json()))
        elif not self.drops_requests:
            self.server_end.send(text)

    def _changed(self, message):
        if isinstance(message, str):
            return message
        header, arrays = envelope.unpack(message)
        return envelope.pack(header | {"stored": self.stored, "fallback": self.fallback}, arrays)

    def disconnect(self):
        self.page_end.close()
        self.server_end.close()


def refuse(route, error):
    route.fulfill(status=error.status, json={"error": error.to_json()})


def session_status(service, method, session):
    bearer = {"Authorization": f"Bearer {session['token']}"}
    return service.http.request(method, f"/v1/sessions/{session['id']}", headers=bearer).status_code


def test_a_reload_resumes_the_session_and_brings_the_robot_to_rest(tab):
    tab.open().page.keyboard.down("s")
    tab.walk(0.4)
    session = tab.session
    tab.reload()
    assert tab.session == session
    assert np.linalg.norm(tab.position) > 0.2
    tab.until(lambda: tab.command["style"] == "idle")
    assert tab.errors == []


def test_a_reload_keeps_the_destination_the_controls_the_name_and_a_take(tab):
    keyboard = tab.open().page.keyboard
    for key in ("f", "Equal", "Equal"):
        keyboard.press(key)
    name = tab.read("viewer.room.name")
    tab.read("viewer.steering.setGoal({ go_to: [0, 30] })")
    command = tab.until(lambda: "go_to" in tab.command and tab.command)
    tab.reload()
    assert (tab.read("viewer.room.name"), tab.text("#pace")) == (name, "0.4 m/s")
    sequence = tab.read("buffer.chunk.sequence")
    tab.play_until(lambda: tab.read("buffer.chunk.sequence") > sequence)
    assert tab.command == command and command["style"] == "walk_zombie"

    tab.record()
    first = tab.read("[...viewer.takes.snapshot().frames[9]]")
    tab.reload("replay")
    assert tab.read("[...viewer.takes.take.frames[9]]") == first
    assert tab.errors == []


def test_a_dropped_connection_resumes_and_repeats_what_was_lost(tab):
    proxy = StreamProxy(tab)
    tab.open().page.keyboard.down("s")
    tab.walk(0.3)
    session, count = tab.session, len(proxy.sent)
    proxy.drops_requests = True
    (lost,) = tab.play_until(lambda: proxy.sent[count:])

    tab.page.route("**/v1/model", lambda route: route.abort())
    proxy.disconnect()
    tab.wait_for_state("reconnecting")
    proxy.drops_requests = False
    tab.page.unroute("**/v1/model")
    tab.wait_for_state("live")
    tab.play_until(lambda: len(proxy.sent) > count + 2)
    assert proxy.sent[count + 1] == lost | {"ack": 1}
    assert tab.session == session
    tab.walk(0.3)


def test_a_full_server_is_announced_and_retried(tab):
    full = ServiceError("full", "No room.", retry_after=0.2)
    tab.page.route("**/v1/sessions", lambda route: refuse(route, full))
    proxy = StreamProxy(tab)
    tab.open(state="full")
    assert tab.text("#card-title") == "The server is full"
    assert tab.page.is_visible("#card")
    tab.until(lambda: sum(url.endswith("/v1/sessions") for url in tab.requests) >= 2)
    tab.page.unroute("**/v1/sessions")
    tab.wait_for_state("live")
    assert not tab.page.is_visible("#card")

    # An idle session gives up its place, and can be refused when it moves again.
    proxy.refusal = full
    tab.page.keyboard.down("s")
    tab.wait_for_state("full")
    tab.page.keyboard.up("s")
    tab.read("{ viewer.steering.clear(); viewer.robot.release(); }")
    asked = len(proxy.sent)
    tab.play_until(lambda: len(proxy.sent) > asked + 1 or tab.state != "full")
    assert tab.state == "full", "letting go does not get a visitor in"
    proxy.refusal = None
    tab.wait_for_state("live")
    tab.page.keyboard.down("s")
    tab.walk(0.1)


def test_it_warns_while_state_is_not_stored(tab):
    proxy = StreamProxy(tab)
    proxy.stored = False
    tab.open(state="unstored").page.keyboard.down("s")
    tab.walk(0.1)
    proxy.stored = True
    tab.play_until(lambda: tab.state == "live")


def test_it_says_when_it_walks_on_the_motion_graph(tab):
    proxy = StreamProxy(tab)
    proxy.fallback = True
    tab.open("?engine=graph", state="fallback").record()
    assert "motion graph" in tab.text("#model") and "Sneak" in tab.text("#styles")
    tab.page.keyboard.down("w")
    assert tab.read("viewer.takes.snapshot().usedFallback")
    proxy.fallback = False
    tab.play_until(lambda: tab.state == "live")


def test_an_api_key_comes_from_the_fragment_or_the_field(tab):
    key = "a+b/c="

    def guard(route):
        if route.request.headers.get("x-api-key") == key:
            return route.fallback()
        return refuse(route, ServiceError("unauthorized", "No key."))

    for path in ("model", "styles", "sessions"):
        tab.page.route(f"**/v1/{path}", guard)
    tab.open(state="key")
    tab.page.keyboard.type("wasd é\n")
    tab.until(lambda: "refused" in tab.text("#card-text"))
    tab.page.keyboard.type(f"{key}\n")
    tab.wait_for_state("live")
    assert tab.sent == []

    tab.page.evaluate("sessionStorage.clear()")
    tab.page.goto("about:blank")
    tab.open(f"#key={key}")
    assert "#" not in tab.page.url
    assert not [url for url in tab.requests if "?" in url]


def test_a_lost_session_is_replaced(tab, service):
    ended = tab.open().session
    assert session_status(service, "DELETE", ended) == 204
    second = tab.until(lambda: tab.session not in (None, ended) and tab.session)
    tab.wait_for_state("live")
    assert "new one" in tab.text("#notice")

    wrong = json.dumps(second | {"token": "wrong"})
    tab.read(f"import('./static/ui/storage.js').then((s) => s.tabStorage.set('session', {wrong}))")
    tab.reload()
    assert tab.session["id"] != second["id"]


def test_a_session_of_another_model_is_reset(tab):
    proxy = StreamProxy(tab)
    session = tab.open().session
    proxy.refusal = ServiceError("other_model", "Reset it.")
    tab.page.keyboard.down("s")
    tab.until(lambda: tab.read("buffer.chunk.take") > 0)
    proxy.refusal = None
    tab.walk(0.1)
    assert tab.session == session


@pytest.mark.parametrize("web_locks", [True, False], ids=["secure", "plain HTTP"])
def test_a_new_tab_ends_the_sessions_of_closed_tabs_only(context, service, web_locks):
    if not web_locks:
        context.add_init_script("delete Navigator.prototype.locks")
    staying, leaving = Tab(context, service.url).open(), Tab(context, service.url).open()
    abandoned = leaving.session
    if not web_locks:  # Playwright closes a tab as a crash would, which only a lock notices
        leaving.page.goto("about:blank")
    leaving.page.close()

    # It starts as a duplicate of the open tab, with a copy of its storage.
    copied = staying.page.evaluate("JSON.stringify(sessionStorage)")
    new = Tab(context, service.url)
    new.page.add_init_script(f"Object.assign(sessionStorage, {copied})")
    assert new.open().session not in (staying.session, abandoned)
    assert [session_status(service, "GET", s) for s in (staying.session, abandoned)] == [200, 404]
    assert new.errors == staying.errors == []


def test_a_reload_leaves_a_robot_that_has_stopped_where_it_is(tab):
    tab.open().page.keyboard.down("w")
    tab.walk(0.6)
    tab.page.keyboard.up("w")
    tab.until(lambda: tab.command["style"] == "idle")
    tab.play_to_rest()
    played = tab.read("buffer.playhead")
    tab.reload()
    assert tab.read("buffer.playhead") == played
