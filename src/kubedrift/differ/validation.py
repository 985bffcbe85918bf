"""Turns what is wrong with a manifest into its object's error, or into notes."""

from collections.abc import Sequence

from kubedrift.compare.secrets import invalid_key
from kubedrift.differ.desired import ObjectError
from kubedrift.differ.masking import Masker
from kubedrift.differ.pair import Pair
from kubedrift.fields.paths import format_path
from kubedrift.manifests.model import Manifest
from kubedrift.normalize.model.notes import Problem

_INVALID_KEY = "a key is not valid, and is not shown since it may hold a value; write `key: value`, with the space"


def check_keys(pair: Pair, manifest: Manifest) -> None:
    """Raises ObjectError for a Secret's key that may hold its value."""
    if pair.is_masked and (path := invalid_key(manifest.body)):
        raise ObjectError(_INVALID_KEY, manifest.locate(path))


def explained_problems(pair: Pair, manifest: Manifest, problems: Sequence[Problem]) -> list[str]:
    """Raises ObjectError for the problems that --validate does not tolerate, and returns notes for the others."""
    validate = pair.context.options.validate
    if fatal := [problem for problem in problems if validate == "strict" or not problem.unknown_field]:
        raise ObjectError("; ".join(explain(pair, manifest, fatal)), manifest.locate(fatal[0].path))
    return explain(pair, manifest, problems) if validate == "warn" else []


def explain(pair: Pair, manifest: Manifest, problems: Sequence[Problem]) -> list[str]:
    texts = []
    for path, message, is_unknown in problems:
        shown = Masker(pair).path(path)
        if is_unknown and shown != format_path(path):
            message = "unknown field"  # The model's message repeats the field's name.
        texts.append(f"{shown} (line {manifest.locate(path).line}): {message}")
    return texts
