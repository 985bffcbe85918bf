"""What every object of one run shares."""

from typing import NamedTuple

from kubedrift.cluster.interface import Reader
from kubedrift.compare.managers import Roles
from kubedrift.plan.settings import Settings
from kubedrift.plan.surroundings import Surroundings
from kubedrift.settle.server import ServerEngine


class Context(NamedTuple):
    reader: Reader
    settings: Settings
    roles: Roles
    surroundings: Surroundings
    server: ServerEngine | None  # None where no dry run is to be sent.
    minor: int | None
