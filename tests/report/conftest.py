"""Opens HTML reports in the Chromium on PATH. `make test-browser` runs the tests that do."""

import shutil
from contextlib import ExitStack

import pytest

from kubedrift.report.html.rendering import render_html
from tests.report.plans import NOW

# Chromium itself is to look up no host: the page is a file.
QUIET = ["--disable-quic", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="session")
def tab(browser):
    """Tests share this, since a new one takes longer to open than most of them take to run."""
    return browser.new_page()


@pytest.fixture
def visit(browser, tab, write):
    """Opens a report. Whatever the test then does, the page may make no request and log no error."""
    urls, complaints = [], []
    listeners = {
        "request": lambda request: request.url in urls or complaints.append(request.url),
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error),
    }

    def listen(page):
        for event, listener in listeners.items():
            page.on(event, listener)
            cleanup.callback(page.remove_listener, event, listener)
        return page

    def call(found, fragment="", *, size=(1280, 720), rendering=None, **options):
        html = render_html(found, **{"show_kept": False, "now": NOW} | (rendering or {}))
        urls.append(write(f"report-{len(urls)}.html", html).as_uri())
        page = listen(cleanup.enter_context(browser.new_page(**options))) if options else tab
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(urls[-1] + fragment)
        return page

    call.complaints = complaints
    with ExitStack() as cleanup:
        listen(tab).emulate_media(media="screen")
        yield call
    assert complaints == []
