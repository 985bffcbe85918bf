"""Loads the objects of a Kustomization, in the controller's order: build, decrypt, substitute, add metadata."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.cluster.errors import Unreachable
from kubedrift.compare.ignore import IgnoreRule
from kubedrift.compare.secret_values import SHORTEST_SEARCHED
from kubedrift.concurrency import Once
from kubedrift.differ import Origin
from kubedrift.errors import KubedriftError
from kubedrift.fields.values import Place, leaves, strings_in
from kubedrift.knowledge.flux import MERGES, UNDONE_MANAGERS, VERSIONS
from kubedrift.knowledge.kinds import SECRET
from kubedrift.knowledge.placeholders import (
    FLUX_NAME,
    FLUX_NAMESPACE,
    NO_DECRYPTION,
    NO_SUBSTITUTION,
    SOPS_SIGN,
)
from kubedrift.manifests import sops
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, dig, group_of, id_of, kind_of
from kubedrift.sources.flux.artifacts import Artifact
from kubedrift.sources.flux.decryption import Decrypted, Decryption
from kubedrift.sources.flux.definitions import Definition
from kubedrift.sources.flux.generation import BUILD_FIELDS, kustomization_for
from kubedrift.sources.flux.references import References, source_of
from kubedrift.sources.flux.specs import spec_of
from kubedrift.sources.flux.strictness import is_strict
from kubedrift.sources.flux.substitution import Substitution, Variables, collect
from kubedrift.sources.gitops.ignore_rules import RulesOf, flux_rules
from kubedrift.sources.gitops.kustomize import Build, Built, Kustomize, with_valid_names
from kubedrift.sources.manifest_set import Entries, ManifestSet, SourceContext, stamp
from kubedrift.sources.origins import with_generated_names
from kubedrift.yamlio.writer import dump

_NO_DECRYPTION = "its Kustomization has no spec.decryption"
_PLAIN = Origin("files", built_by="Flux")


class Kustomizations:
    """Safe to call from many threads. kustomize runs again only if what it would get has changed."""

    def __init__(self, references: References, kustomize: Kustomize, context: SourceContext) -> None:
        self._references, self._kustomize, self._context, self._once = references, kustomize, context, Once()

    def load(self, owner: Definition, flux_namespace: str, *, is_root: bool) -> ManifestSet:
        """`flux_namespace` is where the controllers run."""
        spec, references = spec_of(owner.body), self._references
        source_id = source_of(owner.body)
        if is_root:
            defined = references.in_work_tree(source_id)
            artifact = references.root_artifact(defined.body if defined else references.readable(source_id))
        else:
            artifact = references.artifact(references.source(*source_id[1:]))
        folder = artifact.tree.path(spec.get("path", "").lstrip("/"))
        variables = None
        if (post_build := spec.get("postBuild")) is not None:
            variables = collect(owner, post_build, references, offline=self._context.options.offline)
            if not (variables.named or variables.others or post_build.get("substituteStrategy") == "Always"):
                variables = None
        built, decryption = self._build(spec, artifact, folder, owner)
        strict = cache(partial(is_strict, references, flux_namespace))
        loaded = _PostBuild(owner, spec, decryption, variables, strict, self._context).run(built, str(owner.object_id))
        return loaded._replace(ignore_rules=partial(_ignore_rules, flux_rules(spec.get("ignore"))))

    def load_folder(self, name: str, artifact: Artifact, folder: Path) -> ManifestSet:
        """Builds a root that no Kustomization describes. Whether that one decrypts is not known, so it may."""
        spec: Object = {"decryption": {}}
        built, decryption = self._build(spec, artifact, folder, None)
        return _PostBuild(None, spec, decryption, None, lambda: True, self._context).run(built, name)

    def _build(
        self, spec: Object, artifact: Artifact, folder: Path, owner: Definition | None
    ) -> tuple[Built, Decryption | None]:
        def build() -> tuple[Built, Decryption | None]:
            if not folder.is_dir():
                raise KubedriftError(f"its path, {artifact.tree.shown(folder)}, is not a folder")
            decryption = Decryption(artifact.tree) if "decryption" in spec else None
            request = Build(
                artifact.tree,
                folder,
                partial(kustomization_for, spec, artifact, folder),
                owner.manifest if owner else None,
                artifact.is_excluded,
                decryption.input_file if decryption else None,
            )
            return self._kustomize.build(request), decryption

        edits = json.dumps([spec.get(field) for field in BUILD_FIELDS])
        return self._once.get((owner and owner.object_id, artifact, folder, edits, "decryption" in spec), build)


def _ignore_rules(stated: RulesOf, manifest: Manifest) -> list[IgnoreRule]:
    by_mark = [IgnoreRule(manager=UNDONE_MANAGERS, only_additions=True)] if MERGES.on(manifest.body) else []
    return [*stated(manifest), *by_mark]


class _Finished(NamedTuple):
    manifest: Manifest
    origin: Origin
    secret_places: list[Place]


class _PostBuild:
    """Takes the objects of one build through the steps that follow kustomize."""

    def __init__(
        self,
        owner: Definition | None,
        spec: Object,
        decryption: Decryption | None,
        variables: Variables | None,
        is_strict: Callable[[], bool],
        context: SourceContext,
    ) -> None:
        self._owner, self._spec, self._decryption, self._variables = owner, spec, decryption, variables
        self._is_strict, self._context = is_strict, context
        # What a parent has substituted into these fields of the Kustomization can reach any of its objects.
        edits = {field: spec.get(field) for field in (*BUILD_FIELDS, "commonMetadata")}
        self._inherited = owner.unknown_in(edits) if owner else {}
        self._planted = set(decryption.patched_values if decryption else ())
        if owner and any(owner.is_secret_at("spec", field) for field in edits):
            text = "\n".join(strings_in(edits))
            self._planted |= {value for value in (*owner.secret_values, *self._inherited) if value in text}
        self._secret_values = self._planted - self._inherited.keys()
        # A live object may still hold a value that no manifest uses any more.
        offered = (item.value or "" for item in (variables.named.values() if variables else ()) if item.is_secret)
        self._secret_values |= {value for value in offered if len(value) >= SHORTEST_SEARCHED}
        self._unset: set[str] = set()
        self._without_namespace: list[str] = []

    def run(self, built: Built, name: str) -> ManifestSet:
        entries: Entries = []
        finished: dict[Manifest, _Finished] = {}
        for entry in built.entries:
            if isinstance(entry, Failure):
                entries.append(entry)
                continue
            try:
                done = self._finish(entry, built.texts[entry])
            except Unreachable:
                raise
            except KubedriftError as error:
                entries.append(Failure(entry.source, f"{id_of(entry.body)} is not checked: {error}"))
            else:
                finished[done.manifest] = done
                entries.append(done.manifest)
        if self._owner and self._variables:
            source = self._owner.manifest.locate(("spec", "postBuild", "substituteFrom"))
            entries += (Failure(source, f"Flux cannot build it: {why}") for why in self._variables.problems)
        loaded = ManifestSet(
            name,
            entries,
            tuple(self._notes()),
            origin_of=lambda manifest: finished[manifest].origin,
            secret_values=frozenset(self._secret_values),
            secret_places=lambda manifest: finished[manifest].secret_places,
        )
        return with_generated_names(loaded, self._context.cluster) if self._decryption else loaded

    def _finish(self, manifest: Manifest, text: str) -> _Finished:
        body, values, failure = self._decrypt(manifest.body, text)
        origin = _PLAIN._replace(was_decrypted=body is not manifest.body, not_decrypted=failure)
        self._secret_values |= values
        places = list(_places_with(manifest.body, {SOPS_SIGN})) if origin.was_decrypted or failure else []
        text = dump(body) if origin.was_decrypted else text
        unknown = dict(self._inherited)
        if self._variables and "$" in text and not NO_SUBSTITUTION.on(body):
            substitution = Substitution(self._variables, self._inherited, self._is_strict)
            try:
                substituted = substitution.apply(text)
            finally:
                self._secret_values |= substitution.secret_values
            places += substitution.secret_places(body)
            unknown |= substitution.unknown
            self._unset |= substitution.unset
            body = body if substituted == text else _read_again(with_valid_names(substituted))
        body = self._with_metadata(body)
        if self._planted:
            places += _places_with(body, self._planted)
        if unknown:
            origin = origin._replace(unknown=_left_in(body, unknown))
        return _Finished(manifest.with_body(body), origin, places)

    def _decrypt(self, body: Object, text: str) -> Decrypted:
        if SOPS_SIGN not in text and kind_of(body) != SECRET:
            return Decrypted(body)
        if self._decryption:
            return self._decryption.object(body)
        if kind_of(body) == SECRET and sops.METADATA in body and not NO_DECRYPTION.on(body):
            raise KubedriftError(f"it is encrypted with SOPS, and Flux refuses it, since {_NO_DECRYPTION}")
        return Decrypted(body, failure=_NO_DECRYPTION if SOPS_SIGN in text else "")

    def _with_metadata(self, body: Object) -> Object:
        """Returns a copy, since the build's own objects may be finished again with other variables."""
        body = {**body, "metadata": dict(body["metadata"])}
        if self._owner is None:
            return body
        owner = self._owner.object_id
        stamp(body, "labels", {FLUX_NAME: owner.name, FLUX_NAMESPACE: owner.namespace})
        for holder in ("labels", "annotations"):
            if values := dig(self._spec, "commonMetadata", holder):
                stamp(body, holder, values)
        if not body["metadata"].get("namespace") and self._is_namespaced(body):
            body["metadata"]["namespace"] = owner.namespace
            self._without_namespace.append(f"{body['kind']} {body['metadata']['name']}")
        return body

    def _is_namespaced(self, body: Object) -> bool:
        if group_of(body["apiVersion"]) in VERSIONS:
            return True
        resource = self._context.cluster.resource(body["apiVersion"], body["kind"])
        # Without a cluster, a custom kind has no plural, and its scope is only a guess.
        return bool(resource and resource.plural and resource.namespaced)

    def _notes(self) -> Iterator[str]:
        if self._unset:
            yield f"these variables are not set, so they are empty: {', '.join(sorted(self._unset))}"
        if names := self._without_namespace:
            which = names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
            yield f"Flux needs a namespace for {which}, so set targetNamespace; the Kustomization's own is used here"


def _read_again(text: str) -> Object:
    """Parses an object after its substitution. The reader's errors quote nothing of the text."""
    first, *_ = *parse(text, ""), None
    if isinstance(first, Manifest):
        return first.body
    raise KubedriftError(f"after its variables are substituted, {first.message if first else 'nothing is left'}")


def _left_in(body: Object, unknown: dict[str, str]) -> dict[str, str]:
    """Returns the expressions that the object has. Raises KubedriftError if it cannot be compared around one."""
    identity, keys, text = str(id_of(body)), "\n".join(_keys(body)), repr(body)
    for expression, why in unknown.items():
        if (is_in_name := re.sub("[/%]", "_", expression) in identity) or expression in keys:
            raise KubedriftError(f"{'its name' if is_in_name else 'a key'} needs {expression}, but {why}")
    return {expression: why for expression, why in unknown.items() if expression in text}


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _keys(inner)


def _places_with(body: Object, texts: set[str]) -> Iterator[Place]:
    """Yields the place of each scalar that has one of the texts in it."""
    for place, value in leaves(body):
        if any(text in value if isinstance(value, str) else text == json.dumps(value) for text in texts):
            yield place
