"""Turns what the Applications have built into the sets to compare, as Argo CD's controller would deploy them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from kubedrift.compare.ignore import IgnoreRule, ObjectFilter, Removal
from kubedrift.compare.secrets import decoded_data
from kubedrift.differ import Origin
from kubedrift.fields.values import same
from kubedrift.knowledge.argocd import API_VERSION, APPLICATION
from kubedrift.knowledge.inventories import INVENTORY_KINDS
from kubedrift.knowledge.kinds import CRD, NAMESPACE
from kubedrift.knowledge.placeholders import SYNTAXES
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, ObjectId, dig, id_of, kind_of
from kubedrift.sources.argocd.application import Application, has_sync_option, set_name
from kubedrift.sources.argocd.builder import Output, refuse_discovered_plugin
from kubedrift.sources.argocd.destinations import Destinations
from kubedrift.sources.argocd.generated_application import normalized
from kubedrift.sources.argocd.live import namespace_is_missing, read_live
from kubedrift.sources.argocd.pruning import NOTHING, Scopes, what_argo_does
from kubedrift.sources.argocd.settings import Settings
from kubedrift.sources.argocd.tracking import Trackings, samples_of
from kubedrift.sources.argocd.traversal import Node
from kubedrift.sources.gitops.ignore_rules import argocd_rules
from kubedrift.sources.manifest_set import ManifestSet, SourceContext, attempt
from kubedrift.sources.undeployed import named

CONTROLLER = "Argo CD"


def spelling_rules(manifest: Manifest) -> list[IgnoreRule]:
    """Ignores the empty fields of an Application's spec, which Argo CD removes whenever it writes one."""

    def without_empty_fields(body: Object) -> Object:
        return body | {"spec": normalized(body["spec"])} if isinstance(body.get("spec"), dict) else body

    is_application = kind_of(manifest.body) == APPLICATION
    return [IgnoreRule(removal=Removal(without_empty_fields, manifest.body))] if is_application else []


def _may_await_plugin(body: Object) -> bool:
    """Tells whether the object may have a placeholder for a secret. A plugin cannot always be seen from here."""
    text = repr(body) + "".join(decoded_data(body).values())
    return any(syntax.sign in text for syntax in SYNTAXES if not syntax.needs_flux)


