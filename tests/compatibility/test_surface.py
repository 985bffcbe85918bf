"""What a script or a program may rely on. docs/reference/compatibility.md has the promise."""

import dataclasses
import re
import sys

import pytest

import kubedrift
from kubedrift.cli.main import COMMANDS, main
from tests.compatibility import surface
from tests.support.command import SCRIPTS, run

BROKEN = "Released programs rely on these. Keep each working, beside its successor if it has one:"
ADDED = (
    "These are new, and a release makes them last for good. If that is meant, document them "
    "and run `python -m tests.compatibility.surface`:"
)


@pytest.fixture(scope="module")
def current():
    return surface.current()


def test_nothing_is_removed_or_changed(current):
    # A flag that has become repeatable still takes a single value.
    if gone := surface.recorded() - current - {line.replace(", repeatable", "") for line in current}:
        pytest.fail("\n".join([BROKEN, *sorted(gone)]), pytrace=False)


def test_each_addition_is_recorded(current):
    if added := current - surface.recorded():
        pytest.fail("\n".join([ADDED, *sorted(added)]), pytrace=False)


def named_in(page):
    text = (surface.ROOT / "docs/reference" / page).read_text(encoding="utf-8")
    return {word for code in re.findall(r"(?<!`)`([^`\n]+)`", text) for word in re.findall(r"[\w-]+", code)}


def names_of(kinds, lines):
    return {found[1] for line in lines if (found := re.match(rf"(?:{kinds}) ([\w-]{{2,}})", line))}


@pytest.mark.parametrize(
    ("page", "kinds"),
    [("compatibility.md", "program|extra|command|variable"), ("watch.md", "event"), ("library.md", "library")],
)
def test_the_manual_names_the_surface(page, kinds, current):
    assert names_of(kinds, current) - named_in(page) == set()


@pytest.mark.parametrize("command", ["-", *COMMANDS])
def test_each_flag_is_in_the_help_or_on_the_page(command, current, capsys):
    main(["help"] if command == "-" else ["help", command])
    main(["help", "connection"])
    in_help = set(re.findall(r"[\w-]+", capsys.readouterr().out))
    assert names_of(f"flag {command}", current) - in_help - named_in("compatibility.md") == set()


def test_the_library_page_names_every_option_and_field(current):
    text = (surface.ROOT / "docs/reference/library.md").read_text(encoding="utf-8")
    names = {found[1] for line in current if (found := re.match(r"library \w+\.(\w+)", line))}
    assert {name for name in names if f"`{name}`" not in text} == set()


@pytest.mark.parametrize("name", sorted(set(kubedrift.__all__) - {"diff", "KubedriftError"}))
def test_a_public_type_can_gain_fields(name):
    kind = getattr(kubedrift, name)
    assert dataclasses.is_dataclass(kind)
    assert kind.__dataclass_params__.frozen
    assert not issubclass(kind, tuple)
    by_position = [field.name for field in dataclasses.fields(kind) if not field.kw_only]
    assert by_position == (["file", "line"] if name == "Source" else [])


def test_only_public_names_are_offered():
    scope = {}
    exec("from kubedrift import *", scope)
    assert scope.keys() - {"__builtins__"} == set(kubedrift.__all__)
    assert dir(kubedrift) == sorted([*kubedrift.__all__, "__version__"])
    assert not any(hasattr(kubedrift, name) for name in ("Job", "Op", "import_module", "TYPE_CHECKING"))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: kubedrift {command} ")


def test_each_way_to_start_prints_the_version(tmp_path):
    for program in ([SCRIPTS / "kubedrift"], [SCRIPTS / "kubectl-drift"], [sys.executable, "-m", "kubedrift"]):
        done = run(*program, "--version", cwd=tmp_path)
        assert (done.returncode, done.stdout) == (0, f"kubedrift {kubedrift.__version__}\n")


def test_the_plugin_takes_a_leading_version_for_the_charts(tmp_path):
    done = run(SCRIPTS / "kubectl-drift", "--version", "1.2.3", "--chart", "shop", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
