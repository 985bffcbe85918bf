"""Measures `kubedrift watch` on a throwaway control plane: `python -m bench.watch`. Memory figures need Linux."""

import argparse
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.support.control_plane import ControlPlane
from tests.watch.running import Watch, config_map, documents

NAMESPACES = [f"shop-{number}" for number in range(10)]
_POD = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}}
KINDS = {
    ("v1", "ConfigMap", "configmaps"): {"data": config_map("", "v")["data"]},
    ("v1", "Secret", "secrets"): {"stringData": {"k": "v"}},
    ("v1", "Service", "services"): {"spec": {"ports": [{"port": 80}]}},
    ("v1", "ServiceAccount", "serviceaccounts"): {},
    ("apps/v1", "Deployment", "deployments"): {"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": _POD}},
    ("rbac.authorization.k8s.io/v1", "Role", "roles"): {
        "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    },
}


def populate(plane, folder, count):
    """Creates the objects and their files, and returns the objects by their paths."""
    for namespace in NAMESPACES:
        plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    pairs = [(kind, namespace) for namespace in NAMESPACES for kind in KINDS]
    objects = {}
    for number in range(count):
        (version, kind, plural), namespace = pairs[number % len(pairs)]
        metadata = {"name": f"o{number}", "namespace": namespace}
        body = {"apiVersion": version, "kind": kind, "metadata": metadata, **KINDS[version, kind, plural]}
        collection = f"/{'apis' if '/' in version else 'api'}/{version}/namespaces/{namespace}/{plural}"
        objects[f"{collection}/o{number}"] = plane.request("POST", f"{collection}?fieldManager=kubectl-create", body)
        (folder / f"o{number}.yaml").write_text(documents(body))
    return objects


def edit(plane, objects, path, turn):
    """Returns when the write was sent."""
    body = objects[path]
    body["metadata"]["labels"] = {"turn": f"t{turn}"}
    sent = time.monotonic()
    objects[path] = plane.request("PUT", f"{path}?fieldManager=kubectl-edit", body)
    return sent


def report_delays(title, delays):
    print(f"{title}: median {statistics.median(delays):.2f} s, worst {max(delays):.2f} s of {len(delays)}")


def measure(plane, folder, objects, running, events):
    paths, delays = list(objects), []
    for turn in range(100):
        sent = edit(plane, objects, paths[turn * 7 % len(paths)], turn)
        running.line(f'"t{turn}"')
        delays.append(time.monotonic() - sent)
    report_delays("edit in the cluster to its line", delays)
    delays, file = [], folder / "o0.yaml"
    for turn in range(10):
        body = json.loads(file.read_text().removeprefix("---"))
        saved = time.monotonic()
        file.write_text(documents({**body, "data": {"k": f"file{turn}"}}))
        running.line(f'"file{turn}"')
        delays.append(time.monotonic() - saved)
    report_delays("saved manifest to its line", delays)
    for lap in range(1, events // len(paths) + 1):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(partial(edit, plane, objects, turn=f"-{lap}"), paths))
        for _ in paths:
            running.line(f'"t-{lap}"')
        print(f"{lap * len(paths)} events: {running.metrics()['process_resident_memory_bytes'] / 2**20:.1f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=1000)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--resync", default="10s", help="short, so that resyncs fall within the measurement")
    options = parser.parse_args()
    with ControlPlane(controllers=False) as plane, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "manifests")
        folder.mkdir()
        objects = populate(plane, folder, options.objects)
        env = {"KUBECONFIG": plane.kubeconfig_for("viewer"), "KUBECACHEDIR": scratch}
        began = time.monotonic()
        running = Watch(["watch", "-f.", "-ojson", f"--resync={options.resync}"], folder, Path(scratch, "log"), env)
        try:
            print(f"{running.event('ready')['message']} after {time.monotonic() - began:.1f} s")
            print(f"{running.metrics()['collections:watching']:.0f} watches")
            measure(plane, folder, objects, running, options.events)
        finally:
            running.close()


if __name__ == "__main__":
    main()
