"""Opens HTML reports in the Chromium on PATH. `make test-browser` runs the tests that do."""

import shutil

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


@pytest.fixture
def visit(browser, write):
    """Opens a report. Whatever the test then does, the page may make no request and log no error."""
    requests, complaints, pages = [], [], []

    def call(found, fragment="", *, size=(1280, 720), rendering=None, **options):
        html = render_html(found, **{"show_kept": False, "now": NOW} | (rendering or {}))
        url = write(f"report-{len(pages)}.html", html).as_uri()
        pages.append(page := browser.new_page(viewport={"width": size[0], "height": size[1]}, **options))
        page.on("request", lambda request: request.url == url or requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(url + fragment)
        return page

    call.complaints = complaints
    yield call
    for page in pages:
        page.close()
    assert (requests, complaints) == ([], [])
