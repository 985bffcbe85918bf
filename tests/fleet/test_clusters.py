import json
import re
import signal
import subprocess
import threading
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jsonschema
import pytest

from tests.diff.samples import config_map, stream, thing
from tests.support.command import SCRIPTS

BOTH = "--contexts=prod-*"


def statuses(done):
    return {cluster["context"]: cluster["status"] for cluster in done.report["clusters"]}


def connections_waiting(listener):
    listener.setblocking(False)
    accepted = []
    with suppress(BlockingIOError):
        while True:
            accepted.append(listener.accept()[0])
    for connection in accepted:
        connection.close()
    return len(accepted)


@pytest.fixture
def serve():
    """Runs a server on loopback whose every GET is `answer(request)`. Returns its URL."""
    servers = []

    def call(answer):
        handler = type("Handler", (BaseHTTPRequestHandler,), {"do_GET": answer, "log_message": lambda *_: None})
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield call
    for server in servers:
        server.shutdown()
        server.server_close()


def reply(request, body):
    request.send_response(200)
    request.send_header("Content-Type", "application/json")
    request.send_header("Content-Length", str(len(body)))
    request.end_headers()
    request.wfile.write(body.encode())


def test_clean_clusters_print_nothing(deploy, diff):
    deploy(config_map("flags"))
    done = diff(BOTH)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "2 clusters: 2 in sync\n")


def test_a_matrix_then_each_difference_once(deploy, edit, diff, namespace):
    deploy(config_map("flags", {"mode": "safe", "size": "small"}), config_map("calm"))
    edit("prod-east", "flags", mode="fast")
    edit("prod-west", "flags", mode="fast", size="large")
    done = diff("--contexts", "prod-west", "--contexts", "prod-east,prod-*")
    assert done.returncode == 1
    assert re.search(r"prod-west +prod-east\nConfigMap \*/flags +✎ +✎\n", done.stdout)
    _, shared, west = done.stdout.split("== in ")
    assert shared.startswith("prod-west, prod-east\n")
    assert west.startswith(f"prod-west\n~ ConfigMap {namespace}-west/flags")
    assert ["fast → safe" in shared, "large → small" in west] == [True, True]
    assert [done.stdout.count(word) for word in ("fast", "large", "calm")] == [1, 1, 0]


def test_dead_and_hanging_clusters_cost_one_time_out_and_a_row_each(deploy, edit, diff, hanging):
    deploy(config_map("flags"))
    edit("prod-west", "flags", key="edited")
    done = diff("--contexts=*", "--request-timeout=3s")
    assert done.returncode == 2
    assert re.search(r"dead +could not be checked: cannot reach .*refused", done.stdout)
    assert re.search(r"hanging +could not be checked: cannot reach .*no answer in 3 s", done.stdout)
    assert re.search(r"flags +\? +\? +· +✎\n", done.stdout)
    assert done.stderr.endswith("4 clusters: 1 with differences, 2 could not be checked, 1 in sync\n")
    assert connections_waiting(hanging) == 1


def test_silent_clusters_are_waited_for_together_and_never_asked_again(contexts, diff, write, serve):
    """Each answers its first request only once all have been asked, and then falls silent."""
    everyone, over, asked = threading.Barrier(20), threading.Event(), []

    def answer(request):
        asked.append(request.path)
        if request.path == "/version":
            everyone.wait(60)
            reply(request, '{"minor": "34"}')
        else:
            over.wait(60)

    for number in range(everyone.parties):
        contexts(f"silent-{number}", serve(answer))
    write("m.yaml", stream(config_map("flags"), thing("Service", "api"), thing("Deployment", "api", "apps/v1")))
    done = diff("--contexts=silent-*", "--request-timeout=2s", "-o", "json")
    over.set()
    assert done.returncode == 2
    assert all(cluster["error"].endswith("no answer in 2 s") for cluster in done.report["clusters"])
    assert len(asked) == 2 * everyone.parties


def test_json_embeds_each_report_unchanged_and_fits_its_schema(deploy, edit, diff, kubedrift):
    deploy(config_map("flags"))
    edit("prod-west", "flags", key="edited")
    done = diff("--contexts=prod-*,dead", "-o", "json")
    assert statuses(done) == {"prod-east": "unchanged", "prod-west": "changed", "dead": "error"}
    assert done.report["summary"] == {"clusters": 3, "unchanged": 1, "changed": 1, "error": 1}
    for cluster in done.report["clusters"][:2]:
        assert cluster["report"] == diff("--context", cluster["context"], "-o", "json").report
    validator = jsonschema.Draft202012Validator(kubedrift("schema", "clusters").report)
    validator.validate(broken := done.report)
    broken["clusters"][0]["report"]["objects"][0]["status"] = "fine"
    assert not validator.is_valid(broken)


