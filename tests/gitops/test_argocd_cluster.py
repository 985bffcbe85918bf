"""--argocd against a cluster, in which the tests leave what Argo CD would: tracking, pruning and apply."""

import json

import pytest

from tests.gitops.applications import IN_CLUSTER, TRACKING_ID, application, config_map, settings
from tests.gitops.staging import URL, custom

FINALIZER = "resources-finalizer.argocd.argoproj.io/background"
OPTIONS = "argocd.argoproj.io/sync-options"


class Argo:
    """Argo CD runs in the test's namespace, and deploys there too."""

    def __init__(self, repository, controllers, kubedrift, namespace):
        self._repository, self._controllers, self.kubedrift = repository, controllers, kubedrift
        self.namespace = namespace

    def application(self, name, path=None, **more):
        return application(name, path, **{"namespace": self.namespace, "to": self.namespace} | more)

    def create(self, *objects):
        self._repository.write("argocd/apps.yaml", *objects)
        self._controllers.write(list(objects), "kubectl-client-side-apply", "apply")

    def sync(self, name, *objects):
        self._repository.write(f"{name}/objects.yaml", *objects)
        self._controllers.application(name, *objects)

    def diff(self, *flags, **more):
        return self.kubedrift("diff", "--argocd", "argocd", "-o", "json", *flags, **more)


@pytest.fixture
def argo(repository, controllers, in_process, namespace):
    return Argo(repository, controllers, in_process, namespace)


def findings(result):
    return {item["name"]: item["status"] for item in result.report["objects"] if item["status"] != "unchanged"}


def notes_of(result, name):
    return "\n".join(next(item["notes"] for item in result.report["objects"] if item["name"] == name))


def test_apply_leaves_what_argo_cd_would_have_and_a_clean_diff(argo, repository, kubectl, namespace):
    new = f"{namespace}-new"
    policy = {"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"team": "shop"}}}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": namespace}}
    argo.create(argo.application("web"), argo.application("next", to=new, syncPolicy=policy))
    argo.sync("web", config_map("a", mode="one"), role)
    repository.write("web/objects.yaml", config_map("a", mode="two"), role)
    repository.write("next/b.yaml", config_map("b"))
    result = argo.diff()
    assert findings(result) == {"a": "changed", "b": "create", new: "create"}
    assert [change["source"] for change in result.changes] == [{"file": "web/objects.yaml", "line": 6}]
    assert argo.kubedrift("apply", "--argocd", "argocd", "--yes").returncode == 0
    kubectl("label", "namespace", new, "added=by-hand")
    assert findings(argo.diff("--prune")) == {}
    for name, where, app in (("a", namespace, "web"), ("b", new, "next")):
        record = json.loads(kubectl("apply", "view-last-applied", "configmap", name, "-n", where, "-o", "json"))
        assert record["metadata"]["annotations"] == {TRACKING_ID: f"{app}:/ConfigMap:{where}/{name}"}
    kubectl("label", "namespace", new, "team-")
    assert findings(argo.diff()) == {new: "changed"}


@pytest.mark.parametrize(
    ("has_settings", "key"), [(True, "app.kubernetes.io/instance"), (False, "example.com/instance")]
)
def test_tracking_by_label_is_told_from_the_live_objects(argo, repository, controllers, namespace, has_settings, key):
    argo.create(argo.application("web"), argo.application("new"))
    marked = controllers.placed(config_map(name, {"labels": {key: "web"}}) for name in ("a", "old", "stranger"))
    controllers.write([*marked, *[settings({}, namespace)] * has_settings], "argocd-controller", "apply")
    listed = [{"kind": "ConfigMap", "namespace": namespace, "name": name} for name in ("a", "old")]
    controllers.set_status("Application", "web", "argocd-application-controller", {"resources": listed})
    repository.write("web/a.yaml", config_map("a"))
    repository.write("new/b.yaml", config_map("b"))
    result = argo.diff("--prune")
    assert findings(result) == {"old": "prune", "b": "create"}
    assert ("its ignore rules and exclusions are not used" in result.stdout) != has_settings
    assert f"{key}: new" in argo.kubedrift("render", "--argocd", "argocd").stdout
    repository.write("new/moved.yaml", config_map("old"))
    assert findings(argo.diff("--prune")) == {"old": "changed", "b": "create"}
    repository.write("new/moved.yaml", config_map("old") | {"data": {"help": "see ref+docs"}})
    assert f'metadata.labels["{key}"]' in {change["path"] for change in argo.diff().changes}
    repository.write("new/moved.yaml", "")
    added = {f"added-{number}": "create" for number in range(5)}
    repository.write("web/a.yaml", *map(config_map, added), config_map("a"))
    assert findings(argo.diff("--prune")) == {"old": "prune", "b": "create", **added}
    repository.write("web/a.yaml", "")
    assert findings(argo.diff("--prune")) == {"a": "prune", "old": "prune", "b": "create"}


