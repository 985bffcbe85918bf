"""Makes the kustomization that kustomize-controller builds: the folder's own or a generated one, after the spec."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from kubedrift.errors import KubedriftError
from kubedrift.objects import Object, dig
from kubedrift.sources.flux.artifacts import Artifact
from kubedrift.sources.gitops.kustomize import KUSTOMIZATION_FILES
from kubedrift.sources.gitops.kustomize_remotes import remote_name

# Each of these fields of the spec replaces the one of the kustomization that it maps to.
_REPLACED = {
    "targetNamespace": "namespace",
    "namePrefix": "namePrefix",
    "nameSuffix": "nameSuffix",
    "buildMetadata": "buildMetadata",
}
BUILD_FIELDS = (
    *_REPLACED, "images", "components", "ignoreMissingComponents",
    "patches", "patchesStrategicMerge", "patchesJson6902",
)  # fmt: skip


def kustomization_for(spec: Object, artifact: Artifact, folder: Path, own: Object | None) -> Object:
    edited: Object = {"resources": list(_resources(artifact, folder))} if own is None else dict(own)
    edited |= {field: spec[name] for name, field in _REPLACED.items() if spec.get(name)}
    appended: dict[str, Sequence[object]] = {
        "patches": list(map(_inline, spec.get("patches", ()))),
        "components": list(_components(spec, artifact, folder)),
        "patchesStrategicMerge": list(map(json.dumps, spec.get("patchesStrategicMerge", ()))),
        "patchesJson6902": [
            _inline(item) | {"patch": json.dumps(item["patch"])} for item in spec.get("patchesJson6902", ())
        ],
    }
    edited |= {field: [*_list(edited, field), *items] for field, items in appended.items() if items}
    if spec.get("images"):
        edited["images"] = _images(_list(edited, "images"), spec["images"])
    return edited


def _inline(patch: Object) -> Object:
    """Keeps the fields that Flux has. With `path`, a patch could name a file or a URL."""
    return {field: patch[field] for field in ("patch", "target") if field in patch}


def _list(kustomization: Object, field: str) -> list[Object]:
    if not isinstance(items := kustomization.get(field) or [], list):
        raise KubedriftError(f"`{field}` in its folder's kustomization is not a list")
    return items


def _resources(artifact: Artifact, folder: Path) -> Iterator[str]:
    """Yields each YAML file at any depth. A folder that has a kustomization stands for all that is in it."""
    files = [path.relative_to(folder) for path in artifact.files(folder)]
    built = {path.parent for path in files if path.name in KUSTOMIZATION_FILES}
    holders = (next((above for above in reversed(path.parents) if above in built), path) for path in files)
    return (f"./{path}" for path in dict.fromkeys(holders) if path in built or path.name.endswith((".yaml", ".yml")))


def _components(spec: Object, artifact: Artifact, folder: Path) -> Iterator[str]:
    for component in spec.get("components", ()):
        if component.startswith(("/", "git::", "gh:")) or remote_name(component):
            raise KubedriftError("each of spec.components must be a local path, relative to spec.path")
        if not spec.get("ignoreMissingComponents") or any(artifact.files(artifact.tree.path(folder, component))):
            yield component


def _images(own: list[Object], added: list[Object]) -> list[Object]:
    images = list(own)
    for image in added:
        given = {field: value for field, value in image.items() if value}
        index = next((index for index, item in enumerate(images) if dig(item, "name") == image["name"]), None)
        if index is None:
            images.append(given)
        else:
            replaced = ("newTag", "digest") if "newTag" in given or "digest" in given else ()
            images[index] = {field: value for field, value in images[index].items() if field not in replaced} | given
    return images
