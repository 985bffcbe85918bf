"""Writes the change to a manifest as a JSON patch (RFC 6902), which kustomize and `kubectl patch` take for any kind."""

from collections.abc import Iterator
from typing import Any

from kubedrift.adopt.editor.pairing import origins
from kubedrift.fields.values import same
from kubedrift.objects import Object, json_pointer


def json_patch(old: Any, new: Any, pointer: str = "") -> Iterator[Object]:
    if same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            inner = pointer + json_pointer(name)
            if name not in new:
                yield {"op": "remove", "path": inner}
            elif old.get(name) is None and (name not in old or new[name] is not None):
                # Some tools drop a null as they read the manifest, and `replace` fails on a missing field.
                yield {"op": "add", "path": inner, "value": new[name]}
            else:
                yield from json_patch(old[name], new[name], inner)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _list_patch(old, new, pointer)
    else:
        yield {"op": "replace", "path": pointer, "value": new}


def _list_patch(old: list[Any], new: list[Any], pointer: str) -> Iterator[Object]:
    sources = origins(old, new)
    staying = [origin for origin in sources if origin is not None]
    if staying != sorted(staying):
        yield {"op": "replace", "path": pointer, "value": new}
        return
    for index in sorted(set(range(len(old))).difference(staying), reverse=True):
        yield {"op": "remove", "path": f"{pointer}/{index}"}
    for index, origin in enumerate(sources):
        if origin is None:
            yield {"op": "add", "path": f"{pointer}/{index}", "value": new[index]}
        else:
            yield from json_patch(old[origin], new[index], f"{pointer}/{index}")
