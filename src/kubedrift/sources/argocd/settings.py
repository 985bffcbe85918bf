"""Finds the namespace that Argo CD runs in, and reads its settings from argocd-cm."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from kubedrift.knowledge.argocd import (
    ALWAYS_EXCLUDED,
    API_VERSION,
    APPLICATION,
    OWN_KINDS,
    SETTINGS_NAME,
    USUAL_NAMESPACES,
)
from kubedrift.manifests.model import Manifest
from kubedrift.objects import GroupKind, Object, ObjectId, dig, id_of, kind_of
from kubedrift.shapes import ListOf, Map
from kubedrift.sources.argocd.application import checked
from kubedrift.sources.argocd.live import read_live
from kubedrift.sources.gitops.regexes import go_glob
from kubedrift.sources.manifest_set import SourceContext
from kubedrift.yamlio.reader import read_one

_ASKED = 3  # So many live Applications are asked where their controller runs.
_FILTERS = ListOf(Map(may_have=dict.fromkeys(("apiGroups", "kinds", "clusters"), ListOf(str))))


class Settings:
    def __init__(self, namespace: str, config_map: Object | None) -> None:
        self.namespace, self.is_known = namespace, config_map is not None
        data = dig(config_map, "data")
        # Values of other types are reported when the ConfigMap itself is compared.
        self.data = {k: v for k, v in data.items() if isinstance(v, str)} if isinstance(data, dict) else {}

    def instance_name(self, application: ObjectId) -> str:
        """Returns the name by which an Application's objects refer to it."""
        is_local = application.namespace == self.namespace
        return application.name if is_local else f"{application.namespace}_{application.name}"

    def build_options(self, version: str = "") -> frozenset[str]:
        """Returns those of kustomize's options that run no code from a repository. Without argocd-cm, all are on."""
        harmless = frozenset({"--enable-helm", "LoadRestrictionsNone"})
        text = self.data.get(f"kustomize.buildOptions.{version}") or self.data.get("kustomize.buildOptions", "")
        words = text.replace("--enable-helm=false", "").replace("=", " ").split()
        return harmless.intersection(words) if self.is_known else harmless

    def excludes(self, group_kind: GroupKind, server: str) -> bool:
        """Tells whether Argo CD neither deploys nor prunes a kind in the cluster of that address."""
        exclusions, inclusions = ([f for f in filters if _any(f, "clusters", server)] for filters in self._filters)
        if any(_names(item, *group_kind) for item in exclusions):
            return True
        return bool(inclusions) and not any(_names(item, *group_kind) for item in inclusions)

    @cached_property
    def _filters(self) -> tuple[list[Object], list[Object]]:
        def read(key: str) -> Any:
            value = read_one(self.data.get(key, ""), f"{SETTINGS_NAME}'s {key}").value or []
            return checked(value, _FILTERS, f"{SETTINGS_NAME}'s {key}")

        return [*ALWAYS_EXCLUDED, *read("resource.exclusions")], read("resource.inclusions")


def _any(resource_filter: Object, key: str, text: str) -> bool:
    return not resource_filter.get(key) or any(go_glob(pattern)(text) for pattern in resource_filter[key])


def _names(resource_filter: Object, group: str, kind: str) -> bool:
    return _any(resource_filter, "apiGroups", group) and not {"*", kind}.isdisjoint(resource_filter.get("kinds") or "*")


def is_settings(body: Object) -> bool:
    return kind_of(body) == ("", "ConfigMap") and body["metadata"]["name"] == SETTINGS_NAME


def live_settings(namespace: str, context: SourceContext) -> Object | None:
    object_id = ObjectId("", "ConfigMap", namespace, SETTINGS_NAME)
    return read_live(context, [("v1", object_id)]).get(object_id)


def find_settings(given: Sequence[Manifest], context: SourceContext) -> Settings:
    """Returns the settings, as far as the objects of the user's path and the cluster tell them."""
    own = next((item.body for item in given if is_settings(item.body)), None)
    if own and (namespace := id_of(own).namespace):
        return Settings(namespace, own)
    placed = [id_of(item.body) for item in given if kind_of(item.body) in OWN_KINDS and id_of(item.body).namespace]
    stated = [item.namespace for item in placed]
    live = read_live(context, [(API_VERSION, item) for item in placed if item.group_kind == APPLICATION][:_ASKED])
    reported = sorted({str(name) for item in live.values() if (name := dig(item, "status", "controllerNamespace"))})
    named = [context.options.namespace] if context.options.namespace else []
    usual = [name for name in USUAL_NAMESPACES if name in stated]
    likely = dict.fromkeys((*reported, *usual, *named, *stated, *USUAL_NAMESPACES, context.cluster.default_namespace))
    # A controller that names its namespace rules out the settings of any other installation.
    for namespace in reported or likely:
        if config_map := live_settings(namespace, context):
            return Settings(namespace, own or config_map)
    return Settings(next(iter(likely)), own)


def with_deployed(settings: Settings, deployed: Iterable[Manifest]) -> Settings:
    """Returns the settings of the argocd-cm that an Application deploys, if there is one."""
    found = (item.body for item in deployed if is_settings(item.body))
    own = next((body for body in found if id_of(body).namespace == settings.namespace), None)
    return Settings(settings.namespace, own) if own else settings
