"""Runs diffs against saved objects, which needs no cluster."""

import json
import os
import subprocess
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from kubedrift.cli.output import FORMATS
from kubedrift.fields.schema import UNKNOWN
from kubedrift.report.summary import render_summary
from tests.support.command import SCRIPTS, TIMEOUT

EXAMPLE = Path(str(files("kubedrift") / "example"))
MANIFESTS, SNAPSHOT = EXAMPLE / "shop.yaml", EXAMPLE / "snapshot.json"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def reports(plan):
    rendered = {name: render(plan, Namespace(show_kept=True)) for name, render in FORMATS.items()}
    return rendered | {"summary": render_summary(plan, colour=False)}


def command(*args, memory_mib=1024, cpu_seconds=30, env=None, **streams):
    """The installed command, which the system ends if it passes a cap."""
    caps = f'ulimit -v {memory_mib * 1024} 2>/dev/null; ulimit -t {cpu_seconds}; exec "$@" {streams.pop("shell", "")}'
    return subprocess.run(
        ["sh", "-c", caps, "sh", SCRIPTS / "kubedrift", *args],
        **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
        # glibc reserves 64 MiB of address space for each thread's arena, which the cap would count as used.
        env={**os.environ, "MALLOC_ARENA_MAX": "1", **(env or {})},
        encoding="utf-8",
        timeout=TIMEOUT,
    )


def field_set(value, schema=UNKNOWN):
    """The FieldsV1 of a manager that wrote all of `value`."""
    if isinstance(value, dict):
        return {f"f:{name}": field_set(item, schema.child(name)) for name, item in value.items()}
    if not isinstance(value, list) or schema.list_type == "atomic":
        return {}
    if not schema.keys:
        return {f"v:{json.dumps(item)}": {} for item in value}
    return {
        "k:" + json.dumps({name: item.get(name) for name in schema.keys}): {".": {}, **field_set(item, schema.items)}
        for item in value
    }


def as_live(body, schema, manager, deployed=None):
    """`body` as a server would hold it after a write by `manager`, and a client-side apply of `deployed`."""
    entry = {"manager": manager, "operation": "Update", "apiVersion": body["apiVersion"], "fieldsType": "FieldsV1"}
    content = {name: value for name, value in body.items() if name not in ("apiVersion", "kind", "metadata")}
    entries = [{**entry, "time": "2026-01-05T03:12:09Z", "fieldsV1": field_set(content, schema)}]
    metadata = {**body["metadata"], "uid": "1", "resourceVersion": "1", "managedFields": entries}
    if deployed:
        metadata["annotations"] = {**metadata.get("annotations", {}), LAST_APPLIED: json.dumps(deployed)}
    return {**body, "metadata": metadata}


def definition(spec):
    """The CRD of the kind Widget, with this schema for its spec."""
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def widget(spec):
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a", "namespace": "b"}, "spec": spec}


def save(path, *documents):
    path.write_text("\n".join(json.dumps(document, indent=0) for document in documents), encoding="utf-8")
    return path
