"""Which kubeconfig contexts the values of --contexts stand for."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from kubedrift.errors import KubedriftError


def choose_contexts(values: Iterable[str], known: Sequence[str]) -> list[str]:
    """Each once, in the order given. A cluster that was meant and is missed would read as clean, so a miss raises."""
    chosen: list[str] = []
    for value in values:
        for word in [value] if value in known else map(str.strip, value.split(",")):
            chosen += _matches(word, known)
    return list(dict.fromkeys(chosen))


def _matches(word: str, known: Sequence[str]) -> list[str]:
    if not word:
        raise KubedriftError("--contexts holds an empty name")
    if word in known:
        return [word]
    pattern = re.sub(r"[?\[]", r"[\g<0>]", word)  # Only the star is special.
    if found := [name for name in known if name and fnmatchcase(name, pattern)]:
        return found
    raise KubedriftError(f'--contexts: "{word}" matches no context (the kubeconfig has: {", ".join(known) or "none"})')
