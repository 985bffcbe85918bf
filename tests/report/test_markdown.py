"""The reports that GitHub reads, with text that tries to be more than text."""

import json
import re
from argparse import Namespace
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kubedrift.cli.output import FORMATS
from kubedrift.objects import Source
from kubedrift.report.github import render_annotations
from kubedrift.report.markdown import LIMIT, render_markdown
from kubedrift.report.summary import render_summary
from kubedrift.results import Change, Kept
from tests.report.plans import SHOP, plan, result

PIECES = ["`", "```", "|", "\\", "</details>", "<img src=x>", "@team", "::error::", "##[error]", "\n", "\r", "%0A"]
PIECES += [" ", "[a](b)", "&amp;", "<!--", "**", "\u2028", "\x1b[2J", ",", "~~~"]
hostile = st.lists(st.sampled_from(PIECES), max_size=6).map(lambda pieces: "".join(pieces) + "EVIL" + "".join(pieces))


class Page(HTMLParser):
    """The tags of the rendered comment, and its text outside code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.open, self.prose = [], [], ""
        self.feed(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.prose += "" if "code" in self.open else data


def everywhere(text):
    place = {"name": text, "source": Source(text, 1)}
    change = Change(op="replace", path=text, live=f"{text}\n{text}", desired=text, cause="drift", manager=text)
    kept = Kept(path=text, reason="unknown-manager", manager=text)
    same = f"{text}\n::stop-commands::x\n"
    bodies = {"live": {"a": same, "b": 1}, "desired": {"a": same, "b": 2}}
    return plan(
        result(changes=(change,), kept=(kept,), notes=(text,), **bodies, **place),
        result("create", desired={text: text}, verified=False, notes=(text,), **place),
        result("error", text, error=text, **place),
        notes=(text,),
    )


@given(hostile)
def test_foreign_text_stays_in_code(text):
    page, harmless = (Page(render_markdown(everywhere(value), show_kept=True)) for value in (text, "x"))
    assert (page.tags, page.prose, page.open) == (harmless.tags, harmless.prose, [])


@given(hostile)
def test_no_log_line_is_a_command_but_our_annotations(text):
    report, args = everywhere(text), Namespace(show_kept=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GITHUB_ACTIONS", "true")
        outputs = {name: render(report, args) for name, render in FORMATS.items()}
    commands = outputs.pop("github").splitlines()
    assert len(commands) == 5
    assert all(re.fullmatch(r"::(error|warning|notice) title=[^:,]*::.*", line) for line in commands)
    assert json.loads(outputs["json"])["notes"] == [text]
    log = "".join(outputs.values()) + render_summary(report, colour=False)
    assert not [line for line in log.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def test_a_percent_sign_survives_the_runners_decoding():
    line = render_annotations(plan(result("error", error="100%0A")), ".")
    assert unquote(line).endswith("::could not be checked: 100%0A\n")


def test_the_gravest_consequence_comes_first():
    rows = re.findall(r"^\| `(\w+).*?\| (.*?) \|", render_markdown(SHOP, show_kept=False), re.M)
    assert rows == [
        ("StatefulSet", "**needs recreating**"),
        ("Deployment", "**overwrites a hand edit**, restarts pods"),
        ("ConfigMap", "creates"),
    ]


def test_unverified_does_not_read_as_plainly_clean():
    comment = render_markdown(plan(result("unchanged", verified=False, notes=("why",))), show_kept=False)
    assert "### kubedrift: no differences, 1 unverified" in comment
    assert "- unverified `ConfigMap shop/flags` `deploy/flags.yaml:1`: `why`" in comment


@pytest.mark.parametrize(("objects", "lines"), [(1, 20_000), (200, 50), (3000, 2)])
def test_a_cut_comment_is_whole_and_says_what_is_missing(objects, lines):
    changes = [Change(op="add", path=f"data.a{number}", desired="ü😀```\n" * lines) for number in range(objects)]
    many = [result(name=f"n{number}", changes=(change,)) for number, change in enumerate(changes)]
    last = [result("error", error="the reason"), result("unchanged", verified=False), result("prune", name="doomed")]
    comment = render_markdown(plan(*many, *last), show_kept=False)
    page = Page(comment)
    assert len(comment.encode()) <= LIMIT
    assert page.open == []
    assert all(text in comment for text in ("`the reason`", "- unverified", "doomed", "Cut to fit a comment."))
    for pattern, missing in (
        (r"(\d+) of the table's rows", objects + 2 - page.tags.count("tr")),
        (r"the details of (\d+)", objects - page.tags.count("details")),
    ):
        assert re.findall(pattern, page.prose) == ([str(missing)] if missing else [])
