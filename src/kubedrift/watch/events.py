"""The events that `watch` reports, and their one-line text and JSON forms."""

import json
from datetime import datetime
from typing import Any, Literal, NamedTuple

from kubedrift.report.excerpts import inline_masked, inline_pair
from kubedrift.report.json_report import SCHEMA_VERSION, to_document
from kubedrift.report.terminal import Paint, Style, defuse, escape
from kubedrift.report.wording import Names, place
from kubedrift.results import Change, ObjectResult, Plan

EventType = Literal["drifted", "updated", "recovered", "error", "removed", "lost", "restored", "ready", "note"]

_STYLES: dict[EventType, Style] = {
    "drifted": "yellow", "updated": "yellow", "recovered": "green", "error": "red", "lost": "red", "restored": "green",
}  # fmt: skip
_STATUS_TEXTS = {"create": "missing from the cluster", "prune": "not in the manifests"}
_MAX_CHANGES_SHOWN = 5
_MAX_VALUE_LENGTH = 60


class Event(NamedTuple):
    """Something to report. An event about one object has a `result`, and any other event has a `message`."""

    type: EventType
    result: ObjectResult | None = None
    message: str = ""


def as_json(event: Event, cluster: str, now: datetime) -> str:
    """Formats an event as one line of JSON."""
    line: dict[str, Any] = {
        "schemaVersion": SCHEMA_VERSION,
        "time": _format_time(now),
        "cluster": cluster,
        "type": event.type,
    }
    if event.result:
        line["object"] = to_document(Plan(objects=(event.result,)), show_kept=False)["objects"][0]
    if event.message:
        line["message"] = event.message
    return defuse(json.dumps(line))


def as_text(event: Event, now: datetime, *, colour: bool) -> str:
    """Formats an event as one line for a terminal or a log."""
    parts = [escape(event.message)]
    if item := event.result:
        parts = [Names(Plan(objects=(item,)))(item), place(item)]
        if event.type not in ("recovered", "removed"):
            parts += [escape(item.error or _STATUS_TEXTS.get(item.status, "")), _format_changes(item.changes)]
        parts.append("" if item.verified else "unverified")
    label = Paint(colour)(f"{event.type:9}", _STYLES.get(event.type))
    return defuse("  ".join(filter(None, [_format_time(now), label, *parts])))


def _format_time(now: datetime) -> str:
    return now.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _format_changes(changes: tuple[Change, ...]) -> str:
    more = [f"and {len(changes) - _MAX_CHANGES_SHOWN} more"] if len(changes) > _MAX_CHANGES_SHOWN else []
    return "; ".join([*map(_format_change, changes[:_MAX_CHANGES_SHOWN]), *more])


def _format_change(change: Change) -> str:
    values = change.live, change.desired
    live, desired = (
        text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}…"
        for text in (map(inline_masked, values) if change.masked else inline_pair(*values))
    )
    sign, shown = {"add": ("+", desired), "remove": ("-", live)}.get(change.op, ("~", f"{live} → {desired}"))
    author = "manifest changed" if change.cause == "manifest" else change.manager
    return escape(f"{sign} {change.path} {shown}" + (f" ({author})" if author else ""))
