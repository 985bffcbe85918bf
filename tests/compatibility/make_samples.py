"""Makes samples of the stored formats with the real commands, on a control plane of its own.

Run `python -m tests.compatibility.make_samples` after raising a format's version. It replaces no sample.
"""

import shutil
import tempfile
from pathlib import Path

from kubedrift.apply import backups
from kubedrift.saved import snapshot
from tests.support.command import SCRIPTS, run
from tests.support.control_plane import ControlPlane

SAMPLES = Path(__file__).with_name("samples")
INPUTS = SAMPLES / "inputs"
NAMESPACE = "stored-samples"
ROLL_OUT = "apply -f new.yaml --prune -l app=sample --recreate --allow-data-loss --yes"


def define(plane, kubectl):
    kubectl("apply", "-f", INPUTS / "definition.yaml")
    plane.wait_for(f"/apis/samples.example.com/v1/namespaces/{NAMESPACE}/doors")
    plane.wait_for("/openapi/v3/apis/samples.example.com/v1")


def record(plane, folder):
    def call(program, *words, user="admin", status=0):
        env = {
            "KUBECONFIG": plane.kubeconfig_for(user, NAMESPACE),
            "KUBECACHEDIR": folder / "cache",
            "KUBEDRIFT_BACKUP_DIR": folder / "backup",
        }
        done = run(program, *words, cwd=INPUTS, env=env)
        assert done.returncode == status, done.output

    def kubectl(*words):
        call(plane.bin / "kubectl", *words)

    def take(name, *flags, **options):
        (folder / "snapshot").mkdir(exist_ok=True)
        output = f"--output-file={folder / 'snapshot' / name}"
        call(SCRIPTS / "kubedrift", "snapshot", "-f", "new.yaml", output, *flags, **options)

    define(plane, kubectl)
    kubectl("apply", "-f", "old.yaml")
    kubectl(
        "patch", "door", "front", "--type=json", "-p", '[{"op":"add","path":"/spec/listeners/-","value":{"port":22}}]'
    )
    kubectl("label", "configmap", "flags", "colour=red", "--field-manager=label-bot-7")
    kubectl("label", "service", "web", "tier=front")
    take("plain.json")
    take("with-secrets.json", "--show-secrets")
    take("unread.json", user="stranger", status=2)
    call(SCRIPTS / "kubedrift", *ROLL_OUT.split())
    call(SCRIPTS / "kubedrift", "undo", "--recreate", "--allow-data-loss", "--yes")


def main():
    with ControlPlane() as plane, tempfile.TemporaryDirectory() as folder:
        record(plane, Path(folder))
        for name, version in (("snapshot", snapshot.FORMAT_VERSION), ("backup", backups.FORMAT_VERSION)):
            if not (target := SAMPLES / f"{name}-{version}").exists():
                print(shutil.copytree(Path(folder, name), target, copy_function=shutil.copyfile))


if __name__ == "__main__":
    main()
