"""Shows what changed in a generated ConfigMap or Secret, whose name kustomize changes with its content."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.knowledge.tools import GENERATED_KINDS, HASH_SUFFIX
from kubedrift.objects import ObjectId
from kubedrift.plan.case import Case
from kubedrift.plan.describe import describe
from kubedrift.plan.judge import Finding
from kubedrift.plan.planner import Draft

_GENERATED_NAME = re.compile(f"(.+){HASH_SUFFIX}")


def with_predecessors(draft: Draft) -> Draft:
    """The predecessor is the object of the same stem that the live forms of the changed objects refer to."""
    new = {index: case for index, finding in enumerate(draft.findings) if (case := _new_generated(finding))}
    if not new:
        return draft
    in_use: dict[tuple[str, str], set[str]] = {}
    for case in (finding.case for finding in draft.findings if finding.case):
        for text in _texts(case.view.get("spec")):
            if match := _GENERATED_NAME.fullmatch(text):
                in_use.setdefault((case.wanted.object_id.namespace, match[1]), set()).add(text)
    findings = list(draft.findings)
    for index, case in new.items():
        object_id = case.wanted.object_id
        names = in_use.get((object_id.namespace, object_id.name.rpartition("-")[0]), ())
        candidates = [object_id._replace(name=name) for name in sorted(names)]
        findings[index] = _compared(findings[index], case, candidates)
    return draft._replace(findings=findings)


def _new_generated(finding: Finding) -> Case | None:
    case = finding.case
    if case is None or finding.result.status != "create" or case.wanted.object_id.group_kind not in GENERATED_KINDS:
        return None
    return case if _GENERATED_NAME.fullmatch(case.wanted.object_id.name) else None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _compared(finding: Finding, case: Case, candidates: list[ObjectId]) -> Finding:
    context, wanted = case.context, case.wanted
    for object_id in candidates:
        if object_id in context.surroundings.in_input:
            continue
        try:
            live = context.cluster.get(wanted.resource, object_id.namespace, object_id.name)
        except ApiError:
            return _noting(finding, f"replaces {object_id.name}, which could not be read to show what changed")
        if live is None:
            continue
        if _lacks_values(context.cluster, object_id):
            return _noting(finding, f"replaces {object_id.name}, whose values the snapshot does not hold")
        renamed = {**live, "metadata": {**live["metadata"], "name": wanted.object_id.name}}
        as_update = Case(context, wanted, case.known_schema, renamed)
        changes = tuple(
            replace(change, immutable=False, held_by=None)
            for change in describe(as_update, as_update.by_model()).changes
        )
        finding = finding._replace(result=replace(finding.result, changes=changes))
        return _noting(finding, f"replaces {object_id.name}, and its changes are shown against that")
    return finding


def _lacks_values(cluster: ClusterReader, object_id: ObjectId) -> bool:
    from kubedrift.saved.cluster import SavedCluster

    return isinstance(cluster, SavedCluster) and cluster.lacks_values(object_id)


def _noting(finding: Finding, note: str) -> Finding:
    return finding._replace(result=replace(finding.result, notes=(*finding.result.notes, note)))
