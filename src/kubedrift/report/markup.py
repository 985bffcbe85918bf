"""Foreign text in Markdown. It only ever stands in code, where GitHub makes no links, mentions or HTML of it."""

import html
import re

from kubedrift.report.terminal import defuse, escape
from kubedrift.report.wording import clip

_LONGEST_SPAN = 1000


def code(text: str) -> str:
    text = _one_line(text)
    ticks = _ticks(text, 1)
    pad = " " if text.startswith(("`", " ")) or text.endswith(("`", " ")) else ""
    return f"{ticks}{pad}{text}{pad}{ticks}" if text else ""


def cell(text: str) -> str:
    """Code in a table. Parsers disagree on a backslash before a pipe, so such a pipe is spelt out."""
    return code(text.replace("\\|", "\\\\u007c")).replace("|", "\\|")


def folded(title: str, lines: list[str]) -> str:
    """`lines` are already escaped for a terminal."""
    body = defuse("\n".join(lines))
    fence = _ticks(body, 3)
    summary = f"<summary><code>{html.escape(_one_line(title))}</code></summary>"
    return f"<details>{summary}\n\n{fence}diff\n{body}\n{fence}\n\n</details>\n"


def _one_line(text: str) -> str:
    return defuse(clip(escape(text), _LONGEST_SPAN))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
