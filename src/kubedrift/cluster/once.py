"""Results that many threads want and only one should fetch."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from kubedrift.errors import KubedriftError

_T = TypeVar("_T")


class Once:
    """Remembers failures too, or each of a thousand objects would wait through the same retries."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, Any] = {}

    def get(self, key: Hashable, fetch: Callable[[], _T]) -> _T:
        if key not in self._outcomes:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._outcomes:
                    try:
                        self._outcomes[key] = fetch()
                    except KubedriftError as error:
                        self._outcomes[key] = error
        outcome = self._outcomes[key]
        if isinstance(outcome, KubedriftError):
            raise outcome.with_traceback(None)
        return cast(_T, outcome)
