"""A source whose manifests hold values from Secrets, as those of Flux do after substitution."""

import json
import re
from typing import NamedTuple

from kubedrift.differ import Origin
from kubedrift.manifests.load import parse
from kubedrift.sources.manifest_set import ManifestSet


class Substituted(NamedTuple):
    """Fills in `${NAME}` from a Secret. `${NAME:rev}` reverses the value, so that no search can find it."""

    objects: list
    variables: dict
    name: str = "apps"

    def load(self, context):
        entries = list(parse("\n".join(map(json.dumps, self.filled)), "apps.yaml"))
        places = {entry: list(_places(item)) for entry, item in zip(entries, self.objects, strict=True)}
        values = frozenset(self.variables.values())
        yield ManifestSet(
            self.name, entries, origin_of=lambda _: Origin("chart"), secret_values=values, secret_places=places.get
        )

    def local_paths(self):
        return []

    @property
    def filled(self):
        def value(match):
            return json.dumps(self.variables[match[1]][:: -1 if match[2] else 1])[1:-1]

        return json.loads(re.sub(r"\$\{(\w+)(:rev)?\}", value, json.dumps(self.objects)))


def _places(value, place=()):
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(inner, (*place, step))
    elif "${" in str(value):
        yield place


def deployment(name="web", replicas=1, **container):
    labels = {"app": "web"}
    pod = {"containers": [{"name": "app", "image": "registry.example/web:1", **container}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]
