"""Fixtures: a Git work tree, and the definitions of Flux's and Argo CD's kinds."""

import json
import os

import pytest

from kubedrift.cli.main import main
from tests.gitops.staging import API_VERSIONS, Controllers, Repository, install_definitions
from tests.support.command import Result
from tests.support.control_plane import ControlPlane
from tests.support.programs import helm_bin, kustomize_bin


@pytest.fixture(autouse=True)
def _programs(monkeypatch):
    monkeypatch.setenv("PATH", f"{kustomize_bin()}{os.pathsep}{helm_bin()}", prepend=os.pathsep)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A work tree in tmp_path, which is also the working folder. Its remote is `staging.URL`."""
    monkeypatch.chdir(tmp_path)
    return Repository(tmp_path)


@pytest.fixture(scope="session")
def control_plane(_hide_user_settings):
    """A control plane for this folder alone, since other tests give Flux's and Argo CD's kinds other definitions."""
    with ControlPlane(controllers=True) as plane:
        install_definitions(plane)
        yield plane


@pytest.fixture
def controllers(kubectl, namespace):
    return Controllers(kubectl, namespace)


@pytest.fixture
def no_secrets(kubectl, namespace):
    """The flags of a user who may read ConfigMaps, workloads and Flux's objects, but no Secret."""
    groups = sorted({version.partition("/")[0] for version in API_VERSIONS.values()})
    rules = [
        {"apiGroups": [""], "resources": ["configmaps", "namespaces"]},
        {"apiGroups": [*groups, "apps", "autoscaling"], "resources": ["*"]},
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": namespace}}
    kubectl("create", "-f", "-", stdin=json.dumps(role | {"rules": [r | {"verbs": ["get", "list"]} for r in rules]}))
    kubectl("create", "clusterrolebinding", namespace, f"--clusterrole={namespace}", f"--user={namespace}")
    return [f"--as={namespace}"]


@pytest.fixture
def offline(repository, capsys):
    """Runs kubedrift in this process with --offline. No control plane is started."""

    def call(*args):
        status = main([*map(str, args), "--offline"])
        return Result(args, status, *capsys.readouterr())

    return call
