"""The HTML report in the Chromium on PATH. `make test-browser` runs these."""

import shutil

import pytest

from kubedrift.report.html.rendering import render_html
from tests.fleet.fleets import large_fleet
from tests.report.pages import BUSY, HOSTILE, HOSTILE_FLEET, MANY
from tests.report.plans import NOW

pytestmark = pytest.mark.browser

# Chromium itself is to look up no host: the page is a file.
QUIET = ["--disable-quic", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
API, DB, NGINX, SECRET = "Deployment shop/api", "StatefulSet shop/db", "ConfigMap edge/nginx", "Secret shop/db"


@pytest.fixture(scope="module")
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

    def call(found, **options):
        url = write(f"report-{len(pages)}.html", render_html(found, show_kept=False, now=NOW)).as_uri()
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: request.url == url or requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(url)
        return page

    call.complaints = complaints
    yield call
    for page in pages:
        page.close()
    assert (requests, complaints) == ([], [])


def choose(page, **filters):
    for name, label in filters.items():
        page.select_option(f"[name={name}]", label=label)


def seen(page, selector):
    script = "nodes => nodes.filter(node => node.checkVisibility()).map(node => node.textContent.trim())"
    return page.eval_on_selector_all(selector, script)


def cards(page):
    return seen(page, ".object > summary b")


def test_each_filter_narrows_the_objects(visit):
    page = visit(BUSY)
    everything = cards(page)
    for filters, expected in (
        ({"namespace": "edge"}, [NGINX]),
        ({"kind": "StatefulSet"}, [DB]),
        ({"status": "to prune"}, ["ConfigMap shop/old"]),
        ({"cause": "edited in the cluster"}, [API, NGINX, SECRET]),
        ({"manager": "k9s"}, [SECRET]),
        ({"cause": "edited in the cluster", "namespace": "shop"}, [API, SECRET]),
    ):
        choose(page, **filters)
        assert cards(page) == expected
        page.click("[type=reset]")
        page.wait_for_selector("text=9 of 9 objects")
        assert cards(page) == everything


def test_filters_narrow_an_objects_changes_too(visit):
    page = visit(BUSY)
    choose(page, manager="kubectl-patch")
    assert seen(page, ".change code") == ["spec.template.spec.containers[name=api].command"]


def test_search_finds_values_and_objects_in_sync(visit):
    page = visit(BUSY)
    page.fill("[name=search]", "SLEEP 1800")
    assert cards(page) == [API]
    page.fill("[name=search]", "service shop/api")
    assert (cards(page), seen(page, "#in-sync li")) == ([], ["Service shop/api"])


def test_no_filter_hides_errors_and_notes(visit):
    page = visit(BUSY)
    page.fill("[name=search]", "nothing has this")
    assert page.is_visible("#nothing")
    notices = " ".join(seen(page, "#notices li"))
    for text in ("no kind Gadget", "Ingress edge/web", "no permission for a dry run", "cost-agent"):
        assert text in notices


def test_the_cluster_filter_narrows_the_matrix_and_the_changes(visit):
    page = visit(MANY)
    assert seen(page, "#matrix td") == [*"!·?", *"✎~?", *"✎·?"]  # The recreation is the gravest.
    choose(page, cluster="west")
    assert cards(page) == seen(page, "#matrix th a") == [API]
    assert seen(page, ".change code") == ["metadata.labels.team"]
    choose(page, status="in sync")
    assert (cards(page), seen(page, ".change"), seen(page, "#in-sync li")) == (
        [DB, NGINX],
        [],
        ["ConfigMap shop/flags"],
    )
    assert "no answer in 20 s" in page.inner_text("#notices")


def test_the_keyboard_is_enough(visit):
    page = visit(BUSY)
    page.keyboard.press("/")
    page.keyboard.type("shop")
    for key in ("Enter", "Tab", "Tab", "D"):
        page.keyboard.press(key)
    assert cards(page) == [API]
    for key in (*["Tab"] * 6, "Enter"):
        page.keyboard.press(key)
    assert (cards(page), seen(page, ".change")) == ([API], [])


def test_sides_are_beside_each_other_and_stack_on_a_phone(visit):
    for found, width in ((BUSY, 1280), (BUSY, 360), (MANY, 360), (HOSTILE_FLEET, 360)):
        page = visit(found, viewport={"width": width, "height": 2400})
        live, desired = (page.locator(tag).first.bounding_box() for tag in ("del", "ins"))
        assert (live["y"] == desired["y"]) == (width == 1280)
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_it_reads_without_javascript(visit):
    page = visit(MANY, java_script_enabled=False)
    assert [page.is_visible(part) for part in ("#matrix", "#notices", "text=999", "#filters")] == [*[True] * 3, False]


def test_the_theme_follows_the_system_until_it_is_switched(visit):
    light, dark = (visit(BUSY, color_scheme=scheme) for scheme in ("light", "dark"))
    background = "getComputedStyle(document.body).backgroundColor"
    assert light.evaluate(background) != dark.evaluate(background)
    light.click("#theme")
    assert light.evaluate(background) == dark.evaluate(background)


@pytest.mark.parametrize("found", [HOSTILE, HOSTILE_FLEET])
def test_hostile_text_stays_text(visit, found):
    page = visit(found)
    assert page.title().startswith("kubedrift: ")
    assert [page.locator(selector).count() for selector in ("img", "[onerror]", "script")] == [0, 0, 1]
    page.select_option("[name=manager]", index=1)
    (name,) = cards(page)
    assert "<img src=x onerror=document.title='owned'>{{7*7}}\\u202e\\u0000" in name


def test_the_policy_refuses_what_the_page_did_not_bring(visit):
    page = visit(BUSY)
    refused = page.evaluate("""() => new Promise(resolve => {
        document.addEventListener("securitypolicyviolation", event => resolve(event.effectiveDirective));
        fetch("data:,").then(() => resolve("allowed"), () => {});
    })""")
    assert refused == "connect-src"
    page.close()
    visit.complaints.clear()


def test_a_thousand_objects_on_thirty_clusters_can_be_filtered(visit):
    page = visit(large_fleet())
    assert page.inner_text("#matches") == "1000 of 1000 objects"
    choose(page, cluster="prod-07", cause="edited in the cluster")
    assert cards(page) == ["ConfigMap team-7/settings-7"]
