"""Learn from a real API server how it stores each field of the built-in kinds, and merge that into the model's data.

    K8S_VERSION=1.34.3 python -m scripts.probe

Validation would reject the nearly empty objects that isolate a default. So each is written straight into the etcd of a
throwaway control plane and read back through the API server, which decodes, defaults and prints it without validating.
"""

import json
import re
from base64 import b64encode
from collections import Counter, defaultdict, deque

import urllib3

from kubedrift.fields.schema import Schema, compact
from kubedrift.knowledge.builtin import GATED, KEEPS_ZERO, ROUNDS, short_name
from scripts.probe_data import save_fields, save_schemas
from tests.support.control_plane import ControlPlane

NAME = "v1.probe"  # The aggregator crashes on an APIService with no dot in its name.
ZERO = {"string": "", "integer": 0, "number": 0, "boolean": False, "int-or-string": 0, "quantity": "0"}
NOT_PROBED_AT_ROOT = ("apiVersion", "kind", "metadata", "status")
ETCD_FOLDERS = {
    "apiservices": "apiregistration.k8s.io/apiservices",
    "customresourcedefinitions": "apiextensions.k8s.io/customresourcedefinitions",
    "endpoints": "services/endpoints",
    "ingresses": "ingress",
    "nodes": "minions",
    "replicationcontrollers": "controllers",
    "services": "services/specs",
}
SERVER_FLAGS = [
    "--watch-cache=false",  # A read must see the write before it.
    "--enable-priority-and-fairness=false",  # Keeps invalid priority levels from taking effect.
]
# What a parent needs for the server to keep this field at all.
SIBLINGS = {"sessionAffinityConfig": {"sessionAffinity": "ClientIP"}}
# What a struct must hold for the server to keep it, by the end of its path.
BALLAST = {("conversion", "webhook"): {"conversionReviewVersions": ["v1"]}}
# OpenAPI marks a field that is off by default only in its prose.
ALPHA = r"\(alpha\)|\balpha[- ](level|field|feature|type)|\b(is|in) alpha\b|\balpha, gated"
DISABLED_GATE = r'kubernetes_feature_enabled\{name="(\w+)".*\} 0'


class ProbedPlane(ControlPlane):
    def _spawn(self, name, *flags):
        super()._spawn(name, *flags, *(SERVER_FLAGS if name == "kube-apiserver" else []))

    def disabled_gates(self):
        """Patterns for their names. Releases before 1.26 do not publish them, so there any gate may be off."""
        metrics = self._http.request("GET", f"{self.server}/metrics").data.decode()
        return re.findall(DISABLED_GATE, metrics) or ["feature[- ](gate|flag)"]

    def read_back(self, kind, body):
        name, namespace = NAME, "default" if kind["namespaced"] else ""
        metadata = {"name": name, "namespace": namespace}
        body = {**body, "apiVersion": kind["apiVersion"], "kind": kind["kind"], "metadata": metadata}
        key = "/".join(filter(None, ["/registry", ETCD_FOLDERS.get(kind["plural"], kind["plural"]), namespace, name]))
        pair = {"key": b64encode(key.encode()).decode(), "value": b64encode(json.dumps(body).encode()).decode()}
        urllib3.request("POST", f"{self._etcd}/v3/kv/put", json=pair)
        scope = f"/namespaces/{namespace}" if namespace else ""
        try:
            return self.request("GET", f"{kind['prefix']}{scope}/{kind['plural']}/{name}")
        except urllib3.exceptions.HTTPError:
            raise SystemExit(f"the server fell over at {body}\n{self._daemons['kube-apiserver'].log_tail()}") from None


def stored_kinds(plane):
    """Each kind that can be written and read back, and the OpenAPI definitions of them all."""
    kinds, definitions = [], {}
    for path in sorted(plane.request("GET", "/openapi/v3")["paths"]):
        if not re.fullmatch(r"api/v1|apis/[^/]+/[^/]+", path):
            continue
        schemas = plane.request("GET", f"/openapi/v3/{path}")["components"]["schemas"]
        definitions.update(schemas)
        api_version = path.partition("/")[2]
        group, _, version = api_version.rpartition("/")
        for resource in plane.request("GET", f"/{path}")["resources"]:
            if "/" in resource["name"] or not {"get", "update"} <= set(resource["verbs"]):
                continue
            gvk = {"group": group, "version": version, "kind": resource["kind"]}
            name = next(
                name for name, node in schemas.items() if gvk in node.get("x-kubernetes-group-version-kind", ())
            )
            where = {"apiVersion": api_version, "prefix": f"/{path}", "plural": resource["name"], "definition": name}
            kinds.append(where | {key: resource[key] for key in ("kind", "namespaced", "verbs")})
    return kinds, definitions


