"""What --prune finds, and what it never takes."""

import pytest

from tests.apply.samples import PRUNE, deployment, labelled, owned_by, secret, service, settings, stateful_set
from tests.diff.samples import definition, stream, thing
from tests.support.command import run
from tests.support.versions import need
from tests.support.waiting import until

ONLY_MAPS = "--prune-allowlist=core/v1/ConfigMap"


@pytest.fixture
def pruned(diff, namespace):
    """What diff would prune in this test's namespace."""

    def call(*args, of):
        objects = diff("-o=json", *args, of=of).report["objects"]
        assert [item for item in objects if item["status"] == "error"] == []
        return {f"{o['kind']}/{o['name']}" for o in objects if o["status"] == "prune" and o["namespace"] == namespace}

    return call


def test_any_kind_however_it_was_installed(apply, install, live, namespace):
    group, own = f"{namespace}.example.com", {"labels": {"set": namespace}}
    install(definition(group, {"v1": {}}))
    makers = ("helm", "kubectl", "kubectl-create", "kubectl-client-side-apply", "kubedrift", "Mozilla")
    gone = [live.create(thing("ConfigMap", by.lower(), metadata=own, data={"a": "1"}), by=by) for by in makers]
    gone.append(live.create(thing("Widget", "one", f"{group}/v1", own, spec={})))
    gone.append(live.create(thing("ClusterRole", namespace, "rbac.authorization.k8s.io/v1", own)))
    elsewhere = live.create(thing("ConfigMap", namespace, metadata=own | {"namespace": "default"}))
    unlabelled = live.create(settings())
    apply("--prune", f"-lset={namespace}", of=[thing("ConfigMap", "stays", metadata=own)])
    assert not any(map(live.exists, gone))
    assert all(map(live.exists, (elsewhere, unlabelled)))


def test_what_controllers_made_is_not_pruned(live, pruned):
    for body in (deployment(replicas=1), service(), stateful_set(1)):
        live.create(body)
    live.create(secret("by-operator", a="1"), by="some-operator")
    live.edit(secret("by-operator"), lambda body: body["metadata"]["labels"].update(a="b", c="d"), by="kubectl-label")
    live.create(secret("certificate", a="1"), by="cert-manager-certificates-issuing")
    live.create(owned_by(settings("owned"), live.get(service())))
    until(lambda: all(map(live.list, ("Endpoints", "PersistentVolumeClaim"))) and len(live.list("Pod")) == 2)
    assert pruned(*PRUNE, of=[settings()]) == {"Deployment/api", "Service/web", "StatefulSet/db"}


def test_a_pruned_stateful_set_leaves_its_claims(apply, live):
    live.create(stateful_set(1))
    until(lambda: live.list("PersistentVolumeClaim"))
    for _ in range(2):
        apply(*PRUNE, "--prune-allowlist=apps/v1/StatefulSet,core/v1/PersistentVolumeClaim", of=[settings()])
    assert not live.exists(stateful_set())
    assert live.exists(thing("PersistentVolumeClaim", "data-db-0"))


def test_what_is_in_the_input_or_marked_is_not_pruned(live, pruned):
    for body in (settings("relabelled"), settings("gone")):
        live.create(body)
    live.create(labelled("ConfigMap", "kept", metadata={"annotations": {"helm.sh/resource-policy": "keep"}}))
    assert pruned(*PRUNE, ONLY_MAPS, of=[settings(), thing("ConfigMap", "relabelled")]) == {"ConfigMap/gone"}


def test_the_owner_of_an_object_in_the_input_is_not_pruned(apply, live):
    live.create(owned_by(secret(a="1"), live.create(settings("generator"))))
    assert "generator is not pruned: it owns Secret" in apply(*PRUNE, ONLY_MAPS, of=[secret(a="1")]).stderr
    assert live.exists(settings("generator"))


def test_the_namespace_of_the_input_is_not_pruned(apply, live, namespace):
    own = {"labels": {"set": namespace}}
    live.edit(thing("Namespace", namespace), lambda body: body["metadata"]["labels"].update(own["labels"]))
    flags = ("--prune", f"-lset={namespace}", "--prune-allowlist=core/v1/Namespace", "--allow-data-loss")
    apply(*flags, of=[thing("ConfigMap", "inside", metadata=own)])
    assert live.exists(thing("Namespace", namespace))


