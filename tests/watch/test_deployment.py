"""The kustomize base, on the real server. No kubelet runs, so the test plays the pod."""

import re
import shutil
from pathlib import Path

import yaml

from tests.support.command import run
from tests.watch.running import documents, token_kubeconfig

WATCHER = Path(__file__).parents[2] / "deploy/watcher"
ACCOUNT = "--as=system:serviceaccount:kubedrift:kubedrift-watcher"


def test_the_watcher_runs_as_deployed(start, write, kubectl, control_plane, tmp_path):
    shutil.copytree(WATCHER, tmp_path / "watcher")
    rendered = kubectl("kustomize", "watcher/example")
    objects = {body["kind"]: body for body in yaml.safe_load_all(rendered)}
    applied = run("kubectl", "apply", "--validate=strict", "-f", "-", cwd=tmp_path, stdin=rendered)
    assert (applied.returncode, applied.stderr) == (0, "")  # Pod Security would warn here.
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    as_pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "watcher"}, "spec": pod}
    kubectl("create", "-n", "kubedrift", "--dry-run=server", "-f", "-", stdin=documents(as_pod))
    assert {verb for rule in objects["ClusterRole"]["rules"] for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert kubectl("auth", "can-i", "get", "secrets", "-A", ACCOUNT, check=False).strip() == "no"

    assert pod["volumes"][0]["configMap"]["name"] == objects["ConfigMap"]["metadata"]["name"]
    kubectl("apply", "-f", write("manifests/flags.yaml", objects["ConfigMap"]["data"]["flags.yaml"]), "-n", "default")
    write("manifests/itself.yaml", rendered)
    token = write("token", kubectl("create", "token", pod["serviceAccountName"], "-n", "kubedrift"))
    [container] = pod["containers"]
    login = token_kubeconfig(control_plane, token, "default")
    running = start(*container["args"], cwd=tmp_path / "manifests", env={"KUBECONFIG": login})
    assert running.event("ready")["message"] == "8 objects: 8 in sync"
    assert running.metrics()["collections:polling"] == 0
    for probe in ("livenessProbe", "readinessProbe"):
        assert running.get(container[probe]["httpGet"]["path"]).status == 200
    kubectl("label", "configmap", "shop-flags", "by=hand", "-n", "default")
    running.event("drifted", "shop-flags")
    served = running.get("/metrics").data.decode()
    for rule in yaml.safe_load((WATCHER / "alerts.yaml").read_text())["groups"][0]["rules"]:
        assert f"# TYPE {re.search(r'kubedrift_[a-z_]+', rule['expr'])[0]} " in served

    overlay = tmp_path / "watcher/example/kustomization.yaml"
    overlay.write_text(overlay.read_text().replace("# components:", "components:"))
    kubectl("apply", "-k", "watcher/example")
    [change] = running.event("drifted", "kubedrift-watcher")["object"]["changes"]
    assert change["path"].startswith("rules")
    assert kubectl("auth", "can-i", "watch", "secrets", "-A", ACCOUNT).strip() == "yes"
