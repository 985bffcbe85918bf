"""The package as users get it: built, installed in a new environment, and run by someone who is not root."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from base64 import b64encode
from pathlib import Path

import pytest

from kubedrift import __version__
from tests.support.programs import USER_ENVIRONMENT, install

ROOT = Path(__file__).parents[1]
PACKAGED = (".py", ".typed", ".json", ".tsv", ".yaml", ".jinja", ".css", ".js")
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
AS_USER = {"user": "nobody", "group": 65534, "extra_groups": []} if IS_ROOT else {}
MANIFEST = "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {checkout: 'off'}}\n"


def prepare(*command, cwd):
    """A step of installing, which needs the user's settings to reach the package index."""
    environment = {name: value for name, value in USER_ENVIRONMENT.items() if not name.startswith(("GIT_", "PYTHON"))}
    umask = 0o022 if IS_ROOT else -1
    done = subprocess.run(command, cwd=cwd, env=environment, umask=umask, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def outside():
    """Not tmp_path, which only its owner may enter."""
    with tempfile.TemporaryDirectory(prefix="kubedrift-install-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def python(outside):
    """One that the user may run. Root's own may lie in root's home."""
    check = "import sys, ssl, venv; sys.exit(sys.version_info < (3, 11))"
    for found in filter(None, (os.path.realpath(sys.executable), shutil.which("python3", path=os.defpath))):
        try:
            if subprocess.run([found, "-I", "-c", check], cwd=outside, capture_output=True, **AS_USER).returncode == 0:
                return found
        except PermissionError:
            continue
    return install(str(outside / "python"), ["python=3.11"]) / "python"


@pytest.fixture(scope="module")
def built(outside):
    prepare(sys.executable, "-m", "hatchling", "build", "--directory", outside / "dist", cwd=ROOT)
    return outside / "dist"


@pytest.fixture
def wheel(built):
    return built / f"kubedrift-{__version__}-py3-none-any.whl"


@pytest.fixture
def repository(outside):
    """A repository of its own, with what a commit of the checkout would hold now."""
    folder = outside / "kubedrift.git"
    prepare("git", "init", "--bare", folder, cwd=outside)
    git = ["git", f"--git-dir={folder}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test@test"]
    prepare(*git, "add", ".", cwd=ROOT)
    prepare(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Take the checkout", cwd=ROOT)
    return f"git+{folder.as_uri()}"


def files_in(folder, suffixes):
    return {path.relative_to(ROOT).as_posix() for path in (ROOT / folder).rglob("*") if path.suffix in suffixes}


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    about = [
        f"kubedrift-{__version__}.dist-info/{name}" for name in ("METADATA", "WHEEL", "RECORD", "entry_points.txt")
    ]
    licence = f"kubedrift-{__version__}.dist-info/licenses/LICENSE"
    package = {name.removeprefix("src/") for name in files_in("src/kubedrift", PACKAGED)}
    with zipfile.ZipFile(wheel) as archive:
        assert set(archive.namelist()) == {*package, *about, licence}
    assert {"kubedrift/py.typed", "kubedrift/knowledge/data/schemas.json"} <= package


def test_the_sdist_holds_the_source_and_the_manual_and_nothing_else(built):
    with tarfile.open(built / f"kubedrift-{__version__}.tar.gz") as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    about = {"pyproject.toml", "README.md", "LICENSE", "PKG-INFO", ".gitignore"}
    assert names == files_in("src/kubedrift", PACKAGED) | files_in("docs", (".md", ".svg", ".png")) | about


@pytest.mark.parametrize("origin", ["wheel", "repository"])
def test_a_new_environment_runs_the_demo_and_a_diff(
    origin, request, outside, python, control_plane, namespace, kubectl
):
    environment, home = outside / f"{origin}-environment", outside / f"{origin}-home"
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    prepare(python, "-m", "venv", "--without-pip", environment, cwd=outside)
    pip = [sys.executable, "-m", "pip", "--python", environment, "install", "--no-compile"]
    prepare(*pip, "--constraint", ROOT / "constraints.txt", request.getfixturevalue(origin), cwd=outside)
    settle_in(home, control_plane, namespace)

    def call(program, *words, status=0):
        bare = {"HOME": str(home), "PATH": str(programs)}  # No kubectl, no locale, and none of our packages.
        command = [programs / program, *words]
        done = subprocess.run(command, cwd=home, env=bare, capture_output=True, encoding="utf-8", **AS_USER)
        assert done.returncode == status, done.stderr
        return done.stdout

    where = call("python", "-c", "import kubedrift; open('mine', 'x').close(); print(kubedrift.__file__)")
    assert Path(where.strip()).is_relative_to(environment)
    assert (home / "mine").stat().st_uid != 0
    assert '["sleep", "1800"]' in call("kubedrift", "demo")
    assert all(part in call("kubedrift", "demo", "-o", "html") for part in ("<style", "<script", "sleep"))
    assert json.loads(call("kubedrift", "schema", "report"))["title"] == "kubedrift report"
    assert "--fail-on" in call("kubedrift", "completion", "bash")
    kubectl("apply", "-f", "-", stdin=f"---\n{MANIFEST}")  # Older kubectls take a first brace for JSON.
    assert call("kubectl-drift", "-f", "flags.yaml") == ""
    kubectl("patch", "configmap", "flags", "-p", '{"data": {"checkout": "on"}}')
    [item] = json.loads(call("kubedrift", "diff", "-f", "flags.yaml", "-o", "json", status=1))["objects"]
    assert [(c["path"], c["live"], c["cause"]) for c in item["changes"]] == [("data.checkout", "on", "drift")]


def settle_in(home, plane, namespace):
    """Gives the user a home with a manifest, and a kubeconfig that needs no other file."""
    config = json.loads(plane.kubeconfig_for("admin", namespace).read_bytes())
    authority = b64encode(plane.ca_file.read_bytes()).decode()
    config["clusters"][0]["cluster"] = {"server": plane.server, "certificate-authority-data": authority}
    home.mkdir(mode=0o700)
    (home / ".kube").mkdir()
    (home / ".kube/config").write_text(json.dumps(config), encoding="utf-8")
    (home / "flags.yaml").write_text(MANIFEST, encoding="utf-8")
    if IS_ROOT:
        for path in (home, *home.rglob("*")):
            shutil.chown(path, "nobody")
