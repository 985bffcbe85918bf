"""Writes a repository with one HelmRelease, and deploys it with the real helm in place of helm-controller."""

import json
from copy import deepcopy

import yaml

from tests.gitops.chart_servers import chart_files
from tests.gitops.staging import HELM, URL, custom
from tests.support.command import run
from tests.support.programs import install

FLUX = ("--flux", "cluster")
ECHO = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: echo}
data: {values: {{ toJson .Values | quote }}}
"""


def config_map(name, **data):
    """A template whose data are template expressions."""
    fields = "".join(f"  {key}: {{{{ {expression} | quote }}}}\n" for key, expression in data.items())
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n{fields}"


class Fleet:
    """Its chart is charts/web in the repository, unless `spec` names another."""

    def __init__(self, repository, namespace):
        self.repository, self.namespace, self.others = repository, namespace, []
        source = {"kind": "GitRepository", "name": "fleet"}
        self.spec = {"chart": {"spec": {"chart": "./charts/web", "sourceRef": source}}}
        self.root = [
            custom("GitRepository", "fleet", namespace, url=URL, ref={"branch": "main"}),
            custom("Kustomization", "fleet", namespace, sourceRef=source, path="./cluster", prune=True),
        ]

    def chart(self, folder="charts/web", name="web", version="1.0.0", files=None, **metadata):
        for path, text in chart_files(name, version, files, **metadata).items():
            self.repository.write(f"{folder}/{path}", text)

    def from_repository(self, url, version, **fields):
        self.others.append(custom("HelmRepository", "vendor", self.namespace, url=url, **fields))
        source = {"kind": "HelmRepository", "name": "vendor"}
        self.spec["chart"] = {"spec": {"chart": "web", "version": version, "sourceRef": source}}

    def add(self, kind, name, **data):
        metadata, field = {"name": name, "namespace": self.namespace}, "data" if kind == "ConfigMap" else "stringData"
        self.others.append({"apiVersion": "v1", "kind": kind, "metadata": metadata, field: data})
        return self.others[-1][field]

    def write(self, **changes):
        """Writes the repository with these fields of the HelmRelease's spec, and returns its objects."""
        self.spec = {key: value for key, value in (self.spec | changes).items() if value is not None}
        release = custom("HelmRelease", "web", self.namespace, **deepcopy(self.spec))
        self.repository.write("cluster/release.yaml", release)
        self.repository.write("cluster/others.yaml", *self.root, *self.others)
        return [*self.root, *self.others, release]

    def deploy(self, controllers, merged=None, post_renderer=None, **changes):
        """Does what both controllers would. `merged` are the values, if they are more than those inline."""
        controllers.kustomization("fleet", *self.write(**changes))
        self.repository.commit()
        folder = self.repository.root / ".git/helm"
        labels = [{"pairs": {f"{HELM}/name": "web", f"{HELM}/namespace": self.namespace}}]
        kustomization = {"resources": ["all.yaml"], "labels": labels, **(post_renderer or {})}
        self.repository.write(folder / "kustomization.yaml", json.dumps(kustomization))
        self.repository.write(folder / "values.yaml", json.dumps(merged or self.spec.get("values", {})))
        self.repository.write(folder / "run", f"#!/bin/sh\ncd {folder}\ncat >all.yaml\nkustomize build\n").chmod(0o755)
        helm = install("helm-3", ["kubernetes-helm=3"]) / "helm"  # Helm 4 takes only a plugin as a post-renderer.
        flags = f"--post-renderer={folder}/run", f"--values={folder}/values.yaml"
        done = run(helm, "upgrade", "--install", "web", "charts/web", *flags, cwd=self.repository.root)
        assert done.returncode == 0, done.stderr
        self.set_status(controllers)

    def set_status(self, controllers, ready="True", **more):
        """The test's definitions have no status subresource, so this write is a generation of its own."""
        kubectl = run("kubectl", "get", f"helmrelease.{HELM}", "web", "-o", "json", cwd=self.repository.root)
        generation = {"observedGeneration": json.loads(kubectl.stdout)["metadata"]["generation"] + 1}
        status = {"conditions": [{"type": "Ready", "status": ready, **generation}], **generation, **more}
        controllers.set_status("HelmRelease", "web", "helm-controller", status)


def rendered(done):
    """The objects that `render` printed for the HelmRelease, by their names."""
    assert done.returncode == 0, done.stderr
    documents = (text for text in done.stdout.split("---\n# Source: ") if text.startswith("HelmRelease"))
    return {body["metadata"]["name"]: body for body in (yaml.safe_load(text.partition("\n")[2]) for text in documents)}


def differences(done):
    """Each difference among the HelmRelease's objects, as NAME.PATH or NAME:STATUS."""
    found = {}
    for item in done.report["objects"]:
        assert item["status"] != "error", item
        if item["sourceName"].startswith("HelmRelease"):
            found |= {f"{item['name']}:{item['status']}": item} if item["status"] in ("create", "prune") else {}
            found |= {f"{item['name']}.{change['path']}": change for change in item["changes"]}
    return found
