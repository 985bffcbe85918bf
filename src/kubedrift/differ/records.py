"""Compares a live object with the record of its last deploy, and keeps the differences that were made since.

No dry run shows what admission does here, so managedFields must. The server records owners before admission runs, and
any later change takes a field from its owner. A field that the deployer still owns is therefore as the deploy left it.
"""

from collections.abc import Callable
from dataclasses import replace

from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.managers import FieldManager
from kubedrift.compare.target import KeptPath
from kubedrift.differ.blame import blame
from kubedrift.differ.lookups import last_applied_of
from kubedrift.differ.object_diff import build_result, field_diffs
from kubedrift.differ.pair import Context, Pair, Prediction
from kubedrift.fields.paths import schema_at
from kubedrift.fields.values import without_paths
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.kinds import SAME_SETTING
from kubedrift.knowledge.tools import HELM_RELEASE_NAME
from kubedrift.objects import ABSENT, Object, ObjectId, dig, group_of, id_of
from kubedrift.options import DiffOptions
from kubedrift.results import ObjectResult

# Tells whether a manager's part in a difference came with a deploy.
_DeployTest = Callable[[FieldManager, Difference], bool]


class RecordComparer:
    """It only reads. A method returns None if the record cannot stand for the object's last deploy."""

    def __init__(self, cluster: ClusterReader, options: DiffOptions) -> None:
        self._context = Context(cluster, replace(options, engine="local"), {})

    def with_release(self, live: Object, body: Object, stored_at: str, *, is_settled: bool) -> ObjectResult | None:
        """Compares with a manifest that Helm stored. A release is settled if its latest revision is deployed."""
        if (found := self._pair(live, body, stored_at)) is None:
            return None
        resource, pair = found

        def came_with_deploy(manager: FieldManager, difference: Difference) -> bool:
            authors = pair.ownership.authors_of_annotation(HELM_RELEASE_NAME)
            is_helm = "helm" in manager.traits or any(a.name == manager.name and a.deploys for a in authors)
            if not (is_helm and is_settled):
                return is_helm
            # Admission's own fields have no owner, so one that Helm owns is left over from another revision.
            if difference.op == "remove" and not pair.ownership.at(difference.path).inside_atomic_value:
                return False
            return "reconciles" in manager.traits or (manager.time or "") <= stored_at

        return _result(pair, resource, came_with_deploy)

    def with_last_applied(self, live: Object) -> ObjectResult | None:
        body = last_applied_of(live)
        if body is None or not _describes(body, live) or (found := self._pair(live, body, None)) is None:
            return None
        resource, pair = found
        if not pair.ownership.last_applied_is_current or _was_deployed_since(pair):
            return None
        return _result(pair, resource, lambda manager, _: _is_deployer(manager))

    def missing(self, object_id: ObjectId, body: Object) -> ObjectResult:
        """Returns the result for a recorded manifest whose object is gone."""
        served = self._context.cluster.resource(body["apiVersion"], object_id.kind)
        pair = Pair(self._context, object_id, body, served and self._context.cluster.schema(served), None)
        return build_result(pair, Prediction(pair.manifest, pair.expected.body, [], []), [], None)

    def _pair(self, live: Object, body: Object, stored_at: str | None) -> tuple[Resource, Pair] | None:
        """Puts the record beside the object, which is read again if the record is in another API version."""
        cluster, object_id = self._context.cluster, id_of(live)
        if (resource := cluster.resource(body["apiVersion"], object_id.kind)) is None:
            return None
        if live["apiVersion"] != resource.api_version:
            if (converted := cluster.get(resource, object_id.namespace, object_id.name)) is None:
                return None
            live = converted
        pair = Pair(self._context, object_id, body, cluster.schema(resource), live, record_time=stored_at)
        if not all(problem.unknown_field for problem in pair.expected.problems):
            return None  # The schema has changed since the deploy.
        if pair.expected.problems:  # The server dropped these fields at the deploy.
            pair = pair.with_manifest(without_paths(pair.manifest, [p.path for p in pair.expected.problems]))
        return resource, pair


def _describes(body: Object, live: Object) -> bool:
    """Tells whether last-applied is the object's own. A copy has its original's, and an adopted object its old one."""
    metadata, own = body["metadata"], id_of(live)
    owners = live["metadata"].get("ownerReferences") or ()
    return (
        (group_of(body["apiVersion"]), body["kind"], metadata.get("name")) == (own.group, own.kind, own.name)
        and (not own.namespace or (metadata.get("namespace") or own.namespace) == own.namespace)
        and (bool(metadata.get("ownerReferences")) or not any(dig(owner, "controller") for owner in owners))
    )


