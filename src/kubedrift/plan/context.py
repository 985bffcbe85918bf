"""What every object of one run shares."""

from typing import NamedTuple

from kubedrift.cluster.interface import ClusterReader
from kubedrift.compare.managers import ManagerClasses
from kubedrift.normalize.server import ServerEngine
from kubedrift.plan.settings import Settings
from kubedrift.plan.surroundings import Surroundings


class Context(NamedTuple):
    cluster: ClusterReader
    settings: Settings
    manager_classes: ManagerClasses
    surroundings: Surroundings
    server: ServerEngine | None  # None where no dry run is to be sent.
    minor: int | None
