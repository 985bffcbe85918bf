"""Times `kubedrift diff --flux` beside `kustomize build`, on a control plane of its own: `python -m bench.flux`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.flux_repository import ENTRY, FluxRepository
from bench.speed import measure
from tests.support.command import SCRIPTS
from tests.support.control_plane import ControlPlane
from tests.support.programs import helm_bin, kustomize_bin

KUSTOMIZATIONS, RELEASES = 80, 60
ALLOWED_SECONDS = 3  # The check may take this much longer than the builds alone.
ALLOWED_MEGABYTES = 400
_BUILD_EACH = 'for folder; do kustomize build "$folder" || exit 2; done'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="the median of this many is given")
    parser.add_argument("--kustomizations", type=int, default=KUSTOMIZATIONS)
    parser.add_argument("--releases", type=int, default=RELEASES, help="this many of them hold a HelmRelease")
    args = parser.parse_args()
    runs, apps, releases = args.runs, args.kustomizations, min(args.releases, args.kustomizations)
    with ControlPlane(controllers=False) as plane, tempfile.TemporaryDirectory() as scratch:
        repository = FluxRepository(Path(scratch, "fleet"), apps, releases)
        repository.deploy(plane)
        path = os.pathsep.join(map(str, (kustomize_bin(), helm_bin(), os.environ["PATH"])))
        env = os.environ | {"KUBECONFIG": str(plane.kubeconfig), "KUBECACHEDIR": f"{scratch}/cache", "PATH": path}
        command = [str(SCRIPTS / "kubedrift"), "diff", "--flux", str(repository.root / ENTRY)]
        objects = json.loads(subprocess.run([*command, "-o", "json"], env=env, capture_output=True).stdout)["objects"]
        wrong = [item for item in objects if item["status"] != "unchanged"]
        if wrong or len(objects) != repository.count:
            sys.exit(f"wrong answer, with {len(objects)} of {repository.count} objects: {wrong[:2]}")
        folders = (str(repository.root / folder) for folder in repository.folders)
        builds, ours = measure(["sh", "-c", _BUILD_EACH, "sh", *folders], env, runs), measure(command, env, runs)
    print("| Kustomizations | HelmReleases | objects | time | memory | kustomize alone | load average |")
    print("|---" * 7 + "|")
    costs = f"{ours.seconds:.2f} s | {ours.megabytes:.0f} MB | {builds.seconds:.2f} s"
    print(f"| {apps} | {releases} | {len(objects)} | {costs} | {os.getloadavg()[0]:.1f} |")
    if ours.seconds > builds.seconds + ALLOWED_SECONDS or ours.megabytes >= ALLOWED_MEGABYTES:
        sys.exit(
            f"the goal is missed: at most {builds.seconds + ALLOWED_SECONDS:.2f} s, and under {ALLOWED_MEGABYTES} MB"
        )


if __name__ == "__main__":
    main()
