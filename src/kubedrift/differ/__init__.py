"""Compares one object with its manifest, and says who made each difference.

Other packages may import only the names below.
"""

from kubedrift.differ.desired import Desired, ObjectError, Resolver, error_result
from kubedrift.differ.differ import Differ, PendingDiff
from kubedrift.differ.meaning import Origin
from kubedrift.differ.object_diff import DiffDetail, FieldDiff, ObjectDiff

__all__ = [
    "Desired",
    "DiffDetail",
    "Differ",
    "FieldDiff",
    "ObjectDiff",
    "ObjectError",
    "Origin",
    "PendingDiff",
    "Resolver",
    "error_result",
]
