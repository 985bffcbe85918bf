import gzip
import json
from base64 import b64encode
from copy import deepcopy

import pytest

from tests.diff.conftest import deploy, install, user_who_may  # noqa: F401
from tests.diff.samples import stream, thing


@pytest.fixture
def scan(in_process):
    """Runs `kubedrift scan -o json ARGS` in tmp_path."""
    return lambda *args: in_process("scan", "-o", "json", *args)


@pytest.fixture
def put(control_plane, namespace):
    """Creates an object as a field manager would."""

    def call(body, manager):
        root = "/api" if body["apiVersion"] == "v1" else "/apis"
        place = f"namespaces/{body['metadata'].get('namespace', namespace)}/{body['kind'].lower()}s"
        control_plane.request("POST", f"{root}/{body['apiVersion']}/{place}?fieldManager={manager}", body)

    return call


@pytest.fixture
def elsewhere(control_plane, namespace):
    """A second namespace."""
    control_plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": f"{namespace}-system"}})
    return f"{namespace}-system"


@pytest.fixture
def release(put, namespace):
    """Stores a revision of the Helm release `web`, after creating the objects among `written` as Helm would."""

    def call(objects, *, written=None, name="web", number=1, status="deployed", store=namespace, driver="Secret"):
        for body in deepcopy(objects if written is None else written):
            owner = {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
            body["metadata"].setdefault("annotations", {}).update(owner)
            body["metadata"].setdefault("labels", {})["app.kubernetes.io/managed-by"] = "Helm"
            put(body, "helm")
        packed = b64encode(gzip.compress(json.dumps({"namespace": namespace, "manifest": stream(*objects)}).encode()))
        labels = {"owner": "helm", "name": name, "version": str(number), "status": status}
        data = {"release": (b64encode(packed) if driver == "Secret" else packed).decode()}
        metadata = {"namespace": store, "labels": labels}
        put(thing(driver, f"sh.helm.release.v1.{name}.v{number}", metadata=metadata, data=data), "helm")

    return call


def found(done):
    """The paths that differ on each object, or else its status. Objects in sync are left out."""
    return {
        item["name"]: [change["path"] for change in item["changes"]] or item["status"]
        for item in done.report["objects"]
        if item["status"] != "unchanged"
    }
