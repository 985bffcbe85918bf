"""`watch`, `apply` and `undo` with the repositories of Flux and Argo CD."""

import os
import shutil
import time

import pytest

from tests.gitops.flux_staging import FLUX, Layout
from tests.gitops.staging import URL, custom
from tests.watch.conftest import edit, start, watch  # noqa: F401
from tests.watch.running import config_map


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
