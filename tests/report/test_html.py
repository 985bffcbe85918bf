"""What can be told of the HTML report with no browser."""

import html
import re
import shlex
import sys
from dataclasses import replace

import pytest

from kubedrift.cli.command_line import shareable_command
from kubedrift.cli.demo import EXAMPLE
from kubedrift.cli.main import main, parse
from kubedrift.report.fleet.matrix import short_names
from kubedrift.report.html.rendering import render_html
from kubedrift.report.html.sides import Pair, side_by_side
from kubedrift.results import Change, ObjectResult
from tests.fleet.fleets import fleet, hand_edit
from tests.report.pages import BUSY, CONFIG, HOSTILE, HOSTILE_FLEET, LABEL, MANY, OFFLINE, PULL_REQUEST, forbidden
from tests.report.plans import plan, result
from tests.support.command import run


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (plan(result("unchanged")), "No differences"),
        (plan(result("unchanged", verified=False)), "No differences; 1 unverified"),
        (plan(result("unchanged"), base="main", removed=("ConfigMap shop/old",)), "This change affects 1 object"),
        (BUSY, "6 objects differ; 1 object could not be checked; 1 unverified"),
        (MANY, "3 objects differ; 1 cluster could not be checked"),
        (fleet(a="down", b=plan(result("unchanged"))), "1 cluster could not be checked"),
        (OFFLINE, "This change affects 3 objects"),
        (
            PULL_REQUEST,
            "This change affects 5 objects; 4 not yet deployed; 4 with hand edits; 1 object could not be checked",
        ),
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


@pytest.mark.parametrize("edited", [(0,), (2, 39), (3, 8), (3, 9), (10, 20, 37)])
@pytest.mark.parametrize("as_list", [False, True])
def test_the_lines_shown_and_skipped_make_up_the_whole_value(edited, as_list):
    live = CONFIG.splitlines()
    desired = ["other" if number in edited else line for number, line in enumerate(live)]
    pairs = side_by_side(hand_edit(live, desired) if as_list else hand_edit("\n".join(live), "\n".join(desired)))
    whole = "\n".join(pair.skipped or "".join(pair.live) for pair in pairs)
    assert whole.splitlines() == [f"- {line}" if as_list else line for line in live]


@pytest.mark.parametrize(("live", "desired"), [("1", 1), ("a ", "a"), ("a\nb", "a\nb\n"), ([1, 2], [2, 1]), ("", None)])
def test_values_that_look_alike_are_told_apart(live, desired):
    assert any(pair.live != pair.desired for pair in side_by_side(hand_edit(live, desired)))


def test_a_shared_change_is_shown_once_unless_all_is_asked_for():
    found = plan(*(result(name=f"n{number}", changes=(LABEL,)) for number in range(40)))
    pages = [render_html(found, show_kept=False, detail=detail) for detail in ("folded", "full")]
    assert [page.count(LABEL.path) for page in pages] == [1, 40]


def test_a_change_that_does_nothing_says_so():
    found = plan(result(changes=(replace(LABEL, in_change=False),)), base="main")
    assert re.search(r"What this change does</h2>\s*<p[^>]*>Nothing\.", render_html(found, show_kept=False))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("cannot download chart {0} 1.{1} from oci://{0}/a: refused", "cannot download chart … from …: refused"),
        ("dial tcp: lookup {0}.example: no such host", "dial tcp: lookup …: no such host"),
        ("dial tcp 192.0.2.{1}:443: i/o timeout", "dial tcp …: i/o timeout"),
        ("its source, GitRepository ops/{0}, is missing", "its source, …, is missing"),
    ],
)
def test_sources_that_fail_for_one_cause_are_one_notice(message, cause):
    failed = [ObjectResult(status="error", source_name=f"s{n}", error=message.format(f"c{n}", n)) for n in range(9)]
    page = render_html(plan(*failed), show_kept=False)
    assert f"<b>9 sources</b> {cause}</summary>" in page
    assert f"<code>s4</code> {failed[4].error}</li>" in page


