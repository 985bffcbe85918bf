"""What the cluster says about a HelmRelease's last deploy, and whether the repository still asks for just that."""

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from kubedrift.cluster.errors import Unreachable
from kubedrift.compare.secret_values import SecretValues
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import key_text
from kubedrift.fields.values import Place, leaves, same, value_at
from kubedrift.knowledge.helm_controller import CHART_FIELDS, CHART_FILES_NOT_STORED
from kubedrift.manifests.helm_storage import StoredRelease, find_release, find_releases
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object, dig
from kubedrift.sources.flux.deployed_secrets import substituted_into
from kubedrift.sources.flux.helm_chart_source import SUFFIX_LENGTH, ChartSource, chart_source, without_suffix
from kubedrift.sources.flux.helm_secrets import derived_words
from kubedrift.sources.flux.helm_set_syntax import place_of
from kubedrift.sources.flux.helm_spec import HelmSpec, Target
from kubedrift.sources.flux.helm_values import unexplained
from kubedrift.sources.flux.references import References, source_id
from kubedrift.sources.gitops.chart_downloads import is_exact
from kubedrift.sources.gitops.chart_files import ChartFiles, dependencies_in, map_in
from kubedrift.sources.gitops.versions import is_constraint, satisfies
from kubedrift.sources.helm_release import Release
from kubedrift.sources.manifest_set import SourceContext