def _is_deployer(manager: FieldManager) -> bool:
    return manager.deploys or (manager.manager_class == "deploy" and "placeholder" in manager.traits)


def _was_deployed_since(pair: Pair) -> bool:
    """Tells whether a deploy tool that does not write last-applied has written the object after it."""
    authors = pair.ownership.authors_of_annotation(LAST_APPLIED)
    written = max((author.time or "" for author in authors), default="")
    others = (m for m in pair.ownership.managers if m.deploys and "keeps-last-applied" not in m.traits)
    return bool(written) and any((manager.time or "") > written for manager in others)


def _result(pair: Pair, resource: Resource, came_with_deploy: _DeployTest) -> ObjectResult:
    prediction = pair.by_model()
    if prediction.differences:
        programs = {manager.name: manager for manager in pair.ownership.managers if manager.is_program}
        kept = {
            difference[:2]: entry
            for difference, blamed in blame(pair, resource, prediction)
            if (entry := _kept(pair, difference, blamed.held_by, programs, came_with_deploy))
        }
        edits = {difference[:2] for difference in prediction.differences} - kept.keys()
        found = compare(pair.view, prediction.normalized, pair.schema, lambda d: d[:2] not in edits)
        prediction = prediction._replace(
            normalized=found.merged, differences=found.differences, kept=[*prediction.kept, *kept.values()]
        )
    prediction = prediction._replace(
        # A scan has one note for all the unknown managers whose fields it keeps.
        kept=[entry for entry in prediction.kept if entry.reason != "unknown-manager"],
        unverified_reasons=prediction.unverified_reasons if prediction.differences else (),
        immutable=frozenset(),
        needs_recreate=False,
    )
    return build_result(pair, prediction, field_diffs(pair, resource, prediction, None), None)


def _kept(
    pair: Pair,
    difference: Difference,
    held_by: str | None,
    programs: dict[str, FieldManager],
    came_with_deploy: _DeployTest,
) -> KeptPath | None:
    """Returns why a difference from the record is no edit, or None if it is one."""
    path, owners = difference.path, _owners(pair, difference)
    if any(manager.may_be_person for manager in owners):
        return None
    is_unowned_scale = not owners and difference.op == "replace" and pair.is_replicas(path)
    if held_by == "an autoscaler" or (is_unowned_scale and pair.context.lookups.is_scaled_by_tool(pair.object_id)):
        return KeptPath(path, "autoscaler", owners[0].name if owners else None)
    if program := next((manager for manager in owners if manager.is_program), programs.get(held_by or "")):
        return KeptPath(
            path, "controller" if program.manager_class == "controller" else "unknown-manager", program.name
        )
    if owners:
        is_as_deployed = all(came_with_deploy(manager, difference) for manager in owners)
    else:
        is_as_deployed = _needs_no_editor(pair, difference)
    return KeptPath(path, "admission", None) if is_as_deployed else None


def _owners(pair: Pair, difference: Difference) -> list[FieldManager]:
    """Returns who wrote the live side. A missing field has an owner only if it was dropped from that owner's write."""
    path = difference.path
    if difference.op != "add":
        return pair.ownership.managers_of(difference)
    # The owner of a write-only alias, such as stringData, stays on record when the real field is deleted.
    if pair.object_id.group_kind in SAME_SETTING and not any(isinstance(step, int) for step in path):
        return []
    owners = pair.ownership.at(path)
    if not owners.inside_atomic_value:
        return [] if isinstance(path[-1], int) else owners.managers
    # A free-form map whose last key was deleted looks like an atomic value that its creator still owns.
    in_list = any(isinstance(step, int) for step in path)
    is_atomic = in_list or any(schema_at(pair.schema, path[:depth]).is_atomic_map for depth in range(len(path)))
    return owners.managers if is_atomic else []


def _needs_no_editor(pair: Pair, difference: Difference) -> bool:
    """Tells whether a difference that nobody owns can have come about with no edit."""
    if difference.op == "add":
        return difference.desired is None  # A merge patch cannot send a null.
    # Reordering and scaling can leave no owner. Whoever sets any other value owns it.
    if difference.op == "reorder" or pair.is_replicas(difference.path) or not pair.ownership.is_recorded:
        return False
    return pair.in_manifest.get(difference.path) in (ABSENT, None, "")