def test_a_spec_that_argo_cd_has_normalized_is_no_change(argo, repository):
    argo.create(argo.application("web", syncPolicy={"automated": {}}))
    argo.sync("web", config_map("a"))
    spelled_out = {"source": {"directory": {"recurse": False}}, "syncPolicy": {"automated": {"prune": False}}}
    repository.write("argocd/apps.yaml", argo.application("web", **spelled_out))
    assert findings(argo.diff()) == {}
    repository.write("argocd/apps.yaml", argo.application("web"))
    assert findings(argo.diff()) == {"web": "changed"}


def test_prune_follows_the_tracking_and_says_what_argo_cd_would_do(argo, repository, controllers, namespace):
    policies = {
        "auto": {"automated": {"prune": True}},
        "unpruned": {"automated": {}},
        "disabled": {"automated": {"prune": True, "enabled": False}},
        "emptied": {"automated": {"prune": True}},
        "protected": {"syncOptions": ["Prune=false"]},
    }
    argo.create(*(argo.application(name, syncPolicy=policy) for name, policy in policies.items()))
    for name in policies:
        argo.sync(name, config_map(f"{name}-old"))
        repository.write(f"{name}/objects.yaml", *[config_map(name)] * (name != "emptied"))
    extraneous = config_map("extraneous", {"annotations": {"argocd.argoproj.io/compare-options": "IgnoreExtraneous"}})
    controllers.application("auto", extraneous, config_map("unpruned"), config_map("skipped"))
    repository.write("auto/skipped.yaml", config_map("skipped", {"annotations": {"argocd.argoproj.io/hook": "Skip"}}))
    copy = config_map("copy", {"annotations": {TRACKING_ID: f"auto:/ConfigMap:{namespace}/auto"}})
    controllers.write(controllers.placed([copy, config_map("stranger")]), "kubectl-client-side-apply", "apply")
    result = argo.diff("--prune", user="viewer")
    pruned = {name for name, status in findings(result).items() if status == "prune"}
    assert pruned == {"auto-old", "unpruned-old", "disabled-old", "emptied-old"}
    assert findings(result)["unpruned"] == "changed"  # It has moved.
    assert "Argo CD would delete it" in notes_of(result, "auto-old")
    for name, reason in (("unpruned", "automated.prune"), ("disabled", "automated sync"), ("emptied", "allowEmpty")):
        assert "would not delete it" in notes_of(result, f"{name}-old")
        assert f"{reason} is off" in notes_of(result, f"{name}-old")
    assert "IgnoreExtraneous" in "".join(result.report["notes"])


def test_a_rule_that_cannot_be_read_is_an_error_that_leaves_pruning_on(argo, repository):
    argo.create(
        argo.application("web", ignoreDifferences=[{"kind": "ConfigMap", "jqPathExpressions": ["def f: f; f"]}])
    )
    argo.sync("web", config_map("old"))
    repository.write("web/objects.yaml", "")
    result = argo.diff("--prune")
    assert result.returncode == 2
    assert sorted(item["status"] for item in result.report["objects"] if item["status"] != "unchanged") == [
        "error",
        "prune",
    ]
    assert "ignoreDifferences" in result.stdout


def test_an_application_that_has_left_takes_its_objects_only_with_the_finalizer(argo, repository, controllers, kubectl):
    def finalized(name):
        item = argo.application(name)
        return item | {"metadata": item["metadata"] | {"finalizers": [FINALIZER]}}

    argo.create(argo.application("root"))
    apps = custom("ApplicationSet", "apps", argo.namespace)
    argo.sync("root", finalized("with"), argo.application("without"), apps)
    uid = kubectl("get", "applicationset", "apps", "-o", "jsonpath={.metadata.uid}")
    generated = finalized("generated")
    generated["metadata"]["ownerReferences"] = [
        {"apiVersion": apps["apiVersion"], "kind": "ApplicationSet", "name": "apps", "uid": uid}
    ]
    controllers.write([generated], "argocd-applicationset-controller", "create")
    marked = (config_map(name, {"annotations": {OPTIONS: f"{name.title()}=false"}}) for name in ("prune", "delete"))
    argo.sync("with", config_map("goes"), config_map("moves"), *marked)
    argo.sync("without", config_map("stays"))
    argo.sync("generated", config_map("deep"))
    repository.write("root/objects.yaml", config_map("moves"))
    result = argo.diff("--prune")
    pruned = ("with", "without", "apps", "generated", "goes", "prune", "deep")
    assert findings(result) == dict.fromkeys(pruned, "prune") | {"moves": "changed"}
    assert "its objects stay" in notes_of(result, "without")
    assert f"along with Application {argo.namespace}/with" in notes_of(result, "goes")
    result = argo.diff("--prune", "--prune-allowlist=argoproj.io/v1alpha1/Application")
    assert findings(result) == {"without": "prune", "moves": "changed"}
    assert "its controller would then delete ConfigMap" in "".join(result.report["notes"])
    assert "moves has moved, and is deleted with Application" in "".join(result.report["notes"])
    result = argo.diff("--prune", "--object=Application/with*")
    assert findings(result) == {"without": "prune"}
    assert f"would then delete ConfigMap {argo.namespace}/moves" in "".join(result.report["notes"])
    assert set(findings(argo.diff("--prune", "--object=Application/generated"))) == {"generated", "deep"}
    assert argo.kubedrift("apply", "--argocd", "argocd", "--prune", "--yes").returncode == 0
    left = kubectl("get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}").split()
    assert set(left) - {"kube-root-ca.crt"} == {"delete", "moves", "stays"}


