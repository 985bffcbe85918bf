"""Files, kustomizations and Helm releases in one run, named by flags or by the configuration."""

import json
import re

import pytest

import kubedrift as library
from kubedrift.cli import github_action
from kubedrift.cli.main import build_parser, command_parsers, main, parse
from tests.watch.running import config_map, documents


def rows(done):
    return {(item["sourceName"], item["name"], item["status"]) for item in done.report["objects"]}


@pytest.fixture
def overlay(write):
    def call(folder, *bodies):
        write(f"{folder}/all.yaml", documents(*bodies))
        write(f"{folder}/kustomization.yaml", "resources: [all.yaml]")

    return call


def test_a_failed_source_is_a_row_and_the_others_are_checked(in_process, overlay, write, namespace):
    overlay("good", config_map("a", "1"))
    write("broken/kustomization.yaml", "resources: [missing.yaml]")
    write("empty.yaml", "")
    flags = ("-k", "good", "-k", "broken", "-f", "empty.yaml", "--helm-release=gone", "--helm-release=none-*")
    done = in_process("diff", *flags, "-o", "json")
    failed = ["broken", "empty.yaml", f"Helm release {namespace}/gone", "Helm release none-*"]
    assert (done.returncode, rows(done)) == (2, {("good", "a", "create"), *((name, "", "error") for name in failed)})
    assert [(item["kind"], item["source"]) for item in done.report["objects"] if item["error"]] == [("", None)] * 4
    assert f"error: Helm release {namespace}/gone: it does not exist" in done.stderr
    assert "error: broken: " in in_process("adopt", *flags, "--dry-run").stderr
    assert in_process("snapshot", *flags).returncode == 2

    alone = in_process("diff", "-k", "broken", "-o", "json")
    assert (alone.returncode, alone.stdout) == (2, "")


@pytest.mark.parametrize("scope", ["--selector=app=x", "--applyset=set"])
def test_an_object_that_moved_is_never_pruned(in_process, overlay, write, kubectl, scope):
    a, b, moved, old = (config_map(name, "1", labels={"app": "x"}) for name in ("a", "b", "moved", "old"))
    apply = ("apply", "-k", "one", "-k", "two", "--prune", scope, "--yes")
    overlay("one", a, moved, old)
    overlay("two", b)
    assert in_process(*apply).returncode == 0
    overlay("one", a)
    overlay("two", b, moved)
    write("two/kustomization.yaml", "resources: [missing.yaml]")
    failed = in_process("diff", *apply[1:-1], "-o", "json")
    assert (failed.returncode, failed.report["summary"]["prune"]) == (2, 0)
    assert ("one", "a", "unchanged") in rows(failed)
    assert in_process(*apply).returncode == 2
    overlay("two", b, moved)
    assert in_process(*apply).returncode == 0
    assert kubectl("get", "configmap", "-l", "app=x", "-o", "jsonpath={..metadata.name}") == "a b moved"


def test_sources_may_share_an_object_only_if_they_agree(in_process, overlay):
    overlay("one", config_map("shared", "1"))
    overlay("two", config_map("shared", "1"), config_map("b", "1"))
    flags = ("diff", "-k", "one", "-k", "two", "-k", "one", "-o", "json")
    assert rows(in_process(*flags)) == {("one", "shared", "create"), ("two", "b", "create")}
    overlay("two", config_map("shared", "2"))
    assert re.search("defined 2 times: .* in one and .* in two", in_process(*flags).stderr)


def test_patterns_of_releases_take_one_list_and_keep_their_meaning_of_drift(
    in_process, run_helm, kubectl, write, namespace
):
    for name in ("shop-a", "shop-b", "shop-gone"):
        run_helm("install", name, "chart", f"--set=maps.{name}=1")
    run_helm("uninstall", "shop-gone", "--keep-history")
    run_helm("upgrade", "shop-b", "chart", "--set=maps.shop-b=1,maps.shop-a=2", "--take-ownership", "--force-conflicts")
    write("new.yaml", documents(config_map("new", "1")))
    flags = ("diff", "-f", "new.yaml", "--helm-release=shop-*", "--helm-release=*-b", "--fail-on=drift", "-o", "json")
    done = in_process(*flags, "-v", "6")
    owner = f"Helm release {namespace}/shop-b"
    assert rows(done) == {("new.yaml", "new", "create"), (owner, "shop-a", "unchanged"), (owner, "shop-b", "unchanged")}
    assert (done.returncode, len(re.findall(r"/secrets\?.*superseded", done.stderr))) == (0, 1)
    kubectl("delete", "configmap", "shop-b")
    assert in_process(*flags).returncode == 1
    assert library.diff(helm_release=[f"{namespace[:-1]}*/shop-b", "shop-a"]).exit_status == 1
    assert library.diff(helm_release=f"{namespace[:-1]}*/shop-b").exit_status == 1

    kubectl("create", "role", "maps", "--verb=get,list", "--resource=configmaps")
    kubectl("create", "rolebinding", "maps", "--role=maps", "--user=limited")
    assert "cannot list Helm releases" in in_process("diff", "--helm-release=*", "--as=limited").stderr


