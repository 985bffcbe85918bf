"""Takes the demo's snapshot from a real control plane: `python -m scripts.make_example`."""

import os
import subprocess
import sys

from kubedrift.cli.demo import EXAMPLE
from tests.support.control_plane import ControlPlane

KEPT_VARIABLE = "            - {name: MODE, value: live}\n"
DELETED_VARIABLE = '            - {name: DEBUG, value: "1"}\n'
SLEEP = '{"spec":{"template":{"spec":{"containers":[{"name":"api","command":["sleep","1800"]}]}}}}'
ADD_PORT = r"sed -i 's/^  ports:/&\n  - {name: debug, port: 5005}/'"


def main() -> None:
    manifest = EXAMPLE / "shop.yaml"
    with ControlPlane() as plane:
        env = os.environ | {"KUBECONFIG": str(plane.kubeconfig_for("admin", "shop")), "KUBE_EDITOR": ADD_PORT}
        env["KUBECACHEDIR"] = str(plane.folder / "cache")

        def kubectl(*args: str, stdin: str | None = None) -> None:
            subprocess.run([plane.bin / "kubectl", *args], input=stdin, text=True, env=env, check=True)

        kubectl("create", "namespace", "shop")
        kubectl(
            "create", "-f", "-", stdin=manifest.read_text().replace(KEPT_VARIABLE, KEPT_VARIABLE + DELETED_VARIABLE)
        )
        kubectl("edit", "service", "api")
        kubectl("patch", "deployment", "api", "-p", SLEEP)
        snapshot = [sys.executable, "-m", "kubedrift", "snapshot", "-f", str(manifest)]
        (EXAMPLE / "snapshot.json").write_bytes(subprocess.check_output(snapshot, env=env))


if __name__ == "__main__":
    main()
