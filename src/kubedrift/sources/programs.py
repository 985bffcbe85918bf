"""Runs a program that renders manifests, and words its failure without the values that it may quote."""

import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import INPUT_FOLLOWS

_LONGEST_MESSAGE = 600
_QUOTED = r"""(?<!\w)(?:"(?:\\.|[^"\\])*(?:"|$)|'.*?(?:'(?!\w)|$))"""
_FILE_NAME = r"[\w./\\:@ -]+\.(?:ya?ml|json|tpl|txt|env|properties|tgz)"


def render(
    name: str,
    command: Sequence[str],
    *,
    show_secrets: bool,
    public: Collection[str] = (),
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """The program's output. `public` holds the words that its error may quote."""
    try:
        done = subprocess.run(command, capture_output=True, env=environment)
    except OSError as error:
        raise KubedriftError(f"{name} cannot be run: {error.strerror}") from None
    if done.returncode == 0:
        return done.stdout
    said = done.stderr.decode(errors="replace").strip()
    reason = " ".join(said.split()) if show_secrets else without_values(said, public)
    raise KubedriftError(f"{name} failed with exit status {done.returncode}" + (f": {reason}" if reason else ""))


def without_values(stderr: str, public: Collection[str] = ()) -> str:
    """The error's first line, up to where it may start to quote the input. Warnings print whole tables of values."""
    lines = stderr.splitlines() or [""]
    start = next((index for index, line in enumerate(lines) if line.lower().startswith("error:")), len(lines) - 1)
    whole = re.sub(r"(?i)^error: *", "", lines[start])
    text = whole[: cut.end()] if (cut := re.search("|".join(INPUT_FOLLOWS), whole)) else whole
    text = re.sub(r"(?<=://)[^\s/]*@|(?<=\S)\?[^\s\"']+", "", text)  # A URL's login and query.
    text = re.sub(_QUOTED, lambda match: _quoted(match[0], public), text)[:_LONGEST_MESSAGE]
    if text == whole and start == len(lines) - 1:
        return text
    return f"{text.rstrip(': ')} … (the rest may quote secret values; --show-secrets prints it)"


def _quoted(text: str, public: Collection[str]) -> str:
    inner = text.strip("\"'")
    is_path = re.fullmatch(_FILE_NAME, inner) or (os.sep in inner and os.path.lexists(inner))
    return text if is_path or inner in public or inner.lower() == "kustomization" else "***"
