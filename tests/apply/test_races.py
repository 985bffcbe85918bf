"""Someone else writes between the plan and the apply."""

import pytest

from tests.apply.samples import PRUNE, container, deployment, set_data, settings

MOVED_ON = "after the plan was made"
ONLY_MAPS = "--prune-allowlist=core/v1/ConfigMap"


@pytest.mark.parametrize("theirs", [{"key": "theirs"}, {"other": "theirs"}])
def test_an_edit_is_not_overwritten(theirs, apply, live):
    live.create(settings())
    manifests = [settings(key="ours"), settings("next")]
    result = apply(of=manifests, meanwhile=lambda: live.edit(settings(), set_data(**theirs)), exits=2)
    assert MOVED_ON in result.stderr
    assert live.get(settings())["data"] == {"key": "value"} | theirs
    assert live.exists(settings("next"))


def test_a_value_that_a_controller_takes_is_not_reported_as_written(apply, live):
    live.create(settings())
    take = lambda: live.edit(settings(), set_data(key="held"), by="kube-controller-manager")  # noqa: E731
    assert MOVED_ON in apply(of=[settings(key="ours")], meanwhile=take, exits=2).stderr
    assert live.get(settings())["data"] == {"key": "held"}


@pytest.mark.parametrize("theirs", ["edit", "replace"])
@pytest.mark.parametrize("ours", ["delete", "recreate"])
def test_what_changed_is_not_deleted(ours, theirs, apply, live):
    frozen = settings() | {"immutable": True}
    live.create(frozen)
    left = []

    def interfere():
        if theirs == "replace":
            live.delete(frozen)
            left.append(live.create(frozen))
        else:
            left.append(live.edit(frozen, lambda body: body["metadata"]["labels"].update(wanted="yes")))

    manifests = [settings("other") if ours == "delete" else frozen | {"data": {"key": "2"}}]
    assert MOVED_ON in apply(*PRUNE, ONLY_MAPS, "--recreate", of=manifests, meanwhile=interfere, exits=2).stderr
    assert [live.get(frozen)] == left


def test_what_was_deleted_is_not_brought_back(apply, live):
    live.create(settings())
    assert "deleted" in apply(of=[settings(key="2")], meanwhile=lambda: live.delete(settings()), exits=2).stderr
    assert not live.exists(settings())


@pytest.mark.parametrize(("value", "status"), [("theirs", 2), ("value", 0)])
def test_what_someone_else_created_is_not_ours_to_overwrite_or_undo(value, status, apply, live, undo):
    result = apply(of=[settings()], meanwhile=lambda: live.create(settings(key=value)), exits=status)
    assert "0 of 1 object written" in result.stderr if status else "already done by someone else" in result.stderr
    assert "no apply to undo" in undo(exits=2).stderr
    assert live.get(settings())["data"] == {"key": value}


def test_a_default_service_account_that_arrives_late_is_filled_in(apply, late, live, undo):
    account = late.account()
    apply(of=[late.namespace, account], meanwhile=late.create)
    written = live.get(account)
    assert written["automountServiceAccountToken"] is False
    undo()
    assert live.uid(account) == written["metadata"]["uid"]
    assert "automountServiceAccountToken" not in live.get(account)


@pytest.mark.parametrize(
    ("name", "theirs", "by"),
    [
        ("default", {"automountServiceAccountToken": True}, "kubectl-edit"),
        ("default", {"imagePullSecrets": [{"name": "held"}]}, "my-script"),
        ("robot", {}, "kubectl"),
    ],
)
def test_someone_elses_service_account_is_not_filled_in(name, theirs, by, apply, late, live):
    account, left = late.account(name), []

    def interfere():
        late.create()
        late.write_account(name, by, **theirs)
        left.append(live.get(account))

    assert MOVED_ON in apply(of=[late.namespace, account], meanwhile=interfere, exits=2).stderr
    assert [live.get(account)] == left


@pytest.mark.parametrize(
    ("manifest", "done"),
    [(deployment(image="api:2"), "updated"), (deployment("other"), "recreated"), (settings(), "deleted")],
)
def test_a_status_update_is_retried(manifest, done, apply, live):
    live.create(deployment())

    def report():
        change = lambda body: body["status"].update(collisionCount=7)  # noqa: E731
        live.edit(deployment(), change, by="kube-controller-manager", subresource="/status")

    flags = (*PRUNE, "--prune-allowlist=apps/v1/Deployment", "--recreate")
    assert f"{done} Deployment" in apply(*flags, of=[manifest], meanwhile=report).stderr
    after = live.get(deployment())
    assert after is None if done == "deleted" else container(after)["image"] == container(manifest)["image"]


def test_a_kept_field_that_arrives_late_is_kept(apply, live):
    live.create(settings())
    apply(of=[settings(key="2")], meanwhile=lambda: live.edit(settings(), set_data(late="x"), by="some-operator"))
    assert live.get(settings())["data"] == {"key": "2", "late": "x"}
