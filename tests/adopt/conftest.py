import pytest

from kubedrift.cli.main import main
from tests.diff.conftest import deploy, diff  # noqa: F401
from tests.support.command import Result


@pytest.fixture
def adopt(namespace, tmp_path, monkeypatch, capsys):
    """Runs `kubedrift adopt ARGS` in tmp_path, on m.yaml unless the arguments name an input."""
    monkeypatch.chdir(tmp_path)

    def call(*args):
        status = main(["adopt", *(() if {"-f", "-k"} & set(args) else ("-f", "m.yaml")), *args])
        return Result(args, status, *capsys.readouterr())

    return call
