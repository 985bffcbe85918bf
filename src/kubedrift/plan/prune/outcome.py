"""What a search for objects to prune found."""

from typing import NamedTuple

from kubedrift.cluster.interface import Resource
from kubedrift.objects import Object
from kubedrift.results import ObjectResult


class Leftover(NamedTuple):
    result: ObjectResult
    resource: Resource
    live: Object


class Pruning(NamedTuple):
    leftovers: tuple[Leftover, ...] = ()
    errors: tuple[ObjectResult, ...] = ()
    notes: tuple[str, ...] = ()
    is_guess: bool = False
