"""Real admission policies for the shared control plane."""

import pytest

from tests.diff.samples import DENY, thing
from tests.support.versions import need
from tests.support.waiting import until

ADMISSION = "/apis/admissionregistration.k8s.io/v1"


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
