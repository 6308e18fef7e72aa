"""The viewer in another site's frame, and the examples for other pages.

The sites exist only as the browser's routes. The service allows the first.
"""

import pytest

from support import REPOSITORY
from support.characters import character

ALLOWED, OTHER = "https://game.example", "https://other.example"
LISTENER = "window.heard = []; addEventListener('message', ({ data }) => heard.push(data))"


def open_example(tab, service, site, name):
    html = (REPOSITORY / "examples/web" / name).read_text()
    html = html.replace("http://127.0.0.1:8000", service.url.rstrip("/"))
    tab.page.context.grant_permissions(["local-network-access"])
    tab.page.route(f"{site}/**", lambda route: route.fulfill(content_type="text/html", body=html))
    tab.page.route("**/hero.glb", lambda route: route.fulfill(body=character()))
    tab.page.goto(site)


def test_an_allowed_page_steers_the_viewer_and_no_other_does(tab, service):
    def post(message):
        tab.page.evaluate("(message) => frames[0].postMessage(message, '*')", message)

    def heard(kind):
        return [each for each in tab.page.evaluate("heard") if each["type"] == kind]

    tab.page.add_init_script(LISTENER)
    open_example(tab, service, ALLOWED, "embed.html")
    (ready,) = tab.until(lambda: heard("ready"))
    assert "walk" in [style["name"] for style in ready["styles"]]
    viewer = tab.page.frames[1]
    assert not viewer.is_visible("#tools") and not viewer.is_visible("#library")

    viewer.evaluate("postMessage({ type: 'steer', command: { move: [1, 0] } }, '*')")
    post({"type": "steer", "command": {"style": "no_such_style", "move": [0, 1]}})
    assert "no_such_style" in tab.until(lambda: heard("error"))[0]["message"]
    post({"type": "push", "by": [1, 0]})
    post({"type": "steer", "command": {"move": [0, 1]}})

    def has_gone():
        x, _, z = heard("frame")[-1]["position"]
        return x > 0.8 and z > 0.2

    tab.until(lambda: viewer.evaluate("skipFrame()") or has_gone())
    assert heard("state")[-1]["state"] == "live"
    assert [m for m in tab.sent if m.get("command") == {"move": [1, 0]}] == []
    assert not [url for url in tab.requests if url.endswith("/room")]

    # The browser refuses the frame too, unless a proxy has dropped the server's policy.
    def without_policy(route):
        route.fulfill(content_type="text/html", body=service.http.get("/").text)

    tab.page.route("**/?embed", without_policy)
    open_example(tab, service, OTHER, "embed.html")
    viewer, sent = tab.page.frames[1], len(tab.sent)
    tab.until(lambda: viewer.evaluate("document.body.dataset.state") == "live")
    post({"type": "steer", "command": {"move": [0, 1]}})
    tab.until(lambda: viewer.evaluate("heard.length"))
    viewer.evaluate("skipFrame()")
    assert (tab.sent[sent:], tab.page.evaluate("heard")) == ([], [])


@pytest.mark.slow
def test_the_example_page_walks_its_own_character(tab, service):
    tab.page.set_viewport_size({"width": 120, "height": 90})
    open_example(tab, service, ALLOWED, "character.html")
    tab.until(lambda: tab.page.evaluate("skipFrame(), skipFrame(), drawFrame()") or tab.sent[2:])
    assert {str(message["command"]) for message in tab.sent} == {"{'move': [0, 1]}"}
    assert tab.errors == []