class Deployed:
    """A Helm release, with the live HelmRelease. Either may be missing."""

    def __init__(self, target: Target, live: HelmSpec | None, references: References, context: SourceContext) -> None:
        self.target, self.live, self._references = target, live, references
        self.record: Object | None = None  # This is the decoded release, which holds secret values.
        self.unreadable = ""  # Why it is not known what Helm has stored.
        stored = None
        try:
            stored = _find(target, context)
            self.record = stored.current.release() if stored and stored.current else None
        except Unreachable:
            raise
        except KubedriftError as error:
            stored, self.unreadable = None, str(error)
        if self.record and self.record.get("namespace") not in (None, "", target.namespace):
            stored = self.record = None  # It has the same name, but its objects are in another namespace.
        self._is_settled = stored is not None and stored.latest.status == "deployed"
        self.release = Release(target.namespace, target.name, stored, context, skip_crds=True, decoded=self.record)
        self._status = (dig(live.body, "status") if live and live.target == target else None) or {}

    @cached_property
    def _snapshot(self) -> Object:
        """The newest entry of the live status's history, which stands in for a record that cannot be read."""
        history = dig(self._status, "history")
        return history[0] if isinstance(history, list) and history and isinstance(history[0], dict) else {}

    @property
    def is_installed(self) -> bool:
        return self.record is not None or bool(self.unreadable and self._snapshot)

    @property
    def revision(self) -> int:
        number = (self.record or self._snapshot).get("version") if self.is_installed else 0
        return number if isinstance(number, int) else 1

    @property
    def values(self) -> Object:
        return config if isinstance(config := dig(self.record, "config"), dict) else {}

    @property
    def version(self) -> str:
        """The chart's version, with any suffix that Flux gave it."""
        known = dig(self.record, "chart", "metadata", "version") or self._snapshot.get("chartVersion")
        return str(known or "") if self.is_installed else ""

    @cached_property
    def source(self) -> ChartSource | None:
        """The chart that the live objects name."""

        def find(kind: str, namespace: str, name: str) -> Object:
            if found := self._references.readable(source_id(kind, namespace, name)):
                return found
            raise LookupError

        with suppress(LookupError):
            return chart_source(self.live, find) if self.live else None
        return None

    @property
    def is_ready(self) -> bool:
        """Tells whether helm-controller has deployed the live HelmRelease's spec as it is now."""
        conditions = dig(self._status, "conditions")
        return self._is_settled and any(
            (dig(condition, "type"), dig(condition, "status")) == ("Ready", "True")
            and self._is_current(condition.get("observedGeneration", self._status.get("observedGeneration")))
            for condition in (conditions if isinstance(conditions, list) else ())
        )

    def _is_current(self, generation: object) -> bool:
        return self.live is not None and generation == self.live.body["metadata"].get("generation")

    @cached_property
    def has_live_post_rendering(self) -> bool:
        """Tells whether the stored manifest went through the post-renderers that the live HelmRelease has now."""
        if not (self.live and dig(self.record, "info", "status") == "deployed"):
            return False
        recorded = tuple(
            dig(self._status, f"observed{part}Digest") or "" for part in ("PostRenderers", "CommonMetadata")
        )
        if any(recorded):
            return recorded == self.live.post_rendering.digests()
        # Either none were deployed, or the controller is too old to record them.
        is_seen = self._is_current(dig(self._status, "observedGeneration")) or self.live.fields.get("suspend", False)
        return self.is_ready or (is_seen and not any(self.live.post_rendering))

    def has_spec_of(self, spec: HelmSpec, values: Object) -> bool:
        """Tells whether the values and all that follows the rendering are as deployed."""
        is_alike = self.live is not None and (spec.target, spec.post_rendering) == (
            self.live.target,
            self.live.post_rendering,
        )
        return is_alike and self.has_live_post_rendering and same(values, self.values)

    def chosen_version(self, source: ChartSource) -> str:
        """Returns the version or digest that Flux last chose for a source that is as in the cluster, if it is known."""
        if not source.is_same_as(self.source):
            return ""
        holder = self._references.readable(source.holder)
        is_current = dig(holder, "status", "observedGeneration") == dig(holder, "metadata", "generation")
        artifact = str(dig(holder, "status", "artifact", "revision") or "") if is_current else ""
        if source.kind == "OCIRepository" and ":" in artifact:
            return artifact.rpartition("@")[2]
        version = artifact or str(dig(self._status, "lastAttemptedRevision") or self.version)
        is_in_range = source.kind not in ("HelmRepository", "OCIRepository") or (
            is_constraint(source.version) and satisfies(version, source.version)
        )
        return version if is_in_range else ""

    def has_chart_of(self, source: ChartSource) -> bool:
        """Tells, without the chart's files, whether it is the one that was deployed."""
        live, is_pinned = self.source, source.kind == "HelmRepository" and is_exact(source.version)
        # A change may go back to the deployed version, after an upgrade to another has failed.
        is_as_live = live and (source._replace(version=live.version) if is_pinned else source).is_same_as(live)
        if not (self.version and is_as_live):
            return False
        chosen, suffix = self.chosen_version(source), self.version.partition("+")[2]
        digest = next((text for text in (source.version, chosen) if ":" in text), "")
        if digest and (deployed := suffix or str(self._snapshot.get("ociDigest") or "").partition(":")[2]):
            return digest.partition(":")[2][:SUFFIX_LENGTH] == deployed[:SUFFIX_LENGTH]
        if chosen and not digest and chosen.removeprefix("v") != self.version.removeprefix("v"):
            return False
        if is_constraint(source.version) and not satisfies(self.version, source.version):
            return False
        return (self.is_ready and source.is_same_as(live)) or self._names_chart_of(source)

    def _names_chart_of(self, source: ChartSource) -> bool:
        """Tells whether the record itself shows the chart, which matters while the live spec may not be deployed."""
        name, suffix = dig(self.record, "chart", "metadata", "name"), self.version.partition("+")[2]
        is_named = name == (source.chart or source.url).rpartition("/")[2] and is_constraint(source.version)
        has_suffix = source.is_versioned_by_digest or suffix == source.version.partition("+")[2]
        return is_named and has_suffix and not source.values_files

    def has_files(self, source: ChartSource, files: ChartFiles, defaults: Object) -> bool | None:
        """Tells whether a chart's files are the deployed ones. It is None if only its subcharts may differ.

        Helm stores no subcharts, and mixes their values into the chart's own.
        """
        own = {name: data for name, data in files.items() if not name.startswith("charts/")}
        stored, metadata = self.chart_files, map_in(files, "Chart.yaml")
        deployed = map_in(stored, "Chart.yaml")
        for described in (metadata, deployed) if source.gets_suffix else ():
            described["version"] = without_suffix(str(described.get("version")))
        if _plain_files(own) != _plain_files(stored) or _described(metadata) != _described(deployed):
            return False
        if self.source and source.is_versioned_by_commit != self.source.is_versioned_by_commit:
            return False
        if len(own) < len(files) or dependencies_in(files, "Chart.yaml", "requirements.yaml") or self.has_subcharts:
            return None
        return same(defaults, dig(self.record, "chart", "values") or {})

    @property
    def has_subcharts(self) -> bool:
        """Tells whether the deployed chart may have had subcharts, which Chart.yaml need not list."""
        metadata, manifest = dig(self.record, "chart", "metadata"), dig(self.record, "manifest") or ""
        if dig(metadata, "dependencies") or "# Source: " in manifest:
            return bool(dig(metadata, "dependencies")) or f"# Source: {dig(metadata, 'name')}/charts/" in manifest
        # Post-rendering has dropped the names of the templates, so the sign is more objects than those could give.
        templates = b"".join(data for name, data in self.chart_files.items() if name.startswith("templates/"))
        return f"\n{manifest}".count("\nkind:") > len(re.findall(rb'(?m)(?:^|[{,] *)"?kind"?:', templates))

    @cached_property
    def chart_files(self) -> ChartFiles:
        """Returns the deployed chart as Helm has stored it, which is without its subcharts."""
        chart = dig(self.record, "chart")
        listed = (item for part in ("templates", "files") for item in dig(chart, part) or ())
        try:
            files = {item["name"]: base64.b64decode(item.get("data") or "") for item in listed}
            if schema := dig(chart, "schema"):
                files["values.schema.json"] = base64.b64decode(schema)
        except (KeyError, TypeError, ValueError):
            raise KubedriftError(f"the chart in Helm's record of {self.target.name} cannot be read") from None
        described = {"Chart.yaml": dig(chart, "metadata"), "values.yaml": dig(chart, "values")}
        return files | {
            name: json.dumps(content or {}, ensure_ascii=False).encode(errors="replace")
            for name, content in described.items()
        }

    def recover(self, spec: HelmSpec, entry: Object) -> Any:
        """Returns what an entry of `valuesFrom` gave to this release, or ABSENT if that cannot be told."""
        if not (self.live and self.record and entry in self.live.values_from):
            return ABSENT
        if entry["targetPath"]:
            return value_at(self.values, place_of(entry["targetPath"]))
        if not (self.is_ready and spec.values_from == self.live.values_from):
            return ABSENT
        return unexplained(self.values, self.live, self._references, ("ConfigMap", "Secret"))

    def secret_texts(self) -> set[str]:
        """Returns the values that the live HelmRelease took from Secrets, which may have changed or gone since."""
        if not (self.live and self.record):
            return set()
        entries = [entry for entry in self.live.values_from if entry["kind"] == "Secret"]
        substituted = SecretValues(substituted_into(self.live.body, self._references))
        found = [leaf for _, leaf in leaves(self.values) if substituted.are_in(key_text(leaf))]
        for entry in entries:
            with suppress(KubedriftError):
                found.append(value_at(self.values, place_of(entry["targetPath"])))
        if not all(entry["targetPath"] for entry in entries):
            rest, inline = unexplained(self.values, self.live, self._references, ("ConfigMap",)), self.live.values
            found += (leaf for place, leaf in leaves(rest) if value_at(inline, place) is ABSENT)
        return _texts(found)

    def texts_at(self, places: Iterable[Place]) -> set[str]:
        return _texts([value_at(self.values, place) for place in places])

    def made_of(self, secret: Collection[str], stored: Iterable[Manifest]) -> set[str]:
        """Returns the words of the stored manifests that the chart may have made of these secret values."""
        return derived_words(stored, self._public_texts(secret), has_subcharts=self.has_subcharts)

    def _public_texts(self, secret: Collection[str]) -> Iterator[str]:
        """Yields all that went into the stored manifest, apart from the secret values."""
        yield from (data.decode(errors="replace") for data in self.chart_files.values())
        yield from (
            repr(place) + (key_text(leaf) not in secret) * key_text(leaf) for place, leaf in leaves(self.values)
        )
        yield repr((self.target, self.live and (self.live.id, self.live.post_rendering)))


