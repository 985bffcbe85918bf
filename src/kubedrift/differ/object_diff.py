"""The result of one object's diff, and how it is built. This is where a Secret's values are masked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from kubedrift.cluster.interface import Resource
from kubedrift.compare.changes import Difference
from kubedrift.compare.secrets import as_string_data, is_secret_data
from kubedrift.compare.target import KeptPath
from kubedrift.differ.blame import Blame, blame
from kubedrift.differ.desired import Desired
from kubedrift.differ.masking import Masker
from kubedrift.differ.pair import Pair, Prediction
from kubedrift.differ.text_lines import with_own_line
from kubedrift.fields.paths import Navigator, Path
from kubedrift.fields.schema import Schema
from kubedrift.knowledge.kinds import WORKLOADS
from kubedrift.manifests.model import Manifest
from kubedrift.objects import ABSENT, Object, Source, dig, kind_of
from kubedrift.results import Change, Kept, ObjectResult, Status

# No write can stop a deletion, so this change is in the result, but not among the fields that apply and adopt act on.
_DELETION = Change(op="remove", path="metadata.deletionTimestamp", cause="drift", held_by="a pending deletion")
_UNREAD_SECRETS = "values that Flux deployed are masked, since they may come from a Secret that you may not read"


class FieldDiff(NamedTuple):
    """One difference with its real values, beside the masked change that says who made it."""

    difference: Difference
    change: Change


class DiffDetail(NamedTuple):
    """What apply and adopt need in order to act on a diff. It holds Secret values."""

    fields: list[FieldDiff]
    kept: list[KeptPath]
    target: Object  # What a write would send.
    normalized: Object  # What the server would then store.
    expected: Object  # The manifest as an empty cluster would store it.
    last_deployed: Object | None  # The same for the manifest of the last deploy, if there is a record of it.
    schema: Schema
    partial: bool
    unwritable: Sequence[FieldDiff] = ()  # These differ too, but the manifest does not give their values.


class ObjectDiff(NamedTuple):
    """The diff of one object, as plain data. Only `result` is safe to show."""

    result: ObjectResult
    desired: Desired | None = None  # None for a part of the input that gave no object.
    live: Object | None = None
    detail: DiffDetail | None = None  # None if the object is unchanged, is never written, or was not compared.
    dry_run_forbidden: bool = False
    refusal: str | None = None  # Why the server refuses the update, where the manifest itself is valid.

    def noting(self, note: str, **changes: Any) -> "ObjectDiff":
        """Adds a note to the result, and replaces its fields named in `changes`."""
        return self._replace(result=replace(self.result, notes=(*self.result.notes, note), **changes))


def build_diff(pair: Pair, prediction: Prediction, desired: Desired) -> ObjectDiff:
    if desired.interpreter:
        from kubedrift.differ.meant_result import with_meaning, without_left_alone

        prediction = without_left_alone(pair, prediction)
    prediction = prediction._replace(differences=[*prediction.differences, *prediction.held_items])
    fields = field_diffs(pair, desired.resource, prediction, desired.manifest)
    result = build_result(pair, prediction, fields, desired.manifest)
    unwritable: list[tuple[Difference, Change]] = []
    if desired.interpreter:
        manifest, written = desired.manifest, Navigator(desired.manifest.body, pair.schema)
        result, unwritable = with_meaning(pair, prediction, result, lambda path: _locate(manifest, written, path))
        # Apply makes last-applied from this manifest, and writes nothing for a diff without its detail.
        desired = desired._replace(manifest=manifest.with_body(pair.meaning.body))
    if result.status == "unchanged" or pair.meaning.is_never_written:
        return ObjectDiff(result, desired)  # Keeping every clean object would take most of a large run's memory.
    record = pair.last_deploy() if fields and not prediction.error else None
    detail = DiffDetail(
        fields=fields,
        kept=[*prediction.kept, *_held_fields(pair, fields)],
        target=prediction.target,
        normalized=prediction.normalized,
        expected=pair.expected.body,
        last_deployed=record.expected.body if record else None,
        schema=pair.schema,
        partial=pair.partial,
        unwritable=[FieldDiff(*field) for field in unwritable],
    )
    return ObjectDiff(result, desired, pair.live, detail)


def _held_fields(pair: Pair, fields: list[FieldDiff]) -> Iterator[KeptPath]:
    """Yields the held fields that an apply leaves. Their managers must remain their owners, as for kept fields."""
    for difference, change in () if pair.context.options.overwrite_held else fields:
        if change.held_by and change.held_by == change.manager:
            yield KeptPath(difference.path, "unknown-manager", change.manager)


def field_diffs(pair: Pair, resource: Resource, prediction: Prediction, manifest: Manifest | None) -> list[FieldDiff]:
    """Gives each difference its blame, and its line in `manifest`."""
    if not prediction.differences:
        return []
    return blamed_fields(pair, prediction, blame(pair, resource, prediction), manifest)


def blamed_fields(
    pair: Pair, prediction: Prediction, differences: list[tuple[Difference, Blame]], manifest: Manifest | None
) -> list[FieldDiff]:
    """Gives each difference its masked change."""
    written = Navigator(manifest.body if manifest else {}, pair.schema)
    fields, masker = [], Masker(pair, prediction.differences, prediction.normalized)
    for difference, blamed in differences:
        live, desired, is_masked = masker.difference(difference)
        change = Change(
            op=difference.op,
            path=masker.path(difference.path),
            live=live,
            desired=desired,
            cause=blamed.cause,
            manager=blamed.manager.name if blamed.manager else None,
            time=blamed.manager.time if blamed.manager else None,
            source=_locate(manifest, written, difference.path) if manifest else None,
            held_by=blamed.held_by,
            suggested_class=_suggested_class(blamed),
            immutable=difference.path in prediction.immutable,
            masked=is_masked,
            managers=tuple(sorted({manager.name for manager in pair.ownership.at(difference.path).all_managers})),
        )
        if isinstance(difference.live, str) and isinstance(difference.desired, str) and "\n" in difference.desired:
            change = with_own_line(change, difference.live, difference.desired)
        fields.append(FieldDiff(difference, change))
    return fields


def _suggested_class(blamed: Blame) -> Literal["person", "controller"] | None:
    manager = blamed.manager
    # A name that stands for several writers, such as ancient-changes, must not be given any one class.
    if not manager or manager.name != blamed.held_by or manager.manager_class != "unknown" or manager.traits:
        return None
    return "controller" if manager.is_program else "person"


def build_result(
    pair: Pair, prediction: Prediction, fields: list[FieldDiff], manifest: Manifest | None
) -> ObjectResult:
    changes = tuple(field.change for field in fields)
    written = [change for change in changes if not change.held_by or pair.context.options.overwrite_held]
    # A change that apply leaves is no reason to recreate the object.
    is_refused = any(change.immutable for change in written) or not any(change.immutable for change in changes)
    deleted_at = dig(pair.live, "metadata", "deletionTimestamp")
    status: Status = "create" if pair.live is None else "changed" if fields or deleted_at else "unchanged"
    live = desired = None
    if status != "unchanged":
        live, desired, _ = Masker(pair).values(pair.view or ABSENT, prediction.normalized)
    if live and deleted_at:
        live = {**live, "metadata": {**live["metadata"], "deletionTimestamp": deleted_at}}
        changes = (replace(_DELETION, live=deleted_at, source=manifest.source if manifest else None), *changes)
    return ObjectResult(
        api_version=pair.manifest["apiVersion"],
        kind=pair.object_id.kind,
        namespace=pair.object_id.namespace or None,
        name=pair.object_id.name,
        source=manifest.source if manifest else None,
        status="error" if prediction.error else status,
        error=prediction.error,
        engine="server" if prediction.by_server else "local",
        verified=not prediction.unverified_reasons,
        changes=changes,
        kept=tuple(
            Kept(path=Masker(pair).path(path, is_kept=True), reason=why, manager=by)
            for path, why, by in prediction.kept
        ),
        notes=(*prediction.notes, *_notes(pair, prediction, manifest)),
        needs_recreate=prediction.needs_recreate and is_refused,
        restarts_pods=manifest is not None and _restarts_pods(prediction.normalized, written),
        live=live,
        desired=desired,
    )


def _locate(manifest: Manifest, written: Navigator, path: Path) -> Source:
    if is_secret_data(manifest.body, path):
        as_text = as_string_data(path)
        if written.get(as_text) is not ABSENT or written.get(path[:1]) is ABSENT:
            path = as_text
    return manifest.locate([position for position, _ in written.walk(path)])


def _notes(pair: Pair, prediction: Prediction, manifest: Manifest | None) -> Iterator[str]:
    for _, line in manifest.duplicate_keys if manifest else ():
        yield f"the key on line {line} repeats an earlier one, and wins as it does with kubectl"
    if reasons := prediction.unverified_reasons:
        more = f" and {len(reasons) - 3} more" if len(reasons) > 3 else ""
        yield f"not verified by a dry run: {'; '.join(reasons[:3])}{more}"
    if prediction.differences and pair.possible_secrets:
        from kubedrift.compare.possible_secrets import places_of

        if places_of([difference.live for difference in prediction.differences], pair.possible_secrets):
            yield _UNREAD_SECRETS + ("" if pair.context.options.base else "; --base REV shows those that REV has")
    if dig(pair.live, "metadata", "deletionTimestamp"):
        yield "it is being deleted, and stays only until its finalizers have run; apply again once it is gone"
    debuggers = dig(pair.live, "spec", "ephemeralContainers") if pair.object_id.group_kind == ("", "Pod") else None
    for container in debuggers or ():
        privileged = "privileged " if dig(container, "securityContext", "privileged") else ""
        named = f"{dig(container, 'name')} ({dig(container, 'image')})"
        yield f"it has the {privileged}debug container {named}, which stays until the Pod is deleted"


def _restarts_pods(normalized: Object, changes: list[Change]) -> bool:
    if not changes or kind_of(normalized) not in WORKLOADS:
        return False
    waits = dig(normalized, "spec", "paused") or dig(normalized, "spec", "updateStrategy", "type") == "OnDelete"
    return not waits and any(change.path.startswith("spec.template.") for change in changes)
