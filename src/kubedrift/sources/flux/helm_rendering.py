"""Renders a HelmRelease as helm-controller would, but with no access to the cluster.

An untrusted chart could otherwise `lookup` any Secret, and put it into a public report.
"""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from kubedrift.compare.secrets import decoded
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place, same, value_at
from kubedrift.knowledge.kinds import SECRET
from kubedrift.manifests.helm_storage import manifests_of
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import ABSENT, Object, ObjectId, id_of
from kubedrift.sources.flux.helm_set_syntax import key_of
from kubedrift.sources.flux.helm_spec import HelmSpec
from kubedrift.sources.flux.helm_values import Values, mapped
from kubedrift.sources.gitops.charts import Charts, LocalChart, Rendering
from kubedrift.sources.gitops.kustomize import Kustomize
from kubedrift.sources.helm_chart import split_template
from kubedrift.sources.helm_crds import CrdFile
from kubedrift.sources.manifest_set import stamp
from kubedrift.yamlio.kyaml import KYAML
from kubedrift.yamlio.writer import dump

_LOOKUP = re.compile(rb'\blookup\s+\\?["$.(]')
_REVISION = re.compile(rb"(?<![\w.$)])\$?[\w.]*\.Release\.Revision\b")
_API_VERSION_TEST = re.compile(rb'(?<=APIVersions\.Has ")[^"]+')
_SMALLEST_WITH_EXPONENT = 10**6  # A template prints a float of this size as 1e+06.

Objects = dict[ObjectId, tuple[str, Object]]
"""A release's objects in their order, each with the path of its template."""


class Output(NamedTuple):
    objects: Objects
    crd_files: list[CrdFile]
    hook_count: int


def uses_lookup(chart: LocalChart, values: Object) -> bool:
    """A chart may run its values as templates too."""
    texts = (data for name, data in chart.files.items() if "templates/" in name or name.endswith("values.yaml"))
    return any(map(_LOOKUP.search, (*texts, repr(values).encode())))


class Renderer:
    """Renders one chart as one revision of a release."""

    def __init__(self, charts: Charts, kustomize: Kustomize, spec: HelmSpec, chart: LocalChart, revision: int) -> None:
        self._charts, self._kustomize, self._spec, self._revision = charts, kustomize, spec, revision
        templates = {name: data for name, data in chart.files.items() if "templates/" in name}
        self._served = frozenset(name.encode() for name in charts.capabilities().api_versions)
        self._chart = charts.edited(chart, {name: self._as_on_a_cluster(data) for name, data in templates.items()})

    def _as_on_a_cluster(self, template: bytes) -> bytes:
        """`helm template` knows only revision 1, and claims every API version that Kubernetes has ever had."""
        if self._revision > 1:
            template = _REVISION.sub(b"%d" % self._revision, template)
        if not self._served:
            return template
        return _API_VERSION_TEST.sub(lambda name: name[0] if name[0] in self._served else b"not-served", template)

    def render(self, values: Values, time_zone: str | None = None, *, checks_schema: bool = True) -> Output:
        spec, target = self._spec, self._spec.target
        # Many charts refuse an upgrade in which `lookup` does not find their passwords.
        is_upgrade = self._revision > 1 and not uses_lookup(self._chart, values.merged)
        action = spec.fields.get("upgrade" if self._revision > 1 else "install", {})
        chart = self._chart
        if action.get("disableSchemaValidation") or not checks_schema:
            chart = self._charts.edited(chart, {n: b"{}" for n in chart.files if n.endswith("values.schema.json")})
        merged, flags = _with_integers(values)
        rendering = Rendering(
            target.name, target.namespace, [merged], [*flags, *["--is-upgrade"] * is_upgrade], time_zone=time_zone
        )
        release, crd_files = split_template(self._charts.text(chart, rendering))
        # Flux passes every release through kustomize's parser, for which `yes` and `on` are text.
        objects = _bodies(manifests_of(release, KYAML))
        kustomizations, metadata = spec.post_rendering
        for kustomization in kustomizations if objects else ():
            text = self._kustomize.post_render(as_release(objects)["manifest"], kustomization)
            patched = _bodies(parse(text, "<post-renderer>"))
            objects = {key: (objects.get(key, ("helm",))[0], body) for key, (_, body) in patched.items()}
        for _, body in objects.values():
            stamp(body, "labels", metadata.get("labels", {}) | spec.origin_labels)
            if "annotations" in metadata:
                stamp(body, "annotations", metadata["annotations"])
        return Output(objects, crd_files, len(release["hooks"]))


