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

LABEL = Change(op="replace", path="metadata.labels.chart", live="shop-1", desired="shop-2", cause="manifest")
HELD = Change(op="replace", path="data.size", live=5, desired=2, held_by="keda")


def three_maps(*changes):
    """The first two have these changes."""
    statuses = ["changed" if changes else "unchanged"] * 2 + ["unchanged"]
    return plan(
        *(
            result(status, name=name, changes=changes if status == "changed" else ())
            for name, status in zip("abc", statuses, strict=True)
        )
    )


THREE = fleet(east=three_maps(), west=three_maps(hand_edit(5, 2)), lab="cannot reach it: no answer")


def forbidden(name, namespace="shop"):
    """The API server's own words."""
    denial = f'User "ci" cannot get resource "secrets" in API group "" in the namespace "{namespace}"'
    return result("error", "Secret", name, namespace=namespace, error=f'secrets "{name}" is forbidden: {denial}')


NO_SECRETS = plan(*(forbidden(f"key-{n}", ("shop", "edge")[n % 2]) for n in range(49)), NGINX, cluster="prod-east")


def eks_fleet(clusters):
    regions = ("eu-west-1", "us-east-1", "ap-southeast-2")
    names = [f"arn:aws:eks:{regions[n % 3]}:123456789012:cluster/payments-production-{n // 3}" for n in range(clusters)]
    edited = [result(name=f"settings-{n}", changes=(hand_edit(f"mode-{n}"),)) for n in range(30)]
    calm = [replace(item, status="unchanged", changes=()) for item in edited]
    return fleet(**{name: plan(*edited[: 30 - n], *calm[30 - n :]) for n, name in enumerate(names)})


def _pull_request(*, is_edited):
    """Has every status, cause and part, two sources, and a change that four objects share."""

    def of(source, status, name, *changes, **fields):
        return result(status, name=name, source_name=source, changes=changes, **fields)

    new, merged = replace(LABEL, in_change=True), replace(LABEL, path="data.tier", in_change=False)
    edits = [hand_edit("fast", in_change=False), hand_edit("x", path="data.y", in_change=True)] * is_edited
    unknown = Change(op="add", path="data.lost", desired="found", in_change=False)
    return plan(
        of("apps", "unchanged", "shop", kind="Namespace", namespace=None),
        of("apps", "changed", "web", new, merged, *edits),
        of("apps", "changed", "cart", new, *[replace(HELD, in_change=False)] * is_edited),
        of("apps", "changed", "mail", new),
        of("apps", "changed", "cdn", new, namespace="edge"),
        of("apps", "create", "added", in_change=True, desired={"data": {"mode": "new"}}),
        of("apps", "prune", "old", in_change=False, live={"data": {}}) if is_edited else of("apps", "create", "late"),
        of("infra", "changed", "dns", unknown) if is_edited else of("infra", "error", "dns", error="timed out"),
        of("infra", "changed", "edge", merged, kind="Namespace", namespace=None),
        of("infra", "changed" if is_edited else "unchanged", "proxy", *edits[:1], namespace="edge"),
        of("infra", "unchanged", "own", namespace="shop" if is_edited else "edge"),
        of("infra", "error", "half", merged, error="the server refused it"),
        base="origin/main",
        cluster="prod-east",
    )


PULL_REQUEST = _pull_request(is_edited=True)
PULL_REQUEST_FLEET = fleet(east=PULL_REQUEST, west=_pull_request(is_edited=False), lab="cannot reach it")
OFFLINE = plan(
    result(changes=(replace(LABEL, in_change=True),)),
    result("create", name="added", in_change=True, desired={"data": {"mode": "new"}}),
    result("prune", name="old", in_change=True, live={"data": {"mode": "old"}}),
    result("unchanged", name="same"),
    base="origin/main",
    offline=True,
)


def many_sources(sources=150, objects=20):
    """Every third source awaits a new label and image, every fiftieth has a hand edit, and ten cannot be read."""

    def outcome(source, number):
        image = replace(LABEL, path="data.image", live=f"app-{source}:1.{number}", desired=f"app-{source}:2.0")
        changes = [LABEL, *[image] * (number < 5)] * (source % 3 == 0)
        changes += [hand_edit(f"mode-{source}")] * (source % 50 == 7 and number == 0)
        fields = {"namespace": f"team-{source}", "source_name": f"Kustomization flux-system/app-{source}"}
        return result("changed" if changes else "unchanged", name=f"part-{number}", changes=tuple(changes), **fields)

    failed = (
        ObjectResult(status="error", source_name=f"HelmRelease ops/{name}", error=f"https://{name}.example: no answer")
        for name in "abcdefghij"
    )
    return plan(*(outcome(s, n) for s in range(sources - 10) for n in range(objects)), *failed, cluster="prod-east")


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
