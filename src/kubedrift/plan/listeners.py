"""How a caller hears of a run as it goes. Each may be called from many threads."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kubedrift.objects import Object

if TYPE_CHECKING:
    from kubedrift.plan.wanted import Wanted

Progress = Callable[[int, int], None]
OnRead = Callable[["Wanted", Object], None]  # The only sight of a clean object's live form, which is not kept.


def unheard(*_: object) -> None:
    """For a caller that does not care to be told."""
