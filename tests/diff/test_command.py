"""The command, the plugin and the library, from input to exit status."""

import dataclasses
import json
import os
import socket
import subprocess
import sys

import pytest

import kubedrift as library
from tests.diff.samples import API, config_map, pod_patch, stream, thing
from tests.support.command import SCRIPTS, run


def statuses(done):
    return [(item["name"], item["status"]) for item in done.report["objects"]]


def test_the_plugin_runs_through_kubectl(control_plane, deploy, kubectl, tmp_path, namespace):
    def plugin(*args, stdin=None):
        return run(control_plane.bin / "kubectl", "drift", *args, cwd=tmp_path, stdin=stdin)

    deploy(API)
    clean = plugin("-f", "m.yaml")
    assert (clean.returncode, clean.stdout, clean.stderr) == (0, "", "1 object: 1 in sync\n")
    kubectl("patch", "deploy/api", "-p", pod_patch(containers=[{"name": "api", "command": ["sleep"]}]))
    drifted = plugin("-n", namespace, "-f", "-", stdin=API)
    assert drifted.returncode == 1
    for words in ("edited in the cluster", "- containers[name=api].command", "kubectl-patch", "restarts pods"):
        assert words in drifted.stdout
    assert plugin("-f", "absent.yaml").returncode == 2


def test_the_command_needs_no_kubectl(deploy, kubedrift):
    deploy(config_map("one"))
    assert kubedrift("diff", "-f", "m.yaml", env={"PATH": ""}).returncode == 0


def test_the_library_returns_a_plan_and_prints_nothing(deploy, kubectl, write, namespace, capsys):
    deploy(API)
    kubectl("set", "image", "deploy/api", "api=api:2")
    files = write("api.yaml", API), str(write("a,b.yaml", stream(config_map("new"))))
    plan = library.diff(*files, connection=library.Connection(namespace=namespace))
    changed, new = plan.objects
    (change,) = changed.changes
    assert (plan.exit_status, changed.status, new.status, new.live) == (1, "changed", "create", None)
    assert (change.op, change.live, change.desired) == ("replace", "api:2", "api:1")
    assert (change.cause, change.manager) == ("drift", "kubectl-set")
    assert change.source == library.Source(str(files[0]), 16)
    assert json.dumps(dataclasses.asdict(plan))
    assert library.diff(files[0], ignore=[change.path]).exit_status == 0
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "options", [{"engine": "fast"}, {"ignore": ["a b"]}, {"config": "absent.yaml"}, {"selector": "a in"}]
)
def test_the_library_raises_its_own_error(namespace, write, options):
    with pytest.raises(library.KubedriftError):
        library.diff(write("m.yaml", API), **options)


def test_every_public_name_exists():
    assert all(getattr(library, name) for name in library.__all__)


def test_a_selector_picks_objects_by_the_manifests_labels(diff):
    objects = [config_map("one", labels={"app": "a"}), config_map("two"), thing("Nonesuch", "three")]
    assert statuses(diff("-ojson", "-l", "app in (a,b)", of=objects)) == [("one", "create")]
    none = diff("-l", "app=c")
    assert (none.returncode, none.stderr) == (2, "error: no object in the input matches the selector\n")


def test_the_namespace_flag_places_objects_and_refuses_others(diff, namespace):
    objects = [config_map("one"), config_map("two", namespace=namespace), thing("Namespace", "default")]
    placed, other, unscoped = diff("-ojson", "-n", "default", of=objects).report["objects"]
    assert (placed["namespace"], unscoped["namespace"], unscoped["status"]) == ("default", None, "unchanged")
    assert other["error"] == f'the manifest says namespace "{namespace}", but --namespace says "default"'


def test_objects_and_changes_know_their_file_and_line(diff, deploy, write):
    deploy(API, thing("Secret", "s", stringData={"a": "1"}))
    write("in/deep/api.yaml", "# One.\n---\n" + API.replace("api:1", "api:2").replace("- {name: B, value: b}", ""))
    write(
        "in/list.yaml",
        "apiVersion: v1\nkind: List\nitems:\n"
        "- apiVersion: v1\n  kind: Secret\n  metadata: {name: s}\n  stringData:\n    a: '2'\n",
    )
    done = diff("-ojson", "-R", "-f", "in")
    api, secret = done.report["objects"]
    assert api["source"] == {"file": os.path.join("in", "deep", "api.yaml"), "line": 3}  # noqa: PTH118
    assert secret["source"]["line"] == 4
    assert [(change["op"], change["source"]["line"]) for change in done.changes] == [
        ("remove", 19),
        ("replace", 18),
        ("replace", 8),
    ]


