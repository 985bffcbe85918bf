"""Classifies field managers."""

from collections.abc import Mapping

from kubedrift.compare.patterns import glob, matches_any
from kubedrift.knowledge.managers import MANAGERS, PEOPLE_ON_SUBRESOURCES, Role


class Roles:
    """The built-in table, overruled by the user's."""

    def __init__(self, configured: Mapping[str, Role] | None = None) -> None:
        self._configured = configured or {}
        self._known: dict[tuple[str, str], Role] = {}

    def of(self, manager: str, subresource: str = "") -> Role:
        if (role := self._known.get((manager, subresource))) is None:
            role = self._known[manager, subresource] = self._look_up(manager, subresource)
        return role

    def is_configured(self, manager: str) -> bool:
        return self._configured_role(manager) is not None

    def _configured_role(self, manager: str) -> Role | None:
        names = (manager, manager.removesuffix(".exe"))
        exact = (self._configured[name] for name in names if name in self._configured)
        wild = (role for text, role in self._configured.items() if any(map(glob(text), names)))
        return next(exact, None) or next(wild, None)

    def _look_up(self, manager: str, subresource: str) -> Role:
        name = manager.removesuffix(".exe")
        if (name, subresource) in PEOPLE_ON_SUBRESOURCES:
            return "person"
        built_in = (role for role, names in MANAGERS.items() if matches_any(names, name))
        return self._configured_role(manager) or next(built_in, "unknown")
