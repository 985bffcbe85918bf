import subprocess

import pytest

from kubedrift.report.unified import render_unified
from kubedrift.yamlio.writer import dump
from tests.report.plans import plan, result

LIVE = {"data": {f"key{number:02}": "a\n\tb \n" for number in range(20)}}


@pytest.mark.parametrize(
    ("status", "live", "desired"),
    [
        ("changed", LIVE, {"a": 1, "data": LIVE["data"] | {"key03": "-- x\n\n\tc\n", "key19": "é"}}),
        ("changed", LIVE, {"data": dict(list(LIVE["data"].items())[:-1])}),
        ("create", None, LIVE),
        ("prune", LIVE, None),
    ],
)
def test_git_applies_the_patch(status, live, desired, tmp_path):
    file = tmp_path / "v1.ConfigMap.shop.flags"
    file.write_bytes(dump(live).encode() if live else b"")
    patch = render_unified(plan(result(status, live=live, desired=desired), result("unchanged")), colour=False)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=tmp_path, check=True)
    assert file.read_bytes().decode() == (dump(desired) if desired else "")


def test_files_are_named_as_kubectl_names_them():
    group = "rbac.authorization.k8s.io"
    role = result("create", "ClusterRole", "system:a b", api_version=f"{group}/v1", namespace=None, desired={"a": 1})
    assert render_unified(plan(role), colour=False).splitlines() == [
        f"--- LIVE/{group}.v1.ClusterRole..system:a%20b",
        f"+++ MERGED/{group}.v1.ClusterRole..system:a%20b",
        "@@ -0,0 +1,1 @@",
        "+a: 1",
    ]
