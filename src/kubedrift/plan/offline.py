"""Judges an object against saved objects, and says what they cannot tell."""

from dataclasses import replace

from kubedrift.objects import Object
from kubedrift.plan.context import Context
from kubedrift.plan.judge import Finding, Hearing
from kubedrift.plan.wanted import Wanted
from kubedrift.saved.cluster import SavedCluster
from kubedrift.saved.withholding import COMPARED_BY_KEY, with_values_of

NEVER_LOOKED_FOR = "the snapshot was taken without it, so the cluster may have it"


def judge_saved(context: Context, wanted: Wanted, live: Object | None) -> Finding:
    saved, doubt = context.cluster, None
    assert isinstance(saved, SavedCluster)
    if live is not None and saved.lacks_values(wanted.object_id):
        live, doubt = with_values_of(wanted.manifest.body, live), COMPARED_BY_KEY
    elif live is None and saved.snapshots and not saved.is_known_absent(wanted.object_id):
        doubt = NEVER_LOOKED_FOR
    finding = Hearing(context, wanted, live).conclude()
    if doubt is None:
        return finding
    return finding._replace(result=replace(finding.result, verified=False, notes=(*finding.result.notes, doubt)))
