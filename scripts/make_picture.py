"""Renders the output of `kubedrift demo` to docs/demo.svg."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

PICTURE = Path(__file__).parent.parent / "docs" / "demo.svg"
COLUMNS = 104
# Black, red, green, yellow, blue, magenta, cyan and white.
COLOURS = [
    tuple(bytes.fromhex(rgb))
    for rgb in ["484f58", "ff7b72", "3fb950", "e3b341", "58a6ff", "d2a8ff", "56d4dd", "e6edf3"]
]
THEME = TerminalTheme((13, 17, 23), COLOURS[-1], COLOURS)


def main() -> None:
    environment = {**os.environ, "FORCE_COLOR": "1", "NO_COLOR": "", "COLUMNS": str(COLUMNS)}
    demo = subprocess.run(
        [sys.executable, "-m", "kubedrift", "demo"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=True,
    )
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(demo.stdout.rstrip()))
    svg = console.export_svg(title="kubedrift demo", theme=THEME, unique_id="demo")
    # An image in a README may load no web font.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", '"DejaVu Sans Mono", Menlo, Consolas, monospace')
    PICTURE.write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
