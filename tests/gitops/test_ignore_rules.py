"""What the ignore rules of Flux and Argo CD hide, and what they leave."""

from copy import deepcopy

import pytest
import yaml

from kubedrift.cluster.schemas import builtin_schema
from kubedrift.compare.changes import compare
from kubedrift.compare.ignore import is_ignored
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import Navigator, format_path
from kubedrift.manifests.load import parse
from kubedrift.sources.gitops.ignore_rules import argocd_rules, flux_rules
from kubedrift.sources.gitops.jq_syntax import parse_path
from kubedrift.sources.gitops.regexes import Regex, go_glob
from kubedrift.sources.gitops.removal import without_matches


def pod(text="{}", **metadata):
    metadata = {"name": "web", "namespace": "shop", **metadata}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": yaml.safe_load(text)}


def container(text):
    return pod(f"containers: [{{name: app, {text}}}]")


def shown(rules_of, live, desired, managers=()):
    """Returns the paths of the differences that the rules leave. The manifest states no namespace."""
    stated, before = deepcopy(desired), deepcopy(live)
    del stated["metadata"]["namespace"]
    [manifest] = parse(yaml.safe_dump(stated), "web.yaml")
    schema, rules = builtin_schema(live["apiVersion"], live["kind"]), rules_of(manifest)
    navigator = Navigator(live, schema)
    left = compare(
        live, desired, schema, lambda d: is_ignored(d, managers, rules, navigator, encoded=d.path[0] == "data")
    )
    assert live == before
    return [format_path(difference.path).removeprefix("spec.containers[name=app].") for difference in left.differences]


def argo(settings=None, **entry):
    rules_of, problems = argocd_rules([{"kind": "*", **entry}], settings or {})
    assert problems == []
    return rules_of


APP = "/spec/containers/0"
ENV = f"{APP}/env"


@pytest.mark.parametrize(
    ("pointers", "live", "desired", "expected"),
    [
        (["/spec/containers/0/image"], "image: a, tty: true", "image: b", ["tty"]),
        (["/spec/containers/-1/image"], "image: a", "image: b", []),
        (["/spec/containers/1/image", "/spec/containers/*/image"], "image: a", "image: b", ["image"]),
        (["/containers/0/image"], "image: a", "image: b", ["image"]),
        (["/spec/containers/0/args/1"], "args: [a, x, c]", "args: [b, y, c]", ["args[0]"]),
        (["/spec/containers/0/args/0"], "args: [a]", "", []),
        (["/spec/containers/0/args/0"], "args: [a, b]", "", ["args"]),
        (["/spec/containers/0/args/0"], "args: [a, b]", "args: [b, a]", ["args"]),
        ([f"{APP}/resources/limits/cpu"], "resources: {limits: {cpu: 1, gpu: 1}}", "", ["resources.limits.gpu"]),
        ([f"{APP}/resources/limits/cpu"], "", "resources: {limits: {cpu: 1}}", []),
        ([f"{ENV}/0/value"], "env: [{name: A, value: a}]", "", ["env[name=A]"]),
        ([f"{ENV}/1"], "env: [{name: A}]", "env: [{name: A}, {name: B}, {name: C}]", ["env[name=C]"]),
        ([f"{ENV}/2"], "env: [{name: A}]", "env: [{name: A}, {name: B}, {name: C}]", ["env[name=B]"]),
        ([f"{ENV}/1"], "env: [{name: B}]", "env: [{name: A}, {name: B}]", ["env[name=A]"]),
        ([f"{ENV}/0"], "env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]", ["env"]),
        ([ENV], "env: [{name: A}, {name: B}, {name: C}]", "env: [{name: B}, {name: A}, {name: D}]", []),
        ([f"{APP}/command/0/a"], "command: ['a: 1']", "command: ['a: 2']", ["command[0]"]),
    ],
)  # fmt: skip
def test_pointers(pointers, live, desired, expected):
    for rules_of in (flux_rules([{"paths": pointers}]), argo(jsonPointers=pointers)):
        assert shown(rules_of, container(live), container(desired)) == expected


def test_a_pointer_is_unescaped_once_and_has_no_wildcard():
    rules_of = flux_rules([{"paths": ["/metadata/labels/a~1b~01", "/metadata/labels/0", "/metadata/labels/c*"]}])
    assert shown(rules_of, pod(labels={"a/b~1": "x", "0": "x", "cd": "x"}), pod()) == ["metadata.labels.cd"]


