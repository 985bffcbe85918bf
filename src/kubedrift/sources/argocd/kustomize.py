"""Edits a kustomization as Argo CD does with `kustomize edit`."""

import os
import re
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from kubedrift.errors import KubedriftError
from kubedrift.objects import Object
from kubedrift.shapes import ListOf, Map
from kubedrift.sources.argocd.application import checked, expand
from kubedrift.sources.gitops.tree import Tree

_EDITED = Map(may_have={
    **dict.fromkeys(("images", "replicas"), ListOf(Map({"name": str}))),
    **dict.fromkeys(("commonLabels", "commonAnnotations"), dict),
    **dict.fromkeys(("patches", "components"), list),
    "labels": ListOf(Map(may_have={"pairs": dict})),
})  # fmt: skip
_IMAGE = re.compile(r"(?P<newName>[^@]*?)(?::(?P<newTag>[\w.*-]*))?(?:@(?P<digest>.*))?", re.DOTALL)


def edited(tree: Tree, folder: Path, edits: Object, variables: Mapping[str, str], original: Object | None) -> Object:
    """Returns the folder's kustomization after the edits of a source's `kustomize` block."""
    if original is None:
        raise KubedriftError(f"the source has options for kustomize, but {tree.shown(folder)} has no kustomization")
    if not edits:
        return original
    present = checked(original, _EDITED, f"the kustomization of {tree.shown(folder)}")
    result = deepcopy(original | {key: present[key] for key in _EDITED.may_have if key in present})
    result = {key: value for key, value in result.items() if value is not None}
    result |= {key: edits[key] for key in ("namePrefix", "nameSuffix", "namespace") if edits.get(key)}
    images = [_image(expand(text, variables), result.get("images", ())) for text in edits.get("images", ())]
    for key, items in (("images", images), ("replicas", list(map(_replica, edits.get("replicas", ()))))):
        if items:
            by_name = {item["name"]: item for item in (*result.get(key, ()), *items)}
            result[key] = [by_name[name] for name in sorted(by_name)]
    if labels := {key: expand(value, variables) for key, value in edits.get("commonLabels", {}).items()}:
        _add(_label_holder(result, edits), labels, edits, "forceCommonLabels")
    if annotations := edits.get("commonAnnotations"):
        if edits.get("commonAnnotationsEnvsubst"):
            annotations = {key: expand(value, variables) for key, value in annotations.items()}
        _add(result.setdefault("commonAnnotations", {}), annotations, edits, "forceCommonAnnotations")
    if edits.get("patches"):
        result["patches"] = [*result.get("patches", ()), *edits["patches"]]
    for component in edits.get("components", ()):
        is_skipped = edits.get("ignoreMissingComponents") and not os.path.exists(tree.path(folder, component))  # noqa: PTH110
        if not is_skipped and component not in result.setdefault("components", []):
            result["components"].append(component)
    return result


def _image(text: str, present: Any) -> Object:
    """Reads `[NAME=]IMAGE[:TAG][@DIGEST]`. A part that is `*` keeps what the kustomization has for that image."""
    name, _, new = text.rpartition("=")
    match = _IMAGE.fullmatch(new)
    assert match is not None  # Every text fits the pattern.
    parts = match.groupdict()
    name = name or parts.pop("newName")
    if not (name and any(parts.values())):
        raise KubedriftError(f"kustomize.images: {text!r} gives no new name, tag or digest")
    old: Object = next((item for item in present if item["name"] == name), {})
    parts = {key: old.get(key) if value == "*" else value for key, value in parts.items()}
    return {"name": name} | {key: value for key, value in parts.items() if value}


def _replica(replica: Object) -> Object:
    if not re.fullmatch(r"[0-9]{1,10}", str(replica["count"])):
        raise KubedriftError(f"kustomize.replicas: the count of {replica['name']} is not a whole number")
    return {"name": replica["name"], "count": int(replica["count"])}


def _label_holder(kustomization: Object, edits: Object) -> Any:
    """Returns the map that takes the labels. Those of `commonLabels` go into selectors too."""
    in_templates = edits.get("labelIncludeTemplates", False)
    if not edits.get("labelWithoutSelector"):
        if in_templates:
            raise KubedriftError("kustomize.labelIncludeTemplates needs labelWithoutSelector")
        return kustomization.setdefault("commonLabels", {})
    for entry in (entries := kustomization.setdefault("labels", [])):
        if not entry.get("includeSelectors") and bool(entry.get("includeTemplates")) == in_templates:
            return entry.setdefault("pairs", {})
    entries.append({"pairs": {}, "includeTemplates": in_templates})
    return entries[-1]["pairs"]


def _add(holder: Object, pairs: Mapping[str, str], edits: Object, force: str) -> None:
    if (repeated := sorted(holder.keys() & pairs.keys())) and not edits.get(force):
        raise KubedriftError(f"the kustomization already sets {repeated[0]}; Argo CD overwrites it only with {force}")
    holder.update({key: re.sub(r'(?s)^"(.*)"$', r"\1", value) for key, value in pairs.items()})
