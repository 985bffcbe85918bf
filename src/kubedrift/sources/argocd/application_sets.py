"""Works out the Applications that an ApplicationSet generates."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property, partial
from typing import Any, NamedTuple

from kubedrift.cluster.errors import Unreachable
from kubedrift.compare.ignore import IgnoreRule, Removal
from kubedrift.differ import Origin
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import Navigator
from kubedrift.knowledge import application_sets as controller
from kubedrift.knowledge.argocd import API_VERSION, APPLICATION
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, ObjectId, Source, dig, id_of, json_pointer
from kubedrift.prune.scope import Scope
from kubedrift.shapes import ListOf, Map, OrNull
from kubedrift.sources.argocd.generated_application import application, normalized, patched, with_defaults
from kubedrift.sources.argocd.generators import (
    TEMPLATE,
    TEXT,
    TEXTS,
    Generators,
    Place,
    check,
    kinds_of,
    limit,
    others_in,
)
from kubedrift.sources.argocd.git_generator import GitGenerator
from kubedrift.sources.argocd.ignored_values import with_ignored_values
from kubedrift.sources.argocd.live import read_live
from kubedrift.sources.argocd.pruning import NOTHING
from kubedrift.sources.argocd.set_templates import Templates
from kubedrift.sources.gitops.ignore_rules import RulesOf, argocd_rules
from kubedrift.sources.gitops.repositories import Repositories
from kubedrift.sources.manifest_set import Entries, ManifestSet, SourceContext

_HOLDERS = ("labels", "annotations")
_SPEC = Map({"generators": list, "template": TEMPLATE}, {
    "goTemplate": OrNull(bool),
    "goTemplateOptions": TEXTS,
    "templatePatch": TEXT,
    "syncPolicy": OrNull(Map({}, {"applicationsSync": OrNull(controller.POLICIES)})),
    "preservedFields": OrNull(Map({}, dict.fromkeys(_HOLDERS, TEXTS))),
    "ignoreApplicationDifferences": OrNull(ListOf(dict)),
})  # fmt: skip


class _Draft(NamedTuple):
    """One Application before its parameters are filled in."""

    template: Object
    parameters: Object
    element: Place
    own_template: Place  # Where its generator's own template would be.


def generate(application_set: Manifest, repositories: Repositories, context: SourceContext) -> ManifestSet:
    """Returns the set `ApplicationSet NAMESPACE/NAME`, whose manifests are Applications, with its prune scope.

    If the set cannot be evaluated, the result has an `error`. If only some generators cannot, it has a Failure.
    """
    set_id = id_of(application_set.body)
    set_id = set_id._replace(namespace=set_id.namespace or context.cluster.default_namespace)
    try:
        return _ApplicationSet(application_set, set_id, context).load(repositories)
    except Unreachable:
        raise
    except KubedriftError as error:
        return ManifestSet(str(set_id), [], error=KubedriftError(f"{application_set.source}: {error}"))


class _ApplicationSet:
    def __init__(self, manifest: Manifest, set_id: ObjectId, context: SourceContext) -> None:
        check(manifest.body.get("spec"), _SPEC, ("spec",))
        self._manifest, self._id, self._context = manifest, set_id, context
        self._spec: Object = manifest.body["spec"]

    def load(self, repositories: Repositories) -> ManifestSet:
        generated, others = self._generated(repositories)
        rules_of, problems = self._ignore_rules()
        source = self._manifest.locate(("spec", "ignoreApplicationDifferences"))
        unread = [Failure(source, text, may_hide_objects=False) for text in problems]
        leaves_some = self._spec.get("ignoreApplicationDifferences") or self._policy in controller.NEVER_UPDATES
        updated = with_ignored_values(generated if leaves_some else (), rules_of, self._context)
        entries: Entries = [*(updated.get(item, item) for item in generated), *unread]
        notes = []
        if self._policy in controller.NEVER_UPDATES:
            notes.append(f"its policy is {self._policy}, so Applications that exist are taken as they are")
        copied: list[Manifest] = []
        if others:
            kinds = f"{' and '.join(others)} generator{'s' * (len(others) > 1)}"
            try:
                copied = self._from_cluster({item.body["metadata"]["name"] for item in generated})
                notes.append(
                    f"the Applications of its {kinds} were read from the cluster, "
                    "so an edit to its template or to those generators is not seen"
                )
            except Unreachable:
                raise
            except KubedriftError as error:
                message = f"the Applications of the {kinds} of {self._id} are not checked: {error}"
                entries.append(Failure(self._manifest.locate(("spec", "generators")), message))
        origin = Origin("files", created_by=str(self._id))
        return ManifestSet(
            str(self._id),
            [*entries, *copied],
            tuple(notes),
            prune_scope=NOTHING if others else self._scope(),
            origin_of=lambda _: origin,
            any_namespace=True,
            may_be_empty=True,
            # A copy of a live Application says nothing about what it should be, if it changes later in a watch.
            ignore_rules=lambda item: [IgnoreRule()] if item in copied else rules_of(item),
            controller="Argo CD",
        )

    def _generated(self, repositories: Repositories) -> tuple[list[Manifest], list[str]]:
        """Returns the Applications that can be worked out, and the kinds of the generators that give the others."""
        spec = self._spec
        templates = Templates(is_go=bool(spec.get("goTemplate")), options=spec.get("goTemplateOptions") or ())
        git = GitGenerator(repositories, self._settings, templates.is_go)
        drafts: list[_Draft] = []
        others: list[str] = []
        for index, generator in enumerate(spec["generators"]):
            for kind in kinds_of(generator, place := ("spec", "generators", index)):
                if unknown := list(others_in(generator, kind, place)):
                    others += unknown
                    continue
                template = with_defaults(generator[kind].get("template"), spec["template"])
                results = Generators(templates, git).results(generator, kind, place)
                drafts += [_Draft(template, *result, (*place, kind, "template")) for result in results]
                limit(len(drafts))
        patch = spec.get("templatePatch")
        filled = templates.fill([([draft.template, patch], draft.parameters) for draft in drafts])
        manifests = []
        for draft, (template, text) in zip(drafts, filled, strict=True):
            check(template, TEMPLATE, ("spec", "template"))
            body = application(template if text is None else patched(template, text), self._id.namespace)
            manifests.append(self._manifest.with_body(body).with_locator(partial(self._locate, draft)))
        _check_names(manifests)
        return manifests, list(dict.fromkeys(others))

    def _locate(self, draft: _Draft, path: Sequence[str | int]) -> Source:
        """Finds an Application at its element, and a field in the template that has it, or else in the patch."""
        if not path:
            return self._manifest.locate(draft.element)
        navigator = Navigator(self._manifest.body)
        places = (("spec", "template"), draft.own_template)
        depths = [len(list(navigator.walk((*place, *path)))) - len(place) for place in places]
        if max(depths) < len(path) and self._spec.get("templatePatch"):
            return self._manifest.locate(("spec", "templatePatch"))
        return self._manifest.locate((*places[depths[1] >= depths[0]], *path))

    def _ignore_rules(self) -> tuple[RulesOf, list[str]]:
        """Returns the rules for what the controller leaves as it finds it, and why any of them cannot be read."""
        preserved = []
        for holder in _HOLDERS:
            keys = [
                *(dig(self._spec, "preservedFields", holder) or ()),
                *str(self._settings.get(controller.GLOBALLY_PRESERVED + holder) or "").split(","),
                *(controller.PRESERVED_ANNOTATIONS if holder == "annotations" else ()),
            ]
            preserved += [f"/metadata/{holder}{json_pointer(key.strip())}" for key in keys if key]
        fields = ("name", "jsonPointers", "jqPathExpressions")
        stated = [{f: entry.get(f) for f in fields} for entry in self._spec.get("ignoreApplicationDifferences") or ()]
        anything = {"group": "*", "kind": "*"}
        own, problems = argocd_rules([entry | anything for entry in stated], {})
        on_metadata, _ = argocd_rules([{"jsonPointers": preserved, **anything}], {})

        def rules_of(manifest: Manifest) -> list[IgnoreRule]:
            if self._policy in controller.NEVER_UPDATES:
                return [IgnoreRule()]
            spelling = IgnoreRule(removal=Removal(partial(_without_spelling, manifest.body), manifest.body))
            # The controller restores a preserved key that has been removed, so its absence is not ignored.
            kept = [rule._replace(manager="*") for rule in on_metadata(manifest)]
            return [*own(manifest), *kept, spelling]

        return rules_of, [text.replace("ignoreDifferences", "ignoreApplicationDifferences", 1) for text in problems]

    def _from_cluster(self, generated: set[str]) -> list[Manifest]:
        """Returns the live Applications that the set owns, other than those of the given names."""
        cluster, why = self._context.cluster, "only Argo CD's controller can evaluate such a generator"
        if self._context.options.offline:
            raise KubedriftError(f"{why}, and --offline cannot read its results from a cluster")
        resources = [cluster.resource(API_VERSION, kind) for kind in (self._id.kind, APPLICATION[1])]
        if not (resources[0] and resources[1] and cluster.get(resources[0], self._id.namespace, self._id.name)):
            raise KubedriftError(f"{why}, and the ApplicationSet is not in the cluster")
        listing = cluster.list(resources[1], self._id.namespace)
        everything = self._context.once.get((APPLICATION, self._id.namespace), lambda: list(listing))
        owned = [live for live in everything if self._owns(live) and live["metadata"]["name"] not in generated]
        draft = _Draft({}, {}, ("spec", "generators"), ("spec", "template"))
        locate = partial(self._locate, draft)
        return [self._manifest.with_body(_as_manifest(live)).with_locator(locate) for live in owned]

    def _owns(self, live: Object) -> bool:
        references = live["metadata"].get("ownerReferences") or ()
        return any((item.get("kind"), item.get("name")) == (self._id.kind, self._id.name) for item in references)

    def _scope(self) -> Scope:
        note = f"Argo CD would delete it, since {self._id} no longer generates it"
        if self._policy in controller.NEVER_DELETES:
            note = f"Argo CD would not delete it, since the policy of {self._id} is {self._policy}"
        return Scope(
            kinds=frozenset({APPLICATION}),
            more_namespaces=frozenset({self._id.namespace}),
            admits=self._owns,
            owner=self._id,
            note=note,
        )

    @cached_property
    def _policy(self) -> str:
        """A policy in the controller's settings outranks the set's own, unless they allow the set to override it."""
        shared = str(self._settings.get(controller.POLICY) or "")
        may_override = self._settings.get(controller.POLICY_OVERRIDE, str(not shared).lower()) == "true"
        return str((may_override and dig(self._spec, "syncPolicy", "applicationsSync")) or shared)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        wanted = ObjectId("", "ConfigMap", self._id.namespace, controller.SETTINGS)
        found = self._context.once.get(wanted, lambda: read_live(self._context, [("v1", wanted)]))
        return dict(dig(found.get(wanted), "data") or {})


def _check_names(applications: list[Manifest]) -> None:
    counts = Counter(item.body["metadata"]["name"] for item in applications)
    for name, count in counts.items():
        if count > 1:
            lines = dict.fromkeys(str(item.source) for item in applications if item.body["metadata"]["name"] == name)
            raise KubedriftError(
                f"it generates {count} Applications named {name}, from {' and '.join(list(lines)[:2])}"
            )


def _without_spelling(manifest: Object, body: Object) -> Object:
    """Drops the empty fields of a live Application, which the controller takes as equal to absent ones."""
    if not isinstance(body.get("spec"), dict):
        return body
    spec = normalized(body["spec"])
    if dig(manifest, "spec", "syncPolicy", "automated") is None and dig(body, "spec", "syncPolicy", "automated"):
        # Even with every option false, this map turns automatic syncing on.
        spec["syncPolicy"]["automated"] = body["spec"]["syncPolicy"]["automated"]
    return body | {"spec": spec}


def _as_manifest(live: Object) -> Object:
    metadata = {field: live["metadata"].get(field) for field in ("name", "namespace", "finalizers", *_HOLDERS)}
    volatile = (LAST_APPLIED, *controller.PRESERVED_ANNOTATIONS)
    metadata["annotations"] = {
        key: text for key, text in (metadata["annotations"] or {}).items() if key not in volatile
    }
    stated = {field: value for field, value in metadata.items() if value}
    return deepcopy(
        {"apiVersion": API_VERSION, "kind": APPLICATION[1], "metadata": stated, "spec": live.get("spec") or {}}
    )
