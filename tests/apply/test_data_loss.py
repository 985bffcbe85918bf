"""Every write that needs --allow-data-loss, and its near misses."""

import pytest

from kubedrift.apply.backups import read_backup
from tests.apply.samples import PRUNE, autoscaler, claim, labelled, owned_by, secret, settings, stateful_set, volume
from tests.diff.samples import definition
from tests.support.versions import has, need
from tests.support.waiting import until


@pytest.fixture
def needs_the_flag(apply, live):
    """Applies `of`, pruning `victim` if that is not among them: refused without the flag, and done with it."""

    def call(victim, *args, of=(), says, then="--dry-run"):
        group = victim["apiVersion"] if "/" in victim["apiVersion"] else "core/v1"
        prune = () if of else ("--prune", "-l", "doomed", f"--prune-allowlist={group}/{victim['kind']}")
        if not of:
            live.edit(victim, lambda body: body["metadata"].setdefault("labels", {}).update(doomed="yes"))
        beside = labelled("ConfigMap", "beside", metadata={"labels": {"doomed": "no"}})
        said = apply(*args, *prune, of=[beside, *of], exits=2).stderr
        assert says in said
        assert "--allow-data-loss permits that" in said
        assert (live.exists(victim), live.exists(beside)) == (True, False)
        assert "warning:" in apply(*args, *prune, "--allow-data-loss", then).stderr
        if not of:
            live.edit(victim, lambda body: body["metadata"]["labels"].pop("doomed"))

    return call


@pytest.mark.parametrize("frozen", [{}, {"immutable": True}])
@pytest.mark.parametrize("rest", [{"a": "1"}, {}])
def test_removing_a_secrets_key(rest, frozen, live, needs_the_flag):
    live.create(secret(a="1", b="1") | frozen)
    needs_the_flag(secret(), "--recreate", of=[secret(**rest) | frozen], says="the key b", then="--yes")
    assert live.get(secret()).get("data", {}) == secret(**rest)["data"]


def test_pruning_what_holds_data(control_plane, live, namespace, needs_the_flag):
    victims = {
        "the keys a": secret(a="1"),
        "the data on its volume": claim(),
        "the data on the volume": volume(namespace),
        "everything in the namespace": labelled("Namespace", f"{namespace}-old"),
        "every object of the kind": definition(f"{namespace}.example.com", {"v1": {}}),
    }
    if has(control_plane, "claim retention policies"):
        victims["its claims"] = stateful_set(0, whenDeleted="Delete")
    for says, victim in victims.items():
        live.create(victim)
        needs_the_flag(victim, says=says)


def test_recreating_what_holds_data(live, namespace, needs_the_flag):
    crd = definition(f"{namespace}.example.com", {"v1": {}})
    for old, new in [
        (claim(), claim(accessModes=["ReadWriteMany"])),
        (volume(namespace), volume(namespace, volumeMode="Block")),
        (crd, crd | {"spec": crd["spec"] | {"scope": "Cluster"}}),
    ]:
        live.create(old)
        until(lambda old=old: old is not crd or "Established" in str(live.get(crd)["status"]))
        needs_the_flag(old, "--recreate", of=[new], says="this destroys")


def test_scaling_claims_away(apply, control_plane, live, needs_the_flag):
    need(control_plane, "claim retention policies")
    deleting = stateful_set(2, whenScaled="Delete")
    live.create(deleting)
    shifted = deleting | {"spec": deleting["spec"] | {"ordinals": {"start": 1}}}
    for new in (stateful_set(1, whenScaled="Delete"), stateful_set(1, "other", whenScaled="Delete"), shifted):
        needs_the_flag(deleting, "--recreate", of=[new], says="the claims of the pods")
    needs_the_flag(deleting, of=[autoscaler("StatefulSet", "db", 1)], says="above maxReplicas")
    for harmless in (stateful_set(3, whenScaled="Delete"), stateful_set(1, whenScaled="Retain")):
        assert "destroys" not in apply("--dry-run", of=[harmless]).stderr


def test_deleting_a_released_volume_by_its_policy(live, namespace, needs_the_flag):
    released = volume(namespace, claimRef={"namespace": namespace, "name": "gone", "uid": "0"})
    live.create(released)
    until(lambda: live.get(released)["status"]["phase"] == "Released")
    needs_the_flag(released, of=[volume(namespace, persistentVolumeReclaimPolicy="Delete")], says="released volume")


