"""Reads an object's managedFields: who wrote it, and in what role."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.managers import ManagerClasses
from kubedrift.fields.fieldsets import leaves_found, member_key, union
from kubedrift.fields.lists import by_key
from kubedrift.fields.paths import Key, Path, schema_at
from kubedrift.fields.patterns import matches_any
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import SAME_SETTING
from kubedrift.knowledge.managers import (
    KEEPERS_OF_LAST_APPLIED,
    PATCHING_TOOLS,
    REWRITERS_OF_LAST_APPLIED,
    ManagerClass,
)
from kubedrift.objects import Object, annotations_of, dig, kind_of


class FieldManager(NamedTuple):
    """One entry of managedFields."""

    name: str
    manager_class: ManagerClass
    operation: str
    time: str | None


class Claim(NamedTuple):
    writer: FieldManager
    fields: Object | None  # The FieldsV1 node here; None inside a value that the writer owns whole.


class Owners:
    """Who owns one place in an object."""

    def __init__(self, claims: list[Claim]) -> None:
        self._claims = claims
        self._item_nodes: list[dict[tuple[tuple[str, str], ...], Object]] | None = None

    @property
    def managers(self) -> list[FieldManager]:
        """Who owns this very place, or else anything below it."""
        here = [writer for writer, fields in self._claims if not fields or "." in fields]
        return here or [claim.writer for claim in self._claims]

    @property
    def inside_atomic_value(self) -> bool:
        return any(claim.fields is None for claim in self._claims)

    def whole(self) -> Owners:
        """The owners of every part of an atomic value here."""
        return Owners([Claim(claim.writer, None) for claim in self._claims])

    def field(self, name: str, schema: Schema) -> Owners:
        """`schema` describes the map that holds the field."""
        member = f"f:{name}"
        named = [Claim(writer, fields[member]) for writer, fields in self._claims if fields and member in fields]
        if named:
            return Owners(named)
        # Owning an empty granular map is not owning what others put into it later.
        atomic = schema.is_atomic_map or schema is UNKNOWN
        return Owners([Claim(w, None) for w, fields in self._claims if fields is None or (atomic and not fields)])

    def item(self, key: Key, items: Collection[Key]) -> Owners:
        """An item of a keyed list or a set. The server records the items of a repeated key as one atomic value."""
        if self._item_nodes is None:
            self._item_nodes = [_items_of(claim.fields or {}) for claim in self._claims]
        found = Owners(
            [
                Claim(writer, nodes.get(key.pairs))
                for (writer, fields), nodes in zip(self._claims, self._item_nodes, strict=True)
                if fields is None or key.pairs in nodes
            ]
        )
        return found.whole() if key._replace(nth=1) in items else found


def _items_of(fields: Object) -> dict[tuple[tuple[str, str], ...], Object]:
    return {pairs: node for member, node in fields.items() if (pairs := member_key(member)) is not None}


class _KeyedList(NamedTuple):
    owners: Owners
    items: dict[Key, Any]
    keys: list[Key]


class Ownership:
    """The owners of `live`'s fields, as seen from `manifest`."""

    def __init__(self, live: Object, manifest: Object | None, schema: Schema, manager_classes: ManagerClasses) -> None:
        self._live, self._manifest, self._schema, self._manager_classes = live, manifest, schema, manager_classes
        self._entries = managed_entries(live)
        # Kept, so that blaming every item of a long list does not key it and its field sets again each time.
        self._keyed_lists: dict[Path, _KeyedList] = {}

    @property
    def is_recorded(self) -> bool:
        return bool(self._entries)

    @cached_property
    def _claims(self) -> list[Claim]:
        aliases = SAME_SETTING.get(kind_of(self._live), ())
        claims = [
            Claim(manager_of(entry, self._manager_classes), _with_aliases(entry, aliases)) for entry in self._entries
        ]
        return [
            claim._replace(writer=claim.writer._replace(manager_class="unknown"))
            if self._is_second_writer(claim, claims)
            else claim
            for claim in claims
        ]

    @property
    def root(self) -> Owners:
        return Owners(self._claims)

    @cached_property
    def managers_in_other_versions(self) -> list[FieldManager]:
        """Those who own paths that this API version lacks: a field that seems unowned may be theirs."""
        if kind_of(self._live) in SAME_SETTING:
            return []
        return [
            claim.writer
            for entry, claim in zip(self._entries, self._claims, strict=True)
            if entry.get("apiVersion") != self._live["apiVersion"]
            and not all(leaves_found(_without_status(entry["fieldsV1"]), self._live))
        ]

    @property
    def last_applied_is_current(self) -> bool:
        """Not if a hand edit rewrote it, as kubectl replace does, or a tool that ignores it has deployed since."""
        authors = self.at(("metadata", "annotations", LAST_APPLIED)).managers
        if any(w.manager_class == "person" or w.name in REWRITERS_OF_LAST_APPLIED for w in authors):
            return False
        written = max((writer.time or "" for writer in authors), default="")
        return not written or not any(
            writer.manager_class == "deploy"
            and writer.operation == "Apply"
            and writer.name not in KEEPERS_OF_LAST_APPLIED
            and (writer.time or "") > written
            for writer, _ in self._claims
        )

    def managers_of(self, difference: Difference) -> list[FieldManager]:
        """Who wrote the live side of a difference. Nothing records who deleted a field or reordered keyed items."""
        owners = self.at(difference.path)
        if difference.op == "add":
            return owners.managers if owners.inside_atomic_value else []
        if difference.op == "reorder" and schema_at(self._schema, difference.path).list_type != "atomic":
            return []
        # A default that nobody owns came with the struct around it.
        for depth in range(len(difference.path), len(difference.origin) - 1, -1):
            if managers := self.at(difference.path[:depth]).managers:
                return managers
        return self.managers_in_other_versions

    def at(self, path: Path) -> Owners:
        owners, schema = self.root, self._schema
        value: Any = self._live
        for depth, step in enumerate(path):
            if isinstance(step, str):
                owners, schema, value = owners.field(step, schema), schema.child(step), dig(value, step)
            elif schema.list_type == "atomic":
                return owners.whole()
            else:
                if path[:depth] not in self._keyed_lists:
                    items = by_key(value, schema) if isinstance(value, list) else {}
                    self._keyed_lists[path[:depth]] = _KeyedList(owners, items, list(items))
                owners, items, keys = self._keyed_lists[path[:depth]]
                key = step if isinstance(step, Key) else keys[step] if step < len(keys) else Key(())
                owners = owners.item(key, items)
                schema, value = schema.items, items.get(key)
        return owners

    def _is_second_writer(self, claim: Claim, claims: list[Claim]) -> bool:
        """A deploy tool that applies none of the manifest's fields adds to an object that another one deploys."""
        writer = claim.writer
        if (
            writer.manager_class != "deploy"
            or writer.operation != "Apply"
            or self._manager_classes.is_configured(writer.name)
        ):
            return False
        if self._manifest is None or self._owns_stated_field(claim):
            return False
        # With no other deployer in sight, it is the deployer, and all its fields have left the manifest.
        return (
            matches_any(PATCHING_TOOLS, writer.name)
            or (LAST_APPLIED in annotations_of(self._live) and writer.name != "kubectl")
            or any(other.writer.manager_class == "deploy" and self._owns_stated_field(other) for other in claims)
        )

    def _owns_stated_field(self, claim: Claim) -> bool:
        return any(leaves_found(claim.fields or {}, self._manifest))


def managed_entries(live: Object) -> list[Object]:
    """The entries of managedFields that can be read."""
    entries = live["metadata"].get("managedFields")
    return [
        entry
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and isinstance(entry.get("fieldsV1"), dict)
    ]


def manager_of(entry: Object, manager_classes: ManagerClasses) -> FieldManager:
    name = str(entry.get("manager", ""))
    return FieldManager(
        name, manager_classes.of(name, str(entry.get("subresource", ""))), entry.get("operation", ""), entry.get("time")
    )


def _without_status(fields: Object) -> Object:
    return {member: node for member, node in fields.items() if member != "f:status"}


def _with_aliases(entry: Object, aliases: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]) -> Object:
    fields: Object = entry["fieldsV1"]
    for pair in aliases:
        for source, alias in (pair, pair[::-1]):
            node = dig(entry["fieldsV1"], *(f"f:{name}" for name in source))
            if node is None:
                continue
            # Two spellings of one map share their keys; any other alias is owned whole.
            node = node if len(source) == len(alias) == 1 else {}
            for name in reversed(alias):
                node = {f"f:{name}": node}
            fields = union(fields, node)
    return fields
