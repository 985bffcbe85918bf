"""Checks the CRDs in a chart's crds/ folder, which Helm installs once and never upgrades or restores.

The cluster's CRD may be newer than the chart's, as when another release shares it. Writing the older one would drop
fields from stored objects. So a CRD is compared only if it is missing, or declares nothing that the chart's lacks.
"""

import base64
import binascii
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import CRDS
from kubedrift.compare.ignore import ObjectFilter
from kubedrift.knowledge.tools import HELM_CRD_FILE
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Manifest
from kubedrift.objects import GroupKind, Object, dig, id_of
from kubedrift.sources.manifest_set import ManifestSet, SourceContext

CrdFile = tuple[str, bytes | str]  # A file's path, starting with the chart's name, and its content.

_FOLDER = "the chart's crds/ folder, which `helm upgrade` never applies"


def crd_files_of(release: Object) -> Iterator[CrdFile]:
    """Yields the files of crds/ that a release holds. Helm leaves those of subcharts out of it."""
    chart, files = dig(release, "chart", "metadata", "name"), dig(release, "chart", "files")
    for file in files if isinstance(files, list) else ():
        if re.fullmatch(HELM_CRD_FILE, path := f"{chart}/{dig(file, 'name')}"):
            try:
                yield path, base64.b64decode(str(dig(file, "data") or ""))
            except binascii.Error:
                continue


def crds_in(files: Iterable[CrdFile], context: SourceContext) -> list[Manifest]:
    """Returns the files' CRDs. Many releases of one chart share the manifests, which therefore must not be changed."""

    return [crd for file in files for crd in context.once.get(file, partial(_read_crds, *file))]


def _read_crds(path: str, data: bytes | str) -> list[Manifest]:
    manifests = (entry for entry in parse(data, f"<{path}>") if isinstance(entry, Manifest))
    return [item for item in manifests if (item.body["apiVersion"], item.body["kind"]) == CRDS[:2]]


def kind_defined_by(crd: Manifest) -> GroupKind:
    return str(dig(crd.body, "spec", "group")), str(dig(crd.body, "spec", "names", "kind"))


def with_live_crds(
    crds: Iterable[Manifest], context: SourceContext
) -> tuple[list[tuple[Manifest, Object | None]], list[str]]:
    """Pairs each CRD with the cluster's, or with None. Those that the user may not read are left out, with a note."""
    pairs, notes = [], []
    for crd in crds:
        name = crd.body["metadata"]["name"]
        try:
            pairs.append((crd, context.once.get((CRDS, name), partial(context.cluster.get, CRDS, "", name))))
        except ApiError as error:
            if not error.lacks_permission:
                raise
            notes = ["you may not read CRDs, so those of the chart's crds/ folder were not checked"]
    return pairs, notes


def with_crds(release: ManifestSet, crds: list[Manifest], context: SourceContext) -> ManifestSet:
    """Adds the CRDs that are missing or behind to the release's manifests, and says why they differ."""
    added, explanations = [], dict(release.explanations)
    readable, notes = with_live_crds(crds, context)
    release = release.noting(*notes)
    for crd, live in readable:
        name = crd.body["metadata"]["name"]
        if live is None:
            state = f"is missing, and comes from {_FOLDER}"
        elif has_all_of(live, crd.body, context):
            continue
        elif declared_by(live) <= declared_by(crd.body):
            state = f"is behind {_FOLDER}"
        elif lacking := declared_by(crd.body) - declared_by(live):
            state = f"lacks {_named(lacking)} of {_FOLDER}"
            explanations[kind_defined_by(crd)] = f"its CRD, {name}, {state}"
            extra = declared_by(live) - declared_by(crd.body)
            release = release.noting(
                f"CRD {name} {state}; it is left alone, since it also has "
                f"{_named(extra)}, which the chart's lacks, and so may be the newer one"
            )
            continue
        else:
            continue
        added.append(crd)
        explanations[id_of(crd.body)._replace(namespace="")] = f"it {state}"
        explanations[kind_defined_by(crd)] = f"its CRD, {name}, {state}"
    return release._replace(
        entries=[*added, *release.entries],
        supplements=frozenset(added),
        # What others have added to a CRD, such as a conversion webhook, is not the chart's to remove.
        partial=tuple(ObjectFilter(CRDS.kind, "", crd.body["metadata"]["name"]) for crd in added),
        explanations=explanations,
    )


def has_all_of(live: Object, crd: Object, context: SourceContext) -> bool:
    """Tells whether the live CRD has every value of the chart's spec that the server would store."""
    if _is_within(crd.get("spec"), live.get("spec")):
        return True
    from kubedrift.normalize.model import normalize

    stored = normalize(crd, context.cluster.schema(CRDS), minor=context.cluster.minor_version()).body
    return _is_within(stored.get("spec"), live.get("spec"))


def _is_within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_within, part, whole))
    return bool(part == whole)


def declared_by(crd: Object) -> set[str]:
    """Returns the versions, fields and enum values that a CRD declares, as in `v1`, `v1.spec` and `v1.spec.size=S`."""
    versions = dig(crd, "spec", "versions")
    return {
        path
        for version in (versions if isinstance(versions, list) else ())
        for path in _declared_in(dig(version, "schema", "openAPIV3Schema"), str(dig(version, "name")))
    }


def _declared_in(schema: Any, path: str) -> Iterator[str]:
    yield path
    if not isinstance(schema, dict):
        return
    if isinstance(values := schema.get("enum"), list):
        yield from (f"{path}={value}" for value in values)
    for name, child in properties.items() if isinstance(properties := schema.get("properties"), dict) else ():
        yield from _declared_in(child, f"{path}.{name}")
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from _declared_in(schema[key], f"{path}[*]")


def _named(paths: set[str]) -> str:
    return min(paths) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
