"""Decides which of a scope's live objects are to be pruned."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource, read_all
from kubedrift.compare.secrets import is_secret, mask_embedded, mask_pair
from kubedrift.compare.views import comparable
from kubedrift.differ import Desired
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import CRD, NAMESPACE
from kubedrift.knowledge.marks import first_mark
from kubedrift.knowledge.pruning import CLUSTER_MADE, TOOL_RECORD_MARKS
from kubedrift.manifests.helm_storage import annotated_release
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of, dig, id_of
from kubedrift.options import DiffOptions
from kubedrift.prune.creators import NOBODY_KNOWN, creator_of
from kubedrift.prune.scope import Scope
from kubedrift.prune.search import search
from kubedrift.results import ObjectResult

_NO_SCOPE = Scope(admits=lambda live: LAST_APPLIED in annotations_of(live), is_guess=True)
_NO_SCOPE_WARNING = (
    "--prune has no scope, so it lists every client-side-applied object in the manifests' namespaces that is not in "
    "the input, whoever it belongs to; give -l or --applyset"
)


class PruneCandidate(NamedTuple):
    """A live object that would be deleted. Only `result` is safe to show."""

    result: ObjectResult
    resource: Resource
    live: Object
    source_name: str
    goes_with: tuple[ObjectId, ...] = ()  # The candidates whose deletion makes a controller delete this one.


class Pruning(NamedTuple):
    """What a search for objects to prune found."""

    candidates: tuple[PruneCandidate, ...] = ()
    errors: tuple[ObjectResult, ...] = ()
    notes: tuple[str, ...] = ()
    is_guess: bool = False


def find_candidates(
    cluster: ClusterReader,
    options: DiffOptions,
    inputs: Mapping[ObjectId, Desired],
    scopes: Mapping[str, Scope | None],
    never_pruned: Iterable[ObjectId] = (),
) -> Pruning:
    """Searches each source's scope, given by the source's name. No object of any source's input is pruned."""
    # Deleting a namespace or a CRD would delete the objects of the input that it holds.
    needed = {
        *inputs,
        *never_pruned,
        *(ObjectId(*NAMESPACE, "", object_id.namespace) for object_id in inputs),
        *(ObjectId(*CRD, "", f"{item.resource.plural}.{item.resource.group}") for item in inputs.values()),
    }
    chosen = _Choice(cluster, options, inputs, needed)
    is_guess = False
    for scope, namespaces in _searches(scopes, inputs, options):
        if scope.members is not None:
            scope = scope._replace(members=scope.members - needed)
        found = search(cluster, scope, {name for names in namespaces.values() for name in names}, options)
        chosen.failures += found.failures
        is_guess |= scope.is_guess
        if found.narrowed:
            kinds = found.narrowed[0] if len(found.narrowed) == 1 else f"{len(found.narrowed)} kinds"
            searched = "so only those of the manifests were searched"
            chosen.notes.append(f"you may not list {kinds} in all namespaces, {searched}")
        is_by_label = scopes[next(iter(namespaces))] is None
        other_releases = _other_releases([live for _, live in found.objects], inputs) if is_by_label else set()
        if is_by_label and (left_out := ", ".join(_sources_left_out(scopes, options))):
            chosen.notes.append(f"--prune does not see these `sources`, so it may list their objects: {left_out}")
        for resource, live in sorted(found.objects, key=lambda pair: id_of(pair[1])):
            holders = (name for name, held in namespaces.items() if id_of(live).namespace in held)
            chosen.consider(resource, live, scope, next(holders, next(iter(namespaces))), other_releases)
    candidates, notes = chosen.candidates, chosen.notes
    for object_id, why in _tied_to_input(cluster, inputs, candidates).items():
        notes.append(f"{object_id} is not pruned: {why}")
        candidates = {key: item for key, item in candidates.items() if object_id not in (key, *item.goes_with)}
    warnings = [_NO_SCOPE_WARNING] if is_guess else []
    return Pruning(tuple(candidates.values()), _search_errors(chosen.failures), (*warnings, *notes), is_guess)


