import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import Streams
from tests.servers.tools import program
from tests.web.site import serving


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One service for all tests of the API and the console, so each gives its routes names of their own."""
    with serving(Streams(tmp_path_factory.mktemp("site"))) as running:
        yield running


@pytest.fixture(scope="package")
def browser():
    """Not for the session: Playwright keeps an event loop running, which other tests must not find."""
    chromium = program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(site, browser):
    """Opens a page as a user who has followed a sign-in link. A script's error or a CSP breach fails the test."""
    contexts, faults = [], []

    def visit(path, user="owner", **options):
        contexts.append(browser.new_context(base_url=site.url, viewport={"width": 1360, "height": 860}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.goto(f"{site.link_for(user)}&next={path}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
