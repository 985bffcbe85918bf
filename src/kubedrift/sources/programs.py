"""Runs a program that renders manifests, and reports its failure without the secret values that it may quote."""

import os
import re
import subprocess
from collections.abc import Callable, Collection, Mapping, Sequence

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import CHART_MESSAGE, ERRORS_WITHOUT_VALUES, INPUT_FOLLOWS

_MAX_MESSAGE_LENGTH = 600
_QUOTED = r"""(?<!\w)(?:"(?:\\.|[^"\\])*(?:"|$)|'.*?(?:'(?!\w)|$))"""
_CREDENTIALS_IN_URL = r"(?<=://)[^\s/]*@|(?<=\S)\?[^\s\"']+"  # These are the login and the query.
_COMMAND = r"helm(?: (?:dependency|dep|repo|registry|build|update|add|login))+"
_FILE_NAME = r"[\w./\\:@ -]+\.(?:ya?ml|json|tpl|txt|env|properties|tgz)"


def render(
    name: str,
    command: Sequence[str],
    *,
    show_secrets: bool,
    public: Collection[str] = (),
    is_fixed_text: Callable[[str], bool] = lambda _: False,
    environment: Mapping[str, str] | None = None,
    own_error: Callable[[str], str] = str,
) -> bytes:
    """Runs `command`, and returns its stdout. Raises KubedriftError if it fails.

    Unless `show_secrets` is set, the error is redacted. `public` lists the strings that are safe to show in it, and
    `is_fixed_text` tells whether a chart's own message is. `own_error` finds the error in all that the program wrote.
    """
    try:
        done = subprocess.run(command, capture_output=True, env=environment)
    except OSError as error:
        raise KubedriftError(f"{name} cannot be run: {error.strerror}") from None
    return output_of(name, done, show_secrets, public, is_fixed_text, own_error)


def output_of(
    name: str,
    done: subprocess.CompletedProcess[bytes],
    show_secrets: bool,
    public: Collection[str],
    is_fixed_text: Callable[[str], bool],
    own_error: Callable[[str], str] = str,
) -> bytes:
    """Returns the stdout of a program that has ended, or raises its error as `render` does."""
    if done.returncode == 0:
        return done.stdout
    stderr = done.stderr.decode(errors="replace").strip()
    reason = " ".join(stderr.split()) if show_secrets else redact_error(own_error(stderr), public, is_fixed_text)
    raise KubedriftError(f"{name} failed with exit status {done.returncode}" + (f": {reason}" if reason else ""))


def without_credentials(text: str) -> str:
    """Removes the login and the query from each URL in the text."""
    return re.sub(_CREDENTIALS_IN_URL, "", text)


def redact_error(stderr: str, public: Collection[str], is_fixed_text: Callable[[str], bool]) -> str:
    """Returns the first line of a program's error, cut off where it may start to quote the input.

    Quoted strings are masked. Other lines are dropped, because warnings can print whole tables of values.
    """
    lines = stderr.splitlines() or [""]
    start = next((index for index, line in enumerate(lines) if line.lower().startswith("error:")), len(lines) - 1)
    whole = re.sub(r"(?i)^error: *", "", lines[start])
    # Helm 4 spreads a template's error over several lines.
    joined = re.sub(r"(?i)^error: *", "", " ".join(" ".join(lines[start:]).split()))
    message = re.fullmatch(CHART_MESSAGE, joined)
    if (message and is_fixed_text(message[1])) or any(re.fullmatch(known, joined) for known in ERRORS_WITHOUT_VALUES):
        return without_credentials(joined)[:_MAX_MESSAGE_LENGTH]
    text = whole[: cut.end()] if (cut := re.search("|".join(INPUT_FOLLOWS), whole)) else whole
    text = without_credentials(text)
    text = re.sub(_QUOTED, lambda match: _mask_quoted(match[0], public), text)[:_MAX_MESSAGE_LENGTH]
    if text == whole and start == len(lines) - 1:
        return text
    return f"{text.rstrip(': ')} … (the rest may quote secret values; --show-secrets prints it)"


def _mask_quoted(text: str, public: Collection[str]) -> str:
    """Masks a quoted string, unless it is a file name or is known to be safe to show."""
    inner = text.strip("\"'")
    is_path = re.fullmatch(_FILE_NAME, inner) or (os.sep in inner and os.path.lexists(inner))
    return (
        text
        if is_path or re.fullmatch(_COMMAND, inner) or inner in public or inner.lower() == "kustomization"
        else "***"
    )
