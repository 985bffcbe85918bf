"""How a source says which live objects are its own, and so may be pruned."""

from collections.abc import Callable
from typing import NamedTuple

from kubedrift.cluster.interface import Resource
from kubedrift.knowledge.kinds import NAMESPACE
from kubedrift.knowledge.marks import Mark
from kubedrift.knowledge.pruning import KEEP_MARKS
from kubedrift.knowledge.tools import APPLYSET_ID, INVENTORY_ID, OWNING_INVENTORY
from kubedrift.objects import GroupKind, Object, ObjectId, annotations_of, dig, group_of, id_of, labels_of


class Scope(NamedTuple):
    """The objects that a source may prune: its listed `members`, or those that a search by `selector` finds.

    A search covers the namespaces of the source's manifests, `more_namespaces`, and cluster scope.
    """

    members: frozenset[ObjectId] | None = None
    selector: str = ""
    kinds: frozenset[GroupKind] | None = None  # None means all kinds.
    more_namespaces: frozenset[str] = frozenset()
    all_namespaces: bool = False  # A search covers every namespace, if the user may list them all.
    admits: Callable[[Object], bool] = lambda _: True
    is_guess: bool = False  # The scope is good enough to list objects, but not to delete them.
    note: str = ""  # What to say of each object that is listed, such as whether its controller would delete it.
    more_notes: Callable[[Object], tuple[str, ...]] = lambda _: ()  # What else to say of one such object.
    # An object that has an owner is left to that owner. If this is the owner, the object may be pruned all the same.
    owner: ObjectId | None = None
    keep_marks: tuple[Mark, ...] = KEEP_MARKS  # An object with one of these is not pruned.
    spares: Callable[[Object], str] = lambda _: ""  # Gives any other reason not to prune an object.
    # For an object that is pruned, this gives the objects that its controller then deletes. They are pruned too.
    deleted_with: Callable[[Object], "Scope | None"] = lambda _: None

    def is_owner_of(self, live: Object) -> bool:
        """Tells whether `owner` is the object's only owner."""
        references = dig(live, "metadata", "ownerReferences") or ()
        named = {(group_of(item["apiVersion"]), item["kind"], item["name"]) for item in references}
        return self.owner is not None and named == {(*self.owner.group_kind, self.owner.name)}


class Inventory(NamedTuple):
    """kpt's inventory, a ResourceGroup that lists a package's objects; or an ApplySet's parent, which lists kinds."""

    resource: Resource
    template: Object  # An empty ResourceGroup, as the package describes it; or the parent's manifest.
    live: Object | None
    is_readable: bool = True
    applyset: Scope | None = None  # The members of the ApplySet, if this is the parent of one.

    @property
    def id(self) -> str:
        return str(labels_of(self.template)[APPLYSET_ID if self.applyset else INVENTORY_ID])

    @property
    def members(self) -> list[ObjectId]:
        listed = dig(self.live, "spec", "resources") or ()
        return [ObjectId(*(str(dig(item, field) or "").strip() for field in ObjectId._fields)) for item in listed]

    def owns(self, body: Object) -> bool:
        return annotations_of(body).get(OWNING_INVENTORY) == self.id

    def scope(self) -> Scope:
        own_namespace = ObjectId(*NAMESPACE, "", id_of(self.template).namespace)  # It holds the inventory itself.
        return Scope(members=frozenset(self.members) - {own_namespace}, admits=self.owns)
