import pytest

from tests.model.server import Server
from tests.support.control_plane import ControlPlane


@pytest.fixture(scope="session")
def server(_hide_user_settings):
    """A control plane apart from the shared one: these tests install cluster-wide objects that nothing may touch."""
    with ControlPlane(controllers=False) as plane:
        yield Server(plane)
