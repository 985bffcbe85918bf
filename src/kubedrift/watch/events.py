"""What a watcher tells, and how it is written: one line an event."""

import json
from datetime import datetime
from typing import Any, Literal, NamedTuple

from kubedrift.report.excerpts import inline_pair
from kubedrift.report.json_report import SCHEMA_VERSION, to_document
from kubedrift.report.terminal import Paint, Style, defuse, escape
from kubedrift.report.wording import Names, place
from kubedrift.results import Change, ObjectResult, Plan

EventType = Literal["drifted", "updated", "recovered", "error", "removed", "lost", "restored", "ready", "note"]

_STYLES: dict[EventType, Style] = {
    "drifted": "yellow", "updated": "yellow", "recovered": "green", "error": "red", "lost": "red", "restored": "green",
}  # fmt: skip
_WHOLE_OBJECTS = {"create": "missing from the cluster", "prune": "not in the manifests"}
_CHANGES_NAMED = 5
_LONGEST_VALUE = 60


class Event(NamedTuple):
    type: EventType
    result: ObjectResult | None = None
    message: str = ""


def as_json(event: Event, cluster: str, now: datetime) -> str:
    line: dict[str, Any] = {"schemaVersion": SCHEMA_VERSION, "time": _time(now), "cluster": cluster, "type": event.type}
    if event.result:
        line["object"] = to_document(Plan(objects=(event.result,)), show_kept=False)["objects"][0]
    if event.message:
        line["message"] = event.message
    return defuse(json.dumps(line))


def as_text(event: Event, now: datetime, *, colour: bool) -> str:
    parts = [escape(event.message)]
    if item := event.result:
        parts = [Names(Plan(objects=(item,)))(item), place(item)]
        if event.type not in ("recovered", "removed"):
            parts += [escape(item.error or _WHOLE_OBJECTS.get(item.status, "")), _changes(item.changes)]
        parts.append("" if item.verified else "unverified")
    label = Paint(colour)(f"{event.type:9}", _STYLES.get(event.type))
    return defuse("  ".join(filter(None, [_time(now), label, *parts])))


def _time(now: datetime) -> str:
    return now.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _changes(changes: tuple[Change, ...]) -> str:
    more = [f"and {len(changes) - _CHANGES_NAMED} more"] if len(changes) > _CHANGES_NAMED else []
    return "; ".join([*map(_change, changes[:_CHANGES_NAMED]), *more])


def _change(change: Change) -> str:
    values = change.live, change.desired
    live, desired = (
        text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
        for text in (map(str, values) if change.masked else inline_pair(*values))
    )
    sign, shown = {"add": ("+", desired), "remove": ("-", live)}.get(change.op, ("~", f"{live} → {desired}"))
    author = "manifest changed" if change.cause == "manifest" else change.manager
    return escape(f"{sign} {change.path} {shown}" + (f" ({author})" if author else ""))
