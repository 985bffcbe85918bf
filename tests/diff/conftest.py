"""The command in this process, and the things in a cluster that it meets: roles and definitions."""

import pytest

from tests.diff.samples import stream
from tests.support.waiting import until

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


@pytest.fixture
def diff(in_process, write):
    """Runs `kubedrift diff ARGS` in tmp_path. `of` gives the objects of m.yaml; without it the file stays as it is."""

    def call(*args, of=None):
        if of is not None:
            write("m.yaml", stream(*of))
        return in_process("diff", *(() if "-f" in args else ("-f", "m.yaml")), *args)

    return call


@pytest.fixture
def deploy(kubectl, write):
    """Writes m.yaml and applies it."""
    return lambda *objects: kubectl("apply", "--validate=false", "-f", write("m.yaml", stream(*objects)))


@pytest.fixture
def install(control_plane):
    """Creates a CRD, and waits until its schemas are published."""

    def call(crd):
        control_plane.request("POST", f"{DEFINITIONS}?fieldManager=kubectl-create", crd)
        for version in crd["spec"]["versions"]:
            for root in ("/apis", "/openapi/v3/apis"):
                control_plane.wait_for(f"{root}/{crd['spec']['group']}/{version['name']}")

    return call


@pytest.fixture
def user_who_may(control_plane, namespace):
    """Grants verbs on resources in this namespace alone. Returns the flag that acts as that user."""

    def call(verbs, resources):
        user, roles = f"user-{namespace}", f"{RBAC}/namespaces/{namespace}"
        rule = {"apiGroups": ["*"], "resources": resources, "verbs": verbs}
        control_plane.request("POST", f"{roles}/roles", {"metadata": {"name": user}, "rules": [rule]})
        binding = {"roleRef": {"kind": "Role", "name": user}, "subjects": [{"kind": "User", "name": user}]}
        control_plane.request("POST", f"{roles}/rolebindings", {"metadata": {"name": user}, **binding})
        asked = {"user": user, "resourceAttributes": {"namespace": namespace, "verb": "get", "resource": resources[0]}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        until(lambda: control_plane.request("POST", reviews, {"spec": asked})["status"]["allowed"])
        return f"--as={user}"

    return call
