"""How the reports for people speak of several clusters."""

from collections import Counter
from collections.abc import Sequence

from kubedrift.plan.fleet.results import Fleet
from kubedrift.report.terminal import escape
from kubedrift.report.wording import plural

_FEW = 3


def which(contexts: Sequence[str], fleet: Fleet) -> str:
    """Every context is named or implied. One that gave no Plan is never implied."""
    checked = fleet.plans
    others = [context for context in checked if context not in contexts]
    if len(contexts) <= _FEW or len(others) > min(_FEW, len(contexts) // 2):
        return ", ".join(map(escape, contexts))
    noun = "cluster" if len(checked) == len(fleet.clusters) else "checked cluster"
    if others:
        return f"{plural(len(contexts), noun)}: all but {', '.join(map(escape, others))}"
    return f"all {plural(len(contexts), noun)}"


def cluster_counts(fleet: Fleet) -> dict[str, int]:
    statuses = Counter(cluster.exit_status for cluster in fleet.clusters)
    return {"clusters": len(fleet.clusters), "unchanged": statuses[0], "changed": statuses[1], "error": statuses[2]}


def fleet_line(fleet: Fleet) -> str:
    counts = cluster_counts(fleet)
    unreached = len(fleet.clusters) - len(fleet.plans)
    parts = [
        (counts["changed"], "with differences"),
        (counts["error"] - unreached, "with errors"),
        (unreached, "could not be checked"),
        (counts["unchanged"], "in sync"),
    ]
    listed = ", ".join(f"{number} {words}" for number, words in parts if number)
    return f"{plural(len(fleet.clusters), 'cluster')}: {listed}"
