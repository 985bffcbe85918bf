"""Large inputs of every shape. `python -m tests.robustness.large` measures them at two sizes."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import kubedrift
from kubedrift.cluster.schemas import builtin_schema, crd_schema
from kubedrift.yamlio.writer import dump
from tests.robustness.offline import as_live, definition, reports, save, widget

TEXT = {"type": "string"}
ITEM = {"type": "object", "properties": {"group": TEXT, "name": TEXT, "value": TEXT}}
KEYED = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["group", "name"]}
CRD = definition(
    {
        "type": "object",
        "properties": {
            "keyed": {"type": "array", "items": ITEM, **KEYED},
            "atomic": {"type": "array", "items": ITEM},
            "set": {"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"},
            "map": {"type": "object", "additionalProperties": TEXT},
        },
    }
)
IGNORE = ["**[name=n1*].value", "spec.map.n1*", "spec.*[7]"]
# From a size, the (name, value) pairs after an edit. Before it, every value is "old".
EDITS = {
    "one changed": lambda size: [(n, "new" if n == size // 2 else "old") for n in range(size)],
    "half changed": lambda size: [(n, "new" if n % 2 else "old") for n in range(size)],
    "all changed": lambda size: [(n, "new") for n in range(size)],
    "half missing": lambda size: [(n, "old") for n in range(0, size, 2)],
    "doubled": lambda size: [(n // 2 + n % 2 * size, "old") for n in range(2 * size)],
    "reordered": lambda size: [(n, "old") for n in reversed(range(size))],
}
MANAGERS = ("kubectl-edit", "kube-controller-manager", "kubectl-client-side-apply")


def _widget(shape, pairs):
    if shape == "map":
        return widget({shape: {f"n{name}": value for name, value in pairs}})
    if shape == "set":
        return widget({shape: [f"n{name}-{value}" for name, value in pairs]})
    return widget({shape: [{"group": "g", "name": f"n{name}", "value": value} for name, value in pairs]})


def _collection(shape, edit, manager, size):
    """The cluster has the edit, and the manifest one more item than was last deployed."""
    before = [(n, "old") for n in range(size)]
    live = as_live(_widget(shape, EDITS[edit](size)), crd_schema(CRD, "v1"), manager, _widget(shape, before))
    return [_widget(shape, [*before, (-1, "new")])], [CRD, live]


def _config_map(name, data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": name}, "data": data}


def _long_value(separator, size):
    """100 bytes for each unit of size."""
    old, new = (separator.join(f"{n:08} {word * (n % 2):90}" for n in range(size)) for word in ("old", "new"))
    return [_config_map("a", {"v": new})], [_config_map("a", {"v": old})]


def _many_objects(size):
    schema = builtin_schema("v1", "ConfigMap")
    old = [as_live(_config_map(f"n{n}", {"v": "old"}), schema, "kubectl-edit") for n in range(size)]
    new = [_config_map(f"n{n}", {"v": "new"}) for n in range(size)]
    return ([{"apiVersion": "v1", "kind": "List", "items": items}] for items in (new, old))


def _long_pod(size):
    def pod(word):
        container = {"name": "a", "image": "a", "args": [f"{word}{n % 7}" for n in range(size)]}
        container["env"] = [{"name": f"N{n}", "value": word} for n in range(size)]
        metadata = {"name": "a", "namespace": "a"}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}}

    return [pod("new")], [as_live(pod("old"), builtin_schema("v1", "Pod"), "kubectl-create", pod("older"))]


CASES = {
    **{
        f"{shape}, {edit}, by {manager}": partial(_collection, shape, edit, manager)
        for shape in ("keyed", "atomic", "set", "map")
        for edit in EDITS
        for manager in MANAGERS[:2]
    },
    "a value of many lines": partial(_long_value, "\n"),
    "a value of one line": partial(_long_value, " "),
    "a List of objects": _many_objects,
    "a Pod's env and args": _long_pod,
}


def write_case(name, size, folder):
    manifests, live = CASES[name](size)
    (folder / "manifests.yaml").write_text("---\n".join(map(dump, manifests)), encoding="utf-8")
    return folder / "manifests.yaml", save(folder / "live.json", *live)


def diff_and_report(manifests, live):
    plan = kubedrift.diff(manifests, live=live, ignore=IGNORE)
    assert plan.exit_status == 1, [item.error for item in plan.objects]
    return reports(plan)


def measure(words):
    print(f"CPU seconds for a diff and every report\n{'2,500':>8}{'10,000':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in CASES if all(word in name for word in words)):
            for size in (2_500, 10_000):
                files, start = write_case(name, size, Path(folder)), time.process_time()
                diff_and_report(*files)
                print(f"{time.process_time() - start:8.2f}", end="")
            print(f"  {name}", flush=True)


if __name__ == "__main__":
    measure(sys.argv[1:])
