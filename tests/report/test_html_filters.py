"""The HTML report's filters, search and URL, in the browser."""

from dataclasses import replace
from urllib.parse import quote

import pytest

from tests.fleet.fleets import hand_edit, large_fleet
from tests.report.browsing import API, DB, NGINX, PHONE, SECRET, cards, choose, is_in_sight, search, seen
from tests.report.pages import BAIT, BUSY, LABEL, MANY, PULL_REQUEST, THREE, eks_fleet, many_sources
from tests.report.plans import plan, result

pytestmark = pytest.mark.browser


def marked(page):
    page.wait_for_function("() => CSS.highlights.get('hit').size > 0")
    return page.evaluate("[...CSS.highlights.get('hit')].map(String)")


def test_each_filter_narrows_the_objects(visit):
    page = visit(BUSY)
    everything = cards(page)
    for filters, expected in (
        ({"namespace": "edge"}, [NGINX]),
        ({"kind": "StatefulSet"}, [DB]),
        ({"status": "to prune"}, ["ConfigMap shop/old"]),
        ({"cause": "held"}, [API]),
        ({"manager": "k9s"}, [SECRET]),
        ({"cause": "edited in the cluster", "namespace": "shop"}, [API, SECRET]),
    ):
        choose(page, **filters)
        assert cards(page) == expected
        page.click("#clear")
        assert (cards(page), page.inner_text("#count")) == (everything, "9 of 9 objects")


def test_an_object_that_differs_elsewhere_is_in_sync_in_the_chosen_cluster(visit):
    page = visit(THREE)
    assert seen(page, "#in-sync h2") == ["In sync where checked 1 object"]
    for filters in ({"cluster": "east"}, {"status": "in sync"}):
        choose(page, **filters)
        assert (page.inner_text("#count"), cards(page), page.is_visible("#matrix")) == ("3 of 3 objects", [], False)
        assert seen(page, "#in-sync h2") == ["In sync in east 3 objects"]
        assert seen(page, "#in-sync li .text") == [f"ConfigMap shop/{name}" for name in "abc"]
    choose(page, cluster="All clusters")
    assert seen(page, "#in-sync h2") == ["In sync in at least one cluster 3 objects"]


def test_a_cluster_that_was_not_checked_says_so(visit):
    page = visit(THREE)
    page.click(".clusters >> text=lab")
    assert page.inner_text("#count") == "lab could not be checked"
    assert page.inner_text("#nothing").endswith("nothing is known about its objects: cannot reach it: no answer")


def test_the_cluster_filter_narrows_the_matrix_and_the_changes(visit):
    page = visit(MANY)
    assert seen(page, "#matrix td") == [*"!·?", *"✎~?", *"✎·?"]  # The recreation is the gravest.
    choose(page, cluster="west")
    assert cards(page) == seen(page, "#matrix th a") == [API]
    assert seen(page, ".change code") == ["metadata.labels.team"]


def test_a_namespace_is_found_under_its_own_name_and_a_shared_change_counts_what_is_left(visit):
    page = visit(PULL_REQUEST)
    choose(page, namespace="edge")
    assert cards(page) == ["1 of 4 objects share 1 change", "Namespace edge", "ConfigMap edge/proxy"]
    assert seen(page, ".members li") == ["ConfigMap edge/cdn"]


def test_a_crds_summary_is_found_by_the_causes_that_it_stands_for(visit):
    def crd(*fields):
        schema = {"openAPIV3Schema": {"properties": {name: {"type": "string"} for name in fields}}}
        return {"spec": {"versions": [{"name": "v1", "schema": schema}]}}

    path = "spec.versions[0].schema.openAPIV3Schema.properties"
    changes = replace(LABEL, op="add", path=f"{path}.b"), replace(LABEL, op="add", path=f"{path}.c", cause="unknown")
    names = {"kind": "CustomResourceDefinition", "api_version": "apiextensions.k8s.io/v1"}
    page = visit(plan(result(**names, changes=changes, live=crd("a"), desired=crd("a", "b", "c"))))
    choose(page, cause="changed in the manifest")
    assert seen(page, ".change code") == ["v1 gains 2 fields"]


def test_no_filter_hides_errors_and_notes(visit):
    page = visit(BUSY)
    search(page, "nothing has this")
    assert seen(page, "#nothing") == ["No object matches these filters, in what could be checked."]
    notices = " ".join(seen(page, ".notices > li"))
    for text in ("no kind Gadget", "Ingress edge/web", "no permission for a dry run", "cost-agent"):
        assert text in notices


