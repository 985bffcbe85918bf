"""An apply that stops part-way says what it wrote, and the next one finishes the job."""

import signal
import subprocess

import pytest

from tests.apply.samples import PRUNE, set_data, settings, stateful_set
from tests.diff.samples import stream
from tests.support.command import SCRIPTS, TIMEOUT
from tests.support.relays import reset
from tests.support.waiting import until

NAMES = ("a", "b", "c")
REAL = "?fieldManager=kubedrift&fieldValidation=Strict"


def at_the_real(wire, text, fault):
    """Spoils the first request that has this text and is no dry run."""

    def spoil(request):
        if "dryRun" in request.path:
            wire.spoil(text, spoil, times=1)
            request.reply(*request.forward())
        else:
            fault(request)

    wire.spoil(text, spoil, times=1)


@pytest.fixture
def stop(wire, tmp_path):
    """Runs apply, and signals it at one of its writes, before or after the server has made that."""

    def call(sent, text, *args, after=False):
        def fault(request):
            if after:
                request.forward()
            process.send_signal(sent)
            process.wait(TIMEOUT)
            request.close_connection = True

        at_the_real(wire, text, fault)
        arguments = [SCRIPTS / "kubedrift", "apply", "-f=m.yaml", "--yes", *wire.flags, *args]
        process = subprocess.Popen(
            arguments,
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits "ignore".
        )
        said = process.communicate(timeout=TIMEOUT)[1]
        assert process.returncode == (-sent if sent == signal.SIGKILL else 130), said
        return said

    return call


def test_a_failed_write_stops_the_pruning(apply, diff, live, namespace):
    for name in (*NAMES, "gone"):
        live.create(settings(name))
    flags = (*PRUNE, "--prune-allowlist=core/v1/ConfigMap")
    interfere = lambda: live.edit(settings("b"), set_data(key="theirs"))  # noqa: E731
    said = apply(*flags, of=[settings(name, key="2") for name in NAMES], meanwhile=interfere, exits=2).stderr
    for line in ("updated ConfigMap {}/a", "error: ConfigMap {}/b", "not pruned: ConfigMap {}/gone", "2 of 4 objects"):
        assert line.format(namespace) in said
    assert live.exists(settings("gone"))
    apply(*flags)
    assert diff(*flags).returncode == 0


def test_a_lost_reply_is_not_taken_for_a_refusal(apply, live, undo, wire):
    live.create(settings())
    at_the_real(wire, f"settings{REAL}", reset)
    assert "may or may not be written" in apply(*wire.flags, of=[settings(key="2")], exits=2).stderr
    undo()
    assert live.get(settings())["data"] == {"key": "value"}


def test_undo_after_a_lost_reply_does_not_delete_an_object_that_was_only_filled_in(apply, late, live, undo, wire):
    account, theirs = late.account(), []

    def interfere():
        late.create()
        late.write_account("default", "registry-operator", imagePullSecrets=[{"name": "theirs"}])
        theirs.append(live.get(account))

    at_the_real(wire, f"serviceaccounts/default{REAL}", reset)
    said = apply(*wire.flags, of=[late.namespace, account], meanwhile=interfere, exits=2).stderr
    assert "may or may not be written" in said
    assert live.get(account)["automountServiceAccountToken"] is False
    undo()
    assert live.uid(account) == theirs[0]["metadata"]["uid"]
    assert live.get(account) | {"metadata": None} == theirs[0] | {"metadata": None}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_part_way(sent, apply, deploy, diff, live, namespace, stop, undo, write):
    deploy(*map(settings, NAMES))
    write("m.yaml", stream(*(settings(name, key="2") for name in NAMES)))
    said = stop(sent, f"configmaps/b{REAL}", after=True)
    assert f"updated ConfigMap {namespace}/a" in said
    account = undo("--list").stdout if sent == signal.SIGKILL else said
    assert f"may or may not be written: ConfigMap {namespace}/b" in account
    assert f"not written: ConfigMap {namespace}/c" in account
    apply()
    assert diff().returncode == 0
    assert [live.managers(settings(name)) for name in NAMES] == [{"kubectl-client-side-apply"}] * 3


def test_killed_between_a_write_and_its_hand_over(apply, kubectl, live, stop, wire, write):
    kubectl("apply", "--server-side", "-f", write("m.yaml", stream(settings(a="1", b="1"))))
    write("m.yaml", stream(settings(a="2", b="1", c="1")))
    stop(signal.SIGKILL, "PATCH")
    assert live.managers(settings()) == {"kubectl", "kubedrift"}
    said = apply().stderr
    assert "handed over the fields of" in said
    assert "undo" not in said
    assert "nothing to write" in apply().stderr
    kubectl("apply", "--server-side", "-f", write("m.yaml", stream(settings(a="3"))))
    assert live.get(settings())["data"] == {"a": "3"}


@pytest.mark.parametrize("ours", [True, False])
def test_undo_after_a_kill_during_a_create(ours, live, stop, undo, write):
    write("m.yaml", stream(settings()))
    stop(signal.SIGKILL, f"configmaps{REAL}", after=ours)
    if not ours:
        live.create(settings())
    undo()
    assert live.exists(settings()) != ours


def test_stopped_between_a_delete_and_its_create(apply, live, stop, write):
    live.create(stateful_set(2, whenScaled="Delete"))
    until(lambda: len(live.list("Pod")) == 2)
    write("m.yaml", stream(stateful_set(2, "other", whenScaled="Delete")))
    assert "may be deleted, and not yet created again" in stop(signal.SIGINT, f"statefulsets{REAL}", "--recreate")
    assert not live.exists(stateful_set())
    # A smaller set would adopt the orphans, and scale one of them away with its claim.
    assert "--allow-data-loss" in apply(of=[stateful_set(1, "other", whenScaled="Delete")], exits=2).stderr
    apply(of=[stateful_set(2, "other", whenScaled="Delete")])
    assert live.get(stateful_set())["spec"]["serviceName"] == "other"
