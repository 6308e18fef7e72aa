import pytest

from support.browser import Tab, chromium


# While Playwright runs it holds this thread's event loop, so it must not outlast a module.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def context(browser):
    """One visitor's browser profile."""
    with browser.new_context(viewport={"width": 640, "height": 400}) as opened:
        yield opened


@pytest.fixture
def tab(context, service):
    """Not yet opened, so that a test can put routes in its way."""
    return Tab(context, service.url)
