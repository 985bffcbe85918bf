"""Two real control planes, a port where nothing listens and one that never answers, in one kubeconfig."""

import json
import socket

import pytest

from tests.diff.samples import stream
from tests.support.control_plane import ControlPlane


@pytest.fixture(scope="package")
def second_plane(_hide_user_settings):
    with ControlPlane(controllers=False) as plane:
        yield plane


@pytest.fixture
def hanging():
    """The system accepts connections to it, and nothing ever reads them."""
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listener:
        yield listener


@pytest.fixture
def dead():
    """Bound, so that no other program takes the port, and not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.fixture
def contexts(control_plane, second_plane, namespace, dead, hanging, write, monkeypatch):
    """prod-east and prod-west are the real ones, each with a default namespace of its own. Adds more if called."""
    second_plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": f"{namespace}-west"}})
    config = {"clusters": [], "users": [], "contexts": []}

    def add(name, server, plane=None, default="default", token=None):
        trust = {"certificate-authority": str(plane.ca_file)} if plane else {}
        config["clusters"].append({"name": name, "cluster": {"server": server, **trust}})
        config["users"].append({"name": name, "user": {"token": token or plane.admin_token} if plane else {}})
        config["contexts"].append({"name": name, "context": {"cluster": name, "user": name, "namespace": default}})
        monkeypatch.setenv("KUBECONFIG", str(write("kubeconfig", json.dumps(config))))

    add("prod-east", control_plane.server, control_plane, namespace)
    add("prod-west", second_plane.server, second_plane, f"{namespace}-west")
    add("dead", f"https://127.0.0.1:{dead.getsockname()[1]}")
    add("hanging", f"https://127.0.0.1:{hanging.getsockname()[1]}")
    return add


@pytest.fixture
def deploy(contexts, kubectl, write):
    """Writes m.yaml and applies it to both clusters."""

    def call(*objects):
        for context in ("prod-east", "prod-west"):
            kubectl("--context", context, "apply", "--validate=false", "-f", write("m.yaml", stream(*objects)))

    return call


@pytest.fixture
def edit(contexts, kubectl):
    """Edits a ConfigMap's data by hand."""

    def call(context, name, **data):
        kubectl("--context", context, "patch", "configmap", name, "-p", json.dumps({"data": data}))

    return call


@pytest.fixture
def diff(contexts, in_process):
    """Runs `kubedrift diff -f m.yaml ARGS` in this process."""
    return lambda *args: in_process("diff", "-f", "m.yaml", *args)
