"""What a new user types first: no command, help, and the usual mistakes."""

import re
import shlex
from pathlib import Path

import pytest

from kubedrift.cli.demo import EXAMPLE
from kubedrift.cli.main import COMMANDS, main, parse, plugin_main
from kubedrift.version import __version__
from tests.apply.samples import PRUNE, labelled
from tests.diff.samples import config_map, stream
from tests.support.command import Result

SAVED = f"--live={EXAMPLE / 'snapshot.json'}"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args: Result(args, main(args), *capsys.readouterr())


def test_no_command_lists_the_commands_and_is_no_success(command):
    bare, asked = command(), command("help")
    assert (bare.returncode, asked.returncode, bare.stdout) == (2, 0, asked.stdout)
    assert re.findall(r"(?m)^    (\w+)  ", bare.stdout) == list(COMMANDS)


def test_version(command):
    assert command("version").stdout == f"kubedrift {__version__}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_starts_with_examples_that_parse(command, name):
    _, first, *_ = command("help", name).stdout.split("\n\n")
    examples = re.findall(r"(?m)^  kubedrift (.*?)(?: [>|] .*)?$", first)
    assert first.startswith("examples:\n")
    assert len(examples) in (2, 3)
    for example in examples:
        assert example == "--version" or parse("kubedrift", shlex.split(example)).run.__module__.endswith(name)


def test_the_plugin_names_itself_in_its_examples(capsys):
    assert plugin_main(["help", "diff"]) == 0
    assert "  kubectl drift diff -R -f deploy\n" in capsys.readouterr().out


def test_rare_connection_flags_have_a_page_of_their_own(command):
    usual, page = command("help", "scan").stdout, command("help", "connection").stdout
    assert ("--context NAME" in usual, "--as-group" in usual, "--as-group" in page) == (True, False, True)
    assert "--as-group" in command("completion", "bash").stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["dif"], "unknown command 'dif'; did you mean diff?"),
        (["-f", "deploy"], "a command comes first, as in `kubedrift diff -f deploy`"),
        (["diff", "--chart=c", "-f", "values.yaml"], "use --values values.yaml"),
        (["diff", "--helm-release=web", "--chart=c", "-f", "values.yaml"], "use --values values.yaml"),
        (["diff", "-f", "empty.yaml", SAVED], "the input holds no objects: empty.yaml"),
        (["diff", f"-f{EXAMPLE / 'shop.yaml'}", "--object=deploy/api", SAVED], "write the kind as a manifest does"),
        (["diff", f"-f{EXAMPLE / 'shop.yaml'}", "--applyset=shop", SAVED], "/shop is not among the saved objects"),
        (["diff", f"-f{EXAMPLE / 'shop.yaml'}", "--applyset=things/shop", SAVED], "has no resource 'things'"),
    ],
)
def test_a_mistake_is_named(command, write, args, message):
    write("values.yaml", "replicaCount: 2\n")
    write("empty.yaml", "# nothing yet\n")
    done = command(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("path", "is_noted"), [("containers[name=api].comand", True), ("containers[*].command", False)]
)
def test_a_path_that_hides_every_difference_is_noted(command, path, is_noted):
    done = command("diff", f"-f{EXAMPLE / 'shop.yaml'}", f"--path={path}", SAVED)
    assert ("--path selects none of the differences" in done.stderr) == is_noted


@pytest.mark.parametrize(("more", "is_noted"), [([], True), (["-R"], False), (["-f", "./deploy/db/"], False)])
def test_subfolders_that_are_not_read_are_named(command, write, more, is_noted):
    write("deploy/shop.yaml", (EXAMPLE / "shop.yaml").read_text())
    write("deploy/db/settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}")
    write("deploy/docs/notes.txt", "")
    assert ("this leaves out deploy/db\n" in command("diff", "-f", "deploy", SAVED, *more).stderr) == is_noted


def test_manifests_that_the_prune_selector_leaves_out_are_named(in_process, write, namespace):
    write("m.yaml", stream(labelled("ConfigMap", "ours"), config_map("unlabelled", {})))
    done = in_process("diff", "-f", "m.yaml", *PRUNE, "--prune-allowlist=core/v1/ConfigMap")
    assert f"so it leaves out ConfigMap {namespace}/unlabelled\n" in done.stderr


def test_a_scan_of_an_empty_namespace_names_it(in_process, namespace):
    assert f"nothing to compare in the namespace {namespace};" in in_process("scan", "--kind=Deployment").stderr


def test_the_example_of_make_demo_has_two_sources(command, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1] / "example")
    done = command("diff", "--live=live.json")
    assert done.returncode == 1
    assert re.findall(r"(?m)^## (.*)", done.stdout) == ["search", "shop"]
    assert all(text in done.stdout for text in ("LOG_LEVEL", "kubectl-set", "3 objects share 1 change"))
