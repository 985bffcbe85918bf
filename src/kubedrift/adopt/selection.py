"""Chooses which of a plan's changes are to be adopted."""

from collections.abc import Sequence
from typing import NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.ignore import IgnoreRule, ObjectFilter, is_ignored
from kubedrift.compare.secrets import is_secret_data
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import Navigator
from kubedrift.fields.patterns import Pattern
from kubedrift.objects import ObjectId
from kubedrift.results import Change


class Choice(NamedTuple):
    objects: tuple[ObjectFilter, ...] = ()
    paths: tuple[IgnoreRule, ...] = ()
    include_unknown: bool = False

    def takes_object(self, object_id: ObjectId) -> bool:
        return not self.objects or any(objects.matches(object_id) for objects in self.objects)

    def takes_path(self, live: Navigator, difference: Difference) -> bool:
        encoded = is_secret_data(live.root, difference.path)
        return not self.paths or is_ignored(difference, (), self.paths, live, encoded=encoded)

    def objection(self, change: Change) -> str | None:
        """Returns the reason, if a change is not adopted even though --object and --path select it."""
        if change.cause == "manifest":
            return "it was changed in the manifest"
        if change.cause == "unknown" and not self.include_unknown:
            return "its cause is unknown; --include-unknown adopts it"
        if change.held_by and not self.paths:
            return f"{change.held_by} holds the value; --path adopts it"
        return None


def parse_choice(objects: Sequence[str], paths: Sequence[str], *, include_unknown: bool) -> Choice:
    rules = tuple(IgnoreRule(path=Pattern(path)) for path in paths)
    return Choice(tuple(map(_object_filter, objects)), rules, include_unknown)


def _object_filter(text: str) -> ObjectFilter:
    match text.split("/"):
        case [kind] if kind:
            return ObjectFilter(kind)
        case [kind, name] if kind and name:
            return ObjectFilter(kind, name=name)
        case [kind, namespace, name] if kind and name:
            return ObjectFilter(kind, namespace, name)
    raise KubedriftError(f"--object takes KIND, KIND/NAME or KIND/NAMESPACE/NAME, not {text!r}")
