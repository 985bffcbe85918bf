"""Times kubedrift diff beside kubectl diff, on a control plane of its own: `python -m bench.speed`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench.delay import delayed_port
from bench.fleet import Object, fleet
from kubedrift.yamlio.writer import dump
from tests.support.command import SCRIPTS
from tests.support.control_plane import ControlPlane

KUBECTL_AT_ITS_BEST = ("--server-side", "--force-conflicts", "--concurrency=16")
ADDED_ROUND_TRIP = 0.030
HAND_EDIT = [{"op": "add", "path": "/spec/template/spec/containers/0/command", "value": ["sleep", "1800"]}]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, plane: ControlPlane, scratch: Path, runs: int) -> None:
        self._plane, self._scratch, self._runs = plane, scratch, runs
        self._env = os.environ | {"KUBECONFIG": str(plane.kubeconfig), "KUBECACHEDIR": str(scratch / "cache")}
        self._installed = 0
        self._edited: set[str] = set()

    def install(self, objects: list[Object]) -> None:
        for namespace in {body["metadata"]["namespace"] for body in objects}:
            self._apply([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}])
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self._apply, (objects[start : start + 250] for start in range(0, len(objects), 250))))

    def fleet_of(self, size: int) -> Path:
        """Installs that many objects, edits one in a hundred by hand, and returns the folder of their manifests."""
        objects = fleet(size)
        self.install(objects[self._installed :])
        for body in objects[self._installed :][::102]:
            self._edit(body)
        self._installed = max(size, self._installed)
        return self.folder_of(objects)

    def folder_of(self, objects: list[Object]) -> Path:
        """A file an object, since kubectl's --concurrency works only across files."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        for number, body in enumerate(objects):
            (folder / f"{number:05}.yaml").write_text(dump(body))
        return folder

    def kubedrift(self, folder: Path, *flags: str) -> Cost:
        command = [str(SCRIPTS / "kubedrift"), "diff", "-f", str(folder), *flags]
        report = json.loads(subprocess.run([*command, "-o", "json"], env=self._env, capture_output=True).stdout)
        for item in report["objects"]:
            edited = item["kind"] == "Deployment" and item["name"] in self._edited
            if item["status"] != ("changed" if edited else "unchanged"):
                sys.exit(f"wrong answer for {item['kind']} {item['name']}: {item['status']}")
        return self._measure(command, self._runs)

    def kubectl(self, folder: Path, *flags: str, runs: int | None = None) -> Cost:
        return self._measure([str(self._plane.bin / "kubectl"), "diff", "-f", str(folder), *flags], runs or self._runs)

    def _apply(self, objects: list[Object]) -> None:
        self._run_kubectl("apply", "--server-side", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def _edit(self, deployment: Object) -> None:
        name, namespace = deployment["metadata"]["name"], deployment["metadata"]["namespace"]
        self._run_kubectl("patch", "deployment", name, "-n", namespace, "--type=json", "-p", json.dumps(HAND_EDIT))
        self._edited.add(name)

    def _run_kubectl(self, *args: str, stdin: str = "") -> None:
        command = [self._plane.bin / "kubectl", *args]
        subprocess.run(command, input=stdin, text=True, env=self._env, stdout=subprocess.DEVNULL, check=True)

    def _measure(self, command: list[str], runs: int) -> Cost:
        return measure(command, self._env, runs)


def measure(command: list[str], env: dict[str, str], runs: int) -> Cost:
    # A child starts with its parent's peak memory, so a small parent does the measuring.
    costs = [
        json.loads(subprocess.check_output([sys.executable, "-c", _METER, *command], env=env)) for _ in range(runs)
    ]
    if any(status > 1 for *_, status in costs):
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(statistics.median(cost[0] for cost in costs), max(cost[1] for cost in costs))


_METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, peak / 1e6, status]))
"""


def row(what: str, ours: Cost, theirs: Cost | None = None) -> None:
    beside = f"{theirs.seconds:.2f} s | {theirs.seconds / ours.seconds:.1f}" if theirs else " | "
    print(f"| {what} | {ours.seconds:.2f} s | {ours.megabytes:.0f} MB | {beside} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="the median of this many is given")
    runs = parser.parse_args().runs
    with ControlPlane(controllers=False) as plane, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(plane, Path(scratch), runs)
        print("| input | kubedrift | its memory | kubectl | times as fast |\n|---|---|---|---|---|")
        thousand, one = bench.fleet_of(1000), bench.folder_of(fleet(1))
        bench.kubectl(one, *KUBECTL_AT_ITS_BEST)  # Fills its caches.
        row("1 object", bench.kubedrift(one), bench.kubectl(one, *KUBECTL_AT_ITS_BEST))
        ours = bench.kubedrift(thousand)
        row("1,000 objects, kubectl at its best", ours, bench.kubectl(thousand, *KUBECTL_AT_ITS_BEST))
        row("1,000 objects, plain `kubectl diff`", ours, bench.kubectl(thousand, runs=1))
        far = f"--server=https://127.0.0.1:{delayed_port(int(plane.server.rpartition(':')[2]), ADDED_ROUND_TRIP)}"
        bench.kubectl(one, far, *KUBECTL_AT_ITS_BEST, runs=1)
        row(
            "1,000 objects, 30 ms away",
            bench.kubedrift(thousand, far),
            bench.kubectl(thousand, far, *KUBECTL_AT_ITS_BEST),
        )
        row("10,000 objects", bench.kubedrift(bench.fleet_of(10_000)))
        maps = [
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": f"c{n}", "namespace": "crowd"},
                "data": {"n": "1"},
            }
            for n in range(10_010)
        ]
        bench.install(maps[::1001])
        ten = bench.folder_of(maps[::1001])
        row("10 objects, alone in their namespace", bench.kubedrift(ten))
        bench.install(maps)
        row("10 objects among 10,000 others", bench.kubedrift(ten))


if __name__ == "__main__":
    main()
