"""The options that shape a diff, whether they come from flags or from the library."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from kubedrift.cluster.interface import WriteOptions
from kubedrift.compare.managers import ManagerClasses
from kubedrift.compare.selection import Selection
from kubedrift.config import Config
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.selector import Selector, parse_selector
from kubedrift.objects import GroupKind, Object, ObjectId, labels_of

Engine = Literal["auto", "server", "local"]
Validation = Literal["strict", "warn", "ignore"]


@dataclass(frozen=True, kw_only=True)
class DiffOptions:
    """The same for every object of a run. A wrong value raises KubedriftError."""

    config: Config = field(default_factory=Config)
    engine: Engine = "auto"
    namespace: str | None = None  # The value of -n. As with kubectl, an object in another namespace is an error.
    selector: str = ""
    validate: Validation = "strict"
    strict: bool = False
    show_secrets: bool = False
    field_manager: str = OUR_MANAGER
    concurrency: int = 8
    warnings_as_errors: bool = False
    overwrite_held: bool = False  # The plan is for an apply with --force-conflicts, which writes held values too.
    selection: Selection = field(default_factory=Selection)
    identify_cluster: bool = False  # The plan gets a `cluster_id`, which costs a request.
    base: str | None = None  # A Git revision at which the sources are loaded too.
    offline: bool = False  # No cluster is used. Sources are loaded against one that holds no objects.
    prune: bool = False
    prune_allowlist: frozenset[GroupKind] | None = None

    def __post_init__(self) -> None:
        for name, value, choices in (("engine", self.engine, Engine), ("validate", self.validate, Validation)):
            if value not in get_args(choices):
                raise KubedriftError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
        self.selects({})  # A wrong selector is reported before anything is read.

    @cached_property
    def _parsed_selector(self) -> Selector:
        return parse_selector(self.selector)

    def selects(self, body: Object) -> bool:
        """Tells whether an object has the labels that -l asks for."""
        return self._parsed_selector.matches(labels_of(body))

    def takes(self, object_id: ObjectId, body: Object) -> bool:
        """Tells whether both -l and --object select an object."""
        return self.selects(body) and self.selection.takes_object(object_id)

    @cached_property
    def manager_classes(self) -> ManagerClasses:
        return ManagerClasses({self.field_manager: "deploy", **self.config.managers}, strict=self.strict)

    def write_options(self, *, dry_run: bool) -> WriteOptions:
        return WriteOptions(dry_run, self.field_manager, "Strict" if self.validate == "strict" else "Ignore")


def parse_allowlist(entries: Iterable[str]) -> frozenset[GroupKind] | None:
    """Reads the values of --prune-allowlist. Their versions are dropped, since an object is the same in all."""
    kinds = set()
    for entry in (part for text in entries for part in text.split(",")):
        if len(parts := entry.split("/")) != 3 or not parts[2]:
            raise KubedriftError(f"--prune-allowlist takes GROUP/VERSION/KIND, as in core/v1/ConfigMap, not {entry!r}")
        kinds.add(("" if parts[0] == "core" else parts[0], parts[2]))
    return frozenset(kinds) or None