def test_pruning_a_distant_owner_of_a_claim(live, needs_the_flag):
    middle = live.create(owned_by(settings("middle"), live.create(settings("top"))))
    live.create(owned_by(claim(), middle))
    needs_the_flag(settings("top"), says="PersistentVolumeClaim data, which goes with it")


def test_pruning_the_owner_of_a_namespace(live, namespace, needs_the_flag):
    tenant = live.create(labelled("ClusterRole", namespace, "rbac.authorization.k8s.io/v1"))
    live.create(owned_by(labelled("Namespace", f"{namespace}-tenant"), tenant))
    needs_the_flag(tenant, says=f"Namespace {namespace}-tenant, which goes with it")


def test_giving_a_claim_an_owner_that_is_gone(apply, live, needs_the_flag):
    live.create(claim())
    owner = live.create(settings("owner"))
    apply("--dry-run", of=[owned_by(claim(), owner)])
    live.delete(owner)
    needs_the_flag(claim(), of=[owned_by(claim(), owner)], says="does not exist")


def test_a_blind_spot_is_admitted(apply, live, user_who_may):
    live.create(settings("old"))
    user = user_who_may(["*"], ["configmaps"])
    said = apply(user, "--prune", "-lapp=shop", "--prune-allowlist=core/v1/ConfigMap", of=[settings()]).stderr
    assert "you may not list persistentvolumeclaims" in said


def test_blanking_a_secrets_key(apply, live, needs_the_flag):
    live.create(secret(a="1", b=""))
    needs_the_flag(secret(), of=[secret(a="", b="")], says="the value of the key a, since the new value is empty")
    assert "destroys" not in apply("--dry-run", of=[secret(a="2", b="2", c="")]).stderr


def test_all_that_a_delete_takes_along_is_named_and_secrets_come_back(apply, live, namespace, undo):
    top, other = live.create(settings("top")), live.create(settings("other"))
    middle = live.create(owned_by(labelled("ServiceAccount", "middle"), top))
    live.create(owned_by(secret(a="1"), middle))
    shared = owned_by(secret("shared", a="1"), top)
    shared["metadata"]["ownerReferences"] += owned_by(shared, other)["metadata"]["ownerReferences"]
    live.create(shared)
    flags = (*PRUNE, "--prune-allowlist=core/v1/ConfigMap")
    refused = apply(*flags, "-o=json", of=[settings("other")], exits=2)
    along = f"deleting it also deletes Secret {namespace}/login, ServiceAccount {namespace}/middle"
    assert refused.report["objects"][-1]["notes"] == [along]
    assert "destroys Secret login, which goes with it; --allow-data-loss" in refused.stderr
    assert "Secret shared" in apply(*flags, of=[settings("third")], exits=2).stderr  # Both of its owners would go.
    apply(*flags, "--allow-data-loss", of=[settings("other")])
    until(lambda: live.get(secret()) is None)
    undo()
    restored = live.get(secret())
    assert (restored["data"], restored["metadata"].get("ownerReferences")) == (secret(a="1")["data"], None)


def test_the_secrets_of_a_pruned_namespace_are_backed_up(apply, backups, live, namespace):
    old = f"{namespace}-old"
    live.create(labelled("Namespace", old, metadata={"labels": {"set": namespace}}))
    live.create(labelled("Secret", "inside", metadata={"namespace": old}, data=secret(a="1")["data"]))
    stays = labelled("ConfigMap", "stays", metadata={"labels": {"set": namespace}})
    flags = ("--prune", f"-lset={namespace}", "--prune-allowlist=core/v1/Namespace", "--allow-data-loss")
    assert f"Secret {old}/inside" in apply(*flags, of=[stays]).stderr
    saved = read_backup(*backups.iterdir()).saved_objects
    assert saved["", "Secret", old, "inside"].before["data"] == secret(a="1")["data"]


def test_a_secret_that_gains_its_owner_while_the_question_is_open(apply, live):
    top = live.create(settings("top"))
    flags = (*PRUNE, "--prune-allowlist=core/v1/ConfigMap")
    result = apply(*flags, of=[settings()], meanwhile=lambda: live.create(owned_by(secret(a="1"), top)), exits=2)
    assert "/login would be deleted with ConfigMap" in result.stderr
    assert live.exists(top)


def test_a_narrower_schema_is_warned_of(apply, install, namespace):
    group, size = f"{namespace}.example.com", {"size": {"type": "integer"}}
    install(definition(group, {"v1": size | {"tint": {"type": "string"}}}))
    assert "its schema loses tint;" in apply("--dry-run", of=[definition(group, {"v1": size})]).stderr