def test_the_empty_pointer_covers_the_whole_object_only_in_flux():
    assert shown(flux_rules([{"paths": [""]}]), container("image: a"), pod()) == []
    assert shown(argo(jsonPointers=[""]), container("image: a"), container("image: b")) == ["image"]


def test_a_secret_is_matched_by_its_data_as_stored():
    live, desired = ({**pod(), "kind": "Secret", "data": dict.fromkeys("ab", text)} for text in ("eA==", "eQ=="))
    assert shown(argo(jsonPointers=["/data/a", "/stringData/b"]), live, desired) == ["data.b"]


@pytest.mark.parametrize(
    ("target", "matches"),
    [
        ({"kind": "(Pod|Job)", "name": "w.+", "namespace": "sh[[:alpha:]]{2}", "version": "v1", "group": ""}, True),
        ({"labelSelector": "tier in (web), !canary", "annotationSelector": "team=a"}, True),
        *(
            ({field: text}, False)
            for field, text in (("name", "we"), ("name", "w|b"), ("kind", "pod"), ("group", "apps"))
        ),
        *(({field: "other"}, False) for field in ("namespace", "version", "labelSelector", "annotationSelector")),
    ],
)
def test_flux_targets(target, matches):
    marks = {"labels": {"tier": "web"}, "annotations": {"team": "a"}}
    rules_of = flux_rules([{"paths": ["/spec"], "target": target}])
    assert shown(rules_of, pod("hostname: a", **marks), pod(**marks)) == ([] if matches else ["spec.hostname"])


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"paths": []}, "ignore: expected a list"),
        ([{"paths": "/spec"}], r"ignore\[0\].paths: expected a list"),
        ([{"paths": ["spec"]}], "not a JSON Pointer"),
        ([{"paths": [], "target": {"name": "*"}}], "cannot read the regular expression"),
        ([{"paths": [], "target": {"labelSelector": "a b"}}], "invalid label selector"),
    ],
)
def test_a_faulty_flux_rule_is_an_error(entries, message):
    with pytest.raises(KubedriftError, match=message):
        flux_rules(entries)


@pytest.mark.parametrize(
    ("entry", "matches"),
    [
        ({"group": "apps", "kind": "Deployment", "name": "web", "namespace": "shop"}, True),
        ({"group": "*", "kind": "{Deploy*,Job}"}, True),
        ({"kind": "Deployment"}, False),
        ({"group": "apps", "name": "w*"}, False),
        ({"group": "apps", "namespace": "other"}, False),
    ],
)
def test_which_objects_an_argocd_rule_selects(entry, matches):
    live, desired = ({**pod(f"replicas: {n}"), "apiVersion": "apps/v1", "kind": "Deployment"} for n in (1, 2))
    assert shown(argo(jsonPointers=["/spec/replicas"], **entry), live, desired) == (
        [] if matches else ["spec.replicas"]
    )


def test_managers_are_matched_literally():
    sides = container("image: a"), container("image: b")
    assert shown(argo(managedFieldsManagers=["tuner"]), *sides, managers=["tuner"]) == []
    assert shown(argo(managedFieldsManagers=["tune", "tun*"]), *sides, managers=["tuner"]) == ["image"]


def test_a_selected_item_must_be_selected_on_both_sides():
    rules_of = argo(jqPathExpressions=['.spec.containers[].env[]? | select(.value == "x")'])
    live = container("env: [{name: A, value: x}, {name: B, value: x}, {name: C, value: c}]")
    assert shown(rules_of, live, container("env: [{name: A, value: a}]")) == ["env[name=A].value", "env[name=C]"]


OBJECT = {"a": [{"n": "x-1", "v": 1, "l": ["p"]}, {"n": "y", "v": 2}, {"n": "Z", "v": True}], "m": {"a/b": 1, "c": 2}}


