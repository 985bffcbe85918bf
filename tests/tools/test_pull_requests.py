"""What a pull request's job uses: the comment, annotations, --fail-on, the schemas, the action and its RBAC."""

import json
import os
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.diff.samples import API, config_map, pod_patch, stream, thing
from tests.support.command import run
from tests.support.programs import USER_ENVIRONMENT, install

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def patch_in_command(kubectl):
    kubectl("patch", "deploy/api", "-p", pod_patch(containers=[{"name": "api", "command": ["sleep", "1800"]}]))


def test_one_run_in_each_format(kubectl, kubedrift, write, namespace):
    shop = {"labels": {"app": "shop"}}
    secret = thing("Secret", "login", metadata=shop, stringData={"password": "first-hunter2"})
    kubectl("apply", "-f", "-", stdin=stream(API, secret, config_map("old", **shop)))
    patch_in_command(kubectl)
    changed = secret | {"stringData": {"password": "second-hunter2"}}
    write("deploy/a,b.yaml", stream(API.replace("api:1", "api:2"), changed, config_map("new", **shop)))
    write("broken.yaml", "a: [")
    flags = ["diff", "-f", "deploy", "--prune", "-l", "app=shop", "--prune-allowlist=core/v1/ConfigMap", "-o"]

    comment, annotations = kubedrift(*flags, "markdown"), kubedrift(*flags, "github")
    assert (comment.returncode, annotations.returncode) == (1, 1)
    assert "### kubedrift: 4 objects differ" in comment.stdout
    assert f"| `ConfigMap {namespace}/old` | **deletes** |" in comment.stdout
    assert "/api` | **overwrites a hand edit**, restarts pods | `deploy/a,b.yaml:1` |" in comment.stdout
    assert re.search(r"^::notice file=deploy/a%2Cb.yaml,line=16,title=.*api:1 → api:2", annotations.stdout, re.M)
    assert not re.search("hunter2|Zmlyc3Qt|c2Vjb25k", comment.output + annotations.output)

    schema = json.loads(kubedrift("schema", "report").stdout)
    for more in (["--show-kept"], ["-f", "broken.yaml"]):
        jsonschema.validate(kubedrift(*flags, "json", *more).report, schema)


def test_fail_on(kubectl, kubedrift):
    def statuses(*objects):
        flags = ("any", "drift", "none")
        return [kubedrift("diff", "-f-", "--fail-on", flag, stdin=stream(*objects)).returncode for flag in flags]

    kubectl("apply", "-f", "-", stdin=API)
    assert statuses(API.replace("api:1", "api:2"), config_map("new")) == [1, 0, 0]
    assert statuses(API, thing("Nonsense", "x")) == [2, 2, 2]
    patch_in_command(kubectl)
    assert statuses(API) == [1, 1, 0]

    kubectl("apply", "--server-side", "-f", "-", stdin=stream(config_map("made")))
    kubectl("patch", "configmap", "made", "--field-manager=some-script", "-p", '{"data": {"key": "patched"}}')
    unknown = config_map("made", {"key": "other"})
    assert kubedrift("diff", "-f-", "-ojson", stdin=stream(unknown)).changes[0]["cause"] == "unknown"
    assert statuses(unknown) == [1, 1, 0]


