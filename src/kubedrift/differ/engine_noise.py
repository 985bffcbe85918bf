"""Finds the differences that come from the way we predict a write, and not from the manifest or the cluster.

The local model knows the defaults of some releases only, and a dry run has side effects of its own.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.keeping import LastDeploy
from kubedrift.compare.ownership import Ownership
from kubedrift.fields.paths import Navigator, Path, format_path, schema_at
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import same
from kubedrift.knowledge.kinds import LATER_DEFAULTS
from kubedrift.normalize.model import Normalized, may_have_unknown_default
from kubedrift.objects import ABSENT, Object


class Sides(NamedTuple):
    manifest: Navigator
    live: Navigator
    schema: Schema
    ownership: Ownership
    record: Callable[[], LastDeploy | None]


class VersionDefaults(NamedTuple):
    hidden: list[Difference]  # The evidence says that these are defaults.
    shown: frozenset[Path]  # These may be defaults, but nothing shows it.
    unverified_reasons: list[str]


def side_effects(sides: Sides, differences: list[Difference], modelled: Object) -> list[Difference]:
    """Returns what only the dry run changed, in fields that the manifest does not state and that nobody owns.

    For example, a webhook writes the name of the caller into an annotation. `modelled` is the target as the local model
    normalized it.
    """
    target = Navigator(modelled, sides.schema)
    return [
        difference
        for difference in differences
        if difference.op != "reorder"
        and sides.manifest.get(difference.path) is ABSENT
        and not sides.ownership.at(difference.path).managers
        and same(target.get(difference.path), difference.live)
    ]


def version_defaults(
    sides: Sides, differences: list[Difference], normalize: Callable[[Object], Normalized], minor: int | None
) -> VersionDefaults:
    """Sorts out the differences that are, or may be, defaults which either the server or the model lacks."""
    hidden, shown, reasons = [], set(), []
    defaulted_live = cache(lambda: Navigator(normalize(sides.live.root).body, sides.schema))
    for difference in differences:
        path = difference.path
        if not isinstance(path[-1], str) or sides.manifest.get(path) is not ABSENT:
            continue
        # A server fills in its defaults whenever it reads an object, so it has none for a field that is missing.
        if difference.op == "add" and same(defaulted_live().get(path), difference.desired):
            hidden.append(difference)
            reasons.append(f"{format_path(path)}: this server seems to have no default for it")
        elif difference.op != "remove":
            continue
        elif same(LATER_DEFAULTS.get((schema_at(sides.schema, path[:-1]).name, path[-1]), ABSENT), difference.live):
            hidden.append(difference)
        elif _may_be_unknown_default(sides, difference, minor):
            reasons.append(f"{format_path(path)}: it may be a default that the local model does not know")
            record = sides.record()
            if record and all(manager in record.authors for manager in sides.ownership.managers_of(difference)):
                hidden.append(difference)
            else:
                shown.add(path)
    return VersionDefaults(hidden, frozenset(shown), reasons)


def _may_be_unknown_default(sides: Sides, difference: Difference, minor: int | None) -> bool:
    """A create or an update owns the defaults that it triggers. A server-side apply owns only what it sent."""
    managers, path, kind = sides.ownership.managers_of(difference), difference.path, sides.live.root["kind"]
    if not managers or not all(m.manager_class == "deploy" and m.operation == "Update" for m in managers):
        return False
    steps = ((path[:depth], path[depth]) for depth in range(len(difference.origin) - 1, len(path)))
    fields = ((schema_at(sides.schema, above), step) for above, step in steps if isinstance(step, str))
    if not any(
        name in parent.fields and may_have_unknown_default(parent, name, kind, minor) for parent, name in fields
    ):
        return False
    record = sides.record()
    return record is None or record.manifest.get(path) is ABSENT
