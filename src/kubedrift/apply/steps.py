"""Turns a finding into the one write that carries it out."""

from itertools import takewhile
from typing import Literal, NamedTuple

from kubedrift.apply.handover import Succession
from kubedrift.apply.last_applied import needs_record, record_of, with_record
from kubedrift.apply.policy import Policy
from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.target import KeptPath
from kubedrift.compare.views import for_update
from kubedrift.fields.paths import Path, PathSet
from kubedrift.fields.values import canonical
from kubedrift.knowledge.applying import DELETION_FINALIZERS
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.objects import ABSENT, Object, ObjectId, annotations_of
from kubedrift.plan.case import Case, Outcome
from kubedrift.plan.context import Context
from kubedrift.plan.judge import Finding
from kubedrift.plan.wanted import Wanted
from kubedrift.results import Change

Action = Literal["create", "update", "recreate", "delete", "hand-over"]


class Step(NamedTuple):
    """Holds Secret values."""

    action: Action
    object_id: ObjectId
    resource: Resource
    live: Object | None
    body: Object | None = None  # What is sent, for a create, an update or a recreate.
    wanted: Wanted | None = None
    succession: Succession | None = None
    differences: tuple[Difference, ...] = ()
    waits_for_input: bool = False  # It cannot be tried until earlier steps are written.
    kept: tuple[KeptPath, ...] = ()
    is_chore: bool = False  # It keeps a tool's record true, and no manifest stands behind it.

    @property
    def effect(self) -> tuple[Action, frozenset[tuple[str, Path, str]]]:
        """What the user agreed to. The manifest fixes the new values, so the live ones say it all."""
        return self.action, frozenset(
            (d.op, d.path, "" if d.live is ABSENT else canonical(d.live)) for d in self.differences
        )


class Left(NamedTuple):
    """A difference that was shown and is not to be made."""

    object_id: ObjectId
    path: str
    why: str


def succession_for(context: Context, manifest: Object, policy: Policy) -> Succession:
    return Succession(manifest, context.manager_classes, context.settings.field_manager, server_side=policy.server_side)


def step_for(finding: Finding, policy: Policy) -> tuple[Step | None, list[Left]]:
    case, outcome = finding.case, finding.outcome
    if case is None or outcome is None:
        return None, []
    wanted = case.wanted
    if case.live is None and policy.only_drift:
        return None, [Left(wanted.object_id, "", "cause unknown: it may be new, or deleted in the cluster")]
    pending = _pending_in_manifest(case) if policy.only_drift else PathSet(())
    changes = finding.result.changes if case.live else ()  # A new object's are against its predecessor.
    left = {
        (difference.op, difference.path): Left(wanted.object_id, change.path, why)
        for difference, change in zip(outcome.differences, changes, strict=True)
        if (why := _why_left(change, pending.overlaps(_before_any_index(difference.path)), policy))
    }
    made = tuple(d for d in outcome.differences if (d.op, d.path) not in left)
    if case.live is not None and not made:
        return None, list(left.values())
    target = outcome.target
    if left:
        target = compare(case.view, outcome.normalized, case.schema, lambda d: (d.op, d.path) in left).merged
    action = _action(case, outcome, made)
    succession = succession_for(case.context, case.manifest, policy)
    body = _with_due_record(_body(action, case, target), case, succession, policy)
    waits = not outcome.by_server and not finding.dry_run_forbidden and action != "recreate"
    step = Step(
        action, wanted.object_id, wanted.resource, case.live, body, wanted, succession, made, waits, (*outcome.kept,)
    )
    return step, list(left.values())


def _why_left(change: Change, also_pending: bool, policy: Policy) -> str | None:
    if policy.only_drift and change.cause != "drift":
        return "changed in the manifest" if change.cause == "manifest" else "cause unknown"
    if also_pending:
        return "the manifest has changed here too since the last deploy"
    if change.held_by and not policy.force_conflicts:
        return f"held by {change.held_by}; --force-conflicts overrides that"
    return None


def _pending_in_manifest(case: Case) -> PathSet:
    record = case.last_deploy()
    differences = compare(record.expected.body, case.expected.body, case.schema).differences if record else []
    return PathSet(_before_any_index(difference.path) for difference in differences)


def _before_any_index(path: Path) -> Path:
    """Indexes differ from one version of a list to the next, so an unkeyed list counts as one value."""
    return tuple(takewhile(lambda step: not isinstance(step, int), path))


def _action(case: Case, outcome: Outcome, made: tuple[Difference, ...]) -> Action:
    if case.live is None:
        return "create"
    # Where the server did not say which change it refuses, it may be one that is left. A dry run will tell.
    refused = any(d.path in outcome.immutable for d in made) or len(made) == len(outcome.differences)
    return "recreate" if outcome.needs_recreate and refused else "update"


def _body(action: Action, case: Case, target: Object) -> Object:
    if case.live is None:
        # Only a custom resource with no status subresource stores it, as it would for kubectl.
        status = case.wanted.manifest.body.get("status")
        return {**target, "status": status} if status else target
    if action == "update":
        return for_update(target, case.live)
    body = case.as_new(target)
    finalizers = [name for name in body["metadata"].get("finalizers") or () if name not in DELETION_FINALIZERS]
    body = {**body, "metadata": {**body["metadata"], "finalizers": finalizers}}
    if "status" in case.live:
        body["status"] = case.live["status"]  # A custom resource with no status subresource keeps it so.
    return with_record(body, annotations_of(case.live).get(LAST_APPLIED))


def _with_due_record(body: Object, case: Case, succession: Succession, policy: Policy) -> Object:
    manifest, object_id = case.wanted.manifest.body, case.wanted.object_id
    if policy.restoring is not None:
        return with_record(body, annotations_of(policy.restoring[object_id]).get(LAST_APPLIED))
    # In these two cases the manifest is not what the object then is, so the old record stands.
    if policy.only_drift or case.is_partial:
        return body
    if policy.server_side and LAST_APPLIED not in annotations_of(case.live or {}):
        return body
    if needs_record(manifest, case.live, succession.deployers(case.live)):
        return with_record(body, record_of(manifest, object_id.namespace))
    return body
