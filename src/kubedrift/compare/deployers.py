"""Decides, from the evidence on one object, which of its managers deploys it and what the others are.

A name alone does not tell. Most names are in no table, Helm's library writes under the name of the program that uses
it, and `kubectl apply` is a deploy on one object and a hotfix on another.
"""

import re
from functools import cached_property, reduce
from typing import NamedTuple

from kubedrift.compare.managers import FieldManager, ManagerClasses
from kubedrift.fields.fieldsets import leaves_found, union, within
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.managers import (
    CONTROLLER_NAME,
    SETTING_PREFIXES,
    TRACKING_MARKS,
    ManagerClass,
    plain_name,
    row_for,
)
from kubedrift.objects import Object, annotations_of, dig

_LABEL_HOLDERS = ("f:labels", "f:annotations")


class Claim(NamedTuple):
    """A manager, with the FieldsV1 node of what it owns. That is None inside a value that it owns whole."""

    manager: FieldManager
    fields: Object | None


def classify(claims: list[Claim], live: Object, manifest: Object | None, classes: ManagerClasses) -> list[Claim]:
    """Returns the claims with their managers reclassified. A class from the configuration is never changed."""
    others = [manager for manager, _ in claims if manager.manager_class in ("deploy", "unknown")]
    if len(others) == 1 and others[0].deploys and "patching" not in others[0].traits:
        return claims  # This is the usual case: one deploy tool, and otherwise only people and listed controllers.
    writers = [_Writer(claim, claims, manifest, classes) for claim in claims]
    _find_unlisted_deployer(writers, manifest)
    _find_hand_edits(writers)
    if manifest is not None:
        _find_second_writers(writers, has_last_applied=LAST_APPLIED in annotations_of(live))
    for writer in writers:
        if writer.manager.manager_class == "unknown" and classes.strict:
            writer.become("person")
        elif writer.manager.manager_class == "unknown" and writer.shows_signs:
            writer.become("unknown", is_program=True)
    return [Claim(writer.manager, writer.fields) for writer in writers]


def is_own_key(key: str) -> bool:
    """Tells whether a label or annotation looks like a program's own: it has a domain prefix, and is no setting."""
    return "/" in key and not key.startswith(SETTING_PREFIXES)


class _Writer:
    """One entry of managedFields, and the evidence about it."""

    def __init__(self, claim: Claim, claims: list[Claim], manifest: Object | None, classes: ManagerClasses) -> None:
        self.manager, self.fields = claim.manager, claim.fields or {}
        self._manifest = manifest
        self._same_name = [fields or {} for manager, fields in claims if manager.name == self.manager.name]
        self.is_configured = classes.configured(self.manager.name) is not None

    def become(self, manager_class: ManagerClass, *, deploys: bool = False, is_program: bool = False) -> None:
        self.manager = self.manager._replace(manager_class=manager_class, deploys=deploys, is_program=is_program)

    def is_open(self, manager_class: ManagerClass) -> bool:
        """Tells whether the manager has this class, and evidence may change that."""
        is_fixed = self.is_configured or not self.manager.traits.isdisjoint({"placeholder", "restores"})
        return self.manager.manager_class == manager_class and not is_fixed

    def _owns_key(self, key: str) -> bool:
        return any(f"f:{key}" in (dig(self.fields, "f:metadata", holder) or ()) for holder in _LABEL_HOLDERS)

    @cached_property
    def owns_mark(self) -> bool:
        by_label = row_for(self.manager.name).program == "Argo CD" and self._owns_key("app.kubernetes.io/instance")
        return by_label or any(map(self._owns_key, TRACKING_MARKS))

    @property
    def owns_last_applied(self) -> bool:
        return self._owns_key(LAST_APPLIED)

    @cached_property
    def stated_fields(self) -> int:
        """How many of the manifest's fields it owns."""
        return sum(leaves_found(self.fields, self._manifest))

    @property
    def wrote_whole_object(self) -> bool:
        """Whether it applied or created the object, as opposed to changing some values in it.

        A create owns the maps and list items themselves, which FieldsV1 marks with a dot. A kind such as RoleBinding
        has neither, but its creator owns several top-level fields.
        """
        content = {name: node for name, node in within(self.fields, self._manifest).items() if name != "f:metadata"}
        is_create = any(map(_has_dot, content.values())) or sum(not node for node in content.values()) > 1
        return self.stated_fields > 0 and (self.manager.operation == "Apply" or is_create)

    @property
    def tracks(self) -> bool:
        """Whether it is a tool such as Helm, Flux or Argo CD, and this object is one of its own."""
        is_tool = self.manager.deploys and "tracks" in self.manager.traits
        return is_tool and (self.owns_mark or self.wrote_whole_object)

    @property
    def manages_lifecycle(self) -> bool:
        """Whether it owns status, or a finalizer or owner reference that the manifest does not state."""
        if any("f:status" in fields for fields in self._same_name):
            return True
        owned = (
            {name: fields["f:metadata"][name]}
            for fields in self._same_name
            for name in ("f:finalizers", "f:ownerReferences")
            if name in fields.get("f:metadata", ())
        )
        return not all(all(leaves_found(fields, dig(self._manifest, "metadata"))) for fields in owned)

    @cached_property
    def shows_signs(self) -> bool:
        """Whether it shows a sign of being a controller. A name that stands for several writers shows nothing."""
        if not self.manager.traits.isdisjoint({"placeholder", "restores"}):
            return False
        return (
            self.manages_lifecycle
            or re.search(CONTROLLER_NAME, plain_name(self.manager.name)) is not None
            or all(map(_has_only_own_keys, self._same_name))
        )


