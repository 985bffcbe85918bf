"""What the user allows an apply to do."""

from collections.abc import Mapping
from typing import NamedTuple

from kubedrift.objects import Object, ObjectId


class Policy(NamedTuple):
    only_drift: bool = False
    force_conflicts: bool = False
    recreate: bool = False
    allow_data_loss: bool = False
    server_side: bool = False  # Leave the written fields to a server-side applier, even where there was none.
    restoring: Mapping[ObjectId, Object] | None = None  # For undo: the saved objects, whose records come back too.