class _Choice:
    """Collects the candidates among the objects that searches find, and a note for each object that is spared."""

    def __init__(
        self,
        cluster: ClusterReader,
        options: DiffOptions,
        inputs: Mapping[ObjectId, Desired],
        needed: Container[ObjectId],
    ) -> None:
        self._cluster, self._options, self._inputs, self._needed = cluster, options, inputs, needed
        self.candidates: dict[ObjectId, PruneCandidate] = {}
        self.notes: list[str] = []
        self.failures: list[str] = []

    def consider(
        self, resource: Resource, live: Object, scope: Scope, source_name: str, other_releases: Container[str] = ()
    ) -> None:
        object_id, options = id_of(live), self._options
        if object_id in self._needed or _is_never_pruned(live, scope, options):
            return
        creator = None if scope.is_owner_of(live) else creator_of(live, options.manager_classes)
        if why := _why_spared(live, scope, creator, other_releases, options):
            self.notes.append(f"{object_id} is not pruned: {why}")
        elif creator is None:
            along = list(self._deleted_with(live, scope, (object_id,), {object_id}))
            if kept := next((item for _, item, _, _ in along if self._must_stay(id_of(item))), None):
                self.notes.append(f"{object_id} is not pruned: its controller would then delete {id_of(kept)}")
                return
            for its_resource, item, its_scope, owners in [(resource, live, scope, ()), *along]:
                notes = filter(None, (its_scope.note, *its_scope.more_notes(item)))
                candidate = prune_candidate(its_resource, item, source_name, options, *notes)
                self.candidates[id_of(item)] = candidate._replace(goes_with=owners)

    def _deleted_with(
        self, owner: Object, scope: Scope, owners: tuple[ObjectId, ...], seen: set[ObjectId]
    ) -> Iterator[tuple[Resource, Object, Scope, tuple[ObjectId, ...]]]:
        """Yields what controllers delete along with an object, whatever -l and --prune-allowlist select."""
        if (inner := scope.deleted_with(owner)) is None:
            return
        found = search(self._cluster, inner, (), replace(self._options, prune_allowlist=None))
        self.failures += found.failures
        for resource, live in sorted(found.objects, key=lambda pair: id_of(pair[1])):
            if id_of(live) in seen or live["metadata"].get("deletionTimestamp"):
                continue
            seen.add(id_of(live))
            why = _why_spared(live, inner, None, (), self._options)
            moved = self._inputs.get(id_of(live))
            if why:
                if not moved:
                    self.notes.append(f"{id_of(live)} is not pruned: {why}")
            elif moved and self._options.takes(moved.object_id, moved.manifest.body):
                # Apply writes it with its new owner before anything is deleted, but a controller may delete it first.
                self.notes.append(f"{id_of(live)} has moved, and is deleted with {id_of(owner)} if that goes first")
            else:
                yield resource, live, inner, owners
                yield from self._deleted_with(live, inner, (*owners, id_of(live)), seen)

    def _must_stay(self, object_id: ObjectId) -> bool:
        allowed = self._options.prune_allowlist
        is_allowed = allowed is None or object_id.group_kind in allowed
        return object_id in self._needed or not is_allowed or _is_exempt(object_id, self._options)


def _searches(
    scopes: Mapping[str, Scope | None], inputs: Mapping[ObjectId, Desired], options: DiffOptions
) -> Iterator[tuple[Scope, dict[str, set[str]]]]:
    """Yields each scope with its sources and their namespaces. The sources that have no scope share one search."""
    namespaces = defaultdict(set)
    for object_id, item in inputs.items():
        namespaces[item.source_name].add(object_id.namespace)
    sharing: dict[Scope | None, dict[str, set[str]]] = defaultdict(dict)
    for name, scope in scopes.items():
        sharing[scope][name] = namespaces[name] - {""}
    return ((_with_selector(scope, options), sources) for scope, sources in sharing.items())


def prune_candidate(
    resource: Resource, live: Object, source_name: str, options: DiffOptions, *notes: str
) -> PruneCandidate:
    object_id, view = id_of(live), comparable(live)
    result = ObjectResult(
        api_version=resource.api_version,
        kind=object_id.kind,
        namespace=object_id.namespace or None,
        name=object_id.name,
        status="prune",
        notes=notes,
        live=view if options.show_secrets else (mask_pair if is_secret(live) else mask_embedded)(view, ABSENT)[0],
    )
    return PruneCandidate(result, resource, live, source_name)


