"""The property: diff reports each hand edit, apply removes it, and then there is nothing to show or write."""

import random

import pytest

from tests.apply.samples import deployment, encoded, secret, service, settings
from tests.diff.samples import stream

API, WEB = deployment(env={"A": "a", "B": "b"}), service(type="NodePort")
MAP, LOGIN = settings(a="1", b="1"), secret(a="1", b="1")
POD = ("spec", "template", "spec")
MAIN = (*POD, "containers", 0)
DELETE, APPEND = object(), object()

# The object, the place, what is put there, and a part of the path that diff must report.
EDITS = [
    (API, ("spec", "replicas"), 2, "spec.replicas"),
    (API, ("spec", "paused"), True, "spec.paused"),
    (API, ("spec", "strategy"), {"type": "Recreate"}, "spec.strategy.type"),
    (API, ("spec", "revisionHistoryLimit"), 3, "revisionHistoryLimit"),
    (API, ("spec", "template", "metadata", "annotations"), {"debug": "1"}, "annotations.debug"),
    (API, (*POD, "nodeSelector"), {"disk": "ssd"}, "nodeSelector.disk"),
    (API, (*POD, "tolerations"), [{"operator": "Exists"}], "tolerations"),
    (API, (*POD, "serviceAccountName"), "admin", "serviceAccountName"),
    (API, (*POD, "hostPID"), True, "hostPID"),
    (API, (*POD, "volumes"), [{"name": "scratch", "emptyDir": {}}], "volumes[name=scratch]"),
    (API, (*POD, "containers", APPEND), {"name": "debug", "image": "busybox"}, "containers[name=debug]"),
    (API, (*MAIN, "image"), "api:latest", "].image"),
    (API, (*MAIN, "imagePullPolicy"), "Never", "imagePullPolicy"),
    (API, (*MAIN, "command"), ["sleep", "1800"], "command"),
    (API, (*MAIN, "env", 0), DELETE, "env[name=A]"),
    (API, (*MAIN, "env", APPEND), {"name": "DEBUG", "value": "1"}, "env[name=DEBUG]"),
    (API, (*MAIN, "resources"), {"limits": {"cpu": "0.5"}}, "limits.cpu"),
    (API, (*MAIN, "livenessProbe"), {"httpGet": {"port": 80}}, "livenessProbe"),
    (API, (*MAIN, "securityContext"), {"privileged": True}, "privileged"),
    (WEB, ("spec", "ports", APPEND), {"name": "stray", "port": 8080}, "ports[port=8080"),
    (WEB, ("spec", "ports", 0, "targetPort"), 81, "targetPort"),
    (WEB, ("spec", "selector", "track"), "canary", "selector.track"),
    (WEB, ("spec", "sessionAffinity"), "ClientIP", "sessionAffinity"),
    (WEB, ("spec", "type"), "LoadBalancer", "spec.type"),
    (MAP, ("data", "a"), "2", "data.a"),
    (MAP, ("data", "b"), DELETE, "data.b"),
    (MAP, ("binaryData",), {"c": encoded("1")}, "binaryData.c"),
    (LOGIN, ("data", "a"), encoded("2"), "data.a"),
    (LOGIN, ("data", "b"), DELETE, "data.b"),
    (LOGIN, ("data", "c"), encoded("1"), "data.c"),
    *((body, ("metadata", "labels", "app"), DELETE, "labels.app") for body in (API, WEB, MAP, LOGIN)),
    *((body, ("metadata", "labels", "by"), "hand", "labels.by") for body in (API, WEB, MAP, LOGIN)),
]


def put(body, place, value):
    for step in place[:-1]:
        body = body.setdefault(step, {}) if isinstance(step, str) else body[step]
    if value is DELETE:
        del body[place[-1]]
    elif place[-1] is APPEND:
        body.append(value)
    else:
        body[place[-1]] = value


def content(body):
    return [body["metadata"]["labels"], *map(body.get, ("spec", "data", "binaryData"))]


@pytest.mark.parametrize("seed", range(4))
def test_random_hand_edits(seed, apply, diff, kubectl, live, wire, write):
    chance, manifests = random.Random(seed), [API, WEB, MAP, LOGIN]
    path = write("m.yaml", stream(*manifests))
    if installer := [("apply",), ("apply", "--server-side"), ("create",), ()][seed % 4]:
        kubectl(*installer, "-f", path)
    else:
        apply()
    deployed = [content(live.get(body)) for body in manifests]
    for _ in range(4):
        edits = chance.sample(EDITS, chance.randint(1, 9))
        for body, place, value, _ in edits:
            by = chance.choice(["kubectl-edit", "kubectl-patch", "k9s"])
            live.edit(body, lambda stored, place=place, value=value: put(stored, place, value), by=by)
        reported = {o["kind"]: [c["path"] for c in o["changes"]] for o in diff("-o=json").report["objects"]}
        for body, _, _, part in edits:
            assert any(part in path for path in reported[body["kind"]]), part
        apply("--allow-data-loss")
        assert [content(live.get(body)) for body in manifests] == deployed
        assert diff("--engine=server").returncode == 0
        apply(*wire.flags)
        assert wire.writes == []
