"""Fleets for the tests of the reports."""

from kubedrift.results import Change, ClusterResult, Fleet
from tests.report.plans import EARLIER, plan, result


def fleet(**plans):
    """A string in place of a Plan is that cluster's error."""
    return Fleet(
        tuple(
            ClusterResult(context=name, **{"error" if isinstance(found, str) else "plan": found})
            for name, found in plans.items()
        )
    )


def hand_edit(live, desired="safe", path="data.mode", **fields):
    blame = {"cause": "drift", "manager": "kubectl-edit", "time": EARLIER}
    return Change(op="replace", path=path, live=live, desired=desired, **blame | fields)


def large_fleet(clusters=30, objects=1000):
    """Half of the objects await a new image everywhere, and each cluster has one hand edit of its own."""
    rollout = Change(op="replace", path="data.image", live="shop:1.4.2", desired="shop:1.5.0", cause="manifest")

    def outcome(cluster, number):
        changes = (*[rollout] * (number % 2), *[hand_edit(f"mode-{cluster}")] * (number == cluster))
        status = "changed" if changes else "unchanged"
        return result(status, name=f"settings-{number}", namespace=f"team-{number % 10}", changes=changes)

    return fleet(**{f"prod-{c:02}": plan(*(outcome(c, number) for number in range(objects))) for c in range(clusters)})
