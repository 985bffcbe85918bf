"""Tables of the live fields that are kept though the manifest omits them, whichever field manager owns them."""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from kubedrift.knowledge.kinds import SECRET
from kubedrift.knowledge.managers import row_for
from kubedrift.objects import GroupKind, Object, annotations_of, dig


class Facts(NamedTuple):
    """The input of a condition: the manifest, the live object, and one live field with its field managers."""

    manifest: Object
    live: Object
    name: str  # This is the last step of the field's path, or empty for a list item.
    value: Any
    managers: frozenset[str]


Condition = Callable[[Facts], bool]


def _always(_: Facts) -> bool:
    return True


class KeptField(NamedTuple):
    """A rule that keeps the live field at `path` if the condition `when` holds."""

    path: str  # The path is written as in an ignore rule, and covers everything below it.
    reason: Literal["lifecycle", "allocation", "admission", "controller"] = "allocation"
    when: Condition = _always
    # If True, the server generates the value for each new object, so the value from a dry run means nothing.
    generated: bool = False


# A stamp is a label or annotation that a tool adds to what it deploys; data/managers.tsv lists them. They are
# recognized in any map that has one of these names, whether in metadata, a template or a selector.
STAMP_HOLDERS = frozenset({"labels", "annotations", "matchLabels", "selector"})

# Old manifests have a line break as the placeholder for a CA bundle, since servers once refused an empty one.
BLANK_SPELLINGS = frozenset({("caBundle", "Cg=="), ("caBundle", "XG4="), ("caBundle", "DQo=")})

# The value of `app.kubernetes.io/managed-by` that a tool sets, and an annotation that shows it did deploy the object.
_MANAGED_BY = {
    "Helm": "meta.helm.sh/release-name",
    "spinnaker": "moniker.spinnaker.io/application",
    "configmanagement.gke.io": "configmanagement.gke.io/managed",
}


def _set_by_named_tool(facts: Facts) -> bool:
    """Tells whether the tool that a `managed-by` label names did deploy the object."""
    if annotation := _MANAGED_BY.get(str(facts.value)):
        return bool(annotations_of(facts.live).get(annotation))
    return facts.value in ("pulumi", "tilt") and any(name.startswith(facts.value) for name in facts.managers)


def _is_argo_tracking_label(facts: Facts) -> bool:
    """Tells whether Argo CD wrote the `instance` label to track the object. If it tracks by annotation, it does not."""
    rows = map(row_for, facts.managers)
    if not any(row.program == "Argo CD" and row.manager_class == "deploy" for row in rows):
        return False
    tracking_id = annotations_of(facts.live).get("argocd.argoproj.io/tracking-id")
    return not tracking_id or str(tracking_id).partition(":")[0][:63] == facts.value


def _is_spinnaker_application(facts: Facts) -> bool:
    return bool(annotations_of(facts.live).get("moniker.spinnaker.io/application") == facts.value)


# Tools write these labels over whatever the manifest states.
OVERWRITTEN_LABELS: dict[str, Condition] = {
    "app.kubernetes.io/managed-by": lambda facts: facts.value != "spinnaker" and _set_by_named_tool(facts),
    "app.kubernetes.io/instance": _is_argo_tracking_label,
}
# The source for each of these tools writes those labels itself, so there a difference in one is real.
STAMPED_BY_SOURCE = frozenset({"Argo CD"})

# Manifests set these labels too, so each is a stamp only if its condition holds, and only in `metadata.labels`.
SHARED_STAMPS: dict[str, Condition] = {
    "app.kubernetes.io/managed-by": _set_by_named_tool,
    "app.kubernetes.io/instance": _is_argo_tracking_label,
    "app.kubernetes.io/name": _is_spinnaker_application,
}


def _no_known_manager(facts: Facts) -> bool:
    """Tells whether the field has no owner, other than placeholders such as `before-first-apply`."""
    return all("placeholder" in row_for(name).traits for name in facts.managers)


def _is_generated_secret(facts: Facts) -> bool:
    """Tells whether an item names a Secret that Kubernetes or OpenShift generated for this ServiceAccount."""
    pattern = rf"{re.escape(facts.live['metadata']['name'])}-(?:token|dockercfg)-[a-z0-9]{{5}}"
    return _no_known_manager(facts) and re.fullmatch(pattern, str(dig(facts.value, "name"))) is not None


def _service_type(facts: Facts) -> Any:
    return dig(facts.manifest, "spec", "type")


def _has_cluster_ip(facts: Facts) -> bool:
    return bool(_service_type(facts) != "ExternalName")


def _keeps_cluster_ip(facts: Facts) -> bool:
    """Tells whether a Service's live clusterIP is the one in the manifest or, if that has none, was allocated.

    The value `None` is never allocated: it means that somebody asked for a headless Service.
    """
    live, stated = (dig(body, "spec", "clusterIP") for body in (facts.live, facts.manifest))
    return _has_cluster_ip(facts) and (stated == live if stated else live != "None")


def _has_node_ports(facts: Facts) -> bool:
    return _service_type(facts) in ("NodePort", "LoadBalancer")


def _has_health_check_port(facts: Facts) -> bool:
    local = dig(facts.manifest, "spec", "externalTrafficPolicy") == "Local"
    return bool(local and _service_type(facts) == "LoadBalancer")


def _selector_is_generated(facts: Facts) -> bool:
    return not dig(facts.manifest, "spec", "manualSelector")