def structs_of(root):
    """Each struct type inside a kind, with the shortest path to it."""
    found, queue = {}, deque([(root, ())])
    while queue:
        schema, path = queue.popleft()
        if schema.type == "array":
            queue.append((schema.items, (*path, 0)))
        elif schema.values is not None:
            queue.append((schema.values, (*path, "probe")))
        elif schema.fields and schema.name not in found:
            found[schema.name] = schema, path
            fields = schema.fields.items()
            queue.extend((field, (*path, name)) for name, field in fields if path or name not in NOT_PROBED_AT_ROOT)
    return found.values()


def stored_at(plane, kind, path, value):
    """What the server makes of `value` at `path` in an otherwise empty object; None if it drops it."""
    value = {**BALLAST.get(path[-2:], {}), **value}
    for step in reversed(path):
        value = [value] if step == 0 else {step: value, **SIBLINGS.get(step, {})}
    stored = plane.read_back(kind, value)
    try:
        for step in path:
            stored = stored[step]
    except (LookupError, TypeError):
        return None
    return stored


def without_null_timestamps(value):
    if isinstance(value, dict):
        return {key: without_null_timestamps(item) for key, item in value.items() if key != "creationTimestamp"}
    return value


def trial_value(schema):
    if schema.values is not None and schema.values.type == "quantity":
        return {"cpu": "0.0001"}
    return None if schema.node.get("format") == "date-time" else ZERO.get(schema.type)


def gated_fields(plane, published):
    """Each type and field whose description calls it alpha or names a gate that is off."""
    pattern = re.compile("|".join([f"(?i:{ALPHA})", *(rf"\b{gate}\b" for gate in plane.disabled_gates())]))
    return {
        (type_name, name)
        for type_name, node in published.items()
        for name, field in node.get("properties", {}).items()
        if pattern.search(field.get("description", ""))
    }


def probe_kind(plane, kind, root, gated):
    """Type to field to `[flags]` or `[flags, default]`."""
    structs = list(structs_of(root))
    blanks = {schema.name: without_null_timestamps(stored_at(plane, kind, path, {})) for schema, path in structs}
    blanks[root.name] = {name: value for name, value in blanks[root.name].items() if name not in NOT_PROBED_AT_ROOT}
    types = {}
    for schema, path in structs:
        blank = blanks[schema.name]
        if blank is None:
            print(f"  {kind['kind']} drops an empty {short_name(schema.name)}: it stays unknown")
            continue
        trial = {name: value for name, field in schema.fields.items() if (value := trial_value(field)) is not None}
        stored = stored_at(plane, kind, path, trial) or {}
        types[short_name(schema.name)] = fields = {}
        for name, field in schema.fields.items():
            flags = flags_of(field, trial.get(name), stored.get(name), blank.get(name))
            flags += GATED if (schema.name, name) in gated else ""
            fields[name] = [flags]
            is_clock = field.node.get("format") == "date-time" and blank.get(name)
            if name in blank and not is_clock and name not in BALLAST.get(path[-2:], ()):
                # A struct's own defaults are recorded with its type.
                is_blank_struct = field.fields and blank[name] is not None and blank[name] == blanks.get(field.name)
                fields[name].append({} if is_blank_struct else blank[name])
    return types


def flags_of(schema, sent, stored, default):
    if isinstance(sent, dict):
        return ROUNDS if stored == {"cpu": "1m"} else ""
    if schema.type == "int-or-string" and default == 0:
        return ""  # Always printed, so its zero is no value.
    return KEEPS_ZERO if sent is not None and stored == sent else ""


def by_type(by_kind):
    """The commonest behaviour of each field under its type, and any other under "TYPE in KIND"."""
    seen = defaultdict(dict)
    for kind, types in by_kind:
        for type_name, fields in types.items():
            for name, behaviour in fields.items():
                seen[type_name, name][kind] = json.dumps(behaviour, sort_keys=True)
    result = defaultdict(dict)
    for (type_name, name), behaviours in seen.items():
        counts = Counter(behaviours.values())
        usual = min(counts, key=lambda text, counts=counts: (-counts[text], len(text)))
        result[type_name][name] = json.loads(usual)
        for kind, behaviour in behaviours.items():
            if behaviour != usual:
                result[f"{type_name} in {kind}"][name] = json.loads(behaviour)
    return result


def main():
    with ProbedPlane(controllers=False) as plane:
        kinds, published = stored_kinds(plane)
        gated = gated_fields(plane, published)
        definitions = {name: compact(node) for name, node in published.items()}
        by_kind = [
            (kind["kind"], probe_kind(plane, kind, Schema({"$ref": kind["definition"]}, definitions), gated))
            for kind in kinds
        ]
    save_schemas(plane.minor, kinds, definitions)
    save_fields(plane.minor, by_type(by_kind))
    print(f"probed {len(kinds)} kinds of Kubernetes 1.{plane.minor}")


if __name__ == "__main__":
    main()