def _find_unlisted_deployer(writers: list[_Writer], manifest: Object | None) -> None:
    """Promotes a manager that no table lists, if it wrote a tracking mark, last-applied or the manifest's fields."""
    listed = [writer for writer in writers if writer.manager.deploys]
    if any(writer.tracks for writer in listed):
        return
    rivals = [writer for writer in listed if writer.stated_fields]
    for writer in (writer for writer in writers if writer.is_open("unknown")):
        # An operator often copies labels and annotations, marks included, to the objects that it makes.
        if dig(writer.fields, "f:metadata", "f:ownerReferences") or (manifest is None and writer.shows_signs):
            continue
        wrote_mark = writer.owns_mark and not any(other.owns_mark for other in listed)
        if wrote_mark and (writer.stated_fields or not listed):
            writer.manager = writer.manager._replace(traits=frozenset({"tracks"}))
            writer.become("deploy", deploys=True)
        elif writer.owns_last_applied or _holds_the_manifest(writer, writers, rivals, manifest):
            writer.become("deploy", deploys=True)


def _holds_the_manifest(
    writer: _Writer, writers: list[_Writer], rivals: list[_Writer], manifest: Object | None
) -> bool:
    if not writer.wrote_whole_object or writer.manages_lifecycle:
        return False
    is_apply = writer.manager.operation == "Apply"
    # A controller that applies its addition to an atomic list owns that list, which may be the manifest's only field.
    if is_apply and writer.shows_signs and writer.stated_fields < 2:
        return False
    # What later edits have taken from the deployer does not count against it.
    creators = (w.fields for w in writers if w in rivals or (w.wrote_whole_object and "editor" not in w.manager.traits))
    deployed = sum(leaves_found(reduce(union, creators), manifest))
    if not rivals:
        return 2 * writer.stated_fields > deployed
    # A team that has moved from kubectl to another tool leaves kubectl as a co-owner of the older fields.
    took_over = is_apply and not writer.shows_signs and writer.stated_fields == deployed
    return took_over and all("manual" in rival.manager.traits for rival in rivals)


def _find_hand_edits(writers: list[_Writer]) -> None:
    """Takes kubectl and its like for a person, where they wrote to an object that something else deploys."""
    tools = [writer for writer in writers if writer.tracks]
    for writer in (writer for writer in writers if writer.is_open("deploy") and "manual" in writer.manager.traits):
        manager = writer.manager
        # A plain `kubectl` update is what `kubectl rollout undo` sends. Long ago, `kubectl apply` used that name too.
        is_edit = not (manager.deploys or "rewrites-last-applied" in manager.traits or writer.owns_last_applied)
        deployers = tools or [w for w in writers if is_edit and w.manager.deploys and w.stated_fields]
        if deployers and (manager.time or "") >= max(deployer.manager.time or "" for deployer in deployers):
            writer.become("person")
        elif tools:
            writer.become("deploy")  # It deployed the object before the tool did, or made a hotfix long ago.


def _find_second_writers(writers: list[_Writer], *, has_last_applied: bool) -> None:
    """Demotes a deploy tool that writes to an object which another one deploys."""
    deployers = [w for w in writers if w.manager.manager_class == "deploy" and (w.stated_fields or w.owns_mark)]
    programs = {_program_of(deployer.manager) for deployer in deployers}
    for writer in (writer for writer in writers if writer.is_open("deploy")):
        manager, program = writer.manager, _program_of(writer.manager)
        if writer.owns_mark or writer.owns_last_applied or not program or "manual" in manager.traits:
            continue
        if writer.stated_fields:
            if any(_changed_values_of(writer, deployer) for deployer in deployers):
                writer.become("unknown")
        # With no other deployer in sight, it is the deployer, and all its fields have left the manifest.
        elif program not in programs and (deployers or has_last_applied or _only_patches(writer)):
            writer.become("unknown", is_program=True)


def _program_of(manager: FieldManager) -> str:
    """Returns what a tool's several names have in common. Each of Argo CD's and Flux's controllers counts by itself."""
    return manager.name if "reconciles" in manager.traits else row_for(manager.name).program


def _changed_values_of(writer: _Writer, deployer: _Writer) -> bool:
    """Tells whether a deploy tool has changed some of another's values, as opposed to taking the object over."""
    if _program_of(writer.manager) == _program_of(deployer.manager) or not deployer.manager.deploys:
        return False
    if "tracks" in writer.manager.traits:
        return writer.manages_lifecycle and not writer.wrote_whole_object
    is_minor = deployer.stated_fields > writer.stated_fields
    return is_minor and (deployer.tracks or "patching" in writer.manager.traits)


def _only_patches(writer: _Writer) -> bool:
    """Tells whether a tool that can patch others' objects has done that. An update may also have created the object."""
    return "patching" in writer.manager.traits and (writer.manager.operation == "Apply" or writer.shows_signs)


def _has_dot(fields: Object) -> bool:
    return "." in fields or any(map(_has_dot, fields.values()))


def _has_only_own_keys(fields: Object, parent: str = "") -> bool:
    """Tells whether a field set holds nothing but labels and annotations that look like a program's own."""
    return all(
        member == "."
        or (member in _LABEL_HOLDERS and parent == "f:metadata" and all(k == "." or is_own_key(k[2:]) for k in node))
        or (member not in _LABEL_HOLDERS and bool(node.keys() - {"."}) and _has_only_own_keys(node, member))
        for member, node in fields.items()
    )
