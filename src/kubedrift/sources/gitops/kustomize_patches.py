"""Tells whether a kustomization's patch is for an object, and where in its text it sets one of the object's values."""

from collections.abc import Collection
from typing import Any, NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kustomize import ITEM_KEYS
from kubedrift.manifests.selector import parse_selector
from kubedrift.objects import Object, annotations_of, group_of, labels_of
from kubedrift.sources.gitops.kustomize_layers import Steps, text_at, values_along
from kubedrift.sources.gitops.regexes import Regex


class Setting(NamedTuple):
    """A place in a patch, and the value there."""

    steps: Steps
    value: Any


def is_for(patch: Any, target: Any, body: Object, names: Collection[str], namespaces: Collection[str]) -> bool:
    """Checks a patch's target, or else its own kind and name, against a built object that has had these names."""
    namespaces = [*namespaces, *(["default"] if "" in namespaces else [])]
    if not target:
        is_named = text_at(patch, "kind") == body["kind"] and text_at(patch, "metadata", "name") in names
        return is_named and text_at(patch, "metadata", "namespace") in ("", *namespaces)
    actual = {"kind": [body["kind"]], "group": [group_of(body["apiVersion"])], "name": names, "namespace": namespaces}
    selected = {"labelSelector": labels_of(body), "annotationSelector": annotations_of(body)}
    try:
        return all(
            not (pattern := text_at(target, field)) or any(map(Regex(pattern).matches_all_of, values))
            for field, values in actual.items()
        ) and all(parse_selector(text_at(target, field)).matches(values) for field, values in selected.items())
    except KubedriftError:
        return False


def setting_in(patch: Any, body: Object, path: Steps) -> Setting | None:
    """Returns the place where a strategic merge patch or a JSON patch gives the value at `path` of a built object."""
    if not isinstance(patch, list):
        return _setting(patch, body, path)
    built = values_along(body, path)
    for index, operation in reversed(list(enumerate(patch))):
        pointer = [step.replace("~1", "/").replace("~0", "~") for step in text_at(operation, "path").split("/")[1:]]
        depth = len(pointer)
        if text_at(operation, "op") not in ("add", "replace") or not 0 < depth <= len(path):
            continue
        value = operation.get("value")
        if isinstance(path[depth - 1], int):  # The item may have been appended, or moved by a later operation.
            is_there = _is_same_item(value, built[depth])
        else:
            is_there = pointer[-1] == path[depth - 1]
        is_there = is_there and pointer[:-1] == [str(step) for step in path[: depth - 1]]
        if is_there and (found := _setting(value, built[depth], path[depth:])):
            return Setting((index, "value", *found.steps), found.value)
    return None


def _setting(written: Any, built: Any, path: Steps) -> Setting | None:
    steps = path_as_written(written, built, path)
    return Setting(steps, values_along(written, steps)[-1]) if len(steps) == len(path) else None


def path_as_written(written: Any, built: Any, path: Steps) -> Steps:
    """Returns the path in what was written that corresponds to one in what was built, for as far as it exists."""
    steps: list[str | int] = []
    for step in path:
        position: str | int | None = None
        if isinstance(written, dict) and step in written:
            position = step
        elif isinstance(written, list) and isinstance(built, list):
            alike = [index for index, item in enumerate(written) if _is_same_item(item, built[int(step)])]
            position = step if step in alike or (not alike and len(written) == len(built)) else next(iter(alike), None)
        if position is None:
            break
        steps.append(position)
        written, built = written[position], built[step]
    return tuple(steps)


def _is_same_item(written: Any, built: Any) -> bool:
    if isinstance(written, dict) and isinstance(built, dict):
        for key in ITEM_KEYS:
            if key in built:
                return bool(written.get(key) == built[key])
    return bool(written == built)
