"""The signs and phrases that the text and HTML reports use for many clusters."""

from collections.abc import Iterator, Sequence

from kubedrift.report.excerpts import Line
from kubedrift.report.fleet.matrix import Row
from kubedrift.report.ordering import is_hand_edit
from kubedrift.report.summary import cluster_counts
from kubedrift.report.terminal import escape
from kubedrift.report.text import status_sign
from kubedrift.report.wording import plural
from kubedrift.results import Fleet

_FEW = 3
_IN_SYNC, _EDITED, _NOT_CHECKED, _NOT_LISTED = Line("·", "dim"), Line("✎", "magenta"), Line("?", "red"), Line(" ")
KEY = {
    Line("~", "yellow"): "changed",
    _EDITED: "edited in the cluster",
    Line("!", "red"): "needs recreating",
    Line("+", "green"): "to create",
    Line("-", "red"): "to prune",
    _NOT_CHECKED: "not checked",
    _IN_SYNC: "in sync",
}


def signs(row: Row, fleet: Fleet) -> Iterator[Line]:
    """Yields one row of the matrix: the object's sign in each cluster."""
    for cluster in fleet.clusters:
        if (item := row.cells.get(cluster.context)) is None:
            yield _NOT_CHECKED if cluster.plan is None else _NOT_LISTED
        elif item.status == "changed" and not item.needs_recreate and any(map(is_hand_edit, item.changes)):
            yield _EDITED
        else:
            yield _IN_SYNC if item.status == "unchanged" else status_sign(item)


def name_contexts(contexts: Sequence[str], fleet: Fleet) -> str:
    """Names a group of contexts, as a list or as a phrase such as `all 9 clusters`.

    A phrase never includes a cluster that could not be checked.
    """
    checked = fleet.plans
    others = [context for context in checked if context not in contexts]
    if len(contexts) <= _FEW or len(others) > min(_FEW, len(contexts) // 2):
        return ", ".join(map(escape, contexts))
    noun = "cluster" if len(checked) == len(fleet.clusters) else "checked cluster"
    if others:
        return f"{plural(len(contexts), noun)}: all but {', '.join(map(escape, others))}"
    return f"all {plural(len(contexts), noun)}"


def fleet_line(fleet: Fleet) -> str:
    """Returns the line of totals, such as `3 clusters: 1 with differences, 2 in sync`."""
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
