"""Works out the objects that Flux's next install or upgrade of a HelmRelease would write."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from kubedrift.cluster.errors import Unreachable
from kubedrift.compare.run_secrets import NAME_PLACES
from kubedrift.differ import Origin
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place, value_at
from kubedrift.knowledge.marks import NO_DRIFT_DETECTION, first_mark
from kubedrift.manifests.helm_storage import manifests_of
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, id_of
from kubedrift.sources.flux.helm_chart_source import SUFFIX_LENGTH, ChartFinder, ChartSource, without_suffix
from kubedrift.sources.flux.helm_deployed import Deployed
from kubedrift.sources.flux.helm_rendering import (
    Objects,
    Output,
    Renderer,
    as_release,
    objects_of,
    uses_lookup,
    with_kept_passwords,
    with_looked_up,
)
from kubedrift.sources.flux.helm_secrets import altered, places_that_differ
from kubedrift.sources.flux.helm_spec import HelmSpec
from kubedrift.sources.flux.helm_values import Values
from kubedrift.sources.gitops.chart_files import map_in
from kubedrift.sources.gitops.charts import LocalChart
from kubedrift.sources.gitops.kustomize import Kustomize
from kubedrift.sources.helm_crds import CrdFile
from kubedrift.sources.helm_renderings import Renderings
from kubedrift.sources.manifest_set import ManifestSet
from kubedrift.sources.undeployed import hooks_note

_FAILS_WITH_SECRETS = "the chart fails only with the values from Secrets, which its error may quote; see --show-secrets"


class Loaded(NamedTuple):
    """A release's objects, before what the stored and the rendered ones have in common is added."""

    objects: ManifestSet
    crd_files: list[CrdFile]
    chart: LocalChart | None = None  # Set if it was rendered.
    changed: Mapping[ObjectId, tuple[Object, Object]] = {}  # The stored and the new form of each object that differs.


