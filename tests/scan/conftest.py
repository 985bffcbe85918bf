import pytest

from tests.diff.conftest import deploy, install, user_who_may  # noqa: F401


@pytest.fixture
def scan(in_process):
    """Runs `kubedrift scan -o json ARGS` in tmp_path."""
    return lambda *args: in_process("scan", "-o", "json", *args)
