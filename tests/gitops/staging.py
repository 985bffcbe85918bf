"""Writes repositories, and leaves in the cluster what Flux and Argo CD would. No real controller runs.

It builds nothing: a test states the deployed objects itself, so it cannot share a mistake with kubedrift.
"""

import json
from copy import deepcopy

import yaml

from tests.support.command import run
from tests.support.waiting import until

URL = "https://git.example.com/shop/fleet.git"
SOURCE, KUSTOMIZE, HELM = (f"{part}.toolkit.fluxcd.io" for part in ("source", "kustomize", "helm"))
API_VERSIONS = {
    **dict.fromkeys(("GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket"), f"{SOURCE}/v1"),
    "Kustomization": f"{KUSTOMIZE}/v1",
    "HelmRelease": f"{HELM}/v2",
    **dict.fromkeys(("Application", "ApplicationSet"), "argoproj.io/v1alpha1"),
}
_CLUSTER_SCOPED = ("Namespace", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition")


def custom(kind, name, namespace, /, **spec):
    """An object of one of Flux's or Argo CD's kinds."""
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, "spec": spec}


def install_definitions(control_plane):
    """Creates definitions that have the real names and allow any content."""
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    present = {item["metadata"]["name"] for item in control_plane.request("GET", path)["items"]}
    plurals = {kind: f"{kind.lower()}s".replace("ys", "ies") for kind in API_VERSIONS}
    for kind, api_version in API_VERSIONS.items():
        group, _, version = api_version.partition("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plurals[kind]},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        if (name := f"{plurals[kind]}.{group}") not in present:
            control_plane.request("POST", path, {"metadata": {"name": name}, "spec": spec})
    for kind, api_version in API_VERSIONS.items():
        control_plane.wait_for(schemas := f"/openapi/v3/apis/{api_version}")
        until(lambda: f"/apis/{api_version}/{plurals[kind]}" in control_plane.request("GET", schemas)["paths"])  # noqa: B023


class Repository:
    def __init__(self, root, url=URL):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--initial-branch=main")
        if url:
            self.git("remote", "add", "origin", url)

    def git(self, *args):
        done = run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *args, cwd=self.root)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, *contents):
        """Writes text as it is, or objects as YAML documents."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        is_text = len(contents) == 1 and isinstance(contents[0], str)
        path.write_text(contents[0] if is_text else yaml.safe_dump_all(contents, sort_keys=False), encoding="utf-8")
        return path

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=change")
        return self.git("rev-parse", "HEAD")


class Controllers:
    """The Kustomizations and Applications are in the test's namespace."""

    def __init__(self, kubectl, namespace):
        self._kubectl, self._namespace = kubectl, namespace

    def write(self, objects, manager, *verb):
        items = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self._kubectl(*verb, f"--field-manager={manager}", "-f", "-", stdin=items)

    def set_status(self, kind, name, manager, status):
        resource = f"{kind}.{API_VERSIONS[kind].partition('/')[0]}"
        patch = json.dumps({"status": status})
        self._kubectl("patch", resource, name, f"--field-manager={manager}", "--type=merge", "-p", patch)

    def placed(self, objects):
        """Returns copies, each with a namespace if its kind has one."""
        copies = deepcopy(list(objects))
        for item in copies:
            if item["kind"] not in _CLUSTER_SCOPED:
                item["metadata"].setdefault("namespace", self._namespace)
        return copies

    def kustomization(self, name, *objects):
        """Applies built objects for a Kustomization, which exists already or is one of them."""
        objects = self.placed(objects)
        for item in objects:
            _stamp(item, "labels", {f"{KUSTOMIZE}/name": name, f"{KUSTOMIZE}/namespace": self._namespace})
        self.write(objects, "kustomize-controller", "apply", "--server-side", "--force-conflicts")
        entries = [
            {"id": "{namespace}_{name}_{group}_{kind}".format(**ids).replace(":", "__"), "v": ids["version"]}
            for ids in map(_identify, objects)
        ]
        self.set_status("Kustomization", name, "gotk-kustomize-controller", {"inventory": {"entries": entries}})

    def application(self, name, *objects):
        """Syncs objects client-side for an existing Application, and tracks them by annotation."""
        objects = self.placed(objects)
        for item in objects:
            tracking = "{app}:{group}/{kind}:{namespace}/{name}".format(app=name, **_identify(item))
            _stamp(item, "annotations", {"argocd.argoproj.io/tracking-id": tracking})
        self.write(objects, "argocd-controller", "apply")
        resources = [_identify(item) | {"status": "Synced"} for item in objects]
        status = {"controllerNamespace": self._namespace, "resources": resources, "history": [{"id": 0}]}
        self.set_status("Application", name, "argocd-application-controller", status)


def _stamp(item, holder, values):
    item["metadata"][holder] = item["metadata"].get(holder, {}) | values


def _identify(item):
    group, _, version = item["apiVersion"].rpartition("/")
    names = {"namespace": item["metadata"].get("namespace", ""), "name": item["metadata"]["name"]}
    return {"group": group, "version": version, "kind": item["kind"], **names}
