"""Saves the live objects of both demos from a real control plane: `python -m scripts.make_example`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from kubedrift.cli.demo import EXAMPLE
from tests.support.control_plane import ControlPlane

MANY_SOURCES = Path(__file__).parents[1] / "example"
KEPT_VARIABLE = "            - {name: MODE, value: live}\n"
DELETED_VARIABLE = '            - {name: DEBUG, value: "1"}\n'
SLEEP = '{"spec":{"template":{"spec":{"containers":[{"name":"api","command":["sleep","1800"]}]}}}}'
ADD_PORT = r"sed -i 's/^  ports:/&\n  - {name: debug, port: 5005}/'"


def main() -> None:
    manifest = EXAMPLE / "shop.yaml"
    with ControlPlane() as plane:
        env = os.environ | {"KUBECONFIG": str(plane.kubeconfig_for("admin", "shop")), "KUBE_EDITOR": ADD_PORT}
        env["KUBECACHEDIR"] = str(plane.folder / "cache")

        def kubectl(*args: str, stdin: str | None = None) -> str:
            return subprocess.check_output([plane.bin / "kubectl", *args], input=stdin, text=True, env=env)

        kubectl("create", "namespace", "shop")
        kubectl(
            "create", "-f", "-", stdin=manifest.read_text().replace(KEPT_VARIABLE, KEPT_VARIABLE + DELETED_VARIABLE)
        )
        kubectl("edit", "service", "api")
        kubectl("patch", "deployment", "api", "-p", SLEEP)
        snapshot = [sys.executable, "-m", "kubedrift", "snapshot", "-f", str(manifest)]
        (EXAMPLE / "snapshot.json").write_bytes(subprocess.check_output(snapshot, env=env))

        files = [MANY_SOURCES / name / f"{name}.yaml" for name in ("shop", "search")]
        kubectl("create", "namespace", "search")
        for file in files:
            kubectl("apply", "-f", "-", stdin=file.read_text().replace("2.1", "2.0"))
        kubectl("set", "env", "--namespace=search", "deployment/indexer", "LOG_LEVEL=debug")
        live = kubectl("get", *(f"--filename={file}" for file in files), "--output=json", "--show-managed-fields")
        (MANY_SOURCES / "live.json").write_text(json.dumps(json.loads(live)) + "\n")


if __name__ == "__main__":
    main()
