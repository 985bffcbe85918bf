"""The objects and counts that the page shows, against the JSON report, for every combination of filters."""

import json
from itertools import product

import pytest

from kubedrift.report.json_report import render_fleet_json
from tests.report.pages import PULL_REQUEST_FLEET

pytestmark = pytest.mark.browser

# Driving the form itself this many times would take minutes, so this calls what the form calls, and reads the page.
TRY_ALL = """names => {
    const options = names.map(name => [...document.querySelector(`[name=${name}]`).options].map(each => each.value));
    const named = node => node.querySelector(".text").textContent;
    const lists = ["#differences", "#not-checked", "#in-sync"].map(list =>
        [...document.querySelectorAll(`${list} [data-object]`)].map(node => [node, named(node)]));
    const counts = ["#count", "#not-checked .count", "#in-sync .count"].map(each => document.querySelector(each));
    const answers = [];
    const walk = (wish, depth) => {
        if (depth < names.length) {
            options[depth].forEach((_, at) => walk(at ? { ...wish, [names[depth]]: at - 1 } : wish, depth + 1));
            return;
        }
        applyFilters(wish, []);
        const shown = lists.map(list => list.filter(([node]) => !node.closest("[hidden]")).map(([, name]) => name));
        const listed = shown.map(each => [...new Set(each)].sort().join());
        answers.push([...listed, ...counts.map(node => parseInt(node.textContent))].join("|"));
    };
    walk({}, 0);
    return [options, answers.join("\\n")];
}"""
OF_RESULTS, OF_CHANGES = ("cluster", "source", "namespace", "kind", "status"), ("section", "cause", "manager")


def name_of(item):
    # The page has one row for `own`, which each cluster has in another namespace.
    namespace = "*" if item["name"] == "own" else item["namespace"]
    return f"{item['kind']} {f'{namespace}/' if namespace else ''}{item['name']}"


def values_of(context, item):
    namespaces = {item["namespace"] or "(none)", *[item["name"]] * (item["kind"] == "Namespace")}
    return {context}, {item["sourceName"]}, namespaces, {item["kind"]}, {item["status"]}


def differences_of(item):
    """Returns the parts, causes and managers of each of an object's differences."""
    if item["status"] in ("create", "prune"):
        return [({"change" if item.get("inChange") else "merged"}, set(), set())]
    found = []
    for change in item["changes"]:
        part = "change" if change["inChange"] else "merged" if change["cause"] == "manifest" else "edits"
        parts = {part, *["edits"] * (change["cause"] == "drift")}
        causes = {change["cause"], *["held"] * bool(change["heldBy"])}
        found.append((parts, causes, {change["heldBy"] or change["manager"]} - {None}))
    return found


def admits(wishes, values):
    return all(not wish or wish in its_values for wish, its_values in zip(wishes, values, strict=True))


def answer(results, wishes):
    differing = {name for name, _, differences in results if any(admits(wishes, each) for each in differences)}
    failed = {name for name, status, _ in results if status == "error" and not any(wishes)}
    not_in_sync = {name for name, status, _ in results if status != "unchanged"}
    in_sync = {name for name, _, _ in results if not any(wishes)} - not_in_sync
    lists = [",".join(sorted(names)) for names in (differing, failed, in_sync)]
    return "|".join(map(str, [*lists, len(differing | failed | in_sync), len(failed), len(in_sync)]))


def test_every_combination_of_filters_agrees_with_the_json_report(visit):
    report = json.loads(render_fleet_json(PULL_REQUEST_FLEET, show_kept=False))
    results = [
        (values_of(cluster["context"], item), (name_of(item), item["status"], differences_of(item)))
        for cluster in report["clusters"]
        for item in (cluster["report"] or {"objects": []})["objects"]
    ]
    options, answers = visit(PULL_REQUEST_FLEET).evaluate(TRY_ALL, [*OF_RESULTS, *OF_CHANGES])
    assert list(map(len, options)) == [4, 3, 4, 3, 6, 4, 5, 3]
    answers = iter(answers.split("\n"))
    for of_results in product(*options[: len(OF_RESULTS)]):
        left = [result for values, result in results if admits(of_results, values)]
        for of_changes in product(*options[len(OF_RESULTS) :]):
            assert next(answers) == answer(left, of_changes), (of_results, of_changes)
