"""Generated Applications beside those in a cluster."""

import json

import pytest

from tests.gitops.staging import URL, custom

MANAGER = "argocd-applicationset-controller"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
CLUSTERS = [{"clusters": {}}]


class Shops:
    """An ApplicationSet whose Applications each deploy one ConfigMap."""

    def __init__(self, repository, controllers, kubectl, namespace, in_process):
        self._repository, self._controllers, self._kubectl = repository, controllers, kubectl
        self._namespace, self._run = namespace, in_process
        for name in ("north", "south", "outlet"):
            repository.write(f"{name}/prices.yaml", self._config_map(name))

    def _config_map(self, name):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "1"}}

    def spec(self, name, **more):
        destination = {"server": "https://kubernetes.default.svc", "namespace": self._namespace}
        return {"project": "default", "source": {"repoURL": URL, "path": name}, "destination": destination, **more}

    def write(self, *names, metadata=(), spec=(), **more):
        template = {"metadata": {"name": "{{name}}", **dict(metadata)}, "spec": self.spec("{{name}}", **dict(spec))}
        more.setdefault("generators", [{"list": {"elements": [{"name": name} for name in names]}}])
        self._repository.write(
            "set.yaml", custom("ApplicationSet", "shops", self._namespace, template=template, **more)
        )

    def deploy(self, *names, metadata=(), spec=()):
        """Applies the set, and leaves what its controller and Argo CD would for these Applications."""
        self._kubectl("apply", "-f", "-", stdin=(self._repository.root / "set.yaml").read_text())
        owner = json.loads(self._kubectl("get", "applicationset", "shops", "-o", "json"))
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": "shops", "controller": True}
        own = {"finalizers": [FINALIZER], "ownerReferences": [reference | {"uid": owner["metadata"]["uid"]}]}
        for name in names:
            body = custom("Application", name, self._namespace, **self.spec(name, **dict(spec)))
            body["metadata"] |= own | dict(metadata)
            self._controllers.write([body], MANAGER, "create")
            self._controllers.application(name, self._config_map(name))

    def edit(self, name, patch):
        self._kubectl("patch", "application", name, "--type=merge", "-p", json.dumps(patch))

    def run(self, command, *flags):
        return self._run(command, "--argocd", "set.yaml", *flags)

    def diff(self, *flags):
        """Returns the report, and its objects that are not in sync, other than the set, by kind and name."""
        report = self.run("diff", "-o", "json", *flags).report
        found = {f"{item['kind']}/{item['name']}": item for item in report["objects"] if item["status"] != "unchanged"}
        found.pop("ApplicationSet/shops", None)
        return report, found


@pytest.fixture
def shops(repository, controllers, kubectl, namespace, in_process):
    return Shops(repository, controllers, kubectl, namespace, in_process)


def changes(item):
    return {(change["op"], change["path"], change.get("heldBy")) for change in item["changes"]}


def test_only_real_differences_from_the_template_show(shops):
    metadata = {"labels": {"tier": "a"}, "annotations": {"team": "a"}}
    written = {"project": "", "syncPolicy": {"automated": {"prune": False}, "syncOptions": []}, "info": []}
    preserved = {"preservedFields": {"labels": ["billing"], "annotations": ["team"]}}
    shops.write("north", "south", metadata=metadata, spec=written, **preserved)
    shops.deploy("north", metadata=metadata, spec={"syncPolicy": {"automated": {}}})
    shops.deploy("south", metadata=metadata, spec={"syncPolicy": {"automated": {"prune": False}}})
    marks = {"annotations": {"notified.notifications.argoproj.io": "{}", "team": "b"}, "labels": {"billing": "b"}}
    shops.edit("north", {"metadata": marks})
    assert shops.diff()[1] == {}

    shops.edit("north", {"metadata": {"annotations": {"team": None}}, "spec": {"project": "other"}})
    shops.write(
        "north", "south", metadata={"annotations": {"team": "a"}}, spec={"revisionHistoryLimit": 0}, **preserved
    )
    _, found = shops.diff()
    edits = {("remove", "metadata.labels.tier", None), ("add", "spec.revisionHistoryLimit", None)}
    assert changes(found["Application/south"]) == edits | {("remove", "spec.syncPolicy.automated.prune", None)}
    assert changes(found["Application/north"]) >= edits | {
        ("add", "metadata.annotations.team", None),
        ("replace", "spec.project", None),
    }


def test_an_ignored_field_keeps_its_live_value_and_decides_what_is_deployed(shops):
    shops.write(
        "north", "south", ignoreApplicationDifferences=[{"name": "north", "jsonPointers": ["/spec/source/path"]}]
    )
    shops.deploy("north", "south")
    for name in ("north", "south"):
        shops.edit(name, {"spec": {"source": {"path": "outlet"}}})
    _, found = shops.diff()
    assert {key: item["status"] for key, item in found.items()} == {
        "Application/south": "changed",
        "ConfigMap/outlet": "create",
    }


def test_what_is_no_longer_generated_is_pruned_as_the_policy_says(shops):
    shops.write("north", "south")
    shops.deploy("north", "south")
    shops.write("north")
    _, found = shops.diff("--prune")
    assert {key: item["status"] for key, item in found.items()} == dict.fromkeys(
        ("Application/south", "ConfigMap/south"), "prune"
    )
    assert found["Application/south"]["notes"][0].startswith("Argo CD would delete it")

    shops.write("north", spec={"project": "other"}, syncPolicy={"applicationsSync": "create-only"})
    _, found = shops.diff("--prune")
    assert "Application/north" not in found
    assert found["Application/south"]["notes"][0].startswith("Argo CD would not delete it")


def test_apply_updates_an_application_and_leaves_its_creation_to_the_controller(shops, kubectl):
    shops.write("north")
    shops.deploy("north")
    shops.edit("north", {"spec": {"project": "other"}})
    shops.write("north", "south")
    assert "leaves that to the controller of ApplicationSet" in shops.run("apply", "--yes").output
    [north] = json.loads(kubectl("get", "applications", "-o", "json"))["items"]
    assert (north["spec"]["project"], north["metadata"]["finalizers"]) == ("default", [FINALIZER])
    assert north["metadata"]["ownerReferences"][0]["name"] == "shops"


def test_the_results_of_other_generators_are_read_from_the_cluster(shops, kubectl):
    shops.write(generators=CLUSTERS)
    absent = shops.run("diff")
    assert absent.returncode == 2
    assert "the ApplicationSet is not in the cluster" in " ".join(absent.output.split())

    shops.deploy("north")
    shops.deploy("south", metadata={"ownerReferences": []})
    for name in ("north", "south"):
        kubectl("patch", "configmap", name, "-p", '{"data": {"a": "2"}}')
    report, found = shops.diff("--prune")
    assert list(found) == ["ConfigMap/north"]
    assert "its clusters generator were read from the cluster" in json.dumps(report)