def _texts(values: list[Any]) -> set[str]:
    return {key_text(leaf) for _, leaf in leaves(values) if type(leaf) in (str, int, float)}


def _find(target: Target, context: SourceContext) -> StoredRelease | None:
    """One list of all namespaces serves every release, where the user may list them."""
    cluster, key = context.cluster, (target.storage_namespace, target.name)

    def listed() -> tuple[dict[tuple[str, str], StoredRelease], bool]:
        found = context.once.get((find_releases, ""), lambda: find_releases(cluster, ""))
        return {(item.namespace, item.name): item for item in found.releases}, not (found.refusal or found.damaged)

    releases, is_complete = context.once.get(_find, listed) if cluster.connection else ({}, False)
    return releases.get(key) or (None if is_complete else find_release(cluster, *key))


def _plain_files(files: ChartFiles) -> ChartFiles:
    return {name: data for name, data in files.items() if name not in CHART_FILES_NOT_STORED}


def _described(metadata: Object) -> Object:
    """Returns the fields of Chart.yaml that templates see. Helm drops unknown ones, and reads each number as text."""
    fields = {"apiVersion": "v1"} | {field: metadata[field] for field in CHART_FIELDS if metadata.get(field)}
    return {repr(place): " ".join(key_text(leaf).split()) for place, leaf in leaves(fields) if leaf not in (None, "")}
