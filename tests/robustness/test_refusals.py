"""Past a limit, a clear refusal under a cap on memory and processor time. At the limit, everything still works."""

import json

import pytest

import kubedrift
from kubedrift.cluster.schemas import crd_schema
from kubedrift.yamlio import limits
from tests.robustness.offline import MANIFESTS, SNAPSHOT, as_live, command, definition, reports, save, widget

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
FLAGS = {
    "-f": ("--live", SNAPSHOT),
    "--live": ("-f", MANIFESTS),
    "--config": ("-f", MANIFESTS, "--live", SNAPSHOT),
    "--kubeconfig": ("-f", MANIFESTS),
}
CAPS = {"memory_mib": 512, "cpu_seconds": 10}


def assert_refused(done, place, cause):
    assert done.returncode == 2
    assert f"{place}" in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize("flag", FLAGS)
def test_an_endless_file_is_refused(flag):
    assert_refused(command("diff", flag, "/dev/zero", *FLAGS[flag], **CAPS), "/dev/zero", limits.TOO_LARGE)


def test_endless_standard_input_is_refused():
    done = command("diff", "-f", "-", "--live", SNAPSHOT, shell="</dev/zero", **CAPS)
    assert_refused(done, "<stdin>", limits.TOO_LARGE)


@pytest.mark.parametrize(
    ("flag", "text", "cause"),
    [
        *(pytest.param(flag, "a: " + "[" * 10**6, limits.TOO_DEEP, id=f"{flag} deep") for flag in FLAGS),
        pytest.param("-f", "- " * 10**6, limits.TOO_DEEP, id="deep block"),
        pytest.param("--live", '{"a":' * 10**6, limits.TOO_DEEP, id="deep JSON"),
        pytest.param("-f", BOMB, limits.TOO_MANY_ALIASES, id="aliases"),
        pytest.param("--kubeconfig", f"a: &a {'x' * 10**6}\nb: [{'*a,' * 10**4}]", limits.TOO_MANY_ALIASES, id="text"),
    ],
)
def test_nesting_and_aliases_past_the_limit_are_refused(flag, text, cause, write):
    file = write("input.yaml", text)
    assert_refused(command("diff", flag, file, *FLAGS[flag], **CAPS), f"{file}:", cause)


def test_running_out_of_memory_is_no_bug():
    done = command("diff", "-f", "/dev/zero", "--live", SNAPSHOT, memory_mib=200)
    assert_refused(done, "error:", "not enough memory")


WRAPPERS = {
    "maps": (lambda inner: {"a": inner}, 1),
    "lists": (lambda inner: [inner], 1),
    "both": (lambda inner: [{"a": inner, "metadata": {"name": "a"}}], 2),
}
FREE_FORM = definition({"type": "object", "x-kubernetes-preserve-unknown-fields": True})


def nested(wrapper, leaf, levels):
    wrap, step = WRAPPERS[wrapper]
    for _ in range(levels // step):
        leaf = wrap(leaf)
    return widget({"a": leaf})


@pytest.mark.parametrize("manager", ["kubectl-edit", "kube-controller-manager"])
@pytest.mark.parametrize("change", ["replace", "add", "remove", "create", "retype"])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_every_walker_and_report_reaches_the_deepest_value(wrapper, change, manager, tmp_path):
    levels = limits.MAX_DEPTH - 7  # The field set of the deepest value lies that much deeper in the saved object.
    old, new = nested(wrapper, 1, levels), nested(wrapper, True if change == "retype" else 2, levels)
    old, new = widget({}) if change == "add" else old, widget({"b": 1}) if change == "remove" else new
    live = as_live(old, crd_schema(FREE_FORM, "v1"), manager, deployed=nested(wrapper, 3, levels))
    saved = save(tmp_path / "live.json", FREE_FORM, *([] if change == "create" else [live]))
    manifest = tmp_path / "deep.yaml"
    manifest.write_text(f"# Not JSON.\n{json.dumps(new)}")
    plan = kubedrift.diff(manifest, live=saved, ignore=["**.z"])
    assert [item.error for item in plan.objects] == [None]
    assert change == "retype" or plan.exit_status == 1
    assert "Widget" in reports(plan)["json"]


def test_a_record_of_the_last_deploy_that_is_too_deep_is_passed_over(tmp_path):
    live = as_live(widget({"a": 1}), crd_schema(FREE_FORM, "v1"), "helm", deployed=nested("maps", 1, 400))
    saved = save(tmp_path / "live.json", FREE_FORM, live)
    [item] = kubedrift.diff(save(tmp_path / "a.json", widget({"a": 2})), live=saved).objects
    assert [(change.path, change.cause) for change in item.changes] == [("spec.a", "manifest")]
