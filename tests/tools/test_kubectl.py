"""`kubectl drift` in the place of `kubectl diff`."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kubedrift.cli.main import parse
from tests.diff.samples import API, config_map, pod_patch, stream, thing
from tests.support.command import SCRIPTS, run
from tests.support.versions import KLOG_FLAGS, need

SECRET = thing("Secret", "login", stringData={"password": "first-hunter2"})
VIEWER = """\
import json, pathlib, sys, time
live, merged = map(pathlib.Path, sys.argv[1:3])
files = [{file.name: file.read_text() for file in folder.iterdir()} for folder in (live, merged)]
print(json.dumps({"argv": sys.argv[1:], "files": files, "mode": live.stat().st_mode & 0o777}), flush=True)
time.sleep(100 * ("wait" in sys.argv))
sys.exit(3 * ("fail" in sys.argv))
"""


@pytest.fixture
def drift(namespace, tmp_path):
    return lambda *args, **options: run("kubectl", "drift", *args, cwd=tmp_path, **options)


@pytest.fixture
def edited(kubectl, write):
    write("deploy/shop.yaml", stream(API, SECRET))
    kubectl("apply", "-f", "deploy")
    kubectl("patch", "deploy/api", "-p", pod_patch(containers=[{"name": "api", "command": ["sleep", "1800"]}]))


@pytest.fixture
def viewer(write):
    path = write("viewer", f"#!{sys.executable}\n{VIEWER}")
    path.chmod(0o755)
    return path


def test_every_flag_of_kubectl_diff_is_accepted_with_its_default(kubectl, drift, edited):
    listed = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)=(.*):$", kubectl("diff", "--help") + kubectl("options"), re.M)
    listed = [flag for flag in listed if flag[1] not in KLOG_FLAGS]
    assert {"--server-side", "--kustomize", "--vmodule"} <= {name for _, name, _ in listed}
    for short, name, default in listed:
        value = "x" if default == "[]" else default.strip("'")
        for flag in filter(None, (short, name)):
            assert parse("kubectl drift", ["diff", f"{flag}={value}"]).run
    # kubectl reads --kuberc itself, and refuses an empty one.
    defaults = [name + "=" + text.strip("'") for _, name, text in listed if text != "[]" and name != "--kuberc"]
    done = drift("-f", "deploy", *defaults)
    assert (done.returncode, "sleep" in done.stdout) == (1, True), done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "-Rf deploy --server-side --force-conflicts --field-manager ci --concurrency=0 --show-managed-fields",
        "-Rf=deploy -R=false --field_manager= --concurrency -1 -lapp=shop --request-timeout 1m -v 2 --",
    ],
)
def test_a_command_line_of_kubectl_diff_shows_what_kubectl_diff_misses(flags, control_plane, drift, edited, tmp_path):
    need(control_plane, "kubectl diff --concurrency")
    theirs = run("kubectl", "diff", *flags.replace("--concurrency=0", "").split(), cwd=tmp_path)
    assert theirs.returncode in (0, 1), theirs.stderr
    assert not re.search(r"^-.*sleep", theirs.stdout, re.M)
    ours = drift(*flags.split())
    assert ours.returncode == 1, ours.stderr
    assert '["sleep", "1800"]' in ours.stdout
    assert ("--show-managed-fields has no effect" in ours.stderr) == ("managed-fields" in flags)


def test_a_value_may_start_with_a_dash_but_not_be_a_flag():
    assert parse("kubedrift", ["diff", "--token", "-a_b"]).token == "-a_b"
    with pytest.raises(SystemExit, match="2"):
        parse("kubedrift", ["diff", "-n", "--prune"])


def test_kubectl_refuses_flags_before_the_plugins_name(namespace, tmp_path):
    done = run("kubectl", "-n", namespace, "drift", "-f", "x", cwd=tmp_path)
    assert done.returncode == 1
    assert "flags cannot be placed before plugin name" in done.stderr


def test_warnings_as_errors_also_for_an_object_in_sync(kubectl, drift, write, namespace):
    kubectl("apply", "-f", write("api.yaml", API))
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
    assert drift("-f", "api.yaml").returncode == 0
    done = drift("-f", "api.yaml", "--warnings-as-errors")
    assert done.returncode == 2
    assert "the server warned: would violate PodSecurity" in done.stderr


def test_the_unified_report_patches_what_the_external_program_is_given(kubectl, drift, edited, write, viewer, tmp_path):
    rbac = "rbac.authorization.k8s.io/v1"
    roles = [thing("Role", name, rbac) for name in ("a b;$(c)\\", "Same", "same", "x" * 253, "x" * 252 + "y")]
    write("deploy/shop.yaml", stream(API, SECRET | {"stringData": {"password": "second-hunter2"}}, *roles))
    done = drift("-f", "deploy", env={"KUBECTL_EXTERNAL_DIFF": f"{viewer} -N  --color=never --x=a/b"})
    assert done.returncode == 1, done.stderr  # The viewer exits with 0.
    assert "dropped --x=a/b" in done.stderr
    assert not re.search(r"hunter2|Zmlyc3Qt|c2Vjb25k|managedFields|resourceVersion|generation|uid:", done.output)
    seen = json.loads(done.stdout)
    folders, (live, merged) = list(map(Path, seen["argv"][:2])), seen["files"]
    assert ([folder.name for folder in folders], seen["argv"][2:]) == (["LIVE", "MERGED"], ["-N", "--color=never"])
    assert (seen["mode"], folders[0].parent.exists()) == (0o700, False)
    assert len({name.lower() for name in live}) == 7
    assert any(re.fullmatch(r"apps\.v1\.Deployment\.test-\w+\.api", name) for name in live)

    patch = drift("-f", "deploy", "-o", "unified", env={"KUBECTL_EXTERNAL_DIFF": viewer}).stdout
    for name, text in live.items():
        write(name, text)
    assert run("git", "apply", cwd=tmp_path, stdin=patch).returncode == 0
    assert {name: (tmp_path / name).read_text() for name in live} == merged


def test_the_external_program_cannot_change_the_verdict(kubectl, drift, write, viewer):
    def status(text, program):
        done = drift("-f", "-", stdin=text, env={"KUBECTL_EXTERNAL_DIFF": program})
        return done.returncode, done.stdout, done.stderr.splitlines()[-1]

    same, new = stream(config_map("same")), stream(config_map("new"))
    kubectl("apply", "-f", "-", stdin=same)
    assert status(same, viewer)[:2] == (0, "")
    assert status(stream(config_map("new"), thing("Nonsense", "x")), viewer)[0] == 2
    assert status(new, f"{viewer} fail")[::2] == (
        2,
        f"error: {viewer}, from KUBECTL_EXTERNAL_DIFF, failed with status 3",
    )
    assert status(new, "no-such-viewer")[2].startswith("error: cannot run no-such-viewer")
    assert "+  key: value" in status(new, "diff -u -N")[1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_folders_go_when_the_run_is_stopped(number, namespace, write, viewer, monkeypatch):
    monkeypatch.setenv("KUBECTL_EXTERNAL_DIFF", f"{viewer} wait")
    command = [SCRIPTS / "kubedrift", "diff", "-f", write("new.yaml", stream(config_map("new")))]
    # A test run that was started in the background ignores SIGINT, and would hand that down.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        signal.signal(signal.SIGINT, before)
        folder = Path(json.loads(process.stdout.readline())["argv"][0])
        assert folder.is_dir()
        process.send_signal(number)
    assert (process.returncode, folder.parent.exists()) == (130, False)
