"""A Helm release as the input: its stored manifest, or what an upgrade to a chart would store."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.interface import ClusterReader
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import HELM_LABELS, HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE
from kubedrift.manifests.helm_storage import Revision, manifests_of, revisions
from kubedrift.manifests.model import Failure
from kubedrift.objects import Object, ObjectId, annotations_of, id_of
from kubedrift.plan.inputs import Inputs
from kubedrift.plan.prune.scope import Scope
from kubedrift.plan.sources.asides import hooks_note
from kubedrift.plan.sources.stamping import stamp

_NAME = r"[a-z0-9]([-.a-z0-9]{0,51}[a-z0-9])?"


class Release:
    def __init__(self, name: str, cluster: ClusterReader) -> None:
        if not re.fullmatch(_NAME, name):
            raise KubedriftError("--helm-release takes a release's name; -n gives its namespace")
        self._name, self._namespace = name, cluster.default_namespace
        self._title = f"Helm release {self._namespace}/{name}"
        self._history = revisions(cluster, self._namespace, name)

    def _current(self) -> Revision | None:
        """The revision that an upgrade starts from."""
        if not self._history or self._history[-1].status == "uninstalled":
            return None
        return next((item for item in reversed(self._history) if item.status == "deployed"), self._history[-1])

    def stored(self, *, prune: bool) -> Inputs:
        current = self._current()
        if current is None:
            why = "is uninstalled" if self._history else "does not exist; -n gives its namespace"
            raise KubedriftError(f"{self._title} {why}")
        inputs, latest = self._inputs(current.release(), prune), self._history[-1]
        if latest.status == "deployed":
            return inputs
        state = f"revision {latest.number} of {self._title} is {latest.status}"
        if latest is current:
            return inputs.noting(f"{state}, and none is deployed: compared with what it set out to write")
        return inputs.noting(
            f"{state}: compared with the deployed revision {current.number}, "
            f"so what revision {latest.number} wrote shows as differences"
        )

    def upgraded(
        self, chart: str, flags: Sequence[str], connection: Connection, *, prune: bool, show_secrets: bool
    ) -> Inputs:
        from kubedrift.manifests.helm_chart import render_upgrade

        driver = self._history[-1].driver if self._history else None
        connection = replace(connection, namespace=self._namespace)
        release = render_upgrade(self._name, chart, flags, connection, driver, show_secrets=show_secrets)
        inputs = self._inputs(release, prune)
        return inputs if self._current() else inputs.noting(f"{self._title} is not installed: rendered as an install")

    def _inputs(self, release: Object, prune: bool) -> Inputs:
        # Flux can store a release in one namespace and deploy it to another.
        target = str(release.get("namespace") or self._namespace)
        owner = {HELM_RELEASE_NAME: self._name, HELM_RELEASE_NAMESPACE: target}
        inputs = Inputs(list(manifests_of(release)), self._scope(target, owner) if prune else None)
        for manifest in inputs.manifests:
            manifest.body["metadata"]["namespace"] = manifest.body["metadata"].get("namespace") or target
            # Helm adds these as it writes, and adopts only an object that has them.
            stamp(manifest.body, "labels", HELM_LABELS)
            stamp(manifest.body, "annotations", owner)
        hooks = release.get("hooks")
        return inputs.noting(hooks_note(len(hooks))) if isinstance(hooks, list) and hooks else inputs

    def _scope(self, target: str, owner: dict[str, str]) -> Scope:
        """The current revision and the failed ones since. A pending one may be writing at this moment."""
        current = self._current()
        members: set[ObjectId] = set()
        for item in self._history:
            if item is current or (current and item.number > current.number and item.status == "failed"):
                for entry in manifests_of(item.release()):
                    if isinstance(entry, Failure):
                        raise KubedriftError(f"--prune: revision {item.number}: {entry.source}: {entry.message}")
                    object_id = id_of(entry.body)
                    members.add(object_id._replace(namespace=object_id.namespace or target))
        # An object may have moved to another release, or out of Helm's care.
        return Scope(members=frozenset(members), admits=lambda live: owner.items() <= annotations_of(live).items())
