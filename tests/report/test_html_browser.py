"""The HTML report's layout, folds and links, in the browser."""

import pytest

from kubedrift.report.wording import REVISION
from tests.report.browsing import API, PHONE, SECRET, cards, choose, is_in_sight, seen
from tests.report.pages import (
    BAIT,
    BUSY,
    CONFIG,
    HOSTILE,
    HOSTILE_FLEET,
    MANY,
    NO_SECRETS,
    OFFLINE,
    PULL_REQUEST,
    PULL_REQUEST_FLEET,
    eks_fleet,
)
from tests.report.plans import plan, result

pytestmark = pytest.mark.browser


def test_errors_with_one_cause_are_one_row_that_opens(visit):
    page = visit(NO_SECRETS)
    (row,) = seen(page, ".notices summary")
    assert row.startswith('49 objects secrets … is forbidden: User "ci" cannot get resource "secrets"')
    assert (seen(page, ".notices code"), len(cards(page)), is_in_sight(page, ".object")) == ([], 1, True)
    page.click(".notices summary")
    cases = seen(page, ".notices details li")
    assert (len(cases), cases[0]) == (49, "Secret shop/key-0")


def test_errors_with_many_causes_are_folded(visit):
    page = visit(plan(*(result("error", name=f"n{number}", error=f"cause {number}") for number in range(30))))
    assert (len(seen(page, ".notices > li")), seen(page, ".more > summary")) == (4, ["26 more, with 26 errors"])


def test_the_tiles_add_up_and_their_links_find_what_they_count(visit):
    page = visit(PULL_REQUEST_FLEET)
    assert (seen(page, ".tiles .number"), page.inner_text("#count")) == (["10", "1", "2"], "13 of 13 objects")
    links = page.locator(".tiles a").all()
    assert len(links) == 8
    for link in links:
        link.dispatch_event("click")
        assert page.inner_text("#count").split()[0] in link.inner_text().split()


def test_the_three_parts_have_their_sources_and_shared_and_held_changes(visit):
    page = visit(PULL_REQUEST)
    assert seen(page, "#differences :is(h2, h3)") == [
        *("What this change does 5 objects", "apps"),
        *("Merged, and not yet deployed 4 objects", "apps", "infra"),
        *("Hand edits 4 objects", "apps", "infra"),
    ]
    choose(page, section="What this change does")
    assert cards(page) == ["ConfigMap shop/web", "ConfigMap shop/added", "4 objects share 1 change"]
    assert "overwritten by this change" in seen(page, ".change")[0]
    choose(page, section="Hand edits", cause="held")
    assert seen(page, ".change > p") == ["data.size cause unknown held by keda apply leaves this"]


def test_an_offline_page_speaks_of_the_revision_and_of_no_cluster(visit):
    page = visit(OFFLINE, rendering={"basis": REVISION})
    page.click("#expand")
    assert seen(page, ".columns > span") == ["At origin/main", "In the manifest"]
    assert seen(page, ".body summary") == ["As it is at origin/main", "As it is in the manifest"]
    text = " ".join(seen(page, "main, footer")).lower().replace("all clusters", "")
    assert (text.count("cluster"), "no cluster was used" in text, "in sync" in text) == (1, True, False)


def test_the_page_names_its_command_and_warns_of_secrets(visit):
    assert seen(visit(BUSY), "#secrets, #command") == []
    page = visit(BUSY, rendering={"command": "kubedrift diff --show-secrets", "shows_secrets": True})
    command, warning = seen(page, "#secrets, #command")
    assert (command, warning[:23]) == ("Made by kubedrift diff --show-secrets", "Secrets are not masked.")
    assert seen(page, ".object summary:has-text('not masked') b") == [SECRET]


def test_unchanged_lines_can_be_opened(visit):
    page = visit(BUSY)
    page.click("text=18 unchanged lines")
    assert seen(page, "pre") == [" ".join(CONFIG.splitlines()[:18])]


