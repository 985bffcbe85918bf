"""The command in this process, and the things in a cluster that it meets: roles, policies and definitions."""

import time

import pytest

from tests.diff.samples import DENY, stream, thing
from tests.support.versions import need

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


def until(condition):
    """The API server learns of new roles, policies and definitions a moment after it stores them."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the API server never caught up"
        time.sleep(0.05)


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


@pytest.fixture(scope="session")
def policies(control_plane):
    """Admission that answers the label DENY: `Forbidden` and `Invalid` deny with that reason, and `Warn` warns.

    The message is the annotation `says`, or else echoes `data.password`.
    """
    need(control_plane, "ValidatingAdmissionPolicy")
    says = "has(object.metadata.annotations) && 'says' in object.metadata.annotations"
    message = f"{says} ? string(object.metadata.annotations.says) : 'no: ' + string(object.data.password)"
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"]}
    for answer in ("Warn", "Forbidden", "Invalid"):
        name = f"echo-{answer.lower()}"
        validation = {"expression": "false", "messageExpression": message}
        policy = {
            "matchConstraints": {"objectSelector": {"matchLabels": {DENY: answer}}, "resourceRules": [rule]},
            "validations": [validation | ({} if answer == "Warn" else {"reason": answer})],
        }
        binding = {"policyName": name, "validationActions": ["Warn" if answer == "Warn" else "Deny"]}
        for plural, spec in (("validatingadmissionpolicies", policy), ("validatingadmissionpolicybindings", binding)):
            control_plane.request("POST", f"{ADMISSION}/{plural}", {"metadata": {"name": name}, "spec": spec})

    def denies():
        probe = thing("ConfigMap", "probe", metadata={"labels": {DENY: "Invalid"}})
        try:
            control_plane.request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", probe)
        except RuntimeError:
            return True
        return False

    until(denies)
