"""Fixtures: a guard around the user's own settings, a real control plane, and the commands."""

import logging
import os
import secrets

import pytest
from hypothesis import HealthCheck, settings

from kubedrift.cli.main import main
from tests.support.admission import policies  # noqa: F401
from tests.support.command import SCRIPTS, Result, run
from tests.support.control_plane import ControlPlane
from tests.support.programs import helm_bin

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")

UNSET_PREFIXES = ("XDG_", "KUBERNETES_", "KUBECTL_", "KUBEDRIFT_", "HELM_")
UNSET_NAMES = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "KUBERC"}


def move_home(patch, home):
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        patch.setenv(name, str(home))
    patch.setenv("KUBECONFIG", str(home / "no-kubeconfig"))


@pytest.fixture(scope="session", autouse=True)
def _hide_user_settings(tmp_path_factory):
    """Nothing reaches the user's kubeconfig, caches or state: not a test, and not a fixture of wider scope."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(UNSET_PREFIXES) or name.upper() in UNSET_NAMES:
                patch.delenv(name)
        move_home(patch, tmp_path_factory.mktemp("home"))
        patch.setenv("KUBECACHEDIR", str(tmp_path_factory.mktemp("discovery")))
        patch.setenv("PATH", str(SCRIPTS), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def _fresh_home(tmp_path_factory, monkeypatch):
    move_home(monkeypatch, tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def _end_request_log():
    """`-v 6` lasts as long as the process, which a command run in-process shares with later tests."""
    yield
    log = logging.getLogger("kubedrift.requests")
    log.handlers.clear()
    log.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def control_plane(_hide_user_settings):
    with ControlPlane(controllers=True) as plane:
        yield plane


@pytest.fixture
def namespace(control_plane, monkeypatch, _fresh_home):
    """A new namespace, which is the default of the admin in KUBECONFIG. Puts kubectl and helm on PATH."""
    name = f"test-{secrets.token_hex(4)}"
    control_plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    # Admission refuses a Pod until its service account exists.
    control_plane.wait_for(f"/api/v1/namespaces/{name}/serviceaccounts/default")
    monkeypatch.setenv("KUBECONFIG", str(control_plane.kubeconfig_for("admin", name)))
    monkeypatch.setenv("PATH", f"{control_plane.bin}{os.pathsep}{helm_bin()}", prepend=os.pathsep)
    # It is not deleted: emptying a namespace costs the server more than most tests do.
    return name


@pytest.fixture
def kubectl(control_plane, namespace, tmp_path):
    """Runs kubectl as admin in tmp_path, and returns its stdout."""

    def call(*args, stdin=None, check=True):
        done = run(control_plane.bin / "kubectl", *args, cwd=tmp_path, stdin=stdin)
        assert not (check and done.returncode), f"kubectl {args} failed: {done.stderr}"
        return done.stdout

    return call


@pytest.fixture
def kubedrift(control_plane, namespace, tmp_path):
    """Runs the installed command in tmp_path, and returns a `tests.support.command.Result`."""

    def call(*args, stdin=None, user="admin", env=None):
        login = {} if user == "admin" else {"KUBECONFIG": control_plane.kubeconfig_for(user, namespace)}
        return run(SCRIPTS / "kubedrift", *args, cwd=tmp_path, stdin=stdin, env=login | (env or {}))

    return call


@pytest.fixture
def in_process(control_plane, namespace, tmp_path, monkeypatch, capsys):
    """As `kubedrift`, without the cost of starting Python."""
    monkeypatch.chdir(tmp_path)

    def call(*args, user="admin"):
        with monkeypatch.context() as patch:
            if user != "admin":
                patch.setenv("KUBECONFIG", str(control_plane.kubeconfig_for(user, namespace)))
            status = main([str(word) for word in args])
        return Result(args, status, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    """Writes a file under tmp_path, and returns its path."""

    def call(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        return path

    return call
