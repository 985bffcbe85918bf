"""The repositories of Flux and Argo CD with `watch`, `apply`, `undo`, the GitHub Action and the read-only role."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest
import yaml

from kubedrift.cli import github_action
from tests.gitops.flux_staging import FLUX, Layout
from tests.gitops.staging import URL, custom
from tests.watch.conftest import edit, start, watch  # noqa: F401
from tests.watch.running import config_map

ROOT = Path(__file__).parents[2]


def flux(repository, controllers, namespace):
    layout = Layout(repository, namespace)
    controllers.kustomization("flux-system", *layout.bootstrap(), layout.add("middle"))
    repository.write("middle/leaf.yaml", leaf := layout.kustomization("leaf"))
    controllers.kustomization("middle", leaf)
    controllers.kustomization("leaf", config_map("a", "1"))
    return FLUX


def argocd(repository, controllers, namespace):
    destination = {"server": "https://kubernetes.default.svc", "namespace": namespace}
    middle, leaf = (
        custom("Application", name, namespace, source={"repoURL": URL, "path": name}, destination=destination)
        for name in ("middle", "leaf")
    )
    repository.write("cluster/middle.yaml", middle)
    repository.write("middle/leaf.yaml", leaf)
    controllers.write([middle], "kubectl", "apply")
    controllers.application("middle", leaf)
    controllers.application("leaf", config_map("a", "1"))
    return "--argocd", "cluster"


@pytest.fixture(params=[flux, argocd])
def source(request, repository, controllers, namespace):
    """The flags for a deployed repository, in which `cluster` defines `middle`, and that defines `leaf`."""
    repository.write("leaf/a.yaml", config_map("a", "1", namespace))
    return request.param(repository, controllers, namespace)


def test_watch_follows_the_cluster_and_the_files(source, repository, namespace, watch, edit, tmp_path_factory):  # noqa: F811
    programs = tmp_path_factory.mktemp("programs")
    for name in ("git", "kustomize"):
        (programs / name).write_text(f'#!/bin/sh\necho >> "{programs}/calls"\nexec "{shutil.which(name)}" "$@"\n')
        (programs / name).chmod(0o700)
    running = watch(*source, env={"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"})
    calls = (programs / "calls").read_text()
    edit("a", "2")
    assert running.event("drifted", "a")["object"]["changes"][0]["manager"] == "kubectl-patch"
    time.sleep(0.6)  # The files are polled twice in this time.
    assert (programs / "calls").read_text() == calls
    repository.write("leaf/a.yaml", config_map("a", "2", namespace))
    running.event("recovered", "a")

    for value, broken in enumerate(("middle/leaf.yaml", "cluster/middle.yaml"), 3):
        good = (repository.root / broken).read_text()
        repository.write(broken, good + "spec: [")
        running.event("error")
        edit("a", str(value))
        running.line(f'"live": "{value}"')
        repository.write(broken, good)
        running.line("no longer gives an error")
    assert running.events("removed") == []
    (repository.root / "leaf/a.yaml").unlink()
    running.event("removed", "a")


def test_watch_reads_a_file_again_that_always_has_an_error(repository, controllers, namespace, watch):  # noqa: F811
    flux(repository, controllers, namespace)
    unfollowed = {"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet", "metadata": {"name": "set"}}
    repository.write("leaf/a.yaml", config_map("a", "1", namespace), unfollowed)
    running = watch(*FLUX)
    repository.write("leaf/a.yaml", config_map("a", "2", namespace), unfollowed)
    assert running.event("drifted", "a")["object"]["changes"][0]["desired"] == "2"


def test_apply_warns_and_undo_takes_it_back(source, repository, namespace, in_process, kubectl):
    def value():
        return kubectl("get", "configmap/a", "-o", "jsonpath={.data.k}")

    repository.write("leaf/a.yaml", config_map("a", "2", namespace))
    done = in_process("apply", *source, "--yes")
    assert (done.returncode, value()) == (0, "2")
    assert "may undo what is not yet pushed to Git" in done.stderr
    assert in_process("diff", *source).returncode == 0
    assert (in_process("undo", "--yes").returncode, value()) == (0, "1")


def test_the_action_with_a_base(source, repository, namespace, monkeypatch, capsys, tmp_path_factory):
    repository.commit()
    repository.write("leaf/a.yaml", config_map("a", "2", namespace))
    repository.commit()
    repository.git("switch", "--detach")
    action, temp = yaml.safe_load((ROOT / "action.yml").read_text()), tmp_path_factory.mktemp("runner")
    inputs = {name: spec["default"] for name, spec in action["inputs"].items()}
    inputs |= {source[0].removeprefix("--"): f"../{source[1]}\n", "base": "HEAD^", "args": "--prune"}
    for name, value in action["runs"]["steps"][-1]["env"].items():
        monkeypatch.setenv(name, inputs[re.search(r"inputs\.(\S+)", value)[1]])
    for name, path in (
        ("RUNNER_TEMP", temp),
        ("GITHUB_STEP_SUMMARY", temp / "summary"),
        ("GITHUB_WORKSPACE", repository.root),
    ):
        monkeypatch.setenv(name, str(path))
    monkeypatch.chdir("middle")
    assert github_action.run() == 0
    assert "::notice file=leaf/a.yaml,line=7," in capsys.readouterr().out
    assert "this change affects 1 object\n" in (temp / "summary").read_text()


def test_the_read_only_role_is_enough(source, repository, namespace, in_process, kubectl):
    kubectl("apply", "-f", ROOT / "deploy/rbac/gitops.yaml")
    kubectl("create", "serviceaccount", "job")
    binding = "clusterrolebinding", namespace, "--clusterrole=kubedrift-gitops", f"--serviceaccount={namespace}:job"
    kubectl("create", *binding)
    repository.commit()
    repository.write("leaf/a.yaml", config_map("b", "1", namespace))
    token = kubectl("create", "token", "job").strip()
    summary = in_process("diff", *source, "--base=main", "--prune", "-o", "json", "--token", token).report["summary"]
    assert (summary["create"], summary["prune"], summary["error"]) == (1, 1, 0)
