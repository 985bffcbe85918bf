"""Loads the objects of a HelmRelease: those that Helm stored if nothing has changed, and else a new rendering."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from kubedrift.cluster.errors import ApiError
from kubedrift.compare.ignore import IgnoreRule
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place, same, value_at
from kubedrift.knowledge.helm_controller import HELM_RELEASE_KEEP_MARKS
from kubedrift.knowledge.inventories import HELM_RELEASE, INVENTORY_KINDS
from kubedrift.manifests.helm_storage import annotated_release
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, ObjectId, Source, dig, id_of
from kubedrift.prune.scope import Scope
from kubedrift.sources.flux.definitions import Definition
from kubedrift.sources.flux.deployed_secrets import Exposure, has_unread_secrets, secrets_of, substituted_into
from kubedrift.sources.flux.helm_chart_source import ChartFinder, ChartFolder, ChartSource, chart_source
from kubedrift.sources.flux.helm_crds import with_crds
from kubedrift.sources.flux.helm_deployed import Deployed
from kubedrift.sources.flux.helm_secrets import places_with
from kubedrift.sources.flux.helm_spec import HelmSpec
from kubedrift.sources.flux.helm_upgrade import Loaded, Upgrade
from kubedrift.sources.flux.helm_values import Values, compose, merge
from kubedrift.sources.flux.pruning import SUSPENDED, is_suspended
from kubedrift.sources.flux.references import References
from kubedrift.sources.gitops.chart_files import map_in
from kubedrift.sources.gitops.chart_lines import StatedValues, ValueLines
from kubedrift.sources.gitops.charts import Charts, template_file
from kubedrift.sources.gitops.ignore_rules import RulesOf, flux_rules, with_exemptions
from kubedrift.sources.gitops.kustomize import Kustomize
from kubedrift.sources.helm_crds import crd_files_of, crds_in
from kubedrift.sources.manifest_set import ManifestSet, SourceContext
from kubedrift.yamlio.reader import read_one

_AFTER_RENDERING = ("postRenderers", "commonMetadata")
_NOT_BUMPED = "its chart has changed, but Flux deploys that only once the version in Chart.yaml changes too"


class HelmReleases:
    """Safe to call from many threads."""

    def __init__(
        self, references: References, charts: Charts, kustomize: Kustomize, context: SourceContext, *, skip_crds: bool
    ) -> None:
        self._references, self._kustomize, self._context, self._skip_crds = references, kustomize, context, skip_crds
        self._finder = ChartFinder(references, charts, context)

    def load(self, release: Manifest, parent: ManifestSet) -> ManifestSet:
        """Returns the set `HelmRelease NAMESPACE/NAME`. `parent` is the set that holds the HelmRelease itself."""
        references = self._references
        definition = references.completed(Definition.of(release, parent))
        spec, live = HelmSpec(definition.body), references.readable(definition.object_id)
        live_spec = HelmSpec(live) if live and not dig(live, "spec", "kubeConfig") else None
        deployed = Deployed(spec.target, live_spec, references, self._context)
        # A release that gets another name or namespace is uninstalled, and installed anew.
        is_moved = live_spec is not None and live_spec.target != spec.target
        earlier = (
            Deployed(live_spec.target, live_spec, references, self._context) if live_spec and is_moved else deployed
        )
        recover = partial(earlier.recover, spec)
        values = compose(spec, definition, references, recover, offline=self._context.options.offline)
        if dig(spec.fields, "upgrade", "preserveValues"):
            values.merged = merge(deployed.values, values.merged)
        source = chart_source(spec, references.source)
        if source.kind == "HelmRepository":
            references.check_address(definition, ("chart", "spec"), "chart", "version")
        loaded, folder = self._stored_or_rendered(spec, source, values, deployed)
        planted = {value for field in _AFTER_RENDERING for value in definition.secret_values_at("spec", field)}
        result = self._with_secrets(loaded, spec, values, planted, earlier)
        result = self._with_crds(result, loaded, spec, deployed)
        result = _with_lines(result, loaded, folder, release, values, deployed)
        result = result if deployed.is_installed else self._with_namespace(result, release, spec)
        result = result._replace(
            name=str(spec.id),
            ignore_rules=_ignore_rules(dig(spec.fields, "driftDetection", "ignore"), loaded.changed),
        ).noting(*values.notes, *[SUSPENDED] * is_suspended(spec.body, live))
        result = with_exemptions(result, spec.target.namespace)
        return self._with_scope(result, release.source, spec, [deployed, *[earlier] * is_moved])

    def scope_at_deletion(self, live: Object) -> Scope:
        """Returns the objects of a HelmRelease that has left the repository."""
        spec = HelmSpec(live)
        deployed = Deployed(spec.target, spec, self._references, self._context)
        if (scope := _scope_of(deployed, None)) is None:
            raise KubedriftError(f"the objects of {spec.id} are not known: {deployed.unreadable}")
        if is_suspended(live):
            return scope._replace(note=f"Flux does not delete it, since {spec.id} is suspended")
        return scope._replace(note=f"Flux deletes it when {spec.id} is deleted")

    def exposure_of(self, live: Object) -> Exposure:
        """Returns what a live HelmRelease took from Secrets, what its chart has made of that, and its objects."""
        is_unknown = has_unread_secrets(live, self._references)
        if not (any(secrets_of(live)) or is_unknown or substituted_into(live, self._references)):
            return Exposure()
        try:
            spec = HelmSpec(live)
        except KubedriftError:  # Flux has deployed nothing for such a spec.
            return Exposure()
        deployed = Deployed(spec.target, spec, self._references, self._context)
        if texts := deployed.secret_texts():
            texts |= deployed.made_of(texts, deployed.release.stored().manifests)
        members = scope.members if (scope := _scope_of(deployed, None)) else None
        return Exposure(frozenset(texts), members or frozenset(), is_unknown or bool(deployed.unreadable))

    def _stored_or_rendered(
        self, spec: HelmSpec, source: ChartSource, values: Values, deployed: Deployed
    ) -> tuple[Loaded, ChartFolder | None]:
        has_spec = deployed.has_spec_of(spec, values.merged)
        folder, has_chart = None, deployed.record is not None and deployed.has_chart_of(source)
        is_chart_same: bool | None = has_chart
        # Another repository is not fetched only to find that it has what Flux took from it.
        if self._references.has_files_of(source.source) or not (has_spec and has_chart):
            folder = self._finder.folder(source)
        if folder and deployed.record:
            files = self._finder.charts.files_in(*folder)
            read = partial(folder.default_values, source, files)
            defaults = self._context.once.get((folder, source.values_files, source.ignores_missing_files), read)
            is_chart_same = deployed.has_files(source, files, defaults)
            is_bumped = map_in(files, "Chart.yaml").get("version") != deployed.version
            if is_chart_same is False and not (is_bumped or source.gets_suffix):
                values.notes.append(_NOT_BUMPED)
        if deployed.record and has_spec and is_chart_same:
            return Loaded(deployed.release.stored(), list(crd_files_of(deployed.record))), folder
        is_changed = not (deployed.unreadable or (has_spec and is_chart_same is None)) or not deployed.is_installed
        upgrade = Upgrade(spec, source, values, deployed, self._finder, self._kustomize, is_changed=is_changed)
        return upgrade.load(), folder

    def _with_secrets(
        self, loaded: Loaded, spec: HelmSpec, values: Values, planted: set[str], deployed: Deployed
    ) -> ManifestSet:
        """Adds the values that came from Secrets, now or at the last deploy, and what the chart has made of those.

        `planted` are those that reach the objects after the chart is rendered.
        """
        result, live = loaded.objects, deployed.live
        if live and deployed.unreadable and not self._context.options.show_secrets:
            dropped = (entry for entry in live.values_from if entry not in spec.values_from)
            if name := next((entry["name"] for entry in dropped if entry["kind"] == "Secret"), None):
                raise KubedriftError(
                    f"the values that it had from Secret {name} cannot be masked: {deployed.unreadable}"
                )
        texts = planted | values.secret_texts | deployed.texts_at(values.secret_places)
        if loaded.chart:
            texts |= deployed.secret_texts()
        if not texts:
            return result
        found, stored = result.secret_places, []
        if deployed.record:
            stored = deployed.release.stored().manifests if loaded.chart else result.manifests
            texts |= deployed.made_of(texts, stored)
        bodies = {id_of(manifest.body): manifest.body for manifest in stored}

        def secret_places(manifest: Manifest) -> Sequence[Place]:
            """A field that held a secret value at the last deploy still has it in the cluster."""
            before = bodies.get(id_of(manifest.body))
            return [*found(manifest), *places_with(manifest.body, planted), *places_with(before or {}, texts)]

        return result._replace(secret_values=frozenset(texts), secret_places=secret_places)

    def _with_crds(self, result: ManifestSet, loaded: Loaded, spec: HelmSpec, deployed: Deployed) -> ManifestSet:
        context = self._context
        policy = "Skip" if self._skip_crds else spec.crd_policy(is_installed=deployed.is_installed)
        if policy == "Skip" and not context.options.prune:
            return result
        before = None
        if loaded.chart and policy == "CreateReplace" and not deployed.unreadable:
            before = [crd.body for crd in crds_in(crd_files_of(deployed.record or {}), context)]
        return with_crds(result, crds_in(loaded.crd_files, context), spec, policy, context, before)

    def _with_namespace(self, result: ManifestSet, release: Manifest, spec: HelmSpec) -> ManifestSet:
        """Adds the Namespace that `install.createNamespace` asks for, if the cluster lacks it."""
        name = spec.target.namespace
        if self._context.options.offline or not dig(spec.fields, "install", "createNamespace"):
            return result
        try:
            if self._references.live("v1", "Namespace", "", name):
                return result
        except ApiError as error:
            if not error.lacks_permission:
                raise
            return result
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"name": name}}}
        line = release.locate(("spec", "install", "createNamespace"))
        added = release.with_body(body).with_locator(lambda _: line)
        return result._replace(entries=[added, *result.entries], supplements=result.supplements | {added})

    def _with_scope(self, result: ManifestSet, source: Source, spec: HelmSpec, releases: list[Deployed]) -> ManifestSet:
        if not self._context.options.prune:
            return result
        scopes = [_scope_of(item, result.prune_scope if item is releases[0] else None) for item in releases]
        if None in scopes:
            why = next(item.unreadable for item in releases if item.unreadable)
            failure = Failure(source, f"what {spec.id} would delete is not checked: {why}")
            return result._replace(entries=[*result.entries, failure], prune_scope=None)
        found = [scope for scope in scopes if scope]
        note = f"Flux deletes it when it upgrades {spec.id}"
        return result._replace(
            prune_scope=found[0]._replace(
                members=frozenset().union(*(scope.members or () for scope in found)),
                admits=lambda live: any(scope.admits(live) for scope in found),
                note=f"{note}, which is suspended" if spec.fields.get("suspend") else note,
            )
        )


def _scope_of(deployed: Deployed, known: Scope | None) -> Scope | None:
    """Returns a release's objects. Where its record cannot be read, the live HelmRelease may list them."""
    target, live = deployed.target, deployed.live
    if not (deployed.unreadable and live and live.target == target):
        return (known or deployed.release.scope(target.namespace))._replace(keep_marks=HELM_RELEASE_KEEP_MARKS)
    if dig(live.body, "status", "inventory") is None:
        return None
    return Scope(
        members=frozenset(entry.object_id for entry in INVENTORY_KINDS[HELM_RELEASE].entries(live.body)),
        admits=lambda member: annotated_release(member) == (target.namespace, target.name),
        keep_marks=HELM_RELEASE_KEEP_MARKS,
    )