def test_a_destination_may_name_the_connected_cluster_by_its_address(argo, repository, controllers, kubectl):
    server = kubectl("config", "view", "--minify", "-o", "jsonpath={..server}")
    apps = {"spoke": f"{server}/", "hub": IN_CLUSTER, "far": "https://edge.example.com"}
    apps = [
        argo.application(name, destination={"server": url, "namespace": argo.namespace}) for name, url in apps.items()
    ]
    for name in ("spoke", "hub", "far"):
        repository.write(f"{name}/a.yaml", config_map(f"in-{name}"))
    repository.write("argocd/apps.yaml", *apps)
    result = argo.diff()
    assert findings(result) == {"in-spoke": "create"}
    assert "Argo CD runs in another cluster" in "".join(result.report["notes"])
    argo.create(*apps)
    assert findings(argo.diff()) == {"in-spoke": "create", "in-hub": "create"}


def test_a_plugin_that_argo_cd_has_discovered_is_an_error_and_nothing_is_pruned(argo, repository, controllers):
    several = argo.application("several", sources=[{"repoURL": URL, "ref": "values"}, {"repoURL": URL, "path": "web"}])
    argo.create(argo.application("web"), several, argo.application("left", source={"plugin": {}}))
    argo.sync("web", config_map("made"))
    types = {
        "web": {"sourceType": "Plugin"},
        "several": {"sourceTypes": ["", "Plugin"]},
        "left": {"sourceType": "Plugin"},
    }
    for name, status in types.items():
        controllers.set_status("Application", name, "argocd-application-controller", status)
    repository.write("web/objects.yaml", {"releases": []})
    repository.write("left/a.yaml", config_map("a"))
    repository.write("argocd/apps.yaml", argo.application("web"), several, argo.application("left"))
    result = argo.diff("--prune")
    assert (result.returncode, findings(result)) == (2, {"left": "changed", "a": "create", "": "error"})
    assert result.stdout.count("builds it with a plugin") == 2


def test_another_tools_marks_hide_nothing_and_a_vault_value_is_not_shown(argo, repository):
    def objects(text, password):
        marks = {"paused": ("reconcile", "disabled"), "once": ("ssa", "IfNotPresent")}
        for name, (key, value) in marks.items():
            yield config_map(name, {"annotations": {f"kustomize.toolkit.fluxcd.io/{key}": value}}, text=text)
        yield config_map("vault", password=password)

    argo.create(argo.application("web"))
    argo.sync("web", *objects("old", "hunter2"))
    repository.write("web/objects.yaml", *objects("new", "<path:shop/data#password>"))
    result = argo.diff()
    assert findings(result) == {"paused": "changed", "once": "changed"}
    assert "hunter2" not in result.stdout


def test_a_user_who_may_not_read_secrets_is_shown_the_cluster_that_has_a_name_of_its_own(
    argo, repository, controllers, kubectl, namespace
):
    argo.create(
        *(argo.application(name, destination={"name": name, "namespace": namespace}) for name in ("home", "edge"))
    )
    argo.sync("home", config_map("a", mode="one"))
    listed = [{"version": "v1", "kind": "ConfigMap", "namespace": namespace, "name": "a"}]
    controllers.set_status("Application", "edge", "argocd-application-controller", {"resources": listed})
    for name in ("home", "edge"):
        repository.write(f"{name}/objects.yaml", config_map("a", mode=name))
    kubectl("create", "role", "read", "--verb=get,list", "--resource=configmaps,applications.argoproj.io")
    kubectl("create", "rolebinding", "read", "--role=read", "--user=reader")
    result = argo.diff("--as=reader")
    assert findings(result) == {"a": "changed"}
    assert "1 for edge" in "".join(result.report["notes"])
    assert findings(argo.diff()) == {}  # This user sees that no Secret gives the name to this cluster.


def test_a_field_that_the_parent_ignores_keeps_its_live_value_and_decides_what_is_deployed(argo, repository):
    rule = {"group": "argoproj.io", "kind": "Application", "jsonPointers": ["/spec/source/kustomize"]}
    argo.create(argo.application("root", ignoreDifferences=[rule]))
    argo.sync("root", argo.application("web", source={"kustomize": {"nameSuffix": "-live"}}))
    argo.sync("web", config_map("a-live"))
    repository.write("root/objects.yaml", argo.application("web"))
    repository.write("web/objects.yaml", config_map("a"))
    repository.write("web/kustomization.yaml", {"resources": ["objects.yaml"]})
    assert findings(argo.diff("--prune")) == {}
    argo.create(argo.application("root"))
    assert findings(argo.diff("--prune")) == {"web": "changed", "a": "create", "a-live": "prune"}