def _with_selector(scope: Scope | None, options: DiffOptions) -> Scope:
    """Narrows a source's scope to the objects that -l selects. For a source that has no scope, -l is the scope."""
    if not options.selector:
        return scope or _NO_SCOPE
    if scope is None:
        return Scope(selector=options.selector)
    return scope._replace(
        selector=",".join(filter(None, (scope.selector, options.selector))),
        admits=lambda live: scope.admits(live) and options.selects(live),
    )


def _is_never_pruned(live: Object, scope: Scope, options: DiffOptions) -> bool:
    metadata = live["metadata"]
    return bool(
        (metadata.get("ownerReferences") and not scope.is_owner_of(live))
        or metadata.get("deletionTimestamp")
        or first_mark(live, TOOL_RECORD_MARKS)
        or _is_exempt(id_of(live), options)
    )


def _is_exempt(object_id: ObjectId, options: DiffOptions) -> bool:
    """Tells whether the cluster itself makes the object, or the configuration ignores all of it."""
    return (object_id.group_kind, object_id.name) in CLUSTER_MADE or any(
        rule.covers_whole_objects and rule.objects.matches(object_id) for rule in options.config.ignore
    )


def _release_of(live: Object) -> str:
    """Returns the NAMESPACE/NAME of the Helm release that an object belongs to, or an empty string."""
    namespace, name = annotated_release(live)
    return f"{namespace}/{name}" if name else ""


def _other_releases(found: Sequence[Object], inputs: Container[ObjectId]) -> set[str]:
    """Returns the Helm releases among the found objects, except those that have an object in the input."""
    return set(map(_release_of, found)) - {"", *(_release_of(live) for live in found if id_of(live) in inputs)}


def _sources_left_out(source_names: Container[str], options: DiffOptions) -> list[str]:
    """Returns the configuration's files and kustomizations that a flag has replaced."""
    listed = (entry.value for entry in options.config.sources if entry.key != "helmRelease")
    return [name for name in listed if name not in source_names]


def _why_spared(
    live: Object, scope: Scope, creator: str | None, other_releases: Container[str], options: DiffOptions
) -> str | None:
    """Returns the reason, if the object is left for one that the user should hear. A controller's own are not."""
    if why := scope.spares(live):
        return why
    if mark := first_mark(live, scope.keep_marks):
        return f"it is marked {mark.on(live)}"
    if (release := _release_of(live)) in other_releases:
        return f"it belongs to the Helm release {release}"
    if creator == NOBODY_KNOWN:
        return "nothing shows that a person or a deploy tool made it"
    if creator and options.manager_classes.of(creator) == "unknown":
        return f"it was made by {creator}, which is not known as a deploy tool"
    return None


def _tied_to_input(
    cluster: ClusterReader, inputs: Mapping[ObjectId, Desired], candidates: Mapping[ObjectId, PruneCandidate]
) -> dict[ObjectId, str]:
    """Returns the candidates whose deletion would also delete an object of the input, each with the reason."""
    by_uid = {item.live["metadata"].get("uid"): object_id for object_id, item in candidates.items()}
    by_uid.pop(None, None)  # Saved objects may have no UID.
    namespaces = {object_id.namespace for object_id in by_uid.values()}
    nearby = [
        (item.served_as, object_id)
        for object_id, item in inputs.items()
        if item.served_as and ("" in namespaces or object_id.namespace in namespaces)
    ]
    tied = {}
    for object_id, live in read_all(cluster, nearby):
        if isinstance(live, Exception) and not (isinstance(live, ApiError) and live.lacks_permission):
            raise live
        if alias := by_uid.get(dig(live, "metadata", "uid")):
            tied[alias] = f"it is the input's {object_id}, served under another API group"
        for reference in dig(live, "metadata", "ownerReferences") or ():
            if owner := by_uid.get(reference.get("uid")):
                tied[owner] = f"it owns {object_id}, which is in the input and would be deleted with it"
    return tied


def _search_errors(failures: list[str]) -> tuple[ObjectResult, ...]:
    if not failures:
        return ()
    kinds = ", ".join(failure.partition(":")[0] for failure in failures[1:])
    message = f"cannot search for objects to prune: {failures[0]}" + (f"; nor {kinds}" if kinds else "")
    return (ObjectResult(status="error", error=f"{message}; --prune-allowlist narrows the search"),)
