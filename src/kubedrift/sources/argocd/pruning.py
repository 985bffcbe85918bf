"""Gives an Application's prune scope, and says what Argo CD itself would delete."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from kubedrift.knowledge.argocd import (
    APPLICATION,
    APPLICATION_SET,
    IGNORE_EXTRANEOUS,
    IN_CLUSTER_SERVER,
    KEPT_ON_DELETION,
    RESOURCES_FINALIZER,
    SKIP_RECONCILE,
)
from kubedrift.knowledge.inventories import INVENTORY_KINDS
from kubedrift.objects import Object, ObjectId, dig, id_of, kind_of
from kubedrift.prune.scope import Scope
from kubedrift.prune.search import search
from kubedrift.sources.argocd.application import Application, has_sync_option, set_name
from kubedrift.sources.argocd.builder import Output
from kubedrift.sources.argocd.destinations import Destinations, Where
from kubedrift.sources.argocd.settings import Settings
from kubedrift.sources.argocd.tracking import Trackings, tracked_by, tracked_namespace
from kubedrift.sources.manifest_set import SourceContext

NOTHING = Scope(members=frozenset())
_NO_PRUNING = ("Prune=false", "Prune=confirm")


class Scopes:
    """An Application's scope is what its status lists, and what else in its namespaces has its tracking id."""

    def __init__(
        self,
        context: SourceContext,
        settings: Settings,
        trackings: Trackings,
        destinations: Destinations,
        namespaces: Collection[str],
    ) -> None:
        self._settings, self._trackings, self._destinations = settings, trackings, destinations
        everything = Scope(admits=lambda live: bool(tracked_by(live)))
        found = search(context.cluster, everything, namespaces, replace(context.options, prune_allowlist=None))
        self._tracked: dict[tuple[str, str], set[ObjectId]] = defaultdict(set)
        for _, live in found.objects:
            self._tracked[tracked_by(live), tracked_namespace(live)].add(id_of(live))
        self.unsearched = found.failures  # Only an Application's status tells of the objects of these kinds.

    def of(self, application: Application, live: Object | None, output: Output) -> Scope:
        namespaces = {id_of(item.body).namespace for item in output.manifest_set.manifests} - {""}
        scope = self._owned(application.id, application.spec, live, namespaces)
        note = what_argo_does(application, output)
        spares = partial(_why_spared, application.spec, output.random_names)
        return self.with_deletions(scope._replace(note=note, spares=spares))

    def with_deletions(self, scope: Scope) -> Scope:
        """Makes a scope tell what goes with an Application or ApplicationSet that is pruned from it."""
        return scope._replace(
            deleted_with=self._deleted_with, more_notes=lambda live: (*scope.more_notes(live), *self._fate(live))
        )

    def _owned(self, application: ObjectId, spec: object, live: Object | None, namespaces: Iterable[str] = ()) -> Scope:
        tracking, destination = self._trackings.of(application), self._destinations.of(spec)
        listed = {entry.object_id for entry in INVENTORY_KINDS[APPLICATION].entries(live or {})}
        # Another installation may have an Application of the same name, so only this one's namespaces count.
        own = {*namespaces, str(dig(spec, "destination", "namespace"))}
        members = listed.union(*(self._tracked.get((tracking.instance, name), ()) for name in own))
        server = destination.cluster or IN_CLUSTER_SERVER
        watched = frozenset(item for item in members if not self._settings.excludes(item.group_kind, server))
        return Scope(members=watched, admits=tracking.owns)

    def _deleted_with(self, live: Object) -> Scope | None:
        owner = id_of(live)
        note = f"it is deleted along with {set_name(owner)}"
        if owner.group_kind == APPLICATION_SET:
            generated = Scope(
                kinds=frozenset({APPLICATION}), more_namespaces=frozenset({owner.namespace}), owner=owner, keep_marks=()
            )
            return self.with_deletions(generated._replace(admits=generated.is_owner_of, note=f"{note}, which owns it"))
        if owner.group_kind != APPLICATION or self._fate(live):
            return None
        scope = self._owned(owner, live.get("spec"), live)
        note = f"{note}, which has the resources finalizer"
        return self.with_deletions(scope._replace(note=note, keep_marks=KEPT_ON_DELETION))

    def _fate(self, live: Object) -> tuple[str, ...]:
        """Says why no objects are listed with an Application that is pruned."""
        if kind_of(live) != APPLICATION:
            return ()
        if RESOURCES_FINALIZER not in (name.partition("/")[0] for name in live["metadata"].get("finalizers") or ()):
            return ("its objects stay in the cluster, since it lacks the resources finalizer",)
        if option := has_sync_option(live.get("spec"), "Delete=false", "Delete=confirm"):
            return (f"its objects stay in the cluster, since it has the sync option {option}",)
        if (destination := self._destinations.of(live.get("spec"))).where is Where.ELSEWHERE:
            return (f"it has the resources finalizer, so Argo CD then deletes its objects in {destination.cluster}",)
        return ()


def what_argo_does(application: Application, output: Output) -> str:
    """Says whether Argo CD would delete an object that has left an Application."""
    if option := has_sync_option(application.spec, *_NO_PRUNING):
        return f"Argo CD would not delete it by itself, since its Application has the sync option {option}"
    if mark := SKIP_RECONCILE.on(application.manifest.body):
        return f"Argo CD would not delete it, since its Application is marked {mark}"
    automated = dig(application.spec, "syncPolicy", "automated")
    if automated is None or automated.get("enabled") is False:
        reason = "automated sync is off"
    elif not automated.get("prune"):
        reason = "automated.prune is off"
    elif not output.manifest_set.entries and not automated.get("allowEmpty"):
        reason = "the Application would be empty and automated.allowEmpty is off"
    else:
        return "Argo CD would delete it, since automated.prune is on"
    return f"Argo CD would not delete it, since {reason}; a manual sync with pruning would"


def _why_spared(spec: Object, random_names: Sequence[ObjectId], live: Object) -> str:
    if any(id_of(live)[:3] == item[:3] and id_of(live).name.startswith(item.name) for item in random_names):
        return "it may be the object that every rendering names anew"
    if option := has_sync_option(spec, *_NO_PRUNING):
        return f"its Application has the sync option {option}"
    if mark := IGNORE_EXTRANEOUS.on(live):
        return f"it is marked {mark}, so Argo CD sees no difference, though a sync that prunes may delete it"
    return ""