def test_standard_input_and_urls_are_read_once(deploy, kubedrift, serve):
    deploy(config_map("piped"), config_map("fetched"))
    asked = []
    url = serve(lambda request: (asked.append(request.path), reply(request, stream(config_map("fetched")))))
    done = kubedrift("diff", BOTH, "-f", "-", "-f", f"{url}/m.yaml", "-o", "json", stdin=stream(config_map("piped")))
    assert done.returncode == 0
    assert [cluster["report"]["summary"]["unchanged"] for cluster in done.report["clusters"]] == [2, 2]
    assert asked == ["/m.yaml"]


def test_an_interrupt_while_input_is_read_ends_cleanly(contexts):
    command = [SCRIPTS / "kubedrift", "diff", BOTH, "-f", "-"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job would ignore it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed) as process:
        process.stdin.write(b"#" * 2**21)  # More than a pipe holds, so this returns only once it is being read.
        process.stdin.flush()
        for _ in range(6):  # Python misses a signal that comes between two reads, until the next one.
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
        assert (process.wait(0), process.stderr.read()) == (130, b"error: interrupted\n")


def test_a_kustomization_is_built_once(deploy, kubedrift, write, serve):
    deploy(config_map("flags"))
    asked = []
    url = serve(lambda request: (asked.append(request.path), reply(request, stream(config_map("flags")))))
    write("app/kustomization.yaml", json.dumps({"resources": [f"{url}/m.yaml"]}))
    assert kubedrift("diff", BOTH, "-k", "app").returncode == 0
    assert asked == ["/m.yaml"]


def test_one_clusters_stamps_do_not_reach_another(deploy, diff):
    deploy(config_map("flags"))
    together = diff(BOTH, "--applyset=shop", "-o", "json").report["clusters"]
    alone = [diff("--context", each["context"], "--applyset=shop", "-o", "json").report for each in together]
    assert [each["report"] for each in together] == alone
    set_ids = {change["desired"] for report in alone for item in report["objects"] for change in item["changes"]}
    assert len(set_ids) == 2


def test_a_rejected_login_and_a_bad_object_stay_in_their_rows(deploy, diff, contexts, control_plane, write):
    deploy(config_map("flags"))
    contexts("expired", control_plane.server, control_plane, token="no-longer-valid")
    write("m.yaml", stream(config_map("flags"), thing("Gadget", "one")))
    done = diff("--contexts=prod-*,expired")
    assert done.returncode == 2
    assert re.search(r"^error: expired: .*401", done.stderr, re.MULTILINE)
    assert done.stderr.count("has no kind Gadget") == 1
    assert "no-longer-valid" not in done.output


def test_fail_on_looks_at_every_cluster(deploy, edit, diff, write):
    deploy(config_map("flags"))
    write("m.yaml", stream(config_map("flags", {"key": "new"})))
    assert [diff(BOTH).returncode, diff(BOTH, "--fail-on=drift").returncode] == [1, 0]
    edit("prod-west", "flags", key="edited")
    assert [diff(BOTH, f"--fail-on={which}").returncode for which in ("drift", "none")] == [1, 0]
    assert diff("--contexts=prod-*,dead", "--fail-on=none").returncode == 2


def test_secrets_stay_masked_in_every_format(deploy, diff, write):
    deploy(thing("Secret", "db", stringData={"password": "old-hunter2"}))
    write("m.yaml", stream(*(thing("Secret", name, stringData={"password": "new-hunter2"}) for name in ("db", "new"))))
    for where in (BOTH, "--context=prod-east"):
        for output in ("text", "json", "html"):
            done = diff(where, "-o", output)
            assert done.returncode == 1
            assert "*** (before)" in done.stdout
            assert not re.search("hunter2|b2xkLWh1bnRlcjI|bmV3LWh1bnRlcjI", done.output)


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        (["--contexts=hanging,stage-*"], '"stage-*" matches no context (the kubeconfig has: dead, hanging, prod-east'),
        (["--contexts=hanging,prod"], '"prod" matches no context'),
        (["--contexts="], "an empty name"),
        (["--contexts=hanging", "--context=dead"], "--context cannot go with --contexts"),
        (["--contexts=hanging", "--live=m.yaml"], "--live cannot go with --contexts"),
        (["--contexts=hanging", "--server=https://127.0.0.1:{dead}"], "--server cannot go with --contexts"),
        (["--contexts=hanging", "--token=hunter2"], "--token cannot go with --contexts: one cluster's credential"),
        (["--contexts=hanging", "--user=prod-east"], "--user cannot go with --contexts"),
        *((["--contexts=hanging", "-o", name], "use text, json or html") for name in ("unified", "markdown", "github")),
    ],
)
def test_refusals_come_before_any_request(diff, write, dead, hanging, flags, fault):
    write("m.yaml", stream(config_map("flags")))
    done = diff(*(flag.format(dead=dead.getsockname()[1]) for flag in flags))
    assert (done.returncode, done.stdout) == (2, "")
    assert fault in done.stderr
    assert "hunter2" not in done.stderr
    assert connections_waiting(hanging) == 0


def test_a_fault_in_the_input_is_said_once(diff, write):
    write("m.yaml", "")
    done = diff(BOTH)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", "error: the input holds no objects: m.yaml\n")
