"""What can be told of the HTML report with no browser."""

import sys

import pytest

from kubedrift.report.html.rendering import render_html
from kubedrift.report.html.sides import Pair, side_by_side
from kubedrift.results import Change
from tests.fleet.fleets import fleet, hand_edit
from tests.report.pages import BUSY, CONFIG, HOSTILE, HOSTILE_FLEET, MANY
from tests.report.plans import plan, result
from tests.support.command import run


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (plan(result("unchanged")), "No differences"),
        (plan(result("unchanged", verified=False)), "No differences; 1 unverified"),
        (BUSY, "6 objects differ; 1 object could not be checked; 1 unverified"),
        (MANY, "3 objects differ; 1 cluster could not be checked"),
        (fleet(a="down", b=plan(result("unchanged"))), "1 cluster could not be checked"),
        (fleet(a="down"), "1 cluster could not be checked"),
    ],
)
def test_the_headline_never_reads_as_clean_unless_it_is(found, verdict):
    assert f">{verdict}</h1>" in render_html(found, show_kept=False)


@pytest.mark.parametrize("found", [HOSTILE, HOSTILE_FLEET])
def test_hostile_text_is_escaped(found):
    page = render_html(found, show_kept=True)
    assert [page.count(text) for text in ("<img", "</script>", "</style>", "\u202e", "\x00")] == [0, 1, 1, 0, 0]
    assert "&lt;img src=x" in page


def test_no_line_is_a_command_to_a_ci_runner():
    page = render_html(
        plan(result(changes=(Change(op="add", path="a", desired="\n  ::x::y\n##[z]"),))), show_kept=False
    )
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in page.splitlines())


def test_kept_fields_are_listed_on_request():
    assert ["metadata.finalizers" in render_html(BUSY, show_kept=kept) for kept in (False, True)] == [False, True]


def test_a_long_string_shows_the_lines_that_differ():
    pairs = side_by_side(hand_edit(CONFIG.replace("_20 = 20", "_20 = 999"), CONFIG))
    assert [pair.kind for pair in pairs] == ["remark", "same", "same", "differs", "same", "same", "remark"]
    assert pairs[3] == Pair("differs", ["setting_20 = ", "999", ""], ["setting_20 = ", "20", ""])


@pytest.mark.parametrize(("live", "desired"), [("1", 1), ("a ", "a"), ("a\nb", "a\nb\n"), ([1, 2], [2, 1]), ("", None)])
def test_values_that_look_alike_are_told_apart(live, desired):
    assert any(pair.live != pair.desired for pair in side_by_side(hand_edit(live, desired)))


def test_other_formats_do_not_load_the_html_or_fleet_code(tmp_path):
    code = "import sys, kubedrift.cli.main as m; m.build_parser('x', ['diff']); m.main(['demo']); print(*sys.modules)"
    loaded = run(sys.executable, "-c", code, cwd=tmp_path).stdout.splitlines()[-1].split()
    assert "kubedrift.cli.diff" in loaded
    assert not [name for name in loaded if name == "jinja2" or ".fleet" in name or "report.html" in name]
