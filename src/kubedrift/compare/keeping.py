"""Decides whether a live field that the manifest lacks is kept. docs/reference/rules.md describes these rules.

Keeping a field hides it from the report, so that needs evidence that a program put it there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kubedrift.compare.deployers import is_own_key
from kubedrift.compare.kept_fields import listed_reason
from kubedrift.compare.managers import FieldManager
from kubedrift.compare.ownership import Owners, Ownership
from kubedrift.compare.secrets import is_secret_data
from kubedrift.fields.paths import Cursor, Navigator, Path, Step
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same, strings_in
from kubedrift.knowledge.kept import OVERWRITTEN_LABELS, Facts
from kubedrift.knowledge.kinds import DATA_FIELDS, ORPHANED_FIELDS
from kubedrift.objects import ABSENT, Object, kind_of
from kubedrift.results import KeptReason

_SHORTEST_DISTINCTIVE_STRING = 8


class LastDeploy(NamedTuple):
    """The record of the last deploy."""

    manifest: Navigator
    expected: Navigator  # That manifest as an empty cluster would store it.
    authors: list[FieldManager]  # The managers whose latest write was exactly that manifest.


class TargetInput(NamedTuple):
    """What decides a target. The callables may cost a request, so they are called only when the answer matters."""

    manifest: Object
    expected: Object  # The manifest as an empty cluster would store it.
    live: Object
    schema: Schema
    ownership: Ownership
    server_may_default: Callable[[Schema, str], bool]
    is_replicas: Callable[[Path], bool]  # Tells whether a path is the one that scaling writes.
    is_autoscaled: Callable[[], bool | None]
    last_deploy: Callable[[], LastDeploy | None]
    is_model_sure: bool = False  # The local model knows all that the server would do with the manifest.
    partial: bool = False
    has_tracking_labels: bool = False  # The manifest already has the labels that its deployer would overwrite.
    overwrite_held: bool = False


class Keep(NamedTuple):
    reason: KeptReason
    manager: str | None


@dataclass(slots=True, kw_only=True)
class LiveCursor(Cursor):
    """A cursor that also knows who owns the live value, and where that value was in the last deploy."""

    owners: Owners
    deployed_path: Path | None  # It differs from `path` where an item of an unkeyed list has moved.

    def field(self, name: str) -> "LiveCursor":
        return self.item(name, self.owners.field(name, self.schema), name)

    def item(self, step: Step, owners: Owners, deployed_step: Step | None) -> "LiveCursor":
        before = None if self.deployed_path is None or deployed_step is None else (*self.deployed_path, deployed_step)
        inner = self.into(step)
        return LiveCursor(inner.schema, inner.path, inner.parent, owners=owners, deployed_path=before)


class KeepRules:
    """Each public method returns why the live value at a cursor is kept, or None if that rule does not keep it."""

    def __init__(self, given: TargetInput) -> None:
        self._given = given

    def by_table(self, live: Any, cursor: LiveCursor) -> Keep | None:
        """Keeps stamps, finalizers and allocations, whoever owns them."""
        return _keep(listed_reason(cursor.path, self._facts(live, cursor)), cursor.owners.managers)

    def as_overwritten_label(self, live: Any, cursor: LiveCursor) -> Keep | None:
        """Keeps a label that the manifest states, and that its deployer always overwrites."""
        if self._given.has_tracking_labels:
            return None
        is_overwritten = OVERWRITTEN_LABELS.get(str(cursor.path[-1])) if cursor.path[:-1] == _LABELS else None
        managers = cursor.owners.managers
        if is_overwritten and is_overwritten(self._facts(live, cursor)) and not any(m.may_be_person for m in managers):
            return _keep("stamp", managers)
        return None

    def as_a_whole(self, live: Any, cursor: LiveCursor) -> Keep | None:
        """Keeps whatever a partial manifest does not name, and the replicas of an autoscaled object."""
        if self._given.partial:
            return _keep("partial", cursor.owners.managers)
        is_autoscaled = self._is_replicas(live, cursor) and self._given.is_autoscaled()
        return _keep("autoscaler", cursor.owners.managers) if is_autoscaled else None

    def by_program(self, cursor: LiveCursor) -> Keep | None:
        """Keeps what a listed controller owns, or a manager that shows signs of being one."""
        managers = cursor.owners.managers
        if controllers := [manager for manager in managers if manager.manager_class == "controller"]:
            return _keep("controller", controllers)
        # Co-owners of a plain field all wrote that value. Co-owners of an atomic value may each have written a part.
        if not cursor.owners.inside_atomic_value and any(m.manager_class != "unknown" for m in managers):
            return None
        if programs := [manager for manager in managers if manager.is_program]:
            return _keep("unknown-manager", programs)
        # The reason `unknown-manager` would advise giving one class to a name that stands for several writers.
        is_own = cursor.path[-3:-1] in (_LABELS, _ANNOTATIONS) and is_own_key(str(cursor.path[-1]))
        stand_ins = list(filter(_stands_for_others, managers))
        return _keep("controller", stand_ins) if is_own and stand_ins else None

    def by_owner(self, live: Any, expected: Any, cursor: LiveCursor) -> Keep | None:
        """Decides a plain value, or a whole list item, by who owns it."""
        if not cursor.owners.managers:
            return self._unowned(live, expected, cursor)
        keep = self.by_program(cursor) or self._as_filled_in(cursor)
        if keep is None:
            # kubectl merges into a map, so it comes to own the keys that people have added. In a selector, that is
            # far more likely than admission.
            may_be_admission = cursor.owners.inside_atomic_value and cursor.path[-2:-1] != ("selector",)
            is_new = may_be_admission and not self._may_be_left_over(expected, cursor) and self._was_not_sent(cursor)
            return Keep("admission", None) if is_new else None
        # Teams remove `replicas` from a manifest exactly because a controller has begun to set it.
        if self._is_replicas(live, cursor) and not same(self._deployed(cursor, as_stated=True), live):
            return keep
        return None if self._left_the_manifest(live, cursor) else keep

    def keyed_item(self, item: Any, cursor: LiveCursor) -> Keep | None:
        """Decides an item of a keyed list. Whoever edits an item that admission added owns only a part of it."""
        owners = cursor.owners
        is_only_edited = not owners.is_owned_itself and all(manager.may_be_person for manager in owners.managers)
        return self._unowned(item, ABSENT, cursor) if is_only_edited else self.by_owner(item, ABSENT, cursor)

    def added_item(self, item: Any, cursor: LiveCursor, *, is_rest_as_deployed: bool) -> Keep | None:
        """Decides an item of an atomic list that is neither in the manifest nor in the last deploy."""
        if keep := self.by_table(item, cursor) or self.by_program(cursor):
            return keep
        if is_rest_as_deployed and self._owned_only_by_last_deploy(cursor):
            return Keep("admission", None)
        # Whoever changed the list last owns all of it, but a controller may still own the same name elsewhere.
        texts = list(strings_in(item))
        if any(len(text) >= _SHORTEST_DISTINCTIVE_STRING for text in texts):
            owners = self._given.ownership.programs_by_value
            if all(text in owners and text not in self._stated_strings for text in texts):
                manager = owners[texts[0]]
                return Keep("controller" if manager.manager_class == "controller" else "unknown-manager", manager.name)
        return None

    def is_held_item(self, cursor: LiveCursor) -> bool:
        """Tells whether apply will leave an added item that is not kept, because an unlisted manager wrote it."""
        classes = {manager.manager_class for manager in cursor.owners.managers}
        return "unknown" in classes and "person" not in classes and not self._given.overwrite_held

    def deployed_list(self, cursor: LiveCursor) -> list[Any] | None:
        deployed = self._deployed(cursor)
        return deployed if isinstance(deployed, list) else None

    def _unowned(self, live: Any, expected: Any, cursor: LiveCursor) -> Keep | None:
        """Takes an unowned value for admission's, since the server records owners before admission runs."""
        ownership = self._given.ownership
        if not ownership.is_recorded or self._may_be_left_over(expected, cursor) or same(self._deployed(cursor), live):
            return None
        # Scaling a custom resource records no owner. One replica is more likely a webhook's default.
        if self._is_replicas(live, cursor) and live != 1:
            return None
        if managers := ownership.managers_in_other_versions:
            programs = sorted((m for m in managers if m.is_program), key=lambda m: m.manager_class != "controller")
            if not programs:
                return None
            return _keep("controller" if programs[0].manager_class == "controller" else "unknown-manager", programs)
        return Keep("admission", None)

    def _as_filled_in(self, cursor: LiveCursor) -> Keep | None:
        """Keeps the data of a ConfigMap or Secret whose manifest has none, since it exists for a program to fill."""
        holders = DATA_FIELDS.get(kind_of(self._given.live), ())
        if cursor.path[0] not in holders or any(self._given.manifest.get(name) for name in holders):
            return None
        managers = cursor.owners.managers
        may_be_app = all(m.manager_class == "unknown" or "library" in m.traits for m in managers)
        is_known = not any("placeholder" in manager.traits for manager in managers)
        return _keep("unknown-manager", managers) if may_be_app and is_known else None

    def _may_be_left_over(self, expected: Any, cursor: LiveCursor) -> bool:
        """Tells whether a value here can be a stale default, or can lose its owner, and so is no sign of admission."""
        name = cursor.path[-1]
        return isinstance(name, str) and (
            self._given.server_may_default(cursor.parent, name)
            or (expected is not ABSENT and cursor.parent.values is not None)
            or (cursor.parent.name, name) in ORPHANED_FIELDS
            or is_secret_data(self._given.live, cursor.path)
        )

    def _left_the_manifest(self, live: Any, cursor: LiveCursor) -> bool:
        """Tells whether the last deploy set this field. A blank placeholder does not count."""
        stated = self._deployed(cursor, as_stated=True)
        if stated is not ABSENT and stated not in (None, "", [], {}):
            return True
        return cursor.owners.inside_atomic_value and same(self._deployed(cursor), live)

    def _was_not_sent(self, cursor: LiveCursor) -> bool:
        """Tells whether the only owner's own record shows that it did not send this part of an atomic value."""
        is_matched = cursor.deployed_path is not None
        return is_matched and self._owned_only_by_last_deploy(cursor) and self._deployed(cursor) is ABSENT

    def _owned_only_by_last_deploy(self, cursor: LiveCursor) -> bool:
        managers = cursor.owners.managers
        record = self._given.last_deploy() if managers and all(manager.deploys for manager in managers) else None
        return record is not None and all(manager in record.authors for manager in managers)

    def _deployed(self, cursor: LiveCursor, *, as_stated: bool = False) -> Any:
        if cursor.deployed_path is None or (record := self._given.last_deploy()) is None:
            return ABSENT
        return (record.manifest if as_stated else record.expected).get(cursor.deployed_path)

    def _is_replicas(self, live: Any, cursor: LiveCursor) -> bool:
        return type(live) is int and self._given.is_replicas(cursor.path)

    @cached_property
    def _stated_strings(self) -> set[str]:
        return set(strings_in(self._given.manifest))

    def _facts(self, live: Any, cursor: LiveCursor) -> Facts:
        name = cursor.path[-1] if isinstance(cursor.path[-1], str) else ""
        managers = frozenset(manager.name for manager in cursor.owners.managers)
        return Facts(self._given.manifest, self._given.live, name, live, managers)


_LABELS, _ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")


def _stands_for_others(manager: FieldManager) -> bool:
    """Tells whether a manager holds the fields of earlier writers, as Velero and `ancient-changes` do."""
    return manager.manager_class == "unknown" and not manager.traits.isdisjoint({"restores", "placeholder"})


def _keep(reason: KeptReason | None, managers: list[FieldManager]) -> Keep | None:
    return Keep(reason, managers[0].name if managers else None) if reason else None