def test_search_finds_names_values_and_managers_but_not_the_pages_words(visit):
    page = visit(BUSY)
    for words, expected in (("SLEEP 1800", [API]), ("keda", [API]), ("[name=api]", [API]), ("k9s", [SECRET])):
        search(page, words)
        assert cards(page) == expected
    for label in ("manifest", "edited", "ago", "unchanged", "recreating", "stored", "alone"):
        search(page, label)
        assert page.inner_text("#count") == "0 of 9 objects", label
    search(page, "service shop/api")
    assert (cards(page), seen(page, "#in-sync li")) == ([], ["Service shop/api"])


def test_search_leaves_out_what_a_filter_hides_and_keeps_the_sides_apart(visit):
    page = visit(BUSY)
    choose(page, manager="keda")
    assert seen(page, ".change code") == ["spec.replicas"]
    search(page, "sleep")
    assert cards(page) == []
    page = visit(THREE)
    for words, expected in (("52", 0), ("5", 2)):
        search(page, words)
        assert len(cards(page)) == expected


def test_search_opens_and_marks_the_hit(visit):
    page = visit(BUSY)
    page.click("#collapse")
    for words, fold in (("behind", ".body pre"), ("setting_39", ".remark pre")):
        search(page, words)
        (text,) = seen(page, "pre")  # The fold that the last search opened is closed again.
        assert (words in text, marked(page), is_in_sight(page, fold)) == (True, [words], True)
    search(page, "")
    assert seen(page, ".change") == []


def test_a_hit_is_marked_across_the_marks_of_a_change_and_is_scrolled_to(visit):
    long = result("create", name="long", desired={"data": {f"key-{number:03}": "v" for number in range(300)}})
    page = visit(plan(long, result(changes=(hand_edit("shop:1.4", "shop:1.5"),))))
    search(page, "p:1.5")
    assert marked(page) == ["p:1.5"]
    search(page, "key-250")
    assert marked(page) == ["key-250"]
    assert 100 < page.evaluate("[...CSS.highlights.get('hit')][0].getBoundingClientRect().top") < 700


@pytest.mark.parametrize("size", [(1280, 720), PHONE])
def test_the_first_result_is_in_sight_after_filtering(visit, size):
    page = visit(eks_fleet(6), size=size)
    for start, words in ((0, "settings"), (4000, "settings-1")):
        page.evaluate(f"scrollTo(0, {start})")
        search(page, words)
        assert is_in_sight(page, ".object")


def test_the_url_holds_the_filters(visit):
    page = visit(MANY)
    choose(page, cluster="east", cause="edited in the cluster")
    search(page, "shop/ api")
    assert page.evaluate("location.href").endswith("#search=shop%2F+api&cluster=east&cause=drift")
    page.reload()
    assert (cards(page), page.input_value("[name=search]")) == ([API], "shop/ api")
    page.click(".tiles >> text=3 changed")
    assert (len(cards(page)), page.evaluate("location.hash")) == (3, "#status=changed")
    page.go_back()
    page.wait_for_selector("text=1 of 4 objects")


def test_a_url_that_names_what_the_report_lacks_matches_nothing_and_stays_text(visit):
    page = visit(MANY, "#" + "&".join(f"{name}={quote(BAIT)}" for name in ("cluster", "search", "at", "__proto__")))
    assert (page.inner_text("#count"), page.locator("img").count()) == ("0 of 4 objects", 0)
    assert "<img" in page.input_value("[name=cluster]")


def test_a_thousand_objects_on_thirty_clusters_can_be_filtered(visit):
    page = visit(large_fleet())
    assert page.inner_text("#count") == "1000 of 1000 objects"
    choose(page, cluster="prod-08")
    assert seen(page, "#in-sync h2") == ["In sync in prod-08 499 objects"]
    choose(page, cause="edited in the cluster")
    assert cards(page) == ["ConfigMap team-8/settings-8"]


def test_of_many_sources_the_grave_ones_are_open_and_each_can_be_found(visit):
    page = visit(many_sources())
    assert seen(page, ".source[open] h3") == [f"Kustomization flux-system/app-{number}" for number in (7, 57, 107)]
    groups = page.eval_on_selector_all("optgroup", "groups => groups.map(each => [each.label, each.children.length])")
    assert groups == [["With differences", 49], ["With errors", 10], ["Without differences", 91]]
    choose(page, source="Kustomization flux-system/app-9")
    assert (page.inner_text("#count"), cards(page)[-1]) == ("20 of 2810 objects", "20 objects share 1 change")
    choose(page, source="HelmRelease ops/c")
    assert seen(page, "#not-checked .failure") == ["https://c.example: no answer"]
    page.click("#clear")
    search(page, "flux-system/app-139")
    assert len(seen(page, "#in-sync li")) == 20
