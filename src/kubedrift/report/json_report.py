"""Renders the JSON report, for one cluster or many.

Scripts rely on its keys, so they may be added but never renamed.
"""

import json
from textwrap import indent
from typing import Any

from kubedrift.objects import Source
from kubedrift.report.summary import cluster_counts, count
from kubedrift.report.terminal import defuse
from kubedrift.results import Change, ClusterResult, Fleet, ObjectResult, Plan

SCHEMA_VERSION = 1
_STATUSES = ("unchanged", "changed", "error")  # A cluster's exit status is an index into this.


def to_document(plan: Plan, *, show_kept: bool) -> dict[str, Any]:
    """Returns the report as plain data."""
    return {
        "schemaVersion": SCHEMA_VERSION,
        "cluster": plan.cluster,
        **({"clusterId": {"server": plan.cluster_id.server, "uid": plan.cluster_id.uid}} if plan.cluster_id else {}),
        **({"base": plan.base} if plan.base else {}),
        **({"offline": True} if plan.offline else {}),
        "summary": count(plan)._asdict(),
        "notes": list(plan.notes),
        "objects": [_object(item, show_kept) for item in plan.objects],
    }


def render_json(plan: Plan, *, show_kept: bool, applied: dict[str, Any] | None = None) -> str:
    """Returns the report as ASCII JSON with one object per line. Full indentation would be several times slower.

    `applied` says what an apply or undo did about the plan.
    """
    document = to_document(plan, show_kept=show_kept) | ({"apply": applied} if applied else {})
    objects = ",".join(f"\n    {json.dumps(item)}" for item in document.pop("objects"))
    head = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items())
    return defuse(f'{{\n{head}  "objects": [{objects}\n  ]\n}}\n')


def _object(item: ObjectResult, show_kept: bool) -> dict[str, Any]:
    return {
        "apiVersion": item.api_version,
        "kind": item.kind,
        "namespace": item.namespace,
        "name": item.name,
        "source": _source(item.source),
        "sourceName": item.source_name or None,
        "status": item.status,
        "engine": item.engine,
        "verified": item.verified,
        "needsRecreate": item.needs_recreate,
        "restartsPods": item.restarts_pods,
        **_in_change(item.in_change),
        "error": item.error,
        "notes": list(item.notes),
        "changes": [_change(change) for change in item.changes],
        **({"desired": item.desired} if item.status == "create" or item.needs_recreate else {}),
        "kept": [
            {"path": kept.path, "reason": kept.reason, "manager": kept.manager}
            for kept in item.kept
            if show_kept or kept.reason == "unknown-manager"
        ],
    }


def _change(change: Change) -> dict[str, Any]:
    return {
        "op": change.op,
        "path": change.path,
        **({} if change.op == "add" else {"live": change.live}),
        **({} if change.op == "remove" else {"desired": change.desired}),
        "cause": change.cause,
        "manager": change.manager,
        "time": change.time,
        "source": _source(change.source),
        "heldBy": change.held_by,
        "immutable": change.immutable,
        "masked": change.masked,
        **({"managers": list(change.managers)} if change.masked and change.managers is not None else {}),
        **_in_change(change.in_change),
    }


def _in_change(value: bool | None) -> dict[str, bool]:
    return {} if value is None else {"inChange": value}


def _source(source: Source | None) -> dict[str, Any] | None:
    return None if source is None else {"file": source.file, "line": source.line}


def render_fleet_json(fleet: Fleet, *, show_kept: bool) -> str:
    """Returns the report on many clusters. Each cluster's `report` is what a run on that cluster alone would give."""
    head = f'  "schemaVersion": {SCHEMA_VERSION},\n  "summary": {json.dumps(cluster_counts(fleet))},\n'
    clusters = ",\n".join(_cluster(cluster, show_kept) for cluster in fleet.clusters)
    return defuse(f'{{\n{head}  "clusters": [\n{indent(clusters, "    ")}\n  ]\n}}\n')


def _cluster(cluster: ClusterResult, show_kept: bool) -> str:
    head = {"context": cluster.context, "status": _STATUSES[cluster.exit_status], "error": cluster.error}
    report = "null" if cluster.plan is None else render_json(cluster.plan, show_kept=show_kept).rstrip()
    return f'{json.dumps(head).removesuffix("}")}, "report": {report}}}'
