"""The objects and fields that --object and --path select."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kubedrift.compare.changes import Difference
from kubedrift.compare.ignore import IgnoreRule, ObjectFilter, is_ignored
from kubedrift.compare.secrets import is_secret_data
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import Navigator
from kubedrift.fields.patterns import Pattern
from kubedrift.objects import ObjectId


class Selection(NamedTuple):
    """With no objects it selects every object, and with no paths every field."""

    objects: tuple[ObjectFilter, ...] = ()
    paths: tuple[IgnoreRule, ...] = ()

    def takes_object(self, object_id: ObjectId) -> bool:
        return not self.objects or any(objects.matches(object_id) for objects in self.objects)

    def takes_path(self, live: Navigator, difference: Difference) -> bool:
        encoded = is_secret_data(live.root, difference.path)
        return not self.paths or is_ignored(difference, (), self.paths, live, encoded=encoded)

    def check_objects(self, known: Collection[ObjectId]) -> None:
        """Raises KubedriftError for an --object that matches nothing, so that a misspelt name never looks clean."""
        for objects in self.objects:
            if not any(map(objects.matches, known)):
                is_kind_known = any(map(ObjectFilter(objects.kind).matches, known))
                advice = "" if is_kind_known else "; write the kind as a manifest does, such as StatefulSet"
                given = "/".join(objects).replace("/*", "")
                raise KubedriftError(f"--object {given} matches no object of the input{advice}")


def parse_selection(objects: Sequence[str], paths: Sequence[str]) -> Selection:
    return Selection(tuple(map(_object_filter, objects)), tuple(IgnoreRule(path=Pattern(path)) for path in paths))


def _object_filter(text: str) -> ObjectFilter:
    match text.split("/"):
        case [kind] if kind:
            return ObjectFilter(kind)
        case [kind, name] if kind and name:
            return ObjectFilter(kind, name=name)
        case [kind, namespace, name] if kind and name:
            return ObjectFilter(kind, namespace, name)
    raise KubedriftError(f"--object takes KIND, KIND/NAME or KIND/NAMESPACE/NAME, not {text!r}")
