import json
from contextlib import ExitStack

import pytest

from kubedrift.cluster import client
from kubedrift.cluster.connection import Connection
from kubedrift.cluster.live import connect
from tests.support.relays import Gateway


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)


@pytest.fixture
def kubeconfig(control_plane, write):
    """Writes a kubeconfig for the real server. A cluster field that is None is left out."""

    def call(user, cluster=None, name="config"):
        fields = {
            "server": control_plane.server,
            "certificate-authority": str(control_plane.ca_file),
            **(cluster or {}),
        }
        config = {
            "current-context": "main",
            "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main"}}],
            "clusters": [{"name": "main", "cluster": {k: v for k, v in fields.items() if v is not None}}],
            "users": [{"name": "main", "user": user}],
        }
        return write(name, json.dumps(config))

    return call


@pytest.fixture
def gateway(control_plane, tmp_path):
    with Gateway(control_plane, tmp_path) as relay:
        yield relay


@pytest.fixture
def open_cluster(control_plane, gateway, tmp_path):
    """Connects through the gateway, as admin unless told otherwise, with a cache of the test's own."""
    settings = {
        "server": f"https://{gateway.address}/prefix/",
        "certificate_authority": gateway.ca_file,
        "token": control_plane.admin_token,
        "cache_dir": tmp_path / "cache",
    }
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(connect(Connection(**settings | changes)))


@pytest.fixture
def cluster(open_cluster):
    return open_cluster()
