"""Works out what adopt would do about a plan: the files to rewrite, the patches to print, and what it leaves."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from kubedrift.adopt.editor.splicing import NotEditable
from kubedrift.adopt.files import ManifestFile
from kubedrift.adopt.json_patch import json_patch
from kubedrift.adopt.revision import Reviser
from kubedrift.adopt.selection import Choice
from kubedrift.cluster.errors import Unreachable
from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.secrets import holds_secrets
from kubedrift.differ import Desired, DiffDetail, Differ, FieldDiff
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.values import same
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId, id_of
from kubedrift.plan.edits import Edit
from kubedrift.plan.partial import PATH_SELECTS_NOTHING
from kubedrift.plan.planner import UnmaskedPlan
from kubedrift.results import id_of_result


class Patch(NamedTuple):
    object_id: ObjectId
    reason: str  # Why no file is edited.
    target: Object  # The object, named as a kustomization names it.
    operations: list[Object]


class NotAdopted(NamedTuple):
    object_id: ObjectId
    path: str
    reason: str
    was_chosen: bool = False


@dataclass
class Proposal:
    files: dict[str, ManifestFile] = field(default_factory=dict)  # By real path.
    changes: int = 0
    patches: list[Patch] = field(default_factory=list)
    left: list[NotAdopted] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def edited(self) -> list[ManifestFile]:
        return [file for file in self.files.values() if file.text != file.text_before]

    @property
    def is_complete(self) -> bool:
        """Whether the files take all the changes that were chosen."""
        return not self.patches and not any(item.was_chosen for item in self.left)


def propose(plan: UnmaskedPlan, choice: Choice, cluster: ClusterReader) -> Proposal:
    proposal, differ = Proposal(), Differ(cluster, plan.options, plan.inputs)
    object_ids = [id_of_result(diff.result) for diff in plan.diffs]
    choice.selection.check_objects(object_ids)
    has_differences = False
    for object_id, (result, desired, live, detail, *_) in zip(object_ids, plan.diffs, strict=True):
        if result.name and not choice.selection.takes_object(object_id):
            continue
        has_differences |= bool(result.changes)
        if result.status == "error":
            where = (
                str(result.source or result.source_name),
                str(object_id) if result.name else "",
                result.error or "",
            )
            proposal.errors.append(": ".join(filter(None, where)))
        elif result.status == "create":
            proposal.left.append(NotAdopted(object_id, "", "it is not in the cluster, and adopt deletes no manifest"))
        elif desired and live and detail and (chosen := _choose(proposal, choice, desired, live, detail)):
            try:
                _adopt(proposal, differ, desired, Reviser(differ, desired, live, detail), chosen)
            except Unreachable:
                raise
            except KubedriftError as error:
                proposal.errors.append(f"{object_id}: {error}")
    has_outcome = proposal.changes or proposal.patches or proposal.errors or any(item.path for item in proposal.left)
    if choice.selection.paths and has_differences and not has_outcome:
        proposal.notes.append(PATH_SELECTS_NOTHING)
    if secrets := plan.secrets:
        proposal.left = [item._replace(object_id=secrets.object_id(item.object_id)) for item in proposal.left]
        proposal.errors = list(map(secrets.message, proposal.errors))
    return proposal


def _choose(proposal: Proposal, choice: Choice, desired: Desired, live: Object, detail: DiffDetail) -> list[Edit]:
    chosen, left = choice.edits(live, detail)
    proposal.left += [NotAdopted(id_of(live), field.change.path, reason) for field, reason in left]
    is_secret = holds_secrets(desired.manifest.body, live)
    # An encrypted manifest is refused later, with advice.
    if not is_secret and desired.interpreter and desired.interpreter.is_encrypted:
        return chosen
    reason, safe = "a Secret is never written" if is_secret else "a value from a Secret is never written", []
    for edit in chosen:
        if is_secret or any(map(_is_masked, edit)):
            proposal.left += [NotAdopted(id_of(live), field.change.path, reason, was_chosen=True) for field in edit]
        else:
            safe.append(edit)
    return safe


def _is_masked(field: FieldDiff) -> bool:
    return field.change.masked or field.change.path != format_path(field.difference.path)


def _adopt(proposal: Proposal, differ: Differ, desired: Desired, reviser: Reviser, chosen: list[Edit]) -> None:
    manifest, object_id = desired.manifest, desired.object_id
    file, obstacle = None, "the input is rendered, piped or downloaded, so there is no file to edit"
    has_secret_fields = desired.secrets is not None and differ.holds_secret_values(desired)
    if manifest.editable and has_secret_fields:
        obstacle = "the object holds a value from a Secret, which must not reach its file"
    elif manifest.editable:
        try:
            file = _open(proposal, manifest)
            manifest = file.as_written(manifest)
        except NotEditable as error:
            obstacle = str(error)
    if file is None and desired.interpreter and desired.interpreter.is_encrypted:
        raise KubedriftError("it is encrypted with SOPS, and a patch would show its values; use `sops edit`")
    revision = reviser.revise(manifest, chosen)
    adopted = {id(difference) for difference in revision.adopted} if revision else set()
    proposal.left += [
        NotAdopted(object_id, change.path, "the server would not store it from a manifest", was_chosen=True)
        for edit in chosen
        for difference, change in edit
        if id(difference) not in adopted
    ]
    if revision is None:
        return
    if file:
        try:
            file.revise(manifest, revision.body)
        except NotEditable as error:
            obstacle = str(error)
        else:
            proposal.changes += len(adopted)
            return
    patch = Patch(object_id, obstacle, _target(manifest), [*json_patch(manifest.body, revision.body)])
    if has_secret_fields:
        _check_is_public(patch, differ, desired, revision.body)
    proposal.patches.append(patch)


def _check_is_public(patch: Patch, differ: Differ, desired: Desired, revised: Object) -> None:
    """Raises KubedriftError unless the masked manifests give the same patch. One that replaces a list may not."""
    before, after = (
        differ.shown(item) for item in (desired, desired._replace(manifest=desired.manifest.with_body(revised)))
    )
    is_named_openly = desired.secrets is None or desired.secrets.object_id(patch.object_id) == patch.object_id
    if not (is_named_openly and same(patch.operations, [*json_patch(before, after)])):
        raise KubedriftError("a patch would show a value from a Secret; edit the manifest yourself")


def _open(proposal: Proposal, manifest: Manifest) -> ManifestFile:
    real = os.path.realpath(manifest.source.file)
    if real not in proposal.files:
        proposal.files[real] = ManifestFile(manifest.source.file, manifest.dialect)
    return proposal.files[real]


def _target(manifest: Manifest) -> Object:
    body, metadata = manifest.body, manifest.body["metadata"]
    group, _, version = body["apiVersion"].rpartition("/")
    parts = {"group": group, "version": version, "kind": body["kind"], "name": metadata["name"]}
    return {name: part for name, part in (parts | {"namespace": metadata.get("namespace")}).items() if part}
