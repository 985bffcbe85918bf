"""The choices that shape a Plan."""

from typing import Literal, NamedTuple

from kubedrift.compare.managers import ManagerClasses
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.selector import Selector
from kubedrift.objects import GroupKind
from kubedrift.plan.config import Config

Engine = Literal["auto", "server", "local"]
Validation = Literal["strict", "warn", "ignore"]


class Settings(NamedTuple):
    config: Config = Config()
    engine: Engine = "auto"
    namespace: str | None = None  # As with kubectl's -n, an object in another namespace is an error.
    selector: Selector | None = None
    validate: Validation = "strict"
    strict: bool = False
    show_secrets: bool = False
    field_manager: str = OUR_MANAGER
    concurrency: int = 8
    warnings_as_errors: bool = False
    prune: bool = False
    prune_allowlist: frozenset[GroupKind] | None = None

    def manager_classes(self) -> ManagerClasses:
        return ManagerClasses({self.field_manager: "deploy", **self.config.managers})