@pytest.mark.parametrize(
    ("expression", "left"),
    [
        (".a[0]", "yZ"),
        (".a[-1], .a.[0]", "y"),
        ('.["a"][0, 1]', "Z"),
        ('."a"[]? | select(.n == "y")', "xZ"),
        ('.a | .[] | select(.n != "y" and .v == 1)', "yZ"),
        ('.a[] | select((.n | startswith("x")) or (.n | endswith("Z")))', "y"),
        ('.a[] | select(.n|test("^z"; "i"))', "xy"),
        ('.a[] | select(.n | contains("-") | not)', "x"),
        ('.a[] | select(.n | IN("y", "Z"))  # a comment\n', "x"),
        ('.a[] | select(has("l"))', "yZ"),
        ('.a[] | select(.l == ["p"])', "yZ"),
        ('.a[] | select(any(.l[]?; . == "p"))', "yZ"),
        (".a[] | select((.l // []) | length > 0)", "yZ"),
        ('.. | select(type == "object" and .v == 2)', "xZ"),
        (".missing.deeper, .a[7]", "xyZ"),
        # An error for any item means that nothing is removed.
        ('.a[] | select(.l[] == "p")', "xyZ"),
        ('.a[] | select(.l | startswith("p"))', "xyZ"),
        ("|".join(["(., .)"] * 40) + "| .a[0]", "xyZ"),
    ],
)
def test_jq(expression, left):
    assert "".join(item["n"][0] for item in without_matches(parse_path(expression), OBJECT)["a"]) == left


def test_jq_keys_in_quotes():
    for expression in ('.m["a/b"]', '.m."a/b"', '.m.["a/b"]?', "(.m)[] | select(. < 2)"):
        assert without_matches(parse_path(expression), OBJECT)["m"] == {"c": 2}


@pytest.mark.parametrize(
    "expression",
    [
        ".spec | to_entries[]",
        ".spec | keys",
        ".spec as $s | $s",
        ".spec[",
        ".spec.",
        "",
        '.a["\\(.b)"]',
        ".a-b",
        "(" * 300,
    ],
)
def test_an_unreadable_expression_is_named_and_hides_nothing(expression):
    entry = {"kind": "Pod", "jqPathExpressions": [expression, ".spec.hostname"]}
    rules_of, [problem] = argocd_rules([entry], {})
    assert problem.startswith(f"ignoreDifferences[0]: cannot read the jq expression `{expression}`: ")
    assert shown(rules_of, pod("{hostname: a, subdomain: a}"), pod()) == ["spec.subdomain"]


def test_argocd_cm():
    def lists(field):
        return f"jsonPointers: [/spec/{field}]"

    older = {"Pod": {"ignoreDifferences": lists("a")}, "*/*": {"ignoreDifferences": lists("overridden")}, "x/Y": None}
    key = "resource.customizations.ignoreDifferences"
    settings = {
        "resource.customizations": yaml.safe_dump(older),
        f"{key}.all": lists("b"),
        f"{key}._Pod": "jqPathExpressions: [.spec.c]",
        f"{key}.*_P*": lists("d"),
        f"{key}.apps_Pod": lists("other"),
        "resource.customizations.ignoreResourceUpdates.all": lists("other"),
    }
    live = pod("{a: 1, b: 1, c: 1, d: 1, other: 1, overridden: 1}")
    assert shown(argo(settings), live, pod()) == ["spec.other", "spec.overridden"]
    assert shown(argo({f"{key}.all": "managedFieldsManagers: [tuner]"}), live, pod(), ["tuner"]) == []
    _, problems = argocd_rules([{"jsonPointers": "/a"}], {f"{key}.all": "[", f"{key}.Pod": "jsonPointers: 1"})
    assert problems == [
        "ignoreDifferences[0].jsonPointers: expected a list, found text",
        f"argocd-cm's {key}.all is not valid YAML",
        f"argocd-cm's {key}.Pod.jsonPointers: expected a list, found a number",
    ]


@pytest.mark.parametrize("text", ["(a+)+b", "(a|a)*b", "(a?){60}a{60}b", "(.*a){30}b", "(((a{999}){999}){999})b"])
def test_a_regex_that_would_backtrack_for_ever_ends(text):
    assert not Regex(text).is_found_in("a" * 200)


def test_regexes_and_globs_have_gos_syntax():
    assert Regex(r"^(?:web|api)(-[a-z]+)*?-\d{1,2}$").matches_all_of("api-eu-west-12")
    assert not Regex("a$").is_found_in("a\n")
    assert not Regex(r"\d{2}").matches_all_of("123")
    assert go_glob("a/**/[!x]?.{json,y*l}", within_names=True)("a/b/c/de.yaml")
    assert go_glob("a/**/b", within_names=True)("a/b")
    assert not go_glob("a/*", within_names=True)("a/b/c")
    assert not go_glob("a[")("a[")