def _copied_from_template(facts: Facts) -> bool:
    """Tells whether a Job's label came from its pod template. The server copies them all to a Job without labels."""
    template = dig(facts.live, "spec", "template", "metadata", "labels") or {}
    if template.get(facts.name) != facts.value:
        return False
    copied_whole = template.items() <= facts.live["metadata"]["labels"].items()
    return copied_whole or not dig(facts.manifest, "metadata", "labels")


def _is_token_secret(facts: Facts) -> bool:
    return facts.live.get("type") == "kubernetes.io/service-account-token"


_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
_TOKEN_MOUNT = "volumeMounts[mountPath=/var/run/secrets/kubernetes.io/serviceaccount]"
_VOLUME_ANNOTATIONS = tuple(
    KeptField(f'metadata.annotations["{name}"]')
    for name in (
        "pv.kubernetes.io/*",
        "volume.kubernetes.io/*",
        "volume.beta.kubernetes.io/storage-provisioner",
    )
)

FOR_EVERY_KIND = (
    KeptField("metadata.finalizers", "lifecycle"),
    KeptField("metadata.ownerReferences", "lifecycle"),
    KeptField("metadata.generateName", "lifecycle"),
    # CA injectors write this field. A `caBundle` outside `clientConfig` may be an ordinary setting or a data key.
    KeptField("**.clientConfig.caBundle"),
)

BY_KIND: dict[GroupKind, tuple[KeptField, ...]] = {
    ("", "Namespace"): (KeptField("spec.finalizers", "lifecycle"),),
    ("", "Service"): (
        KeptField("spec.clusterIP", when=_keeps_cluster_ip, generated=True),
        KeptField("spec.clusterIPs", when=_keeps_cluster_ip, generated=True),
        KeptField("spec.ipFamilies", when=_has_cluster_ip),
        KeptField("spec.ipFamilyPolicy", when=lambda facts: _has_cluster_ip(facts) and _no_known_manager(facts)),
        KeptField("spec.ports[*].nodePort", when=_has_node_ports, generated=True),
        KeptField("spec.healthCheckNodePort", when=_has_health_check_port, generated=True),
    ),
    ("", "ServiceAccount"): (
        KeptField("secrets[*]", "controller", _is_generated_secret),
        KeptField("imagePullSecrets[*]", "controller", _is_generated_secret),
        KeptField('metadata.annotations["openshift.io/internal-registry-pull-secret-ref"]', "controller"),
    ),
    ("", "PersistentVolume"): (KeptField("spec.claimRef"), *_VOLUME_ANNOTATIONS),
    ("", "PersistentVolumeClaim"): (
        KeptField("spec.volumeName", generated=True),
        KeptField("spec.storageClassName", "admission", _no_known_manager),
        *(rule._replace(generated=True) for rule in _VOLUME_ANNOTATIONS),
    ),
    ("", "Pod"): (
        KeptField("spec.nodeName", generated=True),
        KeptField("spec.ephemeralContainers", "lifecycle", generated=True),
        KeptField("spec.serviceAccountName", "admission", lambda facts: facts.value == "default"),
        KeptField("spec.priority", "admission"),
        KeptField("spec.preemptionPolicy", "admission", _no_known_manager),
        KeptField("spec.volumes[name=kube-api-access-*]", "admission", generated=True),
        KeptField(f"spec.containers[*].{_TOKEN_MOUNT}", "admission", _no_known_manager, generated=True),
        KeptField(f"spec.initContainers[*].{_TOKEN_MOUNT}", "admission", _no_known_manager, generated=True),
    ),
    SECRET: (
        KeptField("data.token", "controller", _is_token_secret),
        KeptField("data.namespace", "controller", _is_token_secret),
        KeptField('data["ca.crt"]', "controller", _is_token_secret),
        KeptField('metadata.annotations["kubernetes.io/service-account.uid"]', "controller", _is_token_secret),
    ),
    ("apiregistration.k8s.io", "APIService"): (KeptField("spec.caBundle"),),
    # Argo CD keeps a running sync here, also one that a person started in its web page.
    ("argoproj.io", "Application"): (KeptField("operation", "lifecycle"),),
    ("batch", "Job"): (
        KeptField("spec.selector", when=_selector_is_generated, generated=True),
        *(
            KeptField(f'{holder}.labels["{label}"]', when=_selector_is_generated, generated=True)
            for holder in ("metadata", "spec.template.metadata")
            for label in _JOB_LABELS
        ),
        KeptField("metadata.labels.*", when=_copied_from_template),
        KeptField('metadata.annotations["batch.kubernetes.io/job-tracking"]'),
    ),
    ("rbac.authorization.k8s.io", "ClusterRole"): (
        KeptField("rules", "controller", lambda facts: bool(facts.manifest.get("aggregationRule"))),
    ),
}


def _default_family_policy(manifest: Object) -> str | None:
    """Returns the `ipFamilyPolicy` that the server would give a new Service."""
    spec = manifest.get("spec") or {}
    if spec.get("type") == "ExternalName":
        return None
    return "RequireDualStack" if spec.get("clusterIP") == "None" and not spec.get("selector") else "SingleStack"


# If an update omits one of these fields, the server keeps the live value. To reset one, the target must state the
# default, which the function returns.
STICKY_FIELDS: dict[tuple[str, str], Callable[[Object], Any]] = {
    ("io.k8s.api.core.v1.ServiceSpec", "ipFamilyPolicy"): _default_family_policy,
}
