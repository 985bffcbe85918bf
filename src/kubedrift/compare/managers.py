"""Classifies field managers."""

from collections.abc import Mapping

from kubedrift.fields.patterns import glob, matches_any
from kubedrift.knowledge.managers import MANAGERS, PEOPLE_ON_SUBRESOURCES, ManagerClass


class ManagerClasses:
    """The built-in table, overruled by the user's."""

    def __init__(self, configured: Mapping[str, ManagerClass] | None = None) -> None:
        self._configured = configured or {}
        self._known: dict[tuple[str, str], ManagerClass] = {}

    def of(self, manager: str, subresource: str = "") -> ManagerClass:
        if (manager_class := self._known.get((manager, subresource))) is None:
            manager_class = self._known[manager, subresource] = self._look_up(manager, subresource)
        return manager_class

    def is_configured(self, manager: str) -> bool:
        return self._configured_role(manager) is not None

    def _configured_role(self, manager: str) -> ManagerClass | None:
        names = (manager, manager.removesuffix(".exe"))
        exact = (self._configured[name] for name in names if name in self._configured)
        wild = (manager_class for text, manager_class in self._configured.items() if any(map(glob(text), names)))
        return next(exact, None) or next(wild, None)

    def _look_up(self, manager: str, subresource: str) -> ManagerClass:
        name = manager.removesuffix(".exe")
        if (name, subresource) in PEOPLE_ON_SUBRESOURCES:
            return "person"
        built_in = (manager_class for manager_class, names in MANAGERS.items() if matches_any(names, name))
        return self._configured_role(manager) or next(built_in, "unknown")
