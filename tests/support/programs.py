"""Installs the programs that tests run from conda-forge, so that pip is all a user needs."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

# Read on import: the tests later replace HOME and drop the proxy settings, and a download needs both.
USER_ENVIRONMENT = dict(os.environ)
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubedrift-tests"
K8S_VERSION = os.environ.get("K8S_VERSION") or "1.34.3"


def install(name, specs):
    """The bin folder of the conda-forge packages `specs`, installed once under `name`."""
    prefix = CACHE / name
    receipt = prefix / "installed-specs"
    wanted = "\n".join(specs)
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        # The receipt is written last, so an interrupted install starts over.
        if not receipt.is_file() or receipt.read_text() != wanted:
            shutil.rmtree(prefix, ignore_errors=True)
            command = [sys.executable, "-P", __file__, str(prefix), *specs]
            done = subprocess.run(command, env=USER_ENVIRONMENT, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"cannot install {', '.join(specs)} from conda-forge:\n{done.stderr[-2000:]}")
            receipt.write_text(wanted)
    return prefix / "bin"


def kubernetes_program(name):
    """etcd, kubectl or a Kubernetes server: from KUBEBUILDER_ASSETS if it is there, or else installed."""
    assets = USER_ENVIRONMENT.get("KUBEBUILDER_ASSETS")
    if assets and (found := shutil.which(name, path=assets)):
        return Path(found).absolute()
    specs = [f"kubernetes-server={K8S_VERSION}", f"kubernetes-client={K8S_VERSION}", "etcd"]
    return install(f"kubernetes-{K8S_VERSION}", specs) / name


def helm_bin():
    return install("helm", ["kubernetes-helm"])


def helmfile_bin():
    return install("helmfile", ["helmfile"])


def kustomize_bin():
    return install("kustomize", ["kustomize"])


def sops_bin():
    return install("sops", ["go-sops", "age"])


async def _download(prefix, specs):
    import rattler

    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=CACHE / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(_download(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # Do not wait for rattler's native threads.
