"""Masks one object's diff: all the values of a Secret, and of another object those that are or came from a Secret."""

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
from kubedrift.fields.paths import Navigator, Path, format_path, schema_at
from kubedrift.objects import ABSENT, Object, dig


class Masker:
    """`normalized` is the object that the desired values of `differences` are parts of."""

    def __init__(self, pair: Pair, differences: Sequence[Difference] = (), normalized: Object | None = None) -> None:
        self._pair, self._differences, self._normalized = pair, differences, normalized

    def difference(self, difference: Difference) -> tuple[Any, Any, bool]:
        """Works like `values`, for the two sides of a difference."""
        op, path, live, desired, _ = difference
        if op == "reorder" and schema_at(self._pair.schema, path).keys and (fields := self._pair.secret_fields):
            names = fields.key_names(live, path), fields.key_names(desired, path)
            *shown, is_masked = self._of_secrets(*names, path)
            return shown[0], shown[1], is_masked or names != (live, desired)
        return self.values(live, desired, path)

    def values(self, live: Any, desired: Any, path: Path = ()) -> tuple[Any, Any, bool]:
        """Returns the values at `path` as reports may show them, with None for ABSENT, and whether any is masked."""
        live, desired, is_masked = self._of_secrets(live, desired, path)
        if fields := self._pair.secret_fields:
            shown = fields.values(live, desired, path, self._normalized)
            (live, desired), is_masked = shown, is_masked or shown != (live, desired)
        if texts := self._pair.possible_secrets:
            from kubedrift.compare.possible_secrets import masked

            shown = masked(live, texts), masked(desired, texts)
            (live, desired), is_masked = shown, is_masked or shown != (live, desired)
        return None if live is ABSENT else live, None if desired is ABSENT else desired, is_masked

    def path(self, path: Path, *, is_kept: bool = False) -> str:
        """Returns a path as reports may show it. A key in it can come from a Secret too."""
        return format_path(fields.path(path, is_kept=is_kept) if (fields := self._pair.secret_fields) else path)

    def _of_secrets(self, live: Any, desired: Any, path: Path) -> tuple[Any, Any, bool]:
        """Masks the values of a Secret or an encrypted object, or else those of the Secrets that are embedded."""
        pair = self._pair
        if not pair.is_masked:
            return live, desired, False
        if pair.is_encrypted or is_secret(pair.manifest):
            return *mask_pair(live, desired, path), is_secret_path(path)
        if (inner := self._inside_embedded_secret(path)) is not None:
            return *mask_pair(live, desired, inner), True
        shown = mask_embedded(live, desired)
        return *shown, shown != (live, desired)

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