def test_the_allowlist(apply, live, pruned):
    live.create(settings("old")), live.create(service())
    assert pruned(*PRUNE, "--prune-allowlist=core/v1/Service", of=[settings()]) == {"Service/web"}
    assert "GROUP/VERSION/KIND" in apply(*PRUNE, "--prune-allowlist=Service", exits=2).stderr
    assert "cluster lacks: Servic" in apply(*PRUNE, "--prune-allowlist=core/v1/Servic", exits=2).stderr


def test_with_no_scope_diff_guesses_and_apply_refuses(apply, deploy, diff, live, pruned):
    deploy(settings("applied"))
    live.create(settings("created"))
    assert pruned("--prune", ONLY_MAPS, of=[settings()]) == {"ConfigMap/applied"}
    assert "no scope" in diff("--prune", ONLY_MAPS).stderr
    for blank in ((), ("-l", ""), ("-l", " ")):
        assert "needs a scope" in apply("--prune", ONLY_MAPS, *blank, exits=2).stderr
    assert (live.exists(settings("applied")), live.exists(settings())) == (True, False)


@pytest.mark.parametrize(
    ("manifests", "more"),
    [
        ([settings(), "{not yaml"], ()),
        ([settings(), thing("Nothing", "unselected")], ()),
        ([settings()], ("-f", "missing.yaml")),
        ([thing("ConfigMap", "unselected")], ()),
        ([], ()),
    ],
)
def test_a_failed_or_empty_input_prunes_nothing(manifests, more, apply, live):
    live.create(settings("old"))
    assert "- ConfigMap" not in apply(*PRUNE, ONLY_MAPS, *more, of=manifests, exits=2).stdout
    assert live.exists(settings("old"))


def test_a_search_that_is_partly_blind_is_an_error(apply, live, user_who_may):
    live.create(settings("old"))
    said = apply(user_who_may(["*"], ["configmaps"]), *PRUNE, of=[settings()], exits=2).output
    assert "--prune-allowlist narrows" in said
    assert live.exists(settings("old"))


@pytest.mark.parametrize("founder", ["kubectl", "kubedrift"])
def test_an_applyset_goes_back_and_forth_with_kubectl(
    founder, apply, control_plane, diff, live, namespace, tmp_path, write
):
    need(control_plane, "ApplySets")
    flags = ("--prune", "--applyset=shop", "-n", namespace)

    def by_kubectl(*objects):
        path = write("m.yaml", stream(*objects))
        done = run("kubectl", "apply", *flags, "-f", path, cwd=tmp_path, env={"KUBECTL_APPLYSET": "true"})
        assert done.returncode == 0, done.output
        assert "WARNING" not in done.stderr

    outsider, account = live.create(settings("outsider")), labelled("ServiceAccount", "robot")
    if founder == "kubectl":
        by_kubectl(settings("a"), service())
        assert diff(*flags).returncode == 0
    else:
        apply(*flags, of=[settings("a"), service()])
    apply(*flags, of=[settings("a"), settings("b"), account])
    assert not live.exists(service())
    assert diff(*flags).returncode == 0
    assert "nothing to write" in apply(*flags).stderr
    by_kubectl(settings("a"))
    assert [live.exists(body) for body in (settings("a"), settings("b"), account, outsider)] == [1, 0, 0, 1]
    assert diff(*flags).returncode == 0


def test_a_parent_that_is_not_ours_is_refused(apply, live):
    live.create(secret("login", a="1"))
    assert "is not this ApplySet's parent" in apply("--applyset=login", of=[settings()], exits=2).stderr
    apply("--applyset=configmaps/shop")
    tooling = {"applyset.kubernetes.io/tooling": "other/v1"}
    live.edit(settings("shop"), lambda body: body["metadata"]["annotations"].update(tooling))
    assert "belongs to other/v1" in apply("--applyset=configmaps/shop", "--prune", exits=2).stderr


def test_an_applyset_spans_namespaces_that_come_and_go(apply, diff, live, namespace):
    far = labelled("Namespace", f"{namespace}-far")
    inside = labelled("ConfigMap", "inside", metadata={"namespace": far["metadata"]["name"]})
    apply("--prune", "--applyset=shop", of=[far, inside, settings()])
    assert "everything in the namespace" in apply("--prune", "--applyset=shop", of=[settings()], exits=2).stderr
    apply("--prune", "--applyset=shop", of=[far, settings()])
    assert (live.exists(far), live.exists(inside)) == (True, False)
    assert diff("--prune", "--applyset=shop").returncode == 0
