"""A cursor that walks every manager's field set in step with the live object."""

from __future__ import annotations

from typing import NamedTuple

from kubedrift.compare.fieldsets import member_key
from kubedrift.compare.paths import Key
from kubedrift.compare.schema import UNKNOWN, Schema
from kubedrift.knowledge.managers import Role
from kubedrift.objects import Object


class Writer(NamedTuple):
    """One entry of managedFields."""

    name: str
    role: Role
    operation: str
    time: str | None


class Claim(NamedTuple):
    writer: Writer
    fields: Object | None  # The FieldsV1 node here; None inside a value that the writer owns whole.


class Owners:
    """Who owns one place in an object."""

    def __init__(self, claims: list[Claim]) -> None:
        self._claims = claims
        self._item_nodes: list[dict[tuple[tuple[str, str], ...], Object]] | None = None

    @property
    def writers(self) -> list[Writer]:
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

    def item(self, key: Key, *, repeated: bool = False) -> Owners:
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
        return found.whole() if repeated else found


def _items_of(fields: Object) -> dict[tuple[tuple[str, str], ...], Object]:
    return {pairs: node for member, node in fields.items() if (pairs := member_key(member)) is not None}
