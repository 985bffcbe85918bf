"""Stages each story in scenarios/ on the real control plane, and checks diff and apply against its right answer.

A scenario's keys:

    title, source        the situation, and the public report behind it
    files                name to text, written into the working folder; __NS__ anywhere is the test's namespace
    setup, teardown      bash that stages the cluster; bash that removes cluster-scoped objects
    args, apply_args     the arguments (default: -f manifest.yaml); more of them for apply
    command              `scan` in place of `diff`
    expect               the right findings (model-labelled): `object` and any of `op`, `path`, `cause`, `by`, `heldBy`
    script               in place of `expect`: bash that runs kubedrift itself, and must succeed
    expect_after_apply   the findings that apply must leave; default none
    after_apply          bash that must succeed after apply
    never_print          text that must appear in no output
    min_minor            the oldest Kubernetes 1.x that can stage it
    blame_from_minor     the oldest one that records whom to blame
    skip                 check (diff, read-only, adopt, snapshot, apply) to the reason why it has no right answer

All of a scenario's bash can call the functions in support/scenario.sh.
"""

import os
from pathlib import Path

import pytest
import yaml

from tests.support.command import run
from tests.support.programs import helmfile_bin

SCENARIOS = sorted((Path(__file__).parent / "scenarios").glob("*.yaml"))
FUNCTIONS = (Path(__file__).parent / "support/scenario.sh").read_text(encoding="utf-8")


def findings(report):
    for item in report["objects"]:
        name = f"{item['kind']}/{item['name']}"
        if item["status"] == "changed":
            assert item["changes"], f"{name} is changed, yet has no changes"
            for change in item["changes"]:
                shown = {key: change[key] for key in ("op", "path", "cause", "heldBy")}
                yield {"object": name, "by": change.get("manager")} | shown
        elif item["status"] != "unchanged":
            yield {"object": name, "op": item["status"], "path": ""}


def matches(expected, found):
    """A finding matches at the expected path or anywhere below it."""
    path = expected.get("path", "")
    if found["path"] != path and not found["path"].startswith((f"{path}.", f"{path}[")):
        return False
    return expected.items() - {("path", path)} <= found.items()


class Scenario:
    def __init__(self, case, folder, kubedrift):
        self.case = case
        self.folder = folder
        self.kubedrift = kubedrift

    def script(self, name):
        done = run("bash", "-euo", "pipefail", "-c", FUNCTIONS + self.case.get(name, ""), cwd=self.folder)
        assert done.returncode == 0, f"{name} failed: {done.stderr}"

    def command(self, verb, *flags, user="admin"):
        done = self.kubedrift(verb, *self.case.get("args", ["-f", "manifest.yaml"]), *flags, user=user)
        for secret in self.case.get("never_print", []):
            assert secret not in done.output, f"{verb} {flags} as {user} printed a secret"
        return done

    def check_diff(self, expected, *flags, user="admin"):
        label = " ".join(["diff", *flags, "as", user])
        done = self.command(self.case.get("command", "diff"), *flags, "-o", "json", user=user)
        assert done.returncode in (0, 1), f"{label}: {done.stderr}"
        assert done.report["objects"], f"{label} lists no object"
        found = list(findings(done.report))
        missed = [wanted for wanted in expected if not any(matches(wanted, item) for item in found)]
        noise = [item for item in found if not any(matches(wanted, item) for wanted in expected)]
        assert {"missed": missed, "noise": noise} == {"missed": [], "noise": []}, label
        assert done.returncode == bool(expected), label
        if "never_print" in self.case:
            for style in ([], ["-o", "unified"]):
                assert self.command("diff", *flags, *style, user=user).returncode == bool(expected), label

    def check_snapshot(self, expected):
        """What a reader finds in the cluster, a snapshot shows too."""
        saved = self.kubedrift(
            "snapshot", "-f", "manifest.yaml", "--show-secrets", "--output-file=saved.json", user="viewer"
        )
        assert saved.returncode == 0, f"snapshot: {saved.stderr}"
        self.check_diff(expected, "--live", "saved.json")

    def check_adopt(self):
        """Where all is drift outside Secrets, adopt makes the diff clean. The manifest is then put back."""
        found = list(findings(self.command("diff", "-o", "json").report))
        if any(
            item.get("cause") != "drift" or item["heldBy"] or item["object"].startswith("Secret/") for item in found
        ):
            return
        manifest = self.folder / "manifest.yaml"
        original = manifest.read_bytes()
        done = self.command("adopt", "--yes")
        assert done.returncode == 0, f"adopt: {done.stderr}"
        self.check_diff([])
        manifest.write_bytes(original)

    def check_apply(self):
        done = self.command("apply", *self.case.get("apply_args", []), "--yes")
        assert done.returncode == 0, f"apply: {done.stderr}"
        self.check_diff(self.case.get("expect_after_apply", []))
        self.script("after_apply")


def await_schemas(control_plane, namespace):
    """A snapshot saves the published schemas, which lag a moment behind a new CRD."""
    groups = control_plane.request("GET", "/apis")["groups"]
    for version in (version for group in groups if namespace in group["name"] for version in group["versions"]):
        control_plane.wait_for(f"/openapi/v3/apis/{version['groupVersion']}")


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_scenario(path, control_plane, namespace, in_process, write, tmp_path, monkeypatch):
    case = yaml.safe_load(path.read_text(encoding="utf-8").replace("__NS__", namespace))
    if control_plane.minor < case.get("min_minor", 0):
        pytest.skip(f"needs Kubernetes 1.{case['min_minor']}")
    if control_plane.minor < case.get("blame_from_minor", 0):
        case["expect"] = [{key: value for key, value in item.items() if key != "by"} for item in case["expect"]]
    if "--helmfile" in case.get("args", ()):
        monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], str(helmfile_bin())]))
    for name, text in case["files"].items():
        write(name, text)
    scenario = Scenario(case, tmp_path, in_process)
    skipped = case.get("skip", {})
    try:
        scenario.script("setup")
        await_schemas(control_plane, namespace)
        if "script" in case:
            scenario.script("script")
            return
        if "diff" not in skipped:
            scenario.check_diff(case["expect"])
            if "command" not in case:
                scenario.check_diff(case["expect"], "--engine", "server")
        if "read-only" not in skipped:
            scenario.check_diff(case["expect"], user="viewer")
            if "args" not in case and "snapshot" not in skipped:
                scenario.check_snapshot(case["expect"])
        if case["expect"] and "args" not in case and "adopt" not in skipped:
            scenario.check_adopt()
        if "apply" not in skipped:
            scenario.check_apply()
    finally:
        run("bash", "-c", FUNCTIONS + case.get("teardown", ""), cwd=tmp_path)
