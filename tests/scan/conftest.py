import pytest

from kubedrift.cli.main import main
from tests.diff.conftest import deploy, install, user_who_may  # noqa: F401
from tests.support.command import Result


@pytest.fixture
def scan(namespace, tmp_path, monkeypatch, capsys):
    """Runs `kubedrift scan -o json ARGS` in tmp_path."""
    monkeypatch.chdir(tmp_path)

    def call(*args):
        status = main(["scan", "-o", "json", *args])
        return Result(args, status, *capsys.readouterr())

    return call
