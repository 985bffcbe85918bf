import pytest

from tests.diff.conftest import deploy, diff  # noqa: F401


@pytest.fixture
def adopt(in_process):
    """Runs `kubedrift adopt ARGS` in tmp_path, on m.yaml unless the arguments name an input."""
    return lambda *args: in_process("adopt", *(() if {"-f", "-k"} & set(args) else ("-f", "m.yaml")), *args)
