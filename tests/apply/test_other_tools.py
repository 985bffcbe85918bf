"""The team's usual tool goes on working after an apply: it meets no conflict, and can delete fields."""

import pytest

from tests.apply.samples import container, deployment, secret, set_data, settings
from tests.diff.samples import stream
from tests.support.command import run
from tests.support.versions import need

SIDES = {"client": (), "server": ("--server-side",)}


def release(number, **extra):
    return [deployment(image=f"api:{number}", env={"A": str(number), **extra}), settings(a=str(number), **extra)]


def tamper(live):
    live.edit(deployment(), lambda body: container(body).update(image="debug", command=["sleep"]))
    live.edit(settings(), set_data(injected="x"), by="some-operator")


def assert_is_release(live, number):
    main = container(live.get(deployment()))
    assert (main["image"], main["env"]) == (f"api:{number}", [{"name": "A", "value": str(number)}])
    assert "command" not in main
    assert live.get(settings())["data"] == {"a": str(number), "injected": "x"}


@pytest.fixture
def kubectl_apply(kubectl, write):
    return lambda side, objects: kubectl("apply", *SIDES[side], "-f", write("team.yaml", stream(*objects)))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("client", "client"),
        ("server", "server"),
        ("client", "server"),
        ("kubedrift", "client"),
        ("kubedrift", "server"),
        ("kubedrift --server-side", "server"),
    ],
)
def test_kubectl_apply(before, after, apply, control_plane, kubectl_apply, live):
    if after == "server" and "server" not in before:
        need(control_plane, "kubectl's move from client-side to server-side apply")
    flags = before.split()[1:]
    if before in SIDES:
        kubectl_apply(before, release(1, OLD="x"))
    else:
        apply(*flags, of=release(1, OLD="x"))
    tamper(live)
    apply(*flags, of=release(2, OLD="x", NEW="x"))
    if after == "server" and before in ("client", "kubedrift"):
        kubectl_apply(after, release(2, OLD="x", NEW="x"))  # The move is an apply of its own, as without us.
    kubectl_apply(after, release(3))
    assert_is_release(live, 3)


def test_moving_to_server_side_with_a_change(apply, control_plane, kubectl_apply, live):
    need(control_plane, "kubectl's move from client-side to server-side apply")
    apply(of=release(1, OLD="x"))
    tamper(live)
    apply(of=release(2, NEW="x"))
    kubectl_apply("server", release(3))
    assert_is_release(live, 3)


def test_moving_back_to_client_side(apply, kubectl_apply, live):
    kubectl_apply("client", release(1, OLD="x"))
    kubectl_apply("server", release(1, OLD="x"))
    tamper(live)
    apply(of=release(2, OLD="x", NEW="x"))
    kubectl_apply("client", release(3))
    assert_is_release(live, 3)


def test_server_side_apply_of_a_secret_that_we_created(apply, kubectl_apply, live):
    apply(of=[secret(a="1", b="1")])
    kubectl_apply("server", [secret(a="2")])
    assert live.get(secret())["data"] == secret(a="2")["data"]


def test_server_side_apply_after_a_recreate(apply, kubectl_apply, live):
    kubectl_apply("server", [deployment(env={"A": "1"})])
    live.edit(deployment(), lambda body: body["metadata"]["labels"].update(injected="x"), by="some-operator")
    apply("--recreate", of=[deployment("other", env={"A": "1"})])
    kubectl_apply("server", [deployment("other", image="api:2")])
    assert "env" not in container(live.get(deployment()))
    assert live.get(deployment())["metadata"]["labels"]["injected"] == "x"


@pytest.mark.parametrize("side", SIDES)
def test_kubectl_apply_after_an_undo(side, apply, kubectl_apply, live, undo):
    kubectl_apply(side, release(1, OLD="x"))
    apply(of=release(2, NEW="x"))
    live.edit(settings(), set_data(injected="x"), by="some-operator")
    undo()
    kubectl_apply(side, release(3))
    assert_is_release(live, 3)


@pytest.mark.parametrize("server_side", ["true", "false"])
def test_helm_upgrade(server_side, apply, live, tmp_path, write):
    def helm(objects):
        write("shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
        write("shop/templates/all.yaml", stream(*objects))
        done = run("helm", "upgrade", "--install", f"--server-side={server_side}", "shop", "./shop", cwd=tmp_path)
        assert done.returncode == 0, done.output

    helm(release(1, OLD="x"))
    tamper(live)
    live.edit(settings(), set_data(OLD="by hand"))
    # Client-side Helm deletes only what its own last release had.
    apply(of=release(2, OLD="x", **({"NEW": "x"} if server_side == "true" else {})))
    helm(release(3))
    assert_is_release(live, 3)
