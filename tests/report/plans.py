"""Plans for the report tests."""

from datetime import UTC, datetime

from kubedrift.objects import Source
from kubedrift.results import Change, Kept, ObjectResult, Plan

NOW = datetime(2026, 1, 5, 5, 30, tzinfo=UTC)
EARLIER = "2026-01-05T03:12:09Z"


def result(status="changed", kind="ConfigMap", name="flags", **fields):
    defaults = {"api_version": "v1", "namespace": "shop", "source": Source(f"deploy/{name}.yaml", 1)}
    return ObjectResult(status=status, kind=kind, name=name, **defaults | fields)


def plan(*objects, **fields):
    return Plan(objects=objects, **fields)


SHOP = plan(
    result(
        kind="Deployment",
        name="api",
        api_version="apps/v1",
        restarts_pods=True,
        changes=(
            Change(op="replace", path="metadata.labels.team", live="platform", desired="product", cause="manifest"),
            Change(
                op="remove",
                path="spec.template.spec.containers[name=api].command",
                live=["sleep", "1800"],
                cause="drift",
                manager="kubectl-patch",
                time=EARLIER,
                source=Source("deploy/api.yaml", 17),
            ),
            Change(op="replace", path="spec.replicas", live=7, desired=2, held_by="keda"),
        ),
        kept=(
            Kept(path="metadata.finalizers", reason="lifecycle"),
            Kept(path="metadata.labels.cost", reason="unknown-manager", manager="cost-agent"),
        ),
    ),
    result(
        kind="StatefulSet",
        name="db",
        api_version="apps/v1",
        needs_recreate=True,
        changes=(Change(op="replace", path="spec.serviceName", live="db", desired="db-headless", immutable=True),),
    ),
    result("create"),
    result("unchanged", "Service", "api"),
)
