"""Reads an object's managedFields, to say which managers own any one place in it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.deployers import Claim, classify
from kubedrift.compare.managers import FieldManager, ManagerClasses, managed_entries, manager_of
from kubedrift.compare.string_data import without_overwritten_keys
from kubedrift.fields.fieldsets import leaves_found, member_key, owned_values, union
from kubedrift.fields.lists import by_key
from kubedrift.fields.paths import Key, Path, schema_at
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import strings_in
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import SAME_SETTING
from kubedrift.knowledge.tools import HELM_RELEASE_NAME
from kubedrift.objects import Object, dig, kind_of


class Owners:
    """The managers that own one place in an object. The methods step down to the places inside it."""

    def __init__(self, claims: list[Claim]) -> None:
        self._claims = claims
        self._item_nodes: list[dict[tuple[tuple[str, str], ...], Object]] | None = None

    @property
    def managers(self) -> list[FieldManager]:
        """The managers that own this very place, or else those that own anything below it."""
        here = [manager for manager, fields in self._claims if not fields or "." in fields]
        return here or self.all_managers

    @property
    def all_managers(self) -> list[FieldManager]:
        """The managers that own this place or anything below it."""
        return [claim.manager for claim in self._claims]

    @property
    def is_owned_itself(self) -> bool:
        """Whether a manager owns this very place, as opposed to only some fields below it."""
        return any(not fields or "." in fields for _, fields in self._claims)

    @property
    def inside_atomic_value(self) -> bool:
        return any(claim.fields is None for claim in self._claims)

    def whole(self) -> Owners:
        """Returns the owners of each part of the atomic value at this place."""
        return Owners([Claim(claim.manager, None) for claim in self._claims])

    def field(self, name: str, schema: Schema) -> Owners:
        """Returns the owners of a field. `schema` describes the map that holds it."""
        member = f"f:{name}"
        named = [Claim(manager, fields[member]) for manager, fields in self._claims if fields and member in fields]
        if named:
            return Owners(named)
        # A manager that owns an empty map owns what is later put into it only if the map is atomic.
        atomic = schema.is_atomic_map or schema is UNKNOWN
        return Owners([Claim(m, None) for m, fields in self._claims if fields is None or (atomic and not fields)])

    def item(self, key: Key, items: Collection[Key]) -> Owners:
        """Returns the owners of one of the `items` of a keyed list or a set.

        Where a key is repeated, the server records all the items with that key as one atomic value.
        """
        if self._item_nodes is None:
            self._item_nodes = [_items_of(claim.fields or {}) for claim in self._claims]
        found = Owners(
            [
                Claim(manager, nodes.get(key.pairs))
                for (manager, fields), nodes in zip(self._claims, self._item_nodes, strict=True)
                if fields is None or key.pairs in nodes
            ]
        )
        return found.whole() if key._replace(nth=1) in items else found


class _KeyedList(NamedTuple):
    owners: Owners
    items: dict[Key, Any]
    keys: list[Key]


class Ownership:
    """The owners of the fields of `live`. The manifest, if there is one, helps to tell which of them deploys it."""

    def __init__(self, live: Object, manifest: Object | None, schema: Schema, classes: ManagerClasses) -> None:
        self._live, self._manifest, self._schema, self._classes = live, manifest, schema, classes
        self._entries = managed_entries(live)
        # Each list is indexed once, or blaming every item of a long list would take quadratic time.
        self._keyed_lists: dict[Path, _KeyedList] = {}

    @property
    def is_recorded(self) -> bool:
        return bool(self._entries)

    @cached_property
    def _claims(self) -> list[Claim]:
        aliases = SAME_SETTING.get(kind_of(self._live), ())
        entries = [without_overwritten_keys(e, self._entries) for e in self._entries] if aliases else self._entries
        claims = [Claim(manager_of(entry, self._classes), _with_aliases(entry, aliases)) for entry in entries]
        return classify(claims, self._live, self._manifest, self._classes)

    @property
    def root(self) -> Owners:
        return Owners(self._claims)

    @property
    def managers(self) -> list[FieldManager]:
        """One manager for each readable entry of managedFields, in their order."""
        return [claim.manager for claim in self._claims]

    @property
    def updaters(self) -> list[FieldManager]:
        """The managers that have updated the object itself, as opposed to applying it or writing a subresource."""
        entries = zip(self._entries, self.managers, strict=True)
        return [manager for entry, manager in entries if manager.operation == "Update" and not entry.get("subresource")]

    @cached_property
    def managers_in_other_versions(self) -> list[FieldManager]:
        """The managers that own paths which this API version lacks. A field that seems unowned may be theirs."""
        if kind_of(self._live) in SAME_SETTING:
            return []
        return [
            claim.manager
            for entry, claim in zip(self._entries, self._claims, strict=True)
            if entry.get("apiVersion") != self._live["apiVersion"]
            and not all(leaves_found(_without_status(entry["fieldsV1"]), self._live))
        ]

    def authors_of_annotation(self, name: str) -> list[FieldManager]:
        return self.at(("metadata", "annotations", name)).managers

    @property
    def last_applied_is_current(self) -> bool:
        """Whether last-applied records the last deploy. A hand edit can rewrite it, and other tools leave it stale."""
        authors = self.authors_of_annotation(LAST_APPLIED)
        if any(author.manager_class == "person" or "rewrites-last-applied" in author.traits for author in authors):
            return False
        # Helm comes to own the annotation after our write, but its upgrades do not update it.
        if any(
            author in self.authors_of_annotation(HELM_RELEASE_NAME) for author in authors if "tracks" in author.traits
        ):
            return False
        others = [m for m in self.managers if m.deploys and m not in authors and "keeps-last-applied" not in m.traits]
        tools = [manager for manager in others if "tracks" in manager.traits]
        if tools and not any(author.deploys or "restores" in author.traits for author in authors):
            return False
        written = max((author.time or "" for author in authors), default="")
        later = (manager for manager in others if written and (manager.time or "") > written)
        return not any(manager.operation == "Apply" or manager in tools for manager in later)

    def managers_of(self, difference: Difference) -> list[FieldManager]:
        """Returns who wrote the live side of a difference. Nothing records who deleted a field or reordered items."""
        owners = self.at(difference.path)
        if difference.op == "add":
            return owners.managers if owners.inside_atomic_value else []
        if difference.op == "reorder" and schema_at(self._schema, difference.path).list_type != "atomic":
            return []
        # A default that nobody owns was added along with the map around it, so it goes to the owner of that map.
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

    @cached_property
    def programs_by_value(self) -> dict[str, FieldManager]:
        """The strings that controllers own, outside `status`, each with its owner."""
        content = {name: value for name, value in self._live.items() if name != "status"}
        return {
            text: manager
            for manager, fields in self._claims
            if manager.is_program
            for value in owned_values(fields or {}, content)
            for text in strings_in(value)
        }


def _items_of(fields: Object) -> dict[tuple[tuple[str, str], ...], Object]:
    return {pairs: node for member, node in fields.items() if (pairs := member_key(member)) is not None}


def _without_status(fields: Object) -> Object:
    return {member: node for member, node in fields.items() if member != "f:status"}


def _with_aliases(entry: Object, aliases: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]) -> Object:
    """Returns an entry's field set, with each field also under the other paths that hold the same setting."""
    fields: Object = entry["fieldsV1"]
    for pair in aliases:
        for source, alias in (pair, pair[::-1]):
            node = dig(entry["fieldsV1"], *(f"f:{name}" for name in source))
            if node is None:
                continue
            # Two spellings of one map, such as `data` and `stringData`, share their keys. Any other alias is atomic.
            node = node if len(source) == len(alias) == 1 else {}
            for name in reversed(alias):
                node = {f"f:{name}": node}
            fields = union(fields, node)
    return fields