def _with_lines(
    result: ManifestSet,
    loaded: Loaded,
    folder: ChartFolder | None,
    release: Manifest,
    values: Values,
    deployed: Deployed,
) -> ManifestSet:
    """Points each object at its template, or else at the HelmRelease, and each field at its value where it can."""
    shown, stated, before = folder.shown if folder else "", values.stated, None
    if loaded.chart and folder and shown:
        stated = [*_chart_defaults(folder), *stated]
    if loaded.chart and deployed.record:
        before = merge(dig(deployed.record, "chart", "values") or {}, deployed.values)
    lines = ValueLines(stated, before)

    def located(manifest: Manifest) -> Manifest:
        return lines.located(manifest, template_file(shown, manifest) or release.source)

    moved = {manifest: located(manifest) for manifest in result.manifests}
    original = {new: old for old, new in moved.items()}
    return result._replace(
        entries=[moved[entry] if isinstance(entry, Manifest) else entry for entry in result.entries],
        origin_of=lambda manifest: result.origin_of(original.get(manifest, manifest)),
        secret_places=lambda manifest: result.secret_places(original.get(manifest, manifest)),
        supplements=frozenset(moved[manifest] for manifest in result.supplements),
    )


def _chart_defaults(folder: ChartFolder) -> list[StatedValues]:
    path = folder.path / "values.yaml"
    try:
        document = read_one(folder.tree.read(path), name := folder.tree.shown(path))
    except KubedriftError:  # The file is optional, and helm has reported any fault that matters.
        return []
    return [StatedValues(document.value or {}, lambda place: Source(name, document.line_of(place)))]


def _ignore_rules(entries: Any, changed: Mapping[ObjectId, tuple[Object, Object]]) -> RulesOf:
    """The rules only stop drift detection, so they do not hide a field that an upgrade changes."""
    rules_of = flux_rules(entries)

    def rules(manifest: Manifest) -> Sequence[IgnoreRule]:
        if not entries or (versions := changed.get(id_of(manifest.body))) is None:
            return rules_of(manifest)

        def is_unchanged(pointer: str) -> bool:
            return same(*(_pointed_at(body, pointer) for body in versions))

        return flux_rules([{**entry, "paths": list(filter(is_unchanged, entry["paths"]))} for entry in entries])(
            manifest
        )

    return rules


def _pointed_at(value: Any, pointer: str) -> Any:
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        value = value_at(value, [int(key) if isinstance(value, list) and key.isdecimal() else key])
    return value
