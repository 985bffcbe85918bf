"""Turns an outcome into the result that users see. This is where a Secret's values are masked."""

from typing import Any

from kubedrift.compare.changes import Difference
from kubedrift.compare.masking import is_secret_path, mask_pair
from kubedrift.fields.paths import Navigator, Path, format_path
from kubedrift.knowledge.kinds import SECRET, WORKLOADS
from kubedrift.objects import ABSENT, Object, Source, dig, kind_of
from kubedrift.plan.blame import Blame, blame
from kubedrift.plan.case import Case, Outcome
from kubedrift.results import Change, Kept, ObjectResult, Status


def describe(case: Case, outcome: Outcome) -> ObjectResult:
    status: Status = "create" if case.live is None else "changed" if outcome.differences else "unchanged"
    changes: tuple[Change, ...] = ()
    if outcome.differences:
        manifest = Navigator(case.wanted.manifest.body, case.schema)
        changes = tuple(
            _change(case, difference, blamed, difference.path in outcome.immutable, manifest)
            for difference, blamed in zip(outcome.differences, blame(case, outcome), strict=True)
        )
    live, desired = (None, None) if status == "unchanged" else _shown(case, case.view or ABSENT, outcome.normalized, ())
    return case.wanted.result(
        status="error" if outcome.error else status,
        error=outcome.error,
        engine="server" if outcome.by_server else "local",
        verified=not outcome.unverified_reasons,
        changes=changes,
        kept=tuple(Kept(path=format_path(path), reason=why, manager=manager) for path, why, manager in outcome.kept),
        notes=(*outcome.notes, *_notes(case, outcome)),
        needs_recreate=outcome.needs_recreate,
        restarts_pods=_restarts_pods(outcome.normalized, changes),
        live=live,
        desired=desired,
    )


def _change(case: Case, difference: Difference, blamed: Blame, immutable: bool, manifest: Navigator) -> Change:
    live, desired = _shown(case, difference.live, difference.desired, difference.path)
    return Change(
        op=difference.op,
        path=format_path(difference.path),
        live=live,
        desired=desired,
        cause=blamed.cause,
        manager=blamed.writer.name if blamed.writer else None,
        time=blamed.writer.time if blamed.writer else None,
        source=_locate(case, difference.path, manifest),
        held_by=blamed.held_by,
        immutable=immutable,
        masked=case.is_secret and is_secret_path(difference.path),
    )


def _shown(case: Case, live: Any, desired: Any, path: Path) -> tuple[Any, Any]:
    if case.is_secret:
        live, desired = mask_pair(live, desired, path)
    return None if live is ABSENT else live, None if desired is ABSENT else desired


def _locate(case: Case, path: Path, manifest: Navigator) -> Source:
    if kind_of(case.manifest) == SECRET and path[0] == "data":
        as_text = ("stringData", *path[1:])
        if manifest.get(as_text) is not ABSENT or manifest.get(path[:1]) is ABSENT:
            path = as_text
    return case.wanted.manifest.locate([position for position, _ in manifest.walk(path)])


def _notes(case: Case, outcome: Outcome) -> list[str]:
    notes = [
        f"the key on line {line} repeats an earlier one, and wins as it does with kubectl"
        for _, line in case.wanted.manifest.duplicate_keys
    ]
    if outcome.unverified_reasons:
        more = f" and {len(outcome.unverified_reasons) - 3} more" if len(outcome.unverified_reasons) > 3 else ""
        notes.append(f"not verified by a dry run: {'; '.join(outcome.unverified_reasons[:3])}{more}")
    if dig(case.live, "metadata", "deletionTimestamp"):
        notes.append("it is being deleted, and stays only until its finalizers have run")
    return notes


def _restarts_pods(normalized: Object, changes: tuple[Change, ...]) -> bool:
    if not changes or kind_of(normalized) not in WORKLOADS:
        return False
    waits = dig(normalized, "spec", "paused") or dig(normalized, "spec", "updateStrategy", "type") == "OnDelete"
    return not waits and any(change.path.startswith("spec.template.") and not change.held_by for change in changes)
