"""Spells out a command line for a report that others will read, without the values that may be credentials."""

import argparse
import re
import shlex
from collections.abc import Iterable

_HIDDEN = "***"
# Only the values of these flags are shown, so a flag that is added later is hidden until it is listed here.
_PLAIN = frozenset({
    "--applyset", "--as", "--as-group", "--base", "--cluster", "--concurrency", "--config", "--context", "--contexts",
    "--environment", "--field-manager", "--helm-release", "--helmfile-selector", "--ignore", "--kind",
    "--kubeconfig", "--load-restrictor", "--namespace", "--object", "--path", "--plan", "--prune-allowlist",
    "--request-timeout", "--selector", "--skip-kind", "--timeout", "--user", "--v", "--version",
})  # fmt: skip
# The value of one of these may be a URL, which is shown without its login and query.
_LOCATIONS = frozenset({
    "--argocd", "--chart", "--checkout", "--filename", "--flux", "--helmfile", "--kustomize", "--live", "--repo",
    "--server", "--state-values-file", "--values",
})  # fmt: skip


def shareable_command(parser: argparse.ArgumentParser, arguments: Iterable[str]) -> str:
    """Returns the command as it would be typed. `parser` is the command's own, and has accepted the arguments."""
    flags, words = parser._option_string_actions, [parser.prog]
    awaiting: argparse.Action | None = None
    for word in arguments:
        if word in flags:
            words.append(word)
            awaiting = None if flags[word].nargs == 0 else flags[word]
            continue
        # A value may be attached to its flag, as in --namespace=shop or -nshop.
        flag, equals, value = word.partition("=")
        if flag not in flags:
            flag, equals, value = word[:2], "", word[2:]
        words.append(flag + equals + _shown(flags[flag], value) if flag in flags else _shown(awaiting, word))
        awaiting = None
    return " ".join(words)


def _shown(action: argparse.Action | None, value: str) -> str:
    """Returns a flag's value, or what stands in for it. An operand has no action."""
    if action is not None and not _LOCATIONS.isdisjoint(action.option_strings):
        return shlex.quote(_without_login_or_query(value))
    is_plain = action is None or action.choices or not _PLAIN.isdisjoint(action.option_strings)
    return shlex.quote(value) if is_plain else _HIDDEN


def _without_login_or_query(location: str) -> str:
    """Hides all before the last `@`, and all after the first `?` or `#`, since a password may hold any of these."""
    scheme = match[0] if (match := re.match(r"[a-z+]+://", location)) else ""
    rest = location.removeprefix(scheme)
    start, end = rest.rfind("@") + 1, len(re.split(r"[?#]", rest, maxsplit=1)[0])
    if start > end:
        return scheme + _HIDDEN
    return scheme + f"{_HIDDEN}@" * (start > 0) + rest[start:end] + f"?{_HIDDEN}" * (end < len(rest))
