import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubedrift.objects import Source
from kubedrift.report.json_report import render_json
from kubedrift.report.progress import progress_bar
from kubedrift.report.summary import render_summary
from kubedrift.report.terminal import use_colour
from kubedrift.report.text import render_text
from kubedrift.report.unified import render_unified
from kubedrift.results import Change, Kept
from tests.report.plans import plan, result


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        self.written.set()
        return super().write(text)


@pytest.fixture(autouse=True)
def _capable_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")


@pytest.mark.parametrize(
    ("stream", "environment", "expected"),
    [
        (Terminal, {}, True),
        (io.StringIO, {}, False),
        (Terminal, {"NO_COLOR": "1"}, False),
        (Terminal, {"NO_COLOR": ""}, True),
        (Terminal, {"TERM": "dumb"}, False),
        (io.StringIO, {"FORCE_COLOR": "1"}, True),
        (io.StringIO, {"FORCE_COLOR": "0"}, False),
        (Terminal, {"FORCE_COLOR": "1", "NO_COLOR": "1"}, False),
    ],
)
def test_use_colour(stream, environment, expected, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert use_colour(stream()) is expected


@pytest.mark.parametrize("character", ["\x1b", "\r", "\x7f", "\x9b", "\u202e", "\u2066", "\u2028", "\ud800"])
def test_no_report_passes_a_control_character_on(character):
    odd = f"a{character}b"
    changes = tuple(
        Change(op=op, path=odd, live=value, desired=[value], manager=odd, time=odd, held_by=odd * 2, masked=masked)
        for op in ("add", "remove", "replace")
        for value in (odd, odd * 99, f"{odd}\n{odd}", {odd: odd * 99})
        for masked in (False, True)
    )
    changes += (Change(op="replace", path=odd, live=f"{odd}\n{odd * 99}\n{odd}", desired=f"{odd}\n{odd * 98}\nx"),)
    kept = (Kept(path=odd, reason="unknown-manager", manager=odd),)
    fields = {"namespace": odd, "source": Source(odd), "notes": (odd,), "error": odd, "live": {odd: odd}}
    of = plan(result("changed", odd, odd, changes=changes, kept=kept, **fields), notes=(odd,), cluster=odd)
    for output in (
        render_text(of, colour=False, show_kept=True, width=80),
        render_summary(of, colour=False),
        render_unified(of, colour=False),
        render_json(of, show_kept=True),
    ):
        assert character not in output
        assert f"\\u{ord(character):04x}" in output.lower() or "\\r" in output


@pytest.mark.parametrize(("stream", "delay"), [(io.StringIO(), 0), (Terminal(), 3600)])
def test_no_bar_in_a_pipe_or_a_short_run(stream, delay):
    with progress_bar(stream=stream, delay=delay) as advance:
        advance(1, 2)
    assert stream.getvalue() == ""


def test_a_long_run_shows_a_bar_that_threads_advance():
    stream = Terminal()
    with progress_bar(stream=stream, delay=0) as advance, ThreadPoolExecutor(4) as pool:
        list(pool.map(advance, range(50), [50] * 50))
        assert stream.written.wait(60)
        advance(50, 50)
    assert "50/50" in stream.getvalue()


def test_rich_is_not_imported_up_front():
    code = "import sys, kubedrift.report.progress, kubedrift.report.text; print('rich' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
