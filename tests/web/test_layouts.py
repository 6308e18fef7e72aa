"""The panels in small windows and on phones, and touch with two fingers."""

import itertools

import pytest

from support.browser import Tab

PHONES = [(802, 293), (640, 300), (568, 320), (375, 560), (390, 720), (320, 568)]
PANELS = "#tools, #room, #status, #library, #joystick, #playback, #take, #card"
BOXES = """(selector) => Object.fromEntries([...document.querySelectorAll(selector)]
  .filter((each) => each.checkVisibility())
  .map((each) => {
    const { left, top, right, bottom } = each.getBoundingClientRect();
    return [each.id, [left, top, right, bottom]];
  }))"""
# Those that are small, or whose top or bottom edge is cut off or covered.
OUT_OF_REACH = """(selector) => [...document.querySelectorAll(selector)].filter((each) => {
  const { left, top, width, height } = each.getBoundingClientRect();
  const hit = (y) => each.contains(document.elementFromPoint(left + width / 2, top + y));
  return Math.min(width, height) < 20 || !hit(2) || !hit(height - 2);
}).map((each) => each.id || each.textContent)"""
FILL_LIBRARY = "viewer.library.list({ clips: ['a', 'b', 'c', 'd'] })"


def overlap(a, b):
    return all(min(a[i + 2], b[i + 2]) - max(a[i], b[i]) > 0.5 for i in (0, 1))


def resize(tab, width, height):
    tab.page.set_viewport_size({"width": width, "height": height})
    tab.until(lambda: tab.page.evaluate("[innerWidth, innerHeight]") == [width, height])


def assert_panels_fit(tab, width, height, *, clear_of_robot=True):
    boxes = tab.page.evaluate(BOXES, PANELS)
    for name, (left, top, right, bottom) in boxes.items():
        assert min(left, top, width - right, height - bottom) >= 0, (name, width, height)
    if clear_of_robot:
        boxes["robot"] = tab.read("""{
          const { view, orbit } = viewer;
          view.renderer.render = () => {};
          viewer.draw();
          const [top, bottom] = [1.3, 0.03].map((y) =>
            (innerHeight * (1 - orbit.centre.clone().setY(y).project(view.camera).y)) / 2);
          const half = (bottom - top) / 5;
          return [innerWidth / 2 - half, top, innerWidth / 2 + half, bottom];
        }""")
    pairs = itertools.combinations(boxes, 2)
    assert [pair for pair in pairs if overlap(*map(boxes.get, pair))] == [], (width, height)
    assert tab.page.evaluate(OUT_OF_REACH, "#tools button, #name, #pause") == [], (width, height)


@pytest.fixture(scope="module")
def phone(browser, service):
    size = {"width": 640, "height": 300}
    with browser.new_context(viewport=size, has_touch=True, is_mobile=True) as context:
        tab = Tab(context, service.url).open()
        tab.until(lambda: tab.page.is_visible("#room"))
        yield tab
        assert tab.errors == []


def test_a_second_finger_taps_styles_and_tools_while_the_first_steers(phone):
    resize(phone, 640, 300)
    devtools = phone.page.context.new_cdp_session(phone.page)

    def finger(number, selector, down=0.5):
        ((left, top, right, bottom),) = phone.page.evaluate(BOXES, selector).values()
        return {"id": number, "x": (left + right) / 2, "y": top + down * (bottom - top)}

    def touch(kind, *fingers):
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    touch("touchStart", thumb := finger(0, "#joystick", down=0.1))
    phone.until(lambda: phone.command.get("style") == "walk")
    for selector in ("#styles [value=slow_walk]", "#debug"):
        touch("touchStart", thumb, other := finger(1, selector))
        touch("touchEnd", other)
    phone.until(lambda: phone.command["style"] == "slow_walk")
    assert phone.read("viewer.debugging")
    touch("touchEnd")
    phone.until(lambda: phone.command["style"] == "idle")

    touch("touchStart", finger(0, "#debug"))
    touch("touchEnd")
    assert not phone.read("viewer.debugging"), "one finger's tap counts once"


def test_panels_cards_and_help_fit_every_phone(phone):
    phone.read(FILL_LIBRARY)
    for size in PHONES:
        resize(phone, *size)
        assert_panels_fit(phone, *size)
        for state in ("reconnecting", "full"):
            status = f"{{ state: '{state}', error: Error('It was lost.'), retryAt: 1e4 }}"
            phone.read(f"{{ viewer.robot.connection.status = {status}; skipFrame(); }}")
            assert phone.page.evaluate(OUT_OF_REACH, "#card") == [], size
            assert_panels_fit(phone, *size, clear_of_robot=False)
        phone.read("{ viewer.robot.connection.status = { state: 'live' }; skipFrame(); }")

        phone.page.keyboard.press("h")
        assert phone.page.evaluate(OUT_OF_REACH, "#help-dialog button") == [], size
        phone.page.keyboard.press("Escape")
        phone.page.evaluate("take.hidden = simulate.hidden = false")
        assert_panels_fit(phone, *size, clear_of_robot=False)
        assert phone.page.evaluate(OUT_OF_REACH, "#take button") == [], size
        phone.page.evaluate("take.hidden = true")
    assert phone.page.locator("#tools span").all_inner_texts()[:3] == ["Draw", "Record", "Open"]


def test_a_window_shows_every_style_under_a_name_of_its_own(tab):
    tab.open().until(lambda: tab.page.is_visible("#room"))
    labels = tab.page.locator("#styles span").all_text_contents()
    assert len({frozenset(label.lower().split()) for label in labels}) == len(labels)
    tab.read(FILL_LIBRARY)
    for size in [(960, 600), (1100, 620)]:
        resize(tab, *size)
        assert_panels_fit(tab, *size)
        assert tab.page.evaluate(OUT_OF_REACH, "#styles button") == []
    resize(tab, 800, 600)
    tab.click("#unfold")
    assert tab.page.evaluate(OUT_OF_REACH, "#styles button, #actions [value]") == []
