"""Masks the values of one object's diff: all those of a Secret, and only the embedded Secrets of another object."""

from collections.abc import Sequence
from typing import Any

from kubedrift.compare.changes import Difference
from kubedrift.compare.secrets import (
    is_embedded_value,
    is_secret,
    is_secret_path,
    mask_embedded,
    mask_pair,
    names_secret_kind,
)
from kubedrift.differ.pair import Pair
from kubedrift.fields.paths import Navigator, Path
from kubedrift.objects import ABSENT, dig


class Masker:
    def __init__(self, pair: Pair, differences: Sequence[Difference] = ()) -> None:
        self._pair, self._differences, self._is_masked = pair, differences, pair.is_masked

    def values(self, live: Any, desired: Any, path: Path = ()) -> tuple[Any, Any, bool]:
        """Returns the values at `path` as reports may show them, with None for ABSENT, and whether any is masked."""
        pair, shown, is_masked = self._pair, (live, desired), False
        if self._is_masked and (pair.meaning.is_encrypted or is_secret(pair.manifest)):
            shown, is_masked = mask_pair(live, desired, path), is_secret_path(path)
        elif self._is_masked and (inner := self._inside_embedded_secret(path)) is not None:
            shown, is_masked = mask_pair(live, desired, inner), True
        elif self._is_masked:
            shown = mask_embedded(live, desired)
            is_masked = shown != (live, desired)
        return None if shown[0] is ABSENT else shown[0], None if shown[1] is ABSENT else shown[1], is_masked

    def _inside_embedded_secret(self, path: Path) -> Path | None:
        """Returns the rest of `path` if it leads to a value of an object that is a Secret on either side."""
        pair = self._pair
        for depth in (depth for depth in range(len(path)) if is_embedded_value(path[depth:])):
            kinds = [dig(Navigator(body, pair.schema).get(path[:depth]), "kind") for body in (pair.view, pair.manifest)]
            # A list index is that of the live item. The manifest may have its counterpart at another index.
            kinds += [d.desired for d in self._differences if d.path == (*path[:depth], "kind")]
            if any(map(names_secret_kind, kinds)):
                return path[depth:]
        return None
