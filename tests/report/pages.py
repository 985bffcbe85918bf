"""Plans for the tests of the HTML report."""

from dataclasses import replace

from kubedrift.objects import Source
from kubedrift.results import Change, Kept, ObjectResult
from tests.fleet.fleets import fleet, hand_edit
from tests.report.plans import SHOP, plan, result

CONFIG = "".join(f"setting_{number} = {number}\n" for number in range(40))
API, DB, *_ = SHOP.objects
NGINX = result(
    name="nginx", namespace="edge", changes=(hand_edit(CONFIG.replace("_20 = 20", "_20 = 999"), CONFIG, "data.conf"),)
)
PASSWORD = hand_edit("*** (before)", "*** (after)", "data.password", masked=True, manager="k9s")
BUSY = plan(
    *SHOP.objects,
    NGINX,
    result(kind="Secret", name="db", changes=(PASSWORD,)),
    result("prune", name="old", source=None, live={"kind": "ConfigMap", "data": {"left": "behind"}}),
    result("error", "Gadget", "one", error="the cluster has no kind Gadget in v1"),
    result("unchanged", "Ingress", "web", namespace="edge", verified=False, notes=("spec.tier is not known",)),
    cluster="prod-east",
    notes=("no permission for a dry run",),
)
CALM = (replace(item, status="unchanged", changes=(), needs_recreate=False) for item in (DB, NGINX))
MANY = fleet(
    east=plan(API, DB, NGINX, result("unchanged")),
    west=plan(replace(API, changes=API.changes[:1]), *CALM, result("unchanged")),
    lab="cannot reach https://lab.example: no answer in 20 s",
)

BAIT = "\"'></script></style></title><img src=x onerror=document.title='owned'>{{7*7}}\u202e\x00"
_CHANGES = (
    hand_edit(
        f"{BAIT}?", f"{BAIT}\n{BAIT}!", BAIT, manager=BAIT, time=BAIT, held_by=BAIT + "2", source=Source(BAIT, 1)
    ),
    Change(op="add", path=BAIT, desired={BAIT: [BAIT]}),
)
HOSTILE = plan(
    result(kind=BAIT, name=BAIT, namespace=BAIT, changes=_CHANGES, notes=(BAIT,)),
    result("create", name=BAIT, desired={BAIT: BAIT}, kept=(Kept(path=BAIT, reason="unknown-manager", manager=BAIT),)),
    ObjectResult(status="error", source=Source(BAIT), error=BAIT),
    cluster=BAIT,
    notes=(BAIT,),
)
HOSTILE_FLEET = fleet(**{BAIT: HOSTILE, f"{BAIT}2": HOSTILE, f"{BAIT}3": BAIT})