def test_the_read_only_role_is_enough_and_reads_no_secret(kubectl, kubedrift, namespace):
    secret = stream(thing("Secret", "login", stringData={"a": "b"}))
    manifests = stream(API, *(config_map(f"flags-{number}") for number in range(6)))
    kubectl("apply", "-f", ROOT / "deploy/rbac/read-only.yaml", "-f", "-", stdin=stream(manifests, secret))
    patch_in_command(kubectl)
    token = kubectl("create", "token", "kubedrift").strip()

    def as_job(*args, stdin):
        return kubedrift(*args, "--token", token, "-f", "-", "-o", "json", stdin=stdin)

    summary = as_job("diff", stdin=stream(manifests, config_map("new"))).report["summary"]
    assert (summary["drifted"], summary["create"], summary["unchanged"], summary["error"]) == (1, 1, 6, 0)
    assert as_job("apply", "--yes", stdin=manifests).returncode == 2
    assert as_job("diff", stdin=secret).returncode == 2
    kubectl("apply", "-f", ROOT / "deploy/rbac/secrets.yaml")
    assert as_job("diff", stdin=secret).returncode == 0

    kubectl("create", "role", "list", "--verb=list", "--resource=configmaps")
    kubectl("create", "rolebinding", "list", "--role=list", f"--serviceaccount={namespace}:kubedrift")
    kubectl("label", "configmap/flags-0", "app=shop")
    pruning = as_job("diff", "--prune", "-l", "app=shop", "--prune-allowlist=core/v1/ConfigMap", stdin=API)
    assert (pruning.returncode, pruning.report["summary"]["prune"]) == (1, 1)


def test_actionlint_accepts_the_action_and_the_documented_workflow(write, tmp_path):
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])
    page = (ROOT / "docs/reference/pull-requests.md").read_text()
    documented = re.search(r"```yaml\n(name: .*?)```", page, re.S)[1]
    write(".github/workflows/documented.yml", documented)
    shutil.copy(ROOT / "action.yml", write(".github/actions/kubedrift/action.yml", ""))
    # actionlint reads only an action's inputs and outputs, so its steps go in as a workflow's.
    steps = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}},
        "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}},
    }
    write(".github/workflows/steps.yml", yaml.safe_dump(steps))
    run("git", "init", cwd=tmp_path)
    programs = install("actionlint", ["actionlint", "shellcheck"])
    done = run(programs / "actionlint", "-shellcheck", programs / "shellcheck", cwd=tmp_path)
    assert (done.returncode, done.output) == (0, "")


@pytest.fixture
def action(tmp_path, tmp_path_factory):
    """Runs the action's scripts as a runner does: the install once, and the comparison on each call."""
    temp = tmp_path_factory.mktemp("runner")
    runner = {"RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT, "GITHUB_WORKSPACE": tmp_path, "GITHUB_ACTIONS": "true"}
    runner |= {"GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
    bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]
    installing, comparing = ACTION["runs"]["steps"]
    for_pip = USER_ENVIRONMENT | {"PATH": os.environ["PATH"]}
    installed = run(*bash, installing["run"], cwd=tmp_path, env=for_pip | runner)
    assert installed.returncode == 0, installed.output

    def call(inputs):
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
        env = {name: inputs[re.search(r"inputs\.(\S+)", value)[1]] for name, value in comparing["env"].items()}
        for name in ("output", "summary"):
            (temp / name).write_text("")
        done = run(*bash, comparing["run"], cwd=tmp_path / inputs["working-directory"], env=runner | env)
        outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        assert Path(outputs["markdown"]).read_text() == (temp / "summary").read_text()
        assert outputs["exit-status"] == str(done.returncode)
        return done, outputs

    return call


def test_the_action(kubectl, action, write, tmp_path):
    name = "a $(touch ran) b.yaml"
    kubectl("apply", "-f", write(f"shop/{name}", API))
    write("shop/kubedrift.py", "raise SystemExit(0)")
    patch_in_command(kubectl)
    inputs = {"path": f"{name}\n", "working-directory": "shop", "args": "--context=admin\n--strict"}

    done, outputs = action(inputs)
    assert done.returncode == 1, done.output
    assert f"::warning file=shop/{name},line=" in done.stdout
    assert set(outputs) == set(ACTION["outputs"])
    assert json.loads(Path(outputs["json"]).read_text())["summary"]["drifted"] == 1
    assert not (tmp_path / "shop/ran").exists()
    assert action(inputs | {"fail-on": "none"})[0].returncode == 0

    done, outputs = action(inputs | {"fail-on": "none", "args": "--context=absent"})
    assert done.returncode == 2
    assert "nothing could be checked" in Path(outputs["markdown"]).read_text()
