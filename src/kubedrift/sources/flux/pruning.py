"""Says which live objects a Kustomization may prune, and whether Flux would delete them."""

from collections.abc import Callable

from kubedrift.knowledge.flux import KUSTOMIZATION
from kubedrift.knowledge.inventories import HELM_RELEASE, INVENTORY_KINDS
from kubedrift.knowledge.placeholders import FLUX_NAME, FLUX_NAMESPACE
from kubedrift.objects import Object, dig, id_of, kind_of, labels_of
from kubedrift.prune.scope import Scope

NOTHING = Scope(members=frozenset())
SUSPENDED = "it is suspended, so Flux neither deploys its changes nor corrects its drift"


class Scopes:
    def __init__(self, of_release: Callable[[Object], Scope]) -> None:
        """`of_release` gives the objects of a live HelmRelease."""
        self._of_release = of_release

    def of(self, desired: Object, live: Object | None) -> Scope:
        """Returns the scope of a Kustomization that stays. A new one has nothing to prune."""
        name = id_of(desired)
        if not dig(desired, "spec", "prune"):
            note = f"Flux does not delete it, since {name} has prune: false"
        elif is_suspended(desired, live):
            note = f"Flux does not delete it while {name} is suspended"
        else:
            note = f"Flux deletes it when it reconciles {name}"
        return (self._inventory(live) if live else NOTHING)._replace(note=note)

    def _inventory(self, live: Object) -> Scope:
        owner = id_of(live)
        return Scope(
            members=frozenset(entry.object_id for entry in INVENTORY_KINDS[KUSTOMIZATION].entries(live)),
            admits=lambda item: (labels_of(item).get(FLUX_NAMESPACE), labels_of(item).get(FLUX_NAME)) == owner[2:],
            deleted_with=self.deleted_with,
        )

    def deleted_with(self, live: Object) -> Scope | None:
        """Returns the objects of a Kustomization or HelmRelease that has left the repository."""
        if kind_of(live) not in (KUSTOMIZATION, HELM_RELEASE) or dig(live, "spec", "kubeConfig"):
            return None
        if kind_of(live) == HELM_RELEASE:
            return self._of_release(live)._replace(deleted_with=self.deleted_with)
        name, policy = id_of(live), dig(live, "spec", "deletionPolicy") or "MirrorPrune"
        if policy == "Orphan":
            return self._inventory(live)._replace(spares=lambda _: f"{name} has deletionPolicy: Orphan")
        if is_suspended(live):
            note = f"Flux does not delete it with {name}, since that is suspended"
        elif policy == "MirrorPrune" and not dig(live, "spec", "prune"):
            note = f"Flux does not delete it with {name}, since that has prune: false"
        else:
            note = f"Flux deletes it when {name} is deleted"
        return self._inventory(live)._replace(note=note)


def is_suspended(*forms: Object | None) -> bool:
    return any(dig(body, "spec", "suspend") is True for body in forms)
