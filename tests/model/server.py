"""The real API server as the model's judge."""

import copy
import json
from functools import cache

from kubedrift.cluster.schemas import builtin_schema
from kubedrift.fields.paths import item_keys
from kubedrift.fields.schema import Schema, compact

SERVER_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"


class Rejected(Exception):
    def __init__(self, status):
        super().__init__(status["message"])
        self.reason = status.get("reason")
        self.causes = status.get("details", {}).get("causes", [])


class Server:
    def __init__(self, plane):
        self.plane = plane
        self.minor = plane.minor
        self._document = cache(self._read_document)
        self._resources = cache(self._read_resources)
        self.schema = cache(self._read_schema)

    def new_namespace(self, name):
        self.plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self.plane.request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        return name

    def resource(self, body):
        return self._resources(body["apiVersion"]).get(body["kind"])

    def create(self, body, dry_run=True, query=""):
        return self._send("POST", self.url(body), body, dry_run, query)

    def replace(self, body, live, dry_run=True):
        body = {**body, "metadata": {**body["metadata"], "resourceVersion": live["metadata"]["resourceVersion"]}}
        return self._send("PUT", f"{self.url(live)}/{live['metadata']['name']}", body, dry_run)

    def get(self, body):
        return self.plane.request("GET", f"{self.url(body)}/{body['metadata']['name']}")

    def url(self, body):
        resource = self.resource(body)
        scope = f"/namespaces/{body['metadata']['namespace']}" if resource["namespaced"] else ""
        return f"{prefix(body['apiVersion'])}{scope}/{resource['name']}"

    def _send(self, method, url, body, dry_run, query=""):
        try:
            return self.plane.request(method, f"{url}?{query}{'&dryRun=All' if dry_run else ''}", body)
        except RuntimeError as error:
            raise Rejected(json.loads(str(error)[str(error).index("{") :])) from None

    def _read_resources(self, api_version):
        try:
            resources = self.plane.request("GET", prefix(api_version))["resources"]
        except RuntimeError:
            return {}
        return {resource["kind"]: resource for resource in resources if "/" not in resource["name"]}

    def _read_document(self, api_version):
        schemas = self.plane.request("GET", f"/openapi/v3{prefix(api_version)}")["components"]["schemas"]
        definitions = {name: compact(node) for name, node in schemas.items()}
        for name, node in schemas.items():
            for field, published in node.get("properties", {}).items():
                if "enum" in published:  # The model has no use for these, but the generator has.
                    definitions[name]["properties"][field]["enum"] = published["enum"]
        return definitions

    def _read_schema(self, api_version, kind):
        if prefix(api_version)[1:] not in self.plane.request("GET", "/openapi/v3")["paths"]:
            return builtin_schema(api_version, kind)  # Old servers publish none for APIService.
        definitions = self._document(api_version)
        group, _, version = api_version.rpartition("/")
        gvk = {"group": group, "version": version, "kind": kind}
        name = next(
            name for name, node in definitions.items() if gvk in node.get("x-kubernetes-group-version-kind", ())
        )
        return Schema({"$ref": name}, definitions)


def prefix(api_version):
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def content(stored):
    """An object without its status and what the server counts or stamps."""
    body = _without_null_timestamps({field: value for field, value in stored.items() if field != "status"})
    body["metadata"] = {field: value for field, value in body["metadata"].items() if field not in SERVER_METADATA}
    _drop_items(body["metadata"], "annotations", lambda key: key == TEMPLATE_GENERATION)
    return body


def _without_null_timestamps(value):
    if isinstance(value, dict):
        return {
            key: _without_null_timestamps(item)
            for key, item in value.items()
            if (key, item) != ("creationTimestamp", None)
        }
    return [_without_null_timestamps(item) for item in value] if isinstance(value, list) else value


def without_generated(stored, modelled, live=None):
    """Takes from the server's answer what it made up in this write, and the model therefore leaves out."""
    stored = copy.deepcopy(stored)
    spec, kind = stored.get("spec", {}), stored["kind"]
    if kind == "Service":
        _drop_allocations(spec, modelled["spec"], (live or {}).get("spec", {}))
    if live is not None:
        return stored
    _drop_items(stored["metadata"], "finalizers", lambda name: name.endswith("-protection") or "service-cidr" in name)
    if kind == "Node":
        _drop_items(spec, "taints", lambda taint: taint["key"] == "node.kubernetes.io/not-ready")
    if kind == "Pod":
        _drop_items(spec, "volumes", lambda volume: volume["name"].startswith("kube-api-access-"))
        for container in spec["containers"] + spec.get("initContainers", []):
            _drop_items(container, "volumeMounts", lambda mount: mount["name"].startswith("kube-api-access-"))
    _drop_items(stored["metadata"], "annotations", lambda key: key == "batch.kubernetes.io/job-tracking")
    if kind == "Job" and not spec.get("manualSelector"):
        for parent in (stored["metadata"], spec["template"]["metadata"]):
            _drop_items(parent, "labels", lambda key: key.endswith(("controller-uid", "job-name")))
        _drop_items(spec["selector"], "matchLabels", lambda key: key.endswith("controller-uid"))
        if "selector" not in modelled["spec"]:
            assert spec.pop("selector") == {}
    return stored


def _drop_allocations(spec, modelled, before):
    for field in ("clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort"):
        if field not in modelled and field not in before:
            spec.pop(field, None)
    held = {(port.get("name"), port.get("nodePort")) for port in before.get("ports", ())}
    for port, modelled_port in zip(spec.get("ports", ()), modelled.get("ports", ()), strict=True):
        if "nodePort" not in modelled_port and (port.get("name"), port.get("nodePort")) not in held:
            port.pop("nodePort", None)


def _drop_items(parent, field, is_generated):
    items = parent.pop(field, ())
    if kept := [item for item in items if not is_generated(item)]:
        parent[field] = {key: items[key] for key in kept} if isinstance(items, dict) else kept


MISSING = "(absent)"


def differences(one, other, schema, path=()):
    """Path to the two values, wherever they differ. False is not 0, and null is not absence."""
    if isinstance(one, list) and isinstance(other, list) and (schema.keys or len(one) == len(other)):
        names = [item_keys(items, schema) if schema.keys else range(len(items)) for items in (one, other)]
        if list(names[0]) == list(names[1]) or set(names[0]) != set(names[1]):
            one, other = dict(zip(names[0], one, strict=True)), dict(zip(names[1], other, strict=True))
    if isinstance(one, dict) and isinstance(other, dict):
        found = {}
        for step in {**one, **other}:
            child = schema.child(step) if isinstance(step, str) else schema.items
            found |= differences(one.get(step, MISSING), other.get(step, MISSING), child, (*path, step))
        return found
    same = one == other and isinstance(one, bool) == isinstance(other, bool)
    return {} if same else {path: (one, other)}