def test_the_configuration_lists_the_sources(in_process, overlay, write, tmp_path, monkeypatch, capsys):
    overlay("app", config_map("a", "1"))
    write("plain/deep/b.yaml", documents(config_map("b", "1")))
    write(".git/HEAD", "")
    write(".kubedrift.yaml", "sources: [{kustomize: app}, {path: plain, recursive: true}]")
    assert in_process("apply", "--yes").returncode == 0
    assert in_process("snapshot", "--output-file=saved.json").returncode == 0
    both = {("app", "a", "unchanged"), ("plain", "b", "unchanged")}
    assert rows(in_process("diff", "--live=saved.json", "-o", "json")) == both
    [cluster] = in_process("diff", "--contexts=*", "-o", "json").report["clusters"][:1]
    assert [item["sourceName"] for item in cluster["report"]["objects"]] == ["app", "plain"]
    assert rows(in_process("diff", "-k", "app", "-o", "json")) == {("app", "a", "unchanged")}
    assert "no manifests given" in in_process("apply", "-k", "", "--yes").stderr

    monkeypatch.chdir(tmp_path / "app")
    assert [item.source_name for item in library.diff().objects] == [".", "../plain"]
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"KUSTOMIZE": ".", "FAIL_ON": "drift", "ARGS": "--fail-on=any"}.items():
        monkeypatch.setenv(f"INPUT_{name}", value)
    assert (github_action.run(), capsys.readouterr().err) == (0, "1 object: 1 in sync\n")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"helmfile": "helmfile.yaml"}, "a helmfile runs code"),
        ({"helmRelease": "a", "chart": "./a"}, "a chart runs code"),
        ({"kustomize": "a", "flags": ["--enable-exec"]}, "unknown key 'flags'"),
        ({"kustomize": "https://example.invalid/a"}, "takes a local path"),
        ({"path": "-"}, "takes a local path"),
        ({"path": "a", "kustomize": "b"}, "exactly one of"),
        ({"kustomize": "a", "recursive": True}, "does not go with"),
        ({"path": ""}, "is empty"),
    ],
)
def test_the_configuration_names_nothing_that_runs_code(write, capsys, entry, message):
    path = write("config.yaml", json.dumps({"sources": [entry]}))
    assert main(["diff", f"--config={path}"]) == 2
    assert re.search(f"config.yaml:1: .*{message}", capsys.readouterr().err)


def test_a_configured_kustomization_is_never_taken_for_a_repository(in_process, write):
    write(".kubedrift.yaml", "sources: [{kustomize: example.invalid/org/repo}]")
    assert "example.invalid/org/repo is no folder" in in_process("diff").stderr


def test_a_sources_name_holds_no_credential(in_process, write):
    write("a.yaml", documents(config_map("a", "1")))
    done = in_process("diff", "-f", "a.yaml", "-f", "http://me:hunter2@127.0.0.1:99999/a?token=hunter2", "-o", "json")
    assert (done.returncode, "hunter2" in done.output) == (2, False)


def test_no_repeated_flag_drops_a_value_in_silence(capsys):
    checked = 0
    for command, parser in command_parsers(build_parser("kubedrift")).items():
        for action in parser._actions:
            if not action.option_strings or action.nargs == 0 or action.dest == "without_effect":
                continue
            values = list(action.choices or ([":1", ":2"] if action.dest == "listen" else ["71", "72"]))[:2]
            if len(values) == 2:
                args = parse("kubedrift", [command, *(f"{action.option_strings[0]}={value}" for value in values)])
                note, kept = capsys.readouterr().err, str(getattr(args, action.dest))
                assert "only the last counts" in note or all(value in kept for value in values), action.option_strings
                assert "71" not in note
                checked += 1
    assert checked > 100
    assert parse("kubedrift", ["diff", "-n", "a", "--namespace=a"]).namespace == "a"
    assert capsys.readouterr().err == ""
    assert parse("kubedrift", ["diff", "-n", "a", "-n", "b", "--version=1", "--version=2"]).namespace == "b"
    assert re.findall(r"note: (\S+)", capsys.readouterr().err) == ["--namespace", "--version"]
