"""Shows what changed in a generated ConfigMap or Secret, whose name kustomize changes with its content."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.differ import Desired, Differ, ObjectDiff
from kubedrift.fields.values import strings_in
from kubedrift.knowledge.tools import GENERATED_KINDS, HASH_SUFFIX
from kubedrift.objects import ObjectId, dig
from kubedrift.results import ObjectResult, id_of_result

_GENERATED_NAME = re.compile(f"(.+){HASH_SUFFIX}")


def with_predecessors(
    diffs: list[ObjectDiff], inputs: Mapping[ObjectId, Desired], cluster: ClusterReader, differ: Differ
) -> list[ObjectDiff]:
    """Gives each new generated object its changes against the one that it replaces.

    That one has the same name but for the hash, and the live form of a changed workload still refers to it.
    """
    new = {index: diff.desired for index, diff in enumerate(diffs) if diff.desired and _is_new_generated(diff.result)}
    if not new:
        return diffs
    in_use: dict[tuple[str, str], set[str]] = defaultdict(set)
    for diff in diffs:
        for text in strings_in(dig(diff.live, "spec")) if diff.detail else ():
            if match := _GENERATED_NAME.fullmatch(text):
                in_use[diff.result.namespace or "", match[1]].add(text)
    diffs = list(diffs)
    for index, desired in new.items():
        names = sorted(in_use[desired.object_id.namespace, desired.object_id.name.rpartition("-")[0]])
        for old in (desired.object_id._replace(name=name) for name in names):
            if old not in inputs and (compared := _against(old, diffs[index], desired, cluster, differ)):
                diffs[index] = compared
                break
    return diffs


def _is_new_generated(result: ObjectResult) -> bool:
    is_new = result.status == "create" and id_of_result(result).group_kind in GENERATED_KINDS
    return is_new and _GENERATED_NAME.fullmatch(result.name) is not None


def _against(
    old: ObjectId, diff: ObjectDiff, desired: Desired, cluster: ClusterReader, differ: Differ
) -> ObjectDiff | None:
    """Returns the diff with its changes against `old`, or None if `old` does not exist."""
    try:
        live = cluster.get(desired.resource, old.namespace, old.name)
    except ApiError:
        return diff.noting(f"replaces {old.name}, which could not be read to show what changed")
    if live is None:
        return None
    if cluster.lacks_values(old):
        return diff.noting(f"replaces {old.name}, whose values the snapshot does not hold")
    changes = tuple(replace(change, immutable=False, held_by=None) for change in differ.changes_from(desired, live))
    return diff.noting(f"replaces {old.name}, and its changes are shown against that", changes=changes)