class Deployment:
    """`nodes` are those of the cluster that is compared. `given` is what else the input defines there."""

    def __init__(
        self,
        nodes: Sequence[Node],
        given: Sequence[Manifest],
        settings: Settings,
        destinations: Destinations,
        context: SourceContext,
    ) -> None:
        self._nodes, self._settings, self._context = nodes, settings, context
        applications = [node for node in nodes if node.id.group_kind == APPLICATION]
        self._definers: dict[ObjectId, list[tuple[Node, Manifest]]] = defaultdict(list)
        for node in applications:
            for manifest in node.manifests:
                self._definers[id_of(manifest.body)].append((node, manifest))
        self._defined = {*self._definers, *(id_of(item.body)._replace(namespace="") for item in given)}
        live = self._live = read_live(context, [(API_VERSION, node.id) for node in applications])
        samples = {
            node.id: samples_of([item.body for item in node.manifests], live.get(node.id), settings)
            for node in applications
        }
        wanted = [(sample.api_version, sample.id) for found in samples.values() for sample in found]
        for object_id, definers in self._definers.items():
            if object_id.group_kind != CRD and (len(definers) > 1 or not object_id.namespace):
                wanted.append((definers[0][1].body["apiVersion"], object_id))
        live |= read_live(context, wanted)
        self._trackings = Trackings(settings, samples, live)
        self._keepers = {key: keeper for key in self._definers if (keeper := self._keeper(key))}
        self._scopes = None
        if context.options.prune and not context.options.offline:
            namespaces = {object_id.namespace for object_id in self._definers}
            built = (node for node in applications if node.output and not node.output.manifest_set.error)
            namespaces |= {Application.read(node.definition).destination_namespace for node in built}
            self._scopes = Scopes(context, settings, self._trackings, destinations, namespaces - {""})

    def sets(self) -> Iterator[ManifestSet]:
        # Namespaces that managedNamespaceMetadata describes come first, so that no bare one takes their place.
        made = sorted(
            self._nodes, key=lambda n: not dig(n.definition.body, "spec", "syncPolicy", "managedNamespaceMetadata")
        )
        done = {node.id: attempt(set_name(node.id), partial(self._set, node))[0] for node in made}
        for node in self._nodes:
            part = done[node.id]
            yield part._replace(
                prune_scope=part.prune_scope or NOTHING, any_namespace=True, may_be_empty=True, controller=CONTROLLER
            )

    def _keeper(self, object_id: ObjectId) -> ObjectId | None:
        """Chooses among Applications that define an object alike: the one that has it now, or else the first."""
        definers, live = self._definers[object_id], self._live.get(object_id)
        if len(definers) == 1 or not all(same(item.body, definers[0][1].body) for _, item in definers):
            return None
        owners = (node.id for node, _ in definers if live and self._trackings.of(node.id).owns(live))
        return next(owners, definers[0][0].id)

    def _set(self, node: Node) -> list[ManifestSet]:
        assert node.output is not None
        built = node.output.manifest_set
        if built.error:
            return [built]
        if node.id.group_kind != APPLICATION:
            scope = built.prune_scope and self._scopes and self._scopes.with_deletions(built.prune_scope)
            return [built._replace(prune_scope=scope or built.prune_scope)]
        application = Application.read(node.definition)
        refuse_discovered_plugin(application, live := self._live.get(node.id))
        part = self._marked(self._without_others(built, node), application, node.output)
        rules, problems = argocd_rules(node.definition.body["spec"].get("ignoreDifferences"), self._settings.data)
        place = node.definition.locate(("spec", "ignoreDifferences"))
        unread = [Failure(place, problem, may_hide_objects=False) for problem in problems]
        part = part._replace(
            entries=[*part.entries, *unread], ignore_rules=lambda item: [*rules(item), *spelling_rules(item)]
        )
        if self._scopes:
            part = part._replace(prune_scope=self._scopes.of(application, live, node.output))
            if self._scopes.unsearched and dig(live, "status", "resources") is None:
                part = part.noting("it has no status, and not all kinds may be listed, so --prune may miss objects")
        else:
            part = part._replace(prune_scope=NOTHING._replace(note=what_argo_does(application, node.output)))
        return [self._with_namespace(part, application)]

    def _without_others(self, built: ManifestSet, node: Node) -> ManifestSet:
        """Leaves out the kinds that the settings exclude, and objects that are compared with another Application."""
        server = node.destination.cluster
        kinds = {kind for kind in {kind_of(m.body) for m in built.manifests} if self._settings.excludes(kind, server)}
        excluded = [item for item in built.manifests if kind_of(item.body) in kinds]
        notes = [f"Argo CD's settings exclude the kind of {named(excluded)}, so it is not compared"] if excluded else []
        shared: dict[ObjectId, list[Manifest]] = defaultdict(list)
        for item in built.manifests:
            if (keeper := self._keepers.get(id_of(item.body), node.id)) != node.id:
                shared[keeper].append(item)
        notes += (f"it shares {named(items)} with {set_name(keeper)}" for keeper, items in shared.items())
        left_out = set(excluded).union(*shared.values())
        return built._replace(entries=[entry for entry in built.entries if entry not in left_out]).noting(*notes)

    def _marked(self, part: ManifestSet, application: Application, output: Output) -> ManifestSet:
        tracking, seconds = self._trackings.of(application.id), output.second_renderings
        for body in (*(item.body for item in part.manifests), *seconds.values()):
            tracking.mark(body, application.destination_namespace, self._live.get(id_of(body)))
        listed = INVENTORY_KINDS[APPLICATION].entries(self._live.get(application.id, {}))
        deployed = {entry.object_id for entry in listed if entry.should_exist}

        def origin_of(manifest: Manifest) -> Origin:
            object_id, builder = id_of(manifest.body), "" if _may_await_plugin(manifest.body) else CONTROLLER
            return Origin("files", object_id in deployed, seconds.get(object_id), built_by=builder)

        return part._replace(origin_of=origin_of)

    def _with_namespace(self, part: ManifestSet, application: Application) -> ManifestSet:
        """Adds the Namespace that CreateNamespace=true makes. Argo CD neither tracks it nor removes what others add."""
        name = application.destination_namespace
        object_id = ObjectId(*NAMESPACE, "", name)
        if not (name and has_sync_option(application.spec, "CreateNamespace=true")) or object_id in self._defined:
            return part
        self._defined.add(object_id)
        stated = dig(application.spec, "syncPolicy", "managedNamespaceMetadata") or {}
        metadata = {key: dict(stated[key]) for key in ("labels", "annotations") if stated.get(key)}
        part = part._replace(never_pruned=part.never_pruned | {object_id})
        if not metadata and not namespace_is_missing(self._context.cluster, name):
            return part
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, **metadata}}
        place = ("syncPolicy", "managedNamespaceMetadata") if metadata else ("destination",)
        manifest = application.manifest.part("spec", *place).with_body(body)
        return part._replace(entries=[manifest, *part.entries], partial=(ObjectFilter("Namespace", name=name),))