class Upgrade:
    """`is_changed` is False if the release is rendered only because it cannot be shown to be unchanged."""

    def __init__(
        self,
        spec: HelmSpec,
        source: ChartSource,
        values: Values,
        deployed: Deployed,
        finder: ChartFinder,
        kustomize: Kustomize,
        *,
        is_changed: bool,
    ) -> None:
        self._spec, self._source, self._values, self._deployed = spec, source, values, deployed
        self._finder, self._kustomize = finder, kustomize
        self._chart = self._fetch()
        self._uses_lookup = uses_lookup(self._chart, values.merged)
        self._stored = objects_of(deployed.record) if deployed.record else {}
        self._renderer = Renderer(finder.charts, kustomize, spec, self._chart, deployed.revision + is_changed)
        self._outputs: list[Output] = []

    def load(self) -> Loaded:
        record = self._deployed.record
        renderings = Renderings(self._render, record and {**record, "hooks": []})
        loaded = self._deployed.release.rendered(renderings)
        plain, first = _manifests(renderings.first["manifest"]), self._outputs[0]
        origins, changed = {}, {}
        for manifest, own in zip(loaded.manifests, plain, strict=True):
            origin = loaded.origin_of(manifest) or Origin("chart")
            _, before = self._stored.get(id_of(own.body), ("", {}))
            if before and before != own.body:
                changed[id_of(manifest.body)] = before, own.body
            # The mark only stops drift detection. An upgrade still writes what it changes.
            is_left_alone = before == own.body and first_mark(before, NO_DRIFT_DETECTION)
            origins[manifest] = origin._replace(kind="release") if is_left_alone else origin
        places = dict(zip(loaded.manifests, self._secret_places(plain), strict=True))
        loaded = loaded._replace(origin_of=origins.get, secret_places=lambda manifest: places.get(manifest, ()))
        return Loaded(loaded.noting(*self._notes()), first.crd_files, self._chart, changed)

    def _fetch(self) -> LocalChart:
        """Where the source is as in the cluster, this keeps the version that Flux has chosen."""
        source, finder = self._source, self._finder
        chosen = self._deployed.chosen_version(source)
        chart = finder.fetch(source, [chosen.partition("+")[0] if source.gets_suffix else chosen] if chosen else [])
        return finder.with_suffix(chart, self._suffix(chart, chosen)) if source.gets_suffix else chart

    def _suffix(self, chart: LocalChart, chosen: str) -> str:
        """Keeps the deployed suffix where the new one cannot be known, so that labels show no false change."""
        source, before = self._source, self._deployed.source
        version, _, old = self._deployed.version.partition("+")
        new = self._finder.new_suffix(source, chart)
        if not (version and before and before.gets_suffix):
            return new
        if source.is_versioned_by_digest and before.is_versioned_by_digest and not old:
            return ""  # A feature gate of helm-controller turns it off.
        if source.is_same_as(before):
            if ":" in chosen:
                return chosen.partition(":")[2][:SUFFIX_LENGTH]
            is_same_version = without_suffix(version) == without_suffix(_version_of(chart))
            return old if is_same_version or not source.is_versioned_by_digest else new
        generation = old.rpartition(".")[2]
        if source.values_files and before.values_files and generation.isdecimal():
            return new.removesuffix("1") + str(int(generation) + 1)
        return new

    def _render(self, time_zone: str | None) -> Object:
        objects = self._output(time_zone).objects
        if self._uses_lookup and self._stored:
            objects = with_kept_passwords(objects, self._spare, self._stored)
        return as_release(objects if self._baseline is None else with_looked_up(objects, self._baseline, self._stored))

    @cached_property
    def _spare(self) -> Objects:
        """One more rendering, which shows the values that are random."""
        return self._output(None).objects

    def _output(self, time_zone: str | None) -> Output:
        try:
            self._outputs.append(self._renderer.render(self._values, time_zone))
        except Unreachable:
            raise
        except KubedriftError:
            if not self._values.secret_places or self._finder.context.options.show_secrets:
                raise
            # A chart can put a value into its error in any form, so the error of the altered values is shown.
            self._renderer.render(self._altered_values)
            raise KubedriftError(_FAILS_WITH_SECRETS) from None
        return self._outputs[-1]

    @cached_property
    def _altered_values(self) -> Values:
        return replace(self._values, merged=altered(self._values.merged, set(self._values.secret_places)))

    @cached_property
    def _baseline(self) -> Objects | None:
        """Our own rendering of what is deployed, if its chart and post-renderers can be had."""
        deployed, finder = self._deployed, self._finder
        if not (self._uses_lookup and self._stored and deployed.live and deployed.has_live_post_rendering):
            return None
        with suppress(KubedriftError):
            files, before = deployed.chart_files, deployed.source
            has_subcharts = any(name.startswith("charts/") for name in self._chart.files)
            if not (has_subcharts or deployed.has_subcharts):
                chart = finder.charts.written(files)
            elif before and not finder.folder(before):
                chart = finder.fetch(before._replace(version=deployed.version.partition("+")[0]))
                chart = finder.with_suffix(chart, deployed.version.partition("+")[2])
            else:
                return None
            renderer = Renderer(finder.charts, self._kustomize, deployed.live, chart, deployed.revision)
            return renderer.render(replace(self._values, merged=deployed.values), checks_schema=False).objects
        return None

    def _secret_places(self, manifests: list[Manifest]) -> list[list[Place]]:
        if not self._values.secret_places:
            return [[] for _ in manifests]
        try:
            objects = self._renderer.render(self._altered_values, checks_schema=False).objects
        except KubedriftError:
            self._values.notes.append("all its values are masked, since it cannot be told which depend on a Secret")
            objects = {}
        found = list(places_that_differ(manifests, _manifests(as_release(objects)["manifest"]), self._public_texts()))
        for manifest, places in zip(manifests, found, strict=True):
            # A report names an object outside its fields too.
            self._values.secret_texts |= {value_at(manifest.body, place) for place in NAME_PLACES if place in places}
        return found

    def _public_texts(self) -> Iterator[str]:
        """Yields all that goes into a rendering, apart from the secret values."""
        yield from (data.decode(errors="replace") for data in self._chart.files.values())
        yield repr((self._altered_values.merged, self._spec.target, self._spec.post_rendering))

    def _notes(self) -> Iterator[str]:
        deployed, is_offline = self._deployed, self._finder.context.options.offline
        if count := self._outputs[0].hook_count:
            yield hooks_note(count)
        if deployed.unreadable:
            yield f"its chart was rendered, since its stored release is not known: {deployed.unreadable}"
        elif not (deployed.is_installed or is_offline):
            yield "it is not installed: rendered as an install"
        if self._uses_lookup and not is_offline:
            outcome = "taken to be as deployed" if self._baseline is not None else "empty, which may show as a change"
            yield f"its chart may not read the cluster here, so what `lookup` finds is {outcome}"


def _version_of(chart: LocalChart) -> str:
    return str(map_in(chart.files, "Chart.yaml").get("version"))


def _manifests(text: str) -> list[Manifest]:
    return [entry for entry in manifests_of({"manifest": text}) if isinstance(entry, Manifest)]
