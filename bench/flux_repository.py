"""Generates a Flux repository, and leaves in a control plane what Flux's controllers would. No real controller runs."""

import gzip
import json
import subprocess
from base64 import b64encode
from copy import deepcopy
from pathlib import Path

from bench.fleet import Object, fleet
from bench.scan import path_of
from kubedrift.objects import id_of
from kubedrift.yamlio.writer import dump
from tests.gitops.staging import HELM, KUSTOMIZE, URL, Repository, custom, install_definitions
from tests.support.control_plane import ControlPlane

ENTRY = "clusters/production"
FLUX = "flux-system"
OBJECTS_PER_APP = 6
APPS_PER_NAMESPACE = 8
REGION = "north"


class FluxRepository:
    """Each app has a Kustomization with a variable and a patch. The first `releases` of them are HelmReleases."""

    def __init__(self, root: Path, apps: int, releases: int) -> None:
        self.root, self.folders = root, [f"apps/app-{number}" for number in range(apps)]
        self._repository, self._releases, self._objects = Repository(root), releases, fleet(apps * OBJECTS_PER_APP)
        self.count = 0  # The number of objects that a check must find.

    def deploy(self, plane: ControlPlane) -> None:
        """Writes the repository, and applies each part of it."""
        self._plane = plane
        install_definitions(plane)
        namespaces = [FLUX, *dict.fromkeys(map(_namespace, range(len(self.folders))))]
        entry: list[Object] = [
            *({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in namespaces),
            custom("GitRepository", FLUX, FLUX, url=URL, ref={"branch": "main"}),
            custom("HelmRepository", "vendor", FLUX, url="http://127.0.0.1:9/charts"),  # Nothing may be downloaded.
            _config_map("variables", FLUX, REGION=REGION),
            _kustomization(FLUX, ENTRY),
            *map(self._app_kustomization, range(len(self.folders))),
        ]
        for body in entry:
            self._repository.write(f"{ENTRY}/{body['kind'].lower()}-{body['metadata']['name']}.yaml", dump(body))
        self._apply(entry, "kustomize-controller", _owner(KUSTOMIZE, FLUX, FLUX))
        for number in range(len(self.folders)):
            self._deploy_app(number)
        self._repository.commit()

    def _app_kustomization(self, number: int) -> Object:
        patch = json.dumps([{"op": "add", "path": "/data/tier", "value": "gold"}])
        return _kustomization(
            f"app-{number}",
            self.folders[number],
            targetNamespace=_namespace(number),
            patches=[{"target": {"kind": "ConfigMap", "name": "settings-.*"}, "patch": patch}],
            postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "variables"}]},
        )

    def _deploy_app(self, number: int) -> None:
        name, namespace = f"app-{number}", _namespace(number)
        workload = self._objects[number * OBJECTS_PER_APP :][:OBJECTS_PER_APP]
        for body in workload:
            body["metadata"]["namespace"] = namespace

        def objects(region: str, **patched: str) -> list[Object]:
            source = {"kind": "HelmRepository", "name": "vendor", "namespace": FLUX}
            chart = {"spec": {"chart": "app", "version": "1.0.0", "sourceRef": source}}
            release = custom("HelmRelease", name, namespace, chart=chart, values={"region": region})
            settings = _config_map(f"settings-{number}", namespace, region=region, **patched)
            return [settings, *([release] if number < self._releases else workload)]

        files = {f"{body['kind'].lower()}-{body['metadata']['name']}.yaml": body for body in objects("${REGION}")}
        for file, body in {**files, "kustomization.yaml": {"resources": list(files)}}.items():
            self._repository.write(f"{self.folders[number]}/{file}", dump(body))
        self._apply(objects(REGION, tier="gold"), "kustomize-controller", _owner(KUSTOMIZE, name, FLUX))
        if number < self._releases:
            self._install(name, namespace, workload)

    def _install(self, name: str, namespace: str, objects: list[Object]) -> None:
        for body in objects:
            body["metadata"]["labels"] |= _owner(HELM, name, namespace)
        manifest = "".join(f"---\n# Source: app/templates/{body['kind']}.yaml\n{dump(body)}" for body in objects)
        for body in objects:
            owner = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
            body["metadata"]["annotations"] = body["metadata"].get("annotations", {}) | owner
        self._apply(objects, "helm-controller", {"app.kubernetes.io/managed-by": "Helm"})
        # A real record also holds the chart's templates, for which a second copy of the manifest stands.
        templates = [{"name": "templates/all.yaml", "data": b64encode(manifest.encode()).decode()}]
        release = {
            "name": name, "namespace": namespace, "version": 1, "info": {"status": "deployed"}, "manifest": manifest,
            "chart": {"metadata": {"name": "app", "version": "1.0.0"}, "templates": templates},
            "config": {"region": REGION},
        }  # fmt: skip
        labels = {"owner": "helm", "name": name, "version": "1", "status": "deployed"}
        record = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": f"sh.helm.release.v1.{name}.v1", "namespace": namespace, "labels": labels},
            "data": {"release": b64encode(b64encode(gzip.compress(json.dumps(release).encode()))).decode()},
        }
        self._plane.request("POST", f"{path_of(record)}?fieldManager=helm-controller", record)
        path = f"/apis/{HELM}/v2/namespaces/{namespace}/helmreleases/{name}"
        live = self._plane.request("GET", path)
        # These definitions have no status subresource, so this write is a generation of its own.
        generation = {"observedGeneration": live["metadata"]["generation"] + 1}
        live["status"] = {"conditions": [{"type": "Ready", "status": "True", **generation}], **generation}
        self._plane.request("PUT", f"{path}?fieldManager=helm-controller", live)

    def _apply(self, objects: list[Object], manager: str, labels: dict[str, str]) -> None:
        objects = deepcopy(objects)
        for body in objects:
            body["metadata"]["labels"] = body["metadata"].get("labels", {}) | labels
        self.count += len(set(map(id_of, objects)))
        plane, flags = self._plane, ("--server-side", f"--field-manager={manager}", "-f", "-")
        command = [str(plane.bin / "kubectl"), f"--kubeconfig={plane.kubeconfig}", "apply", *flags]
        subprocess.run(command, input="\n".join(map(json.dumps, objects)), text=True, check=True, capture_output=True)


def _namespace(number: int) -> str:
    return f"team-{number // APPS_PER_NAMESPACE}"


def _owner(group: str, name: str, namespace: str) -> dict[str, str]:
    return {f"{group}/name": name, f"{group}/namespace": namespace}


def _config_map(name: str, namespace: str, **data: str) -> Object:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data}


def _kustomization(name: str, path: str, **spec: object) -> Object:
    source = {"kind": "GitRepository", "name": FLUX}
    body: Object = custom("Kustomization", name, FLUX, sourceRef=source, path=f"./{path}", prune=True, **spec)
    return body