def test_one_bad_object_never_hides_the_rest(diff, deploy):
    deploy(config_map("same"), config_map("changed"))
    bad = [
        "a: [unclosed",
        thing("Nonesuch", "unknown"),
        thing("Deployment", "old", "extensions/v1beta1"),
        config_map("Bad_Name"),
        config_map("number", {"port": 80}),
        config_map("lost", namespace="nowhere"),
    ]
    done = diff("-ojson", of=[config_map("same"), *bad, config_map("changed", {"key": "new"}), config_map("new")])
    assert done.returncode == 2
    assert [status for _, status in statuses(done)] == ["unchanged", *["error"] * len(bad), "changed", "create"]
    for words in ("CustomResourceDefinition", "Deployment in apps/v1", "RFC 1123", "in quotes", '"nowhere" does not'):
        assert words in done.stderr
    assert "could not be checked" in diff().stdout


def test_a_misspelt_field_follows_validate(diff, deploy):
    deploy(API)
    done = diff(of=[API.replace("image: api:1", "image: api:1\n          imagePulPolicy: Never")])
    assert done.returncode == 2
    assert "m.yaml:17" in done.stderr
    assert 'unknown field "imagePulPolicy"; did you mean "imagePullPolicy"?' in done.stderr
    for engine in ("local", "server"):
        warned, ignored = diff("--validate=warn", "--engine", engine), diff("--validate=false", "--engine", engine)
        assert (warned.returncode, ignored.returncode) == (0, 0)
        assert "imagePullPolicy" in warned.stderr
        assert ignored.stderr == "1 object: 1 in sync\n"


def test_an_object_defined_twice_names_both_places(diff, write, namespace):
    write("other.yaml", stream(config_map("fine"), config_map("one", namespace=namespace)))
    done = diff("-ojson", "-f", "m.yaml,other.yaml", of=[config_map("one")])
    assert statuses(done) == [("one", "error"), ("fine", "create")]
    assert "at m.yaml:1 and at other.yaml:3" in done.stderr


@pytest.mark.parametrize("text", ["", "# Nothing.\n---", "{apiVersion: v1, kind: List, items: []}"])
def test_an_input_with_no_objects_is_an_error(diff, text):
    done = diff(of=[text])
    assert (done.returncode, done.stdout, done.stderr) == (2, "", "error: the input holds no objects: m.yaml\n")


def test_a_dead_server_is_one_line(diff):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        done = diff("--server", f"https://{address}", of=[API, config_map("one")])
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert address in done.stderr


def test_a_bad_token_is_one_line_also_with_warm_caches(diff):
    assert diff(of=[API, config_map("one")]).returncode == 1
    done = diff("--token", "expired-token")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "expired-token" not in done.stderr


def on_a_terminal(*command, cwd, **env):
    main, side = os.openpty()
    environment = {**os.environ, "TERM": "xterm", **env}
    with subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=side, stderr=side, env=environment):
        os.close(side)
        shown = b""
        try:
            while chunk := os.read(main, 4096):
                shown += chunk
        except OSError:  # Linux's way to say that the other side has closed.
            pass
    os.close(main)
    return shown.decode()


def test_colour_on_a_terminal_unless_no_color(namespace, write, tmp_path):
    command = SCRIPTS / "kubedrift", "diff", "-f", write("m.yaml", stream(config_map("one")))
    assert "\x1b[32m+\x1b[0m" in on_a_terminal(*command, cwd=tmp_path)
    assert "+ ConfigMap" in on_a_terminal(*command, cwd=tmp_path, NO_COLOR="1")


def test_the_progress_bar_is_erased_before_the_report(namespace, write, tmp_path):
    write("m.yaml", stream(*(config_map(f"map-{number}") for number in range(20))))
    without_delay = (
        "from kubedrift.report.progress import progress_bar; progress_bar.__wrapped__.__kwdefaults__['delay'] = 0\n"
        "from kubedrift.cli.main import main; main(['diff', '-f', 'm.yaml'])"
    )
    bar, _, report = on_a_terminal(sys.executable, "-c", without_delay, cwd=tmp_path).rpartition("\x1b[2K")
    assert "20/20" in bar
    assert "\x1b[?25h" in bar  # The cursor is back.
    assert report.count("ConfigMap") == 20
