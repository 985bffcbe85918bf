"""Follows ownerReferences, as the garbage collector will."""

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import ClusterReader, Resource
from kubedrift.concurrency import Once
from kubedrift.objects import Object, dig


class Lineage:
    """Reads each list and each owner once. What the user may not read counts as absent, and is noted in `unseen`."""

    def __init__(self, cluster: ClusterReader) -> None:
        self._cluster, self._once = cluster, Once()
        self.unseen: set[str] = set()

    def objects(self, resource: Resource, namespace: str) -> list[Object]:
        try:
            return self._once.get((resource, namespace), lambda: list(self._cluster.list(resource, namespace)))
        except ApiError as error:
            if not error.lacks_permission:
                raise
            self.unseen.add(resource.plural)
            return []

    def descends_from(self, body: Object, uid: str) -> bool:
        """Through any number of owners: an operator's resource, another, its StatefulSet, that one's claim."""
        pending, seen = [body], set()
        while pending:
            child = pending.pop()
            for reference in dig(child, "metadata", "ownerReferences") or ():
                if reference["uid"] == uid:
                    return True
                if reference["uid"] not in seen and (owner := self._owner(child, reference)):
                    pending.append(owner)
                seen.add(reference["uid"])
        return False

    def is_ownerless(self, body: Object) -> bool:
        """Does it name owners, and none that exists?"""
        references = dig(body, "metadata", "ownerReferences")
        return bool(references) and not any(self._owner(body, reference) for reference in references)

    def _owner(self, child: Object, reference: Object) -> Object | None:
        resource = self._cluster.resource(reference.get("apiVersion", ""), reference.get("kind", ""))
        if resource is None:
            return None
        namespace = child["metadata"].get("namespace", "") if resource.namespaced else ""
        owners = self.objects(resource, namespace)
        return next((owner for owner in owners if owner["metadata"]["uid"] == reference.get("uid")), None)
