"""The JSON report on many clusters. Each cluster's part is the document that it would have given alone."""

import json
from textwrap import indent

from kubedrift.report.fleet.wording import cluster_counts
from kubedrift.report.json_report import render_json
from kubedrift.report.terminal import defuse
from kubedrift.results import ClusterResult, Fleet

SCHEMA_VERSION = 1
_STATUSES = ("unchanged", "changed", "error")  # By exit status.


def render_fleet_json(fleet: Fleet, *, show_kept: bool) -> str:
    head = f'  "schemaVersion": {SCHEMA_VERSION},\n  "summary": {json.dumps(cluster_counts(fleet))},\n'
    clusters = ",\n".join(_cluster(cluster, show_kept) for cluster in fleet.clusters)
    return defuse(f'{{\n{head}  "clusters": [\n{indent(clusters, "    ")}\n  ]\n}}\n')


def _cluster(cluster: ClusterResult, show_kept: bool) -> str:
    head = {"context": cluster.context, "status": _STATUSES[cluster.exit_status], "error": cluster.error}
    report = "null" if cluster.plan is None else render_json(cluster.plan, show_kept=show_kept).rstrip()
    return f'{json.dumps(head).removesuffix("}")}, "report": {report}}}'
