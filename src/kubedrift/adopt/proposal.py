"""What adopt would do about a Draft: the files to rewrite, the patches to hand over, and what it leaves."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from kubedrift.adopt.choice import Choice
from kubedrift.adopt.editor.splicing import NotEditable
from kubedrift.adopt.files import ManifestFile
from kubedrift.adopt.json_patch import json_patch
from kubedrift.adopt.revision import Reviser
from kubedrift.cluster.errors import Unreachable
from kubedrift.compare.changes import Difference
from kubedrift.compare.masking import holds_secrets
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, ObjectId
from kubedrift.plan.case import Case, Outcome
from kubedrift.plan.planner import Draft
from kubedrift.results import ObjectResult, id_of_result


class Patch(NamedTuple):
    object_id: ObjectId
    reason: str  # Why no file is edited.
    target: Object  # As a kustomization names an object.
    operations: list[Object]


class Left(NamedTuple):
    object_id: ObjectId
    path: str
    reason: str
    was_chosen: bool = False


@dataclass
class Proposal:
    files: dict[str, ManifestFile] = field(default_factory=dict)  # By real path.
    changes: int = 0
    patches: list[Patch] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def edited(self) -> list[ManifestFile]:
        return [file for file in self.files.values() if file.text != file.text_before]

    @property
    def is_complete(self) -> bool:
        """Do the files take all that was chosen?"""
        return not self.patches and not any(item.was_chosen for item in self.left)


def propose(draft: Draft, choice: Choice) -> Proposal:
    proposal = Proposal()
    object_ids = [id_of_result(finding.result) for finding in draft.findings]
    for objects in choice.objects:
        if not any(map(objects.matches, object_ids)):
            raise KubedriftError(f"--object {'/'.join(objects).replace('/*', '')} matches no object of the input")
    for object_id, (result, case, outcome, *_) in zip(object_ids, draft.findings, strict=True):
        if result.name and not choice.takes_object(object_id):
            continue
        if result.status == "error":
            where = (str(result.source or ""), str(object_id) if result.name else "", result.error or "")
            proposal.errors.append(": ".join(filter(None, where)))
        elif result.status == "create":
            proposal.left.append(Left(object_id, "", "it is not in the cluster, and adopt deletes no manifest"))
        elif case and outcome and (chosen := _choose(proposal, choice, result, case, outcome)):
            try:
                _adopt(proposal, case, outcome, chosen)
            except Unreachable:
                raise
            except KubedriftError as error:
                proposal.errors.append(f"{object_id}: {error}")
    return proposal


def _choose(proposal: Proposal, choice: Choice, result: ObjectResult, case: Case, outcome: Outcome) -> list[Difference]:
    chosen = []
    for change, difference in zip(result.changes, outcome.differences, strict=True):
        if not choice.takes_path(case, difference):
            continue
        if objection := choice.objection(change):
            proposal.left.append(Left(case.wanted.object_id, change.path, objection))
        elif holds_secrets(case.manifest):
            proposal.left.append(Left(case.wanted.object_id, change.path, "a Secret is never written", was_chosen=True))
        else:
            chosen.append(difference)
    return chosen


def _adopt(proposal: Proposal, case: Case, outcome: Outcome, chosen: list[Difference]) -> None:
    manifest, object_id = case.wanted.manifest, case.wanted.object_id
    file, obstacle = None, "the input is rendered, piped or downloaded, so there is no file to edit"
    if manifest.editable:
        try:
            file = _open(proposal, manifest.source.file)
            manifest = file.as_written(manifest)
        except NotEditable as error:
            obstacle = str(error)
    revision = Reviser(case, outcome, manifest).revise(chosen)
    adopted = {id(difference) for difference in revision.adopted} if revision else set()
    proposal.left += [
        Left(object_id, format_path(difference.path), "the server would not store it from a manifest", was_chosen=True)
        for difference in chosen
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
    proposal.patches.append(Patch(object_id, obstacle, _target(manifest), [*json_patch(manifest.body, revision.body)]))


def _open(proposal: Proposal, name: str) -> ManifestFile:
    real = os.path.realpath(name)
    if real not in proposal.files:
        proposal.files[real] = ManifestFile(name)
    return proposal.files[real]


def _target(manifest: Manifest) -> Object:
    body, metadata = manifest.body, manifest.body["metadata"]
    group, _, version = body["apiVersion"].rpartition("/")
    parts = {"group": group, "version": version, "kind": body["kind"], "name": metadata["name"]}
    return {name: part for name, part in (parts | {"namespace": metadata.get("namespace")}).items() if part}
