"""Describes what became of an apply as plain data, for the JSON report."""

from kubedrift.apply.changeset import ChangeSet
from kubedrift.apply.readiness import Readiness
from kubedrift.apply.runner import ApplyResult, WriteResult
from kubedrift.apply.waiting import Rollout
from kubedrift.objects import Object, ObjectId


def outcome_document(changes: ChangeSet, result: ApplyResult | None, rollout: Rollout | None) -> Object:
    """Returns the report's `apply` key. `result` is None if an error ended the apply before its first write."""
    result = result or ApplyResult("refused")
    writes = result.writes or [WriteResult(write, "not-tried") for write in changes.writes]
    states, unready = (rollout.states, rollout.errors) if rollout else ({}, [])
    shown = changes.shown
    return {
        "status": result.status,
        "backup": str(result.backup) if result.backup else None,
        "errors": [*map(shown, result.obstacles), *unready],
        "warnings": list(map(shown, changes.warnings)),
        "skipped": [
            {**_named(changes, object_id), "path": path, "reason": shown(reason)}
            for object_id, path, reason in changes.skipped
        ],
        "writes": [_write(changes, item, states.get(item.write.object_id)) for item in writes],
    }


def _write(changes: ChangeSet, result: WriteResult, readiness: Readiness | None) -> Object:
    return {
        **_named(changes, result.write.object_id),
        "action": result.write.action,
        "state": result.state,
        "error": result.error,
        "readiness": readiness.state if readiness else None,
        "reason": (readiness.reason or None) if readiness else None,
    }


def _named(changes: ChangeSet, object_id: ObjectId) -> Object:
    object_id = ObjectId(*map(changes.shown, object_id))
    return {**object_id._asdict(), "namespace": object_id.namespace or None}
