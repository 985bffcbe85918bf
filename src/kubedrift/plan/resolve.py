"""Sorts the entries of manifest sets into the objects to compare and the errors to report."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.selection import Selection
from kubedrift.differ import Desired, ObjectDiff, ObjectError, Resolver, error_result
from kubedrift.errors import KubedriftError, describe_error
from kubedrift.fields.values import same
from kubedrift.knowledge.tools import HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE, OWNING_INVENTORY
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import ObjectId, annotations_of, id_of
from kubedrift.options import DiffOptions
from kubedrift.results import ObjectResult, id_of_result
from kubedrift.sources.manifest_set import ManifestSet

if TYPE_CHECKING:
    from kubedrift.compare.run_secrets import RunSecrets


class Resolved(NamedTuple):
    rows: list[Desired | ObjectResult]  # What the report lists, in the input's order.
    inputs: dict[ObjectId, Desired]  # Every object of the input, including those that -l leaves out.
    is_complete: bool  # False if a part of the input, selected or not, could not be resolved to an object.
    secrets: "RunSecrets | None" = None  # Its `plan` and `result` mask the names and messages of what is reported.

    @property
    def selected(self) -> list[Desired]:
        return [row for row in self.rows if isinstance(row, Desired)]

    def knowing(self, secrets: "RunSecrets | None") -> "Resolved":
        """Returns the same objects, which now also mask what `secrets` knows, as of another revision."""
        if secrets is None:
            return self
        secrets = self.secrets | secrets if self.secrets else secrets
        inputs = {object_id: item._replace(secrets=secrets) for object_id, item in self.inputs.items()}
        rows = [row._replace(secrets=secrets) if isinstance(row, Desired) else row for row in self.rows]
        return Resolved(rows, inputs, self.is_complete, secrets)


def resolve_sets(sets: Sequence[ManifestSet], cluster: ClusterReader, options: DiffOptions) -> Resolved:
    failed = [_failed_source(part.name, part.error) for part in sets if part.error]
    entries = _entries_of(sets)
    if not entries and not failed:
        names = f": {', '.join(part.name for part in sets)}" if sets else ""
        notes = (note for part in sets for note in part.notes)
        raise KubedriftError("; ".join([f"the input holds no objects{names}", *notes]))
    manifests = [entry for _, entry in entries if isinstance(entry, Manifest)]
    if options.offline:
        from kubedrift.saved.offline import NoCluster

        # No context gives a default namespace, so a manifest that names none keeps none.
        cluster = NoCluster(options.namespace or "", (manifest.body for manifest in manifests))
    resolver = Resolver(cluster, manifests)
    inventory_ids = [manifest_set.inventory.id for manifest_set in sets if manifest_set.inventory]
    rows: list[Desired | ObjectResult] = []
    inputs: dict[ObjectId, Desired] = {}
    definitions: dict[ObjectId, tuple[int, list[Desired]]] = {}  # Each object's row, and the manifests that define it.
    unresolved = len(entries)
    for manifest_set, entry in entries:
        name = manifest_set.name
        if isinstance(entry, Failure):
            rows.append(ObjectResult(status="error", source=entry.source, source_name=name, error=entry.message))
            unresolved -= not entry.may_hide_objects
            continue
        try:
            desired = _with_source(resolver.resolve(entry, manifest_set.origin_of(entry)), manifest_set, inventory_ids)
            inputs.setdefault(desired.object_id, desired)
            unresolved -= 1
            _check_namespace(desired, None if manifest_set.any_namespace else options.namespace)
        except ObjectError as error:
            if options.selects(entry.body):
                namespace = entry.body["metadata"].get("namespace")
                rows.append(replace(error_result(entry, namespace, error), source_name=name))
            continue
        if not options.selects(entry.body):
            continue
        row, earlier = definitions.setdefault(desired.object_id, (len(rows), []))
        if not earlier:
            rows.append(desired)
        elif _is_shared(desired, earlier[0]):
            continue
        elif len(earlier) == 1 and (owner := _release_that_owns(earlier[0], desired, cluster)):
            rows[row] = earlier[0] = inputs[owner.object_id] = owner
            continue
        else:
            rows[row] = _defined_again(desired, earlier)
        earlier.append(desired)
    if not rows and not failed:
        raise KubedriftError("no object in the input matches the selector")
    resolved = Resolved([*rows, *failed], inputs, is_complete=not (unresolved or failed))
    return resolved if options.show_secrets else resolved.knowing(_secrets(sets, inputs))


def _secrets(sets: Sequence[ManifestSet], inputs: Mapping[ObjectId, Desired]) -> "RunSecrets | None":
    marked = {item: places for part in sets for item in part.manifests if (places := part.secret_places(item))}
    values = frozenset[str]().union(*(part.secret_values for part in sets))
    objects = frozenset[ObjectId]().union(*(part.secret_objects for part in sets))
    if not (marked or values or objects or any(part.has_unread_secrets for part in sets)):
        return None
    from kubedrift.plan.secrets import run_secrets, unread_objects

    return replace(run_secrets(values, marked, inputs), encrypted=objects, unread=unread_objects(sets, inputs))


def is_selected(row: Desired | ObjectResult, selection: Selection, always: Container[ObjectId] = ()) -> bool:
    """Tells whether --object takes a row. Input that could not be read may hold any object, so its error stays."""
    if isinstance(row, Desired):
        return row.object_id in always or selection.takes_object(row.object_id)
    return not row.name or selection.takes_object(id_of_result(row))


def _failed_source(name: str, error: Exception) -> ObjectResult:
    message = describe_error(error)
    # Reports print the source's name before its error.
    message = f"it{message.removeprefix(name)}" if message.startswith(f"{name} ") else message
    return ObjectResult(status="error", source_name=name, error=message)


def _entries_of(sets: Sequence[ManifestSet]) -> list[tuple[ManifestSet, Manifest | Failure]]:
    """Returns the entries of all sets, without the supplements whose object another manifest defines."""
    entries = [(part, entry) for part in sets for entry in part.entries]
    if not any(part.supplements for part in sets):
        return entries
    # Supplements are cluster-scoped, and Helm's source gives every other manifest a namespace.
    manifests = [(part, entry) for part, entry in entries if isinstance(entry, Manifest)]
    defined = {id_of(item.body)._replace(namespace="") for part, item in manifests if item not in part.supplements}
    kept: list[tuple[ManifestSet, Manifest | Failure]] = []
    for part, entry in entries:
        if isinstance(entry, Manifest) and entry in part.supplements:
            if (object_id := id_of(entry.body)._replace(namespace="")) in defined:
                continue
            defined.add(object_id)
        kept.append((part, entry))
    return kept


def _is_shared(desired: Desired, first: Desired) -> bool:
    """Tells whether two sources define an object alike, as overlays do with the Namespace of their common base."""
    return desired.source_name != first.source_name and same(desired.stated, first.stated)


def _release_that_owns(first: Desired, second: Desired, cluster: ClusterReader) -> Desired | None:
    """Chooses between two stored releases that list one object, as they do after one has taken it from the other."""
    if not (first.record_time and second.record_time and first.served_as) or first.source_name == second.source_name:
        return None
    try:
        live = annotations_of(cluster.get(first.served_as, first.object_id.namespace, first.object_id.name))
    except ApiError:
        return None
    for item in (first, second):
        stated = annotations_of(item.manifest.body)
        if all(key in live and live[key] == stated.get(key) for key in (HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE)):
            return item
    return None


def _defined_again(desired: Desired, earlier: list[Desired]) -> ObjectResult:
    both = earlier[0], desired
    in_one_source = desired.source_name == earlier[0].source_name
    places = (f"at {item.manifest.source}" + ("" if in_one_source else f" in {item.source_name}") for item in both)
    advice = "" if in_one_source else "; sources may share an object only if its labels, annotations and all else agree"
    error = ObjectError(f"defined {len(earlier) + 1} times: {' and '.join(places)}{advice}")
    return replace(error_result(desired.manifest, desired.object_id.namespace, error), source_name=desired.source_name)


def explained(diffs: list[ObjectDiff], sets: Sequence[ManifestSet]) -> list[ObjectDiff]:
    """Adds what the sources know about why an object differs or is refused, to its error or else as a note."""
    explanations = {key: text for part in sets for key, text in part.explanations.items()}

    def explain(diff: ObjectDiff) -> ObjectDiff:
        object_id = id_of_result(result := diff.result)
        text = explanations.get(object_id) or explanations.get(object_id.group_kind)
        if not text or result.status == "unchanged":
            return diff
        return (
            diff._replace(result=replace(result, error=f"{result.error}; {text}"))
            if result.error
            else diff.noting(text)
        )

    return list(map(explain, diffs)) if explanations else diffs


def _with_source(desired: Desired, manifest_set: ManifestSet, inventory_ids: list[str]) -> Desired:
    owner = annotations_of(desired.manifest.body).get(OWNING_INVENTORY)
    return desired._replace(
        source_name=manifest_set.name,
        controller=manifest_set.controller,
        record_time=None if desired.manifest in manifest_set.supplements else manifest_set.record_time,
        partial=any(objects.matches(desired.object_id) for objects in manifest_set.partial),
        inventory_id=owner if owner in inventory_ids else None,
        ignore_rules=manifest_set.ignore_rules(desired.manifest),
    )


def _check_namespace(desired: Desired, required: str | None) -> None:
    if required and desired.object_id.namespace not in ("", required):
        raise ObjectError(
            f'the manifest says namespace "{desired.object_id.namespace}", but --namespace says "{required}"',
            desired.manifest.locate(("metadata", "namespace")),
        )
