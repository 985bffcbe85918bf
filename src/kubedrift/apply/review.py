"""Checks the writes of an apply against a report of `diff -o json` that somebody reviewed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from kubedrift.apply.changeset import ChangeSet
from kubedrift.apply.writes import Write
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.changes import Difference
from kubedrift.compare.secrets import EMPTY, HIDDEN, has_mask
from kubedrift.differ import Desired, Differ
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import same
from kubedrift.objects import ABSENT, Object, ObjectId, group_of
from kubedrift.options import Engine
from kubedrift.results import Change, ClusterId, ObjectResult, id_of_result

_SCHEMA_VERSION = 1
_ENGINES: tuple[Engine, ...] = ("local", "auto")


class _ReviewedObject(NamedTuple):
    status: str
    needs_recreate: bool
    changes: Sequence[Change]
    desired: Object | None  # The content of an object that is to be created or recreated.


class Review(NamedTuple):
    name: str
    cluster: ClusterId
    objects: dict[ObjectId, _ReviewedObject]

    def check_cluster(self, here: ClusterId) -> None:
        if not self.cluster.is_same(here):
            raise KubedriftError(
                f"{self.name} is a report of another cluster: {self.cluster.name} at {self.cluster.server}, "
                f"and not {here.name} at {here.server}"
            )


def read_review(name: str) -> Review:
    try:
        report = json.loads(Path(name).read_bytes())
        if report["schemaVersion"] != _SCHEMA_VERSION:
            raise KubedriftError(f"{name} has schemaVersion {report['schemaVersion']}; upgrade kubedrift to read it")
        objects = {_object_id(item): _reviewed_object(item) for item in report["objects"]}
        if not (identity := report.get("clusterId")):
            raise KubedriftError(f"{name} does not identify its cluster; make it with `diff -o json` on the cluster")
        return Review(name, ClusterId(report["cluster"], identity["server"], identity["uid"]), objects)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise KubedriftError(f"{name} is not a report of `kubedrift diff -o json` on one cluster") from None


def _object_id(item: Object) -> ObjectId:
    return ObjectId(group_of(item["apiVersion"]), item["kind"], item["namespace"] or "", item["name"])


def _reviewed_object(item: Object) -> _ReviewedObject:
    changes = [
        Change(
            op=row["op"],
            path=str(row["path"]),
            live=row.get("live"),
            desired=row.get("desired"),
            masked=row["masked"],
            manager=row.get("manager"),
            managers=tuple(map(str, row["managers"])) if "managers" in row else None,
        )
        for row in item["changes"]
    ]
    return _ReviewedObject(item["status"], item["needsRecreate"], changes, item.get("desired"))


def limited_to(review: Review, changes: ChangeSet, cluster: ClusterReader) -> ChangeSet:
    """Returns the change set with an obstacle for each thing that it would write and that the report does not show."""
    checker = _Checker(changes, cluster)
    # A report masks a name that comes from a Secret, unless it was made with --show-secrets.
    real, shown = changes.plan._replace(secrets=None).masked().objects, changes.plan.masked().objects
    as_shown = (review.objects.get(id_of_result(result)) for result in shown)
    reviewed = {**dict(zip(map(id_of_result, real), as_shown, strict=True)), **review.objects}
    obstacles = [
        f"not in {review.name}: {write.object_id}: {what}"
        for write in changes.writes
        # A transfer changes only managedFields, and an inventory only records the other writes.
        if write.action != "transfer" and not write.is_inventory
        for what in checker.unreviewed(write, reviewed.get(write.object_id))
    ]
    warnings = [
        f"{write.object_id}: {review.name} masks its values, so they may not be those that were reviewed"
        for write in changes.writes
        if _has_masked_values(write, reviewed.get(write.object_id))
    ]
    return changes._replace(obstacles=[*changes.obstacles, *obstacles], warnings=[*changes.warnings, *warnings])


def _has_masked_values(write: Write, reviewed: _ReviewedObject | None) -> bool:
    """Tells whether the write stores a value that the report shows only as a mask."""
    if reviewed is None or write.action == "delete":
        return False
    if write.action == "update" and reviewed.status != "create":
        return any(change.masked and has_mask(change.desired) for change in reviewed.changes)
    return has_mask(reviewed.desired)


class _Checker:
    def __init__(self, changes: ChangeSet, cluster: ClusterReader) -> None:
        options, inputs = changes.plan.options, changes.plan.inputs
        self._shows_secrets = options.show_secrets
        # The report may be that of a user who cannot send dry runs, and may or may not show the values of Secrets.
        self._differs = [
            Differ(cluster, replace(options, engine=engine, show_secrets=shown), inputs)
            for engine, shown in product(_ENGINES, (False, True))
        ]

    def unreviewed(self, write: Write, reviewed: _ReviewedObject | None) -> Iterator[str]:
        if reviewed is None or (write.action == "delete") != (reviewed.status == "prune"):
            yield f"{write.action} it"
        elif write.desired and write.shown:
            yield from self._of_content(write, write.desired, write.shown, reviewed)

    def _of_content(
        self, write: Write, desired: Desired, shown: ObjectResult, reviewed: _ReviewedObject
    ) -> Iterator[str]:
        # A new object may exist by now and lack only fields, as the default ServiceAccount of a new namespace does.
        only_adds = write.action == "update" and all(change.op == "add" for change in shown.changes)
        if write.action == "create" or (reviewed.status == "create" and only_adds):
            if reviewed.desired is None:
                yield f"{write.action} it"
            elif not same(reviewed.desired, shown.desired) and not self._is_manifest(desired, reviewed.desired):
                yield f"{write.action} it with other content than was reviewed"
            return
        if write.action == "recreate" and not reviewed.needs_recreate:
            yield "recreate it"
        # The changes of a new object are those against its predecessor, and say nothing of an update.
        known = reviewed.changes if reviewed.status != "create" else ()
        for difference, change in zip(write.differences, shown.changes, strict=True):
            if not any(self._is_same_change(difference, change, other) for other in known):
                yield f"{change.op} {change.path}"

    def _is_manifest(self, desired: Desired, content: Object) -> bool:
        """Tells whether `content` is how some diff shows the manifest as a new object."""
        return any(same(content, differ.diff(desired, None).result.desired) for differ in self._differs)

    def _is_same_change(self, difference: Difference, shown: Change, reviewed: Change) -> bool:
        """Compares the real values where the report has them, and otherwise their masks and their managers."""
        if shown.op != reviewed.op or _place(shown) != _place(reviewed):
            return False
        live, desired = (None if value is ABSENT else value for value in (difference.live, difference.desired))
        if not reviewed.masked:
            return same(live, reviewed.live) and same(desired, reviewed.desired)
        # A mask hides an edit since the review, but the editor has become a manager of the value.
        if reviewed.managers is not None and not set(shown.managers or ()) <= set(reviewed.managers):
            return False
        if self._shows_secrets:  # This run has no masks to compare with those of the report.
            return _fits(live, reviewed.live) and _fits(desired, reviewed.desired)
        if same(shown.live, reviewed.live) and same(shown.desired, reviewed.desired):
            return True
        # A reviewer who may not read Flux's Secrets gets other masks.
        return shown.manager == reviewed.manager and _fits(live, reviewed.live) and same(desired, reviewed.desired)


def _fits(value: object, masked: object) -> bool:
    """Tells whether `masked` is the value with a mask in place of some of its parts or keys."""
    if isinstance(masked, dict) and isinstance(value, dict):
        shown = {name: part for name, part in masked.items() if HIDDEN not in name}
        has_same_keys = shown.keys() <= value.keys() and (len(shown) < len(masked) or len(shown) == len(value))
        return has_same_keys and all(_fits(value[name], part) for name, part in shown.items())
    if isinstance(masked, list) and isinstance(value, list):
        return len(value) == len(masked) and all(map(_fits, value, masked))
    return same(value, masked) or (isinstance(masked, str) and HIDDEN in masked) or (masked, value) == (EMPTY, "")


def _place(change: Change) -> str:
    """Returns the path, without the index of an added item, which moves when other changes are left out."""
    above, _, index = change.path.rpartition("[")
    return above if change.op == "add" and index.removesuffix("]").isdecimal() else change.path
