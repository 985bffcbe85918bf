"""Classifies a field manager by its name. compare/deployers.py refines that with the evidence on one object."""

from collections.abc import Mapping
from typing import NamedTuple

from kubedrift.fields.patterns import glob
from kubedrift.knowledge.managers import ManagerClass, Trait, plain_name, row_for
from kubedrift.objects import Object


class FieldManager(NamedTuple):
    """One entry of managedFields, and what we take its writer for."""

    name: str
    manager_class: ManagerClass
    operation: str
    time: str | None
    traits: frozenset[Trait] = frozenset()
    deploys: bool = False  # It is evidently what deploys the object now, so what it wrote came from a manifest.
    is_program: bool = False  # It is a controller, or its class is `unknown` and it shows signs of being one.

    @property
    def may_be_person(self) -> bool:
        """Whether its writes count as hand edits: it is a person, or nothing shows that it is a program."""
        return self.manager_class == "person" or (self.manager_class == "unknown" and not self.is_program)


class ManagerClasses:
    """The classes of the built-in table, overruled by those in the configuration."""

    def __init__(self, configured: Mapping[str, ManagerClass] | None = None, *, strict: bool = False) -> None:
        self._configured = {plain_name(name): value for name, value in (configured or {}).items()}
        self._known: dict[str, ManagerClass | None] = {}
        self.strict = strict  # A manager whose class remains `unknown` counts as a person.

    def of(self, manager: str) -> ManagerClass:
        return self.configured(manager) or row_for(manager).manager_class

    def configured(self, manager: str) -> ManagerClass | None:
        if manager not in self._known:
            name = plain_name(manager)
            by_pattern = (value for pattern, value in self._configured.items() if glob(pattern)(name))
            self._known[manager] = self._configured.get(name) or next(by_pattern, None)
        return self._known[manager]


def managed_entries(live: Object) -> list[Object]:
    """Returns the entries of managedFields that can be read."""
    entries = live["metadata"].get("managedFields")
    return [
        entry
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and isinstance(entry.get("fieldsV1"), dict)
    ]


def manager_of(entry: Object, classes: ManagerClasses) -> FieldManager:
    """Classifies an entry of managedFields by its name alone."""
    name, operation = str(entry.get("manager", "")), entry.get("operation", "")
    row, manager_class = row_for(name), classes.of(name)
    traits = row.traits - {"library"} if classes.configured(name) else row.traits
    if "ambiguous" in traits and entry.get("subresource") == "scale":  # `kubectl scale` sends no name of its own.
        manager_class = "person"
    is_doubtful = "placeholder" in traits or ("ambiguous" in traits and operation != "Apply")
    deploys = manager_class == "deploy" and not is_doubtful
    return FieldManager(
        name, manager_class, operation, entry.get("time"), traits, deploys, manager_class == "controller"
    )
