"""Shows what changed in a generated ConfigMap or Secret, whose name kustomize changes with its content."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Reader
from kubedrift.knowledge.tools import GENERATED_KINDS, HASH_SUFFIX
from kubedrift.objects import Identity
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
                in_use.setdefault((case.wanted.identity.namespace, match[1]), set()).add(text)
    findings = list(draft.findings)
    for index, case in new.items():
        identity = case.wanted.identity
        names = in_use.get((identity.namespace, identity.name.rpartition("-")[0]), ())
        candidates = [identity._replace(name=name) for name in sorted(names)]
        findings[index] = _compared(findings[index], case, candidates)
    return draft._replace(findings=findings)


def _new_generated(finding: Finding) -> Case | None:
    case = finding.case
    if case is None or finding.result.status != "create" or case.wanted.identity[:2] not in GENERATED_KINDS:
        return None
    return case if _GENERATED_NAME.fullmatch(case.wanted.identity.name) else None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _compared(finding: Finding, case: Case, candidates: list[Identity]) -> Finding:
    context, wanted = case.context, case.wanted
    for identity in candidates:
        if identity in context.surroundings.in_input:
            continue
        try:
            live = context.reader.get(wanted.resource, identity.namespace, identity.name)
        except ApiError:
            return _noting(finding, f"replaces {identity.name}, which could not be read to show what changed")
        if live is None:
            continue
        if _lacks_values(context.reader, identity):
            return _noting(finding, f"replaces {identity.name}, whose values the snapshot does not hold")
        renamed = {**live, "metadata": {**live["metadata"], "name": wanted.identity.name}}
        as_update = Case(context, wanted, case.known_schema, renamed)
        changes = tuple(
            replace(change, immutable=False, held_by=None)
            for change in describe(as_update, as_update.by_model()).changes
        )
        finding = finding._replace(result=replace(finding.result, changes=changes))
        return _noting(finding, f"replaces {identity.name}, and its changes are shown against that")
    return finding


def _lacks_values(reader: Reader, identity: Identity) -> bool:
    from kubedrift.saved.cluster import SavedCluster

    return isinstance(reader, SavedCluster) and reader.lacks_values(identity)


def _noting(finding: Finding, note: str) -> Finding:
    return finding._replace(result=replace(finding.result, notes=(*finding.result.notes, note)))
