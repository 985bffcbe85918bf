"""The source for `--helm-release`: the manifest that Helm stored, or the one that an upgrade to a chart would store."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kubedrift.cluster.connection import Connection
from kubedrift.differ import Origin
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import HELM_LABELS, HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE
from kubedrift.manifests.helm_storage import Revision, manifests_of, revisions
from kubedrift.manifests.model import Failure
from kubedrift.objects import Object, ObjectId, annotations_of, id_of
from kubedrift.prune.scope import Scope
from kubedrift.sources.helm_chart import render_upgrade
from kubedrift.sources.helm_renderings import Renderings
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext, stamp
from kubedrift.sources.undeployed import hooks_note

_NAME = r"[a-z0-9]([-.a-z0-9]{0,51}[a-z0-9])?"


class HelmRelease(NamedTuple):
    name: str
    chart: str | None = None
    flags: Sequence[str] = ()

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        if not re.fullmatch(_NAME, self.name):
            raise KubedriftError("--helm-release takes a release's name; -n gives its namespace")
        if self.chart is None:
            yield _Release(self.name, context).stored()
        elif connection := context.cluster.connection:
            yield _Release(self.name, context).upgraded(self.chart, self.flags, connection)
        else:
            raise KubedriftError("--chart needs a cluster; with --live, pipe `helm template` to -f -")

    def local_paths(self) -> Iterator[LocalPath]:
        if self.chart:
            yield LocalPath(self.chart, recursive=True)
        for flag in self.flags:
            if flag.startswith(("--values=", "--set-file=")):
                yield from (LocalPath(part.rpartition("=")[2]) for part in flag.split(","))


class _Release:
    """One release with its stored revisions."""

    def __init__(self, name: str, context: SourceContext) -> None:
        self._name, self._namespace, self._options = name, context.cluster.default_namespace, context.options
        self._title = f"Helm release {self._namespace}/{name}"
        self._history = revisions(context.cluster, self._namespace, name)

    def _current(self) -> Revision | None:
        """Returns the revision that an upgrade would start from."""
        if not self._history or self._history[-1].status == "uninstalled":
            return None
        return next((item for item in reversed(self._history) if item.status == "deployed"), self._history[-1])

    def stored(self) -> ManifestSet:
        current = self._current()
        if current is None:
            why = "is uninstalled" if self._history else "does not exist; -n gives its namespace"
            raise KubedriftError(f"{self._title} {why}")
        # A revision that failed may not have come as far as its Jobs.
        origin = Origin("release", was_deployed=current.status == "deployed")
        stored, latest = self._manifest_set(current.release()), self._history[-1]
        stored = stored._replace(record_time=current.stored_at, origin_of=lambda _: origin)
        if latest.status == "deployed":
            return stored
        state = f"revision {latest.number} of {self._title} is {latest.status}"
        if latest is current:
            return stored.noting(f"{state}, and none is deployed: compared with what it set out to write")
        return stored.noting(
            f"{state}: compared with the deployed revision {current.number}, "
            f"so what revision {latest.number} wrote shows as differences"
        )

    def upgraded(self, chart: str, flags: Sequence[str], connection: Connection) -> ManifestSet:
        driver = self._history[-1].driver if self._history else None
        connection = replace(connection, namespace=self._namespace)
        render = partial(
            render_upgrade, self._name, chart, flags, connection, driver, show_secrets=self._options.show_secrets
        )
        current = self._current()
        renderings = Renderings(render, current.release() if current else None)
        result = self._manifest_set(renderings.first)
        origins = dict(zip(result.manifests, renderings.origins(), strict=True))
        result = result._replace(origin_of=origins.get).noting(*renderings.notes())
        return result if current else result.noting(f"{self._title} is not installed: rendered as an install")

    def _manifest_set(self, release: Object) -> ManifestSet:
        # Flux can store a release in one namespace and deploy it to another.
        target = str(release.get("namespace") or self._namespace)
        owner = {HELM_RELEASE_NAME: self._name, HELM_RELEASE_NAMESPACE: target}
        scope = self._scope(target, owner) if self._options.prune else None
        result = ManifestSet(self._title, list(manifests_of(release)), prune_scope=scope, any_namespace=True)
        for manifest in result.manifests:
            manifest.body["metadata"]["namespace"] = manifest.body["metadata"].get("namespace") or target
            # Helm adds these as it writes, and later adopts only an object that has them.
            stamp(manifest.body, "labels", HELM_LABELS)
            stamp(manifest.body, "annotations", owner)
        hooks = release.get("hooks")
        return result.noting(hooks_note(len(hooks))) if isinstance(hooks, list) and hooks else result

    def _scope(self, target: str, owner: dict[str, str]) -> Scope:
        """Returns the objects of the current revision and of the failed ones since.

        A pending revision is left out, because Helm may be writing its objects at this moment.
        """
        current = self._current()
        members: set[ObjectId] = set()
        for item in self._history:
            if item is current or (current and item.number > current.number and item.status == "failed"):
                for entry in manifests_of(item.release()):
                    if isinstance(entry, Failure):
                        raise KubedriftError(f"--prune: revision {item.number}: {entry.source}: {entry.message}")
                    object_id = id_of(entry.body)
                    members.add(object_id._replace(namespace=object_id.namespace or target))
        # The annotations are checked because an object may since have moved to another release or another tool.
        return Scope(members=frozenset(members), admits=lambda live: owner.items() <= annotations_of(live).items())
