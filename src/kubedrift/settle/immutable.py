"""Which changes the server would refuse in an update, so that the object needs recreating."""

from collections.abc import Iterable
from typing import Any

from kubedrift.compare.paths import Key, Path, item_keys
from kubedrift.compare.quantity import smaller_quantity
from kubedrift.compare.schema import Schema
from kubedrift.knowledge.immutable import FROZEN, GROW_ONLY
from kubedrift.objects import Object, dig, group_of

_UNCHANGING_RULES = ("self==oldSelf", "oldSelf==self")


def immutable_changes(live: Object, settled: Object, schema: Schema | None, changed: Iterable[Path]) -> set[Path]:
    """Those of the `changed` paths that an update may not touch. Give `live` with its status, where there is one."""
    kind = (group_of(settled.get("apiVersion", "")), settled.get("kind", ""))
    paths = set(changed)
    refused = {
        path
        for frozen in FROZEN.get(kind, ())
        if frozen.when is None or frozen.when(live, settled)
        for path in paths
        if any(_touches(path, pattern, live, settled) for pattern in frozen.paths)
        and not any(_covers(pattern, path) for pattern in frozen.but)
    }
    if (size := GROW_ONLY.get(kind)) and size in paths and smaller_quantity(dig(settled, *size), dig(live, *size)):
        refused.add(size)
    if schema is not None:
        refused.update(path for path in paths if _breaks_rule(live, settled, schema, path))
    return refused


def _covers(pattern: str, path: Path) -> bool:
    steps = pattern.split(".")
    return len(path) >= len(steps) and all(wanted in ("*", step) for wanted, step in zip(steps, path, strict=False))


def _touches(path: Path, pattern: str, live: Object, settled: Object) -> bool:
    """Is the change at or below the pattern, or above it with a difference there?"""
    steps = tuple(pattern.split("."))
    if path == steps[: len(path)]:
        return bool(dig(live, *steps) != dig(settled, *steps))
    return _covers(pattern, path)


def _breaks_rule(old: Any, new: Any, schema: Schema, path: Path) -> bool:
    """A transition rule binds only a value that exists before and after, and that the server can pair up."""
    if old is None or new is None:
        return False
    for validation in schema.node.get("x-kubernetes-validations", ()):
        if "".join(str(dig(validation, "rule")).split()) in _UNCHANGING_RULES:
            # The server compares sets and keyed lists without regard to order.
            return bool(path) or not _is_reordering(old, new, schema)
    if not path:
        return False
    step = path[0]
    if isinstance(step, str):
        return _breaks_rule(dig(old, step), dig(new, step), schema.child(step), path[1:])
    if isinstance(step, Key):
        return _breaks_rule(_item(old, step, schema), _item(new, step, schema), schema.items, path[1:])
    return False


def _is_reordering(old: Any, new: Any, schema: Schema) -> bool:
    if schema.list_type == "atomic" or not isinstance(old, list) or not isinstance(new, list):
        return False
    return len(old) == len(new) and all(item in new for item in old)


def _item(items: Any, key: Key, schema: Schema) -> Any:
    return dict(zip(item_keys(items, schema), items, strict=True)).get(key) if isinstance(items, list) else None