def test_errors_are_grouped_by_cause_across_clusters():
    denied = plan(forbidden("a"), forbidden("b"), result("error", name="c", error="deploy/c.yaml:1: no such field"))
    found = fleet(a=denied, b=denied, c="cannot reach https://c.example: refused", d="cannot reach https://d: refused")
    rows = re.findall(r'<li class="error"><span.*\n(.*)', render_html(found, show_kept=False))
    assert [html.unescape(re.sub("<.*?>", "", row)) for row in rows] == [
        "2 clusters cannot reach …: refused",
        "2 objects in a, b " + forbidden("a").error.replace('"a"', "…"),
        "ConfigMap shop/c in a, b deploy/c.yaml:1: no such field",
    ]


@pytest.mark.parametrize(
    "names",
    [
        {"arn:aws:eks:eu-west-1:1:cluster/shop": "shop", "arn:aws:eks:eu-west-1:1:cluster/pay": "pay", "a_b": "a_b"},
        {"gke_acme_europe-west1_shop": "europe-west1", "gke_acme_europe-west4_shop": "europe-west4"},
        {"arn:aws:eks:eu-west-1:1:cluster/shop": "shop", "gke_acme_europe-west1_pay": "pay"},
        {"arn:aws:eks:eu-west-1:1:cluster/shop": "arn:aws:eks:eu-west-1:1:cluster/shop", "shop": "shop"},
    ],
)
def test_a_long_context_name_keeps_what_tells_it_apart(names):
    assert short_names(list(names)) == names


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("-Rf=deploy/ -nshop --prune=true -l 'a in (b)'", "-R -f=deploy/ -nshop --prune=true -l 'a in (b)'"),
        ("--token SECRET --password=SECRET --username SECRET", "--token *** --password=*** --username ***"),
        ("--token -nSECRET --as_user_extra k=SECRET", "--token=*** --as-user-extra ***"),
        ("--set a=SECRET --set-json=a=SECRET", "--set *** --set-json=***"),
        ("--state-values-set a=SECRET", "--state-values-set ***"),
        ("--post-renderer-args --key=SECRET --post-renderer SECRET", "--post-renderer-args=*** --post-renderer ***"),
        ("-f https://u:SECRET@h/a.yaml?t=SECRET", "-f 'https://***@h/a.yaml?***'"),
        ("-f a,https://u:SECRET@h/b -shttps://h#SECRET", "-f '***@h/b' -s'https://h?***'"),
        ("--repo 'https://u:S?CRET@h' -k 'h/a?m=a@b&t=SECRET'", "--repo 'https://***' -k '***'"),
        ("--server u:SECRET@h --checkout https://SECRET@h/r=dir", "--server '***@h' --checkout 'https://***@h/r=dir'"),
    ],
)
def test_the_command_is_shown_without_credentials(typed, shown):
    args = parse("kubedrift", ["diff", *shlex.split(typed)])
    assert shareable_command(*args.command_line) == f"kubedrift diff {shown}"


@pytest.mark.parametrize("flags", ["", " --show-secrets"])
def test_the_command_and_its_warning_reach_the_page(flags, monkeypatch, capsys):
    monkeypatch.chdir(EXAMPLE)
    command = f"diff -f shop.yaml --live snapshot.json -o html{flags} --token"
    assert main([*command.split(), "hunter2"]) == 1
    page = capsys.readouterr().out
    assert f"<code>kubedrift {command} ***</code>" in page
    assert ("hunter2" in page, "Secrets are not masked" in page) == (False, bool(flags))


def test_other_formats_do_not_load_the_html_or_fleet_code(tmp_path):
    code = "import sys, kubedrift.cli.main as m; m.build_parser('x', ['diff']); m.main(['demo']); print(*sys.modules)"
    loaded = run(sys.executable, "-c", code, cwd=tmp_path).stdout.splitlines()[-1].split()
    assert "kubedrift.cli.diff" in loaded
    assert not [name for name in loaded if name == "jinja2" or ".fleet" in name or "report.html" in name]
