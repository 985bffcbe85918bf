"""Manifests that the tests of `kubedrift diff` share."""

import json

API = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: {app: shop}
spec:
  replicas: 0
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: api:1
          env:
            - {name: A, value: a}
            - {name: B, value: b}
"""
DENY = "kubedrift.test/deny"


def stream(*objects):
    """One line an object, so that the nth starts on line 2n - 1."""
    text = "\n---\n".join(item if isinstance(item, str) else json.dumps(item) for item in objects) + "\n"
    # Older kubectls take a file that starts with a brace for JSON, and stumble on the separator.
    return f"!!map {text}" if len(objects) > 1 and text.startswith("{") else text


def thing(kind, name, api_version="v1", metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def config_map(name, data=None, **metadata):
    return thing("ConfigMap", name, metadata=metadata, data=data or {"key": "value"})


def pod_patch(**spec):
    return json.dumps({"spec": {"template": {"spec": spec}}})


def definition(group, versions):
    """A CRD of the kind Widget. `versions` gives the properties of `spec` in each; the first is stored."""
    served = [
        {
            "name": name,
            "served": True,
            "storage": index == 0,
            "schema": {
                "openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
            },
        }
        for index, (name, fields) in enumerate(versions.items())
    ]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": served}
    return thing("CustomResourceDefinition", f"widgets.{group}", "apiextensions.k8s.io/v1", spec=spec)


def widget(group, version="v1", **spec):
    return thing("Widget", "one", f"{group}/{version}", spec=spec)
