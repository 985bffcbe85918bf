"""Compares one object with its manifest, and says who made each difference.

Other packages may import only the names below.
"""

from kubedrift.differ.desired import Desired, ObjectError, Resolver, error_result
from kubedrift.differ.differ import Differ
from kubedrift.differ.meaning import Origin, is_removed_when_finished
from kubedrift.differ.object_diff import DiffDetail, FieldDiff, ObjectDiff
from kubedrift.differ.pending import PendingDiff
from kubedrift.differ.records import RecordComparer

__all__ = [
    "Desired",
    "DiffDetail",
    "Differ",
    "FieldDiff",
    "ObjectDiff",
    "ObjectError",
    "Origin",
    "PendingDiff",
    "RecordComparer",
    "Resolver",
    "error_result",
    "is_removed_when_finished",
]
