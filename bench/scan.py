"""Times `kubedrift scan -A` of 40 and of 400 Helm releases, on a control plane of its own: `python -m bench.scan`."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

from bench.fleet import Object, fleet
from bench.speed import Cost, measure
from kubedrift.yamlio.writer import dump
from tests.support.command import SCRIPTS
from tests.support.control_plane import ControlPlane

OBJECTS_PER_RELEASE = 25
RELEASES_PER_NAMESPACE = 4
REVISIONS = 3
DRIFTING = 10  # One release in this many has lost a probe and a Service.


def path_of(body: Object) -> str:
    root = "/api" if body["apiVersion"] == "v1" else "/apis"
    plural = "ingresses" if body["kind"] == "Ingress" else f"{body['kind'].lower()}s"
    return f"{root}/{body['apiVersion']}/namespaces/{body['metadata']['namespace']}/{plural}"


class Releases:
    """Writes objects and records through the API as Helm would, which is much quicker than running it."""

    def __init__(self, plane: ControlPlane, most: int) -> None:
        self._plane, self._objects = plane, fleet(most * OBJECTS_PER_RELEASE)
        self.count = 0
        self.drift: dict[tuple[str, str], str] = {}

    def grow_to(self, count: int) -> None:
        for number in range(self.count, count, RELEASES_PER_NAMESPACE):
            self._plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": self._namespace(number)}})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self._install, range(self.count, count)))
        self.count = count

    def _namespace(self, number: int) -> str:
        return f"team-{number // RELEASES_PER_NAMESPACE}"

    def _install(self, number: int) -> None:
        name, namespace = f"release-{number}", self._namespace(number)
        objects = self._objects[number * OBJECTS_PER_RELEASE :][:OBJECTS_PER_RELEASE]
        for body in objects:
            body["metadata"]["namespace"] = namespace
        manifest = "".join(f"---\n# Source: app/templates/{body['kind']}.yaml\n{dump(body)}" for body in objects)
        for body in objects:
            body["metadata"]["labels"]["app.kubernetes.io/managed-by"] = "Helm"
            owner = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
            body["metadata"]["annotations"] = owner
            self._create(body)
        # A real record also holds the chart's templates, for which a second copy of the manifest stands.
        chart = {"templates": [{"name": "templates/all.yaml", "data": b64encode(manifest.encode()).decode()}]}
        release = {"name": name, "namespace": namespace, "manifest": manifest, "chart": chart}
        data = {"release": b64encode(b64encode(gzip.compress(json.dumps(release).encode()))).decode()}
        for revision in range(1, REVISIONS + 1):
            status = "deployed" if revision == REVISIONS else "superseded"
            labels = {"owner": "helm", "name": name, "version": str(revision), "status": status}
            metadata = {"name": f"sh.helm.release.v1.{name}.v{revision}", "namespace": namespace, "labels": labels}
            self._create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
        if number % DRIFTING == 0:
            self._edit({body["kind"]: body for body in objects})

    def _create(self, body: Object) -> None:
        self._plane.request("POST", f"{path_of(body)}?fieldManager=helm", body)

    def _edit(self, by_kind: dict[str, Object]) -> None:
        deployment, service = (
            f"{path_of(b)}/{b['metadata']['name']}" for b in map(by_kind.get, ("Deployment", "Service"))
        )
        live = self._plane.request("GET", deployment)
        del live["spec"]["template"]["spec"]["containers"][0]["livenessProbe"]
        self._plane.request("PUT", f"{deployment}?fieldManager=kubectl-edit", live)
        self._plane.request("DELETE", service)
        self.drift["Deployment", by_kind["Deployment"]["metadata"]["name"]] = "changed"
        self.drift["Service", by_kind["Service"]["metadata"]["name"]] = "create"


def checked_cost(releases: Releases, env: dict[str, str], runs: int) -> Cost:
    command = [str(SCRIPTS / "kubedrift"), "scan", "-A"]
    objects = json.loads(subprocess.run([*command, "-o", "json"], env=env, capture_output=True).stdout)["objects"]
    found = {(item["kind"], item["name"]): item["status"] for item in objects if item["status"] != "unchanged"}
    if found != releases.drift or len(objects) != releases.count * OBJECTS_PER_RELEASE:
        sys.exit(f"wrong answer for {len(objects)} objects: {sorted(found.items() ^ releases.drift.items())[:5]}")
    return measure(command, env, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="the median of this many is given")
    parser.add_argument("--releases", type=int, default=400, help="the larger size, a multiple of 40")
    args = parser.parse_args()
    with ControlPlane(controllers=False) as plane, tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"KUBECONFIG": str(plane.kubeconfig), "KUBECACHEDIR": cache}
        releases, costs = Releases(plane, args.releases), []
        print("| releases | objects | time | memory | load average |\n|---|---|---|---|---|")
        for count in (args.releases // 10, args.releases):
            releases.grow_to(count)
            costs.append(cost := checked_cost(releases, env, args.runs))
            sizes = f"{count} | {count * OBJECTS_PER_RELEASE:,}"
            print(
                f"| {sizes} | {cost.seconds:.2f} s | {cost.megabytes:.0f} MB | {os.getloadavg()[0]:.1f} |", flush=True
            )
        print(f"Ten times the size takes {costs[1].seconds / costs[0].seconds:.1f} times as long.")


if __name__ == "__main__":
    main()