def test_expand_all_and_printing_include_new_objects(visit):
    page = visit(PULL_REQUEST)
    bodies = ["data: mode: new", "data: {}"]
    assert seen(page, ".body pre") == []
    page.click("#expand")
    assert seen(page, ".body pre") == bodies
    page.click("#collapse")
    assert seen(page, ".body pre, .change") == []
    page.emulate_media(media="print")
    assert seen(page, ".body pre") == bodies


def test_a_link_from_the_matrix_lands_below_the_filter_bar_and_keeps_the_filters(visit):
    page = visit(eks_fleet(6), "#cause=drift")
    for width in (390, 768, 900, 1100, 1400):
        page.set_viewport_size({"width": width, "height": 720})
        page.click("#matrix a >> text=settings-5")
        assert is_in_sight(page, "#object-5"), width
    assert page.evaluate("location.hash") == "#cause=drift&at=object-5"
    assert is_in_sight(visit(eks_fleet(6), "#object-20", size=(900, 720)), "#object-20")


def test_a_link_from_the_matrix_opens_the_card_that_the_object_shares(visit):
    page = visit(PULL_REQUEST_FLEET)
    page.click("#collapse")
    page.click("#matrix a >> text=shop/mail")
    assert (seen(page, ".target"), is_in_sight(page, ".target")) == (["ConfigMap shop/mail"], True)


@pytest.mark.parametrize("clusters", [6, 30])
def test_long_context_names_stay_whole_within_their_columns(visit, clusters):
    page = visit(eks_fleet(clusters))
    assert seen(page, "thead span")[:2] == ["eu-west-1 payments-production-0", "us-east-1 payments-production-0"]
    fits = """names => names.every(name => {
        const text = new Range();
        text.selectNodeContents(name);
        const [inner, outer] = [text, name.parentElement].map(each => each.getBoundingClientRect());
        return inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top;
    })"""
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 720})
        assert page.eval_on_selector_all("thead span", fits)


def test_no_control_shadows_a_property_of_the_form(visit):
    shadowing = """form => [...form.elements].flatMap(control => [control.id, control.name])
        .filter(name => name && name in HTMLFormElement.prototype)"""
    assert visit(PULL_REQUEST_FLEET).eval_on_selector("form", shadowing) == []


def test_a_phone_shows_the_filters_on_request(visit):
    page = visit(BUSY, size=PHONE)
    assert seen(page, "select") == []
    page.click("#choose")
    choose(page, manager="k9s")
    assert (cards(page), is_in_sight(page, ".object"), page.inner_text("#choose")) == ([SECRET], True, "Filters (1)")


def test_the_keyboard_is_enough(visit):
    page = visit(BUSY)
    page.keyboard.press("/")
    page.keyboard.type("shop")
    for key in ("Enter", "Tab", "Tab", "D"):
        page.keyboard.press(key)
    assert cards(page) == [API]
    for key in (*["Tab"] * 7, "Enter"):
        page.keyboard.press(key)
    assert (cards(page), seen(page, ".change")) == ([API], [])


def test_sides_are_beside_each_other_and_stack_on_a_phone(visit):
    for found, width in ((BUSY, 1280), (BUSY, 360), (MANY, 360), (HOSTILE_FLEET, 360), (eks_fleet(3), 360)):
        page = visit(found, size=(width, 2400))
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
    page = visit(found, rendering={"command": BAIT})
    assert page.title().startswith("kubedrift: ")
    assert [page.locator(selector).count() for selector in ("img", "[onerror]", "script")] == [0, 0, 1]
    page.select_option("[name=manager]", index=1)
    page.reload()
    (name,) = cards(page)
    assert "<img src=x onerror=document.title='owned'>{{7*7}}\\u202e\\u0000" in name


def test_the_policy_refuses_what_the_page_did_not_bring(visit):
    page = visit(BUSY)
    refused = page.evaluate("""() => new Promise(resolve => {
        document.addEventListener("securitypolicyviolation", event => resolve(event.effectiveDirective));
        fetch("data:,").then(() => resolve("allowed"), () => {});
    })""")
    assert refused == "connect-src"
    page.goto("about:blank")
    visit.complaints.clear()
