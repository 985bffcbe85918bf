"""The commands in this process, and quick hands on the cluster."""

import sys

import pytest

from tests.diff.conftest import deploy, diff, install, user_who_may  # noqa: F401
from tests.diff.samples import stream, thing
from tests.support.relays import Gateway

CLUSTER_SCOPED = ("Namespace", "PersistentVolume", "CustomResourceDefinition", "ClusterRole")


class Objects:
    """Reads and writes objects as admin. Each method takes a manifest, for its kind and name."""

    def __init__(self, plane, namespace):
        self._plane, self._namespace = plane, namespace

    def _collection(self, body):
        root = "/apis/" if "/" in body["apiVersion"] else "/api/"
        place = f"/namespaces/{body['metadata'].get('namespace', self._namespace)}"
        plural = body["kind"].lower().removesuffix("s") + "s"
        return f"{root}{body['apiVersion']}{'' if body['kind'] in CLUSTER_SCOPED else place}/{plural}"

    def _path(self, body):
        return f"{self._collection(body)}/{body['metadata']['name']}"

    def get(self, body):
        try:
            return self._plane.request("GET", self._path(body))
        except RuntimeError as error:
            if ": 404 " not in str(error):
                raise
            return None

    def exists(self, body):
        return (live := self.get(body)) is not None and "deletionTimestamp" not in live["metadata"]

    def uid(self, body):
        return self.get(body)["metadata"]["uid"]

    def version(self, body):
        return self.get(body)["metadata"]["resourceVersion"]

    def managers(self, body):
        return {entry["manager"] for entry in self.get(body)["metadata"]["managedFields"]}

    def list(self, kind, api_version="v1"):
        collection = self._collection({"apiVersion": api_version, "kind": kind, "metadata": {}})
        return self._plane.request("GET", collection)["items"]

    def create(self, body, by="kubectl-create"):
        return self._plane.request("POST", f"{self._collection(body)}?fieldManager={by}", body)

    def delete(self, body):
        self._plane.request("DELETE", self._path(body))

    def edit(self, body, change, by="kubectl-edit", subresource=""):
        while True:
            change(live := self.get(body))
            try:
                return self._plane.request("PUT", f"{self._path(body)}{subresource}?fieldManager={by}", live)
            except RuntimeError as error:
                if ": 409 " not in str(error):
                    raise


class Keyboard:
    """Says yes, after something has happened while the question was open."""

    def __init__(self, meanwhile):
        self._meanwhile = meanwhile

    def isatty(self):
        return True

    def readline(self):
        self._meanwhile()
        return "y\n"


@pytest.fixture
def live(control_plane, namespace):
    return Objects(control_plane, namespace)


class LateNamespace:
    """A Namespace that somebody else creates after an apply has planned to."""

    def __init__(self, plane, kubectl, name):
        self._plane, self._kubectl, self._name = plane, kubectl, name
        self.namespace = thing("Namespace", name)

    def account(self, name="default"):
        return thing("ServiceAccount", name, metadata={"namespace": self._name}, automountServiceAccountToken=False)

    def create(self):
        self._plane.request("POST", "/api/v1/namespaces", self.namespace)
        self._plane.wait_for(f"/api/v1/namespaces/{self._name}/serviceaccounts/default")

    def write_account(self, name, by, **fields):
        """Applies server-side, since an update of an object with no managedFields records no manager."""
        body = thing("ServiceAccount", name, metadata={"namespace": self._name}, **fields)
        self._kubectl("apply", "--server-side", f"--field-manager={by}", "-f-", stdin=stream(body))


@pytest.fixture
def late(control_plane, kubectl, namespace):
    return LateNamespace(control_plane, kubectl, f"{namespace}-new")


@pytest.fixture(autouse=True)
def backups(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEDRIFT_BACKUP_DIR", str(tmp_path / "backups"))
    return tmp_path / "backups"


@pytest.fixture
def command(in_process, monkeypatch):
    """Runs `kubedrift ARGS`, and checks its exit status. `meanwhile` runs between the plan and the consent."""

    def call(*args, exits=0, meanwhile=None):
        with monkeypatch.context() as patch:
            if meanwhile:
                patch.setattr(sys, "stdin", Keyboard(meanwhile))
            result = in_process(*args, *(() if meanwhile else ("--yes",)))
        assert result.returncode == exits, result.output
        return result

    return call


@pytest.fixture
def apply(command, write):
    """`of` gives the objects of m.yaml; without it the file stays as it is."""

    def call(*args, of=None, **options):
        if of is not None:
            write("m.yaml", stream(*of))
        return command("apply", "-f", "m.yaml", *args, **options)

    return call


@pytest.fixture
def undo(command):
    return lambda *args, **options: command("undo", *args, **options)


class Wiretap(Gateway):
    @property
    def flags(self):
        return f"--server=https://{self.address}/prefix", f"--certificate-authority={self.ca_file}"

    @property
    def writes(self):
        return [request for request in self.seen if not request.startswith("GET") and "dryRun" not in request]


@pytest.fixture
def wire(control_plane, tmp_path):
    with Wiretap(control_plane, tmp_path) as relay:
        yield relay