def _with_integers(values: Values) -> tuple[Object, list[str]]:
    """Keeps large integers from being printed as floats. A secret one may not be a flag, so it becomes text."""
    found = {place: value_at(values.merged, place) for place in values.integer_places}
    large = {place: n for place, n in found.items() if type(n) is int and abs(n) >= _SMALLEST_WITH_EXPONENT}
    merged = mapped(values.merged, lambda place, leaf: str(leaf) if place in large else leaf)
    return merged, [f"--set={key_of(place)}={n}" for place, n in large.items() if place not in values.secret_places]


def objects_of(release: Object) -> Objects:
    return _bodies(manifests_of(release))


def _bodies(entries: Iterable[Manifest | Failure]) -> Objects:
    objects: Objects = {}
    for entry in entries:
        if isinstance(entry, Failure):
            raise KubedriftError(f"{entry.source}: {entry.message}")
        if (key := id_of(entry.body)) in objects:
            raise KubedriftError(f"the chart renders {key} twice, which Flux refuses")
        objects[key] = entry.source.file.strip("<>"), entry.body
    return objects


def as_release(objects: Objects) -> Object:
    """Returns a release with no hooks, in the form in which Helm stores one."""
    documents = (f"---\n# Source: {path}\n{dump(body, sort_keys=False)}" for path, body in objects.values())
    return {"manifest": "".join(documents)}


def with_looked_up(new: Objects, baseline: Objects, stored: Objects) -> Objects:
    """Takes from the stored release whatever a change leaves as it was.

    `baseline` is our own rendering of what was deployed. Where the stored release differs from that, `lookup` did it.
    """
    merged = {}
    for key, (path, _) in (stored | new).items():
        bodies = (objects[key][1] if key in objects else ABSENT for objects in (new, baseline, stored))
        if (body := _merged(*bodies)) is not ABSENT:
            merged[key] = path, body
    return merged


def _merged(new: Any, baseline: Any, stored: Any) -> Any:
    versions = new, baseline, stored
    if same(new, baseline):
        return stored
    if all(isinstance(version, dict) for version in versions):
        fields = {key: _merged(*(version.get(key, ABSENT) for version in versions)) for key in stored | new}
        return {key: value for key, value in fields.items() if value is not ABSENT}
    if all(isinstance(version, list) and len(version) == len(new) for version in versions):
        return list(map(_merged, *versions))
    return new


def with_kept_passwords(objects: Objects, again: Objects, stored: Objects) -> Objects:
    """Puts the stored value in place of each that is not the same in `again`, since `lookup` would have kept it.

    A text of several lines stays as it is, since some of its lines may have changed for a reason.
    """

    def kept(key: ObjectId, place: Place, leaf: Any) -> Any:
        other, before = (value_at(version[key][1], place) for version in (again, stored))
        if leaf == other or not all(isinstance(text, str) for text in (leaf, other, before)):
            return leaf
        text = (decoded(leaf) or "" if key.group_kind == SECRET and place[0] == "data" else leaf).strip()
        return before if "\n" not in text or text.startswith("-----BEGIN ") else leaf

    return {
        key: (path, mapped(body, partial(kept, key)) if key in again and key in stored else body)
        for key, (path, body) in objects.items()
    }
