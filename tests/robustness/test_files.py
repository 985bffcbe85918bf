"""Files as people save them, through the whole command."""

import codecs
import json
import os
import shutil
from pathlib import Path

import pytest

from kubedrift.cli.main import main
from kubedrift.yamlio.writer import dump
from tests.robustness.offline import MANIFESTS, SNAPSHOT, command

SHOP = MANIFESTS.read_text("utf-8")
OBJECTS = json.loads(SNAPSHOT.read_bytes())["objects"]
FILES = {
    "shop.yaml": SHOP,
    "snapshot.json": SNAPSHOT.read_text("utf-8"),
    "dump.yaml": dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}),
    ".kubedrift.yaml": "# Für den Shop.\nignore:\n  - path: spec.ports[port=5005]\n",
}
FORMS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "comment-only documents": lambda text: f"# one\n---\n{text}---\n# two\n---\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
}
CHANGES = [
    "spec.template.spec.containers[name=api].command",
    "spec.template.spec.containers[name=api].env[name=DEBUG]",
]


@pytest.fixture
def diff(tmp_path, monkeypatch, capsys, write):
    """In a folder with FILES. Gives the exit status, the changed paths and stderr."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(name, text)

    def call(*args, live="snapshot.json"):
        status = main(["diff", "-o", "json", *args, *(["--live", live] if live else [])])
        out, err = capsys.readouterr()
        objects = json.loads(out)["objects"] if out else []
        return status, [change["path"] for item in objects for change in item["changes"]], err

    return call


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", FILES)
def test_how_a_file_is_saved_changes_nothing(diff, name, form):
    Path(name).write_bytes(FORMS[form](FILES[name]))
    assert diff("-f", "shop.yaml", live="dump.yaml" if name == "dump.yaml" else "snapshot.json")[:2] == (1, CHANGES)


def test_how_a_kubeconfig_is_saved_changes_nothing(namespace, kubectl, diff, write):
    write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}")
    kubectl("create", "configmap", "a", "--from-literal=a=c")
    text = kubectl("config", "view", "--raw", "--minify", "--flatten")
    for form, encode in FORMS.items():
        Path("my cönfig").write_bytes(encode(text))
        assert diff("-f", "map.yaml", "--kubeconfig", "my cönfig", live=None)[:2] == (1, ["data.a"]), form


def test_names_with_capitals_spaces_and_accents(diff, write):
    write("mes déploiements/Café [1].YAML", SHOP)
    write("état du cluster/ÉTAT.JSON", FILES["snapshot.json"])
    for name in ("mes déploiements", "mes déploiements/Café [1].YAML"):
        assert diff("-f", name, live="état du cluster")[:2] == (1, CHANGES)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("values.yaml", "replicaCount: 2\n", "values.yaml:1: this looks like Helm values"),
        ("kustomization.yaml", "resources: [shop.yaml]\n", "kustomization.yaml:1: this is kustomize's input"),
        ("t.yaml", "kind: Service\n{{- if .Values.a }}\n", "t.yaml:2: this looks like an unrendered template"),
        (
            "t.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: {{ .Values.a }}\n",
            "t.yaml:5: this looks like an unrendered template",
        ),
        (
            "n.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  port: 80\n",
            "n.yaml:5: ConfigMap shop/a: data.port (line 5): expected a string, found a number: put it in quotes",
        ),
        ("c.yaml", 2 * "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n", "c.yaml:5: a second object repeats"),
        ("m.yaml", "kind: Service\n<<<<<<< HEAD\na: 1\n=======\n", "m.yaml:2: invalid YAML: the mark of a merge"),
        ("web.yaml", "apiVersion:\xa0v1\nkind: Service\n", "web.yaml:1: invalid YAML: a no-break space"),
        ("chat.yaml", "```yaml\nkind: Service\n```\n", "chat.yaml:1: invalid YAML: a Markdown code fence"),
        ("c.json", '// Ours.\n{\n"kind": "Service"\n}\n', "c.json:1: a comment that starts with //"),
        ("mac.yaml", "kind: A\r---\rkind: B\r", "mac.yaml:1: lines end in CR alone"),
    ],
)
def test_a_wrong_file_is_named_and_the_rest_is_checked(diff, write, name, text, message):
    write("deploy/shop.yaml", SHOP)
    write(f"deploy/{name}", text)
    status, changes, errors = diff("-f", "deploy")
    assert (status, changes) == (2, CHANGES)
    assert message in errors


@pytest.mark.parametrize("flag", ["-f", "--live", "--config", "--kubeconfig"])
def test_a_loop_of_links_is_named(diff, flag):
    Path("loop.yaml").symlink_to("loop.yaml")
    status, _, errors = diff("-f", "shop.yaml", flag, "loop.yaml", live=None if "kube" in flag else "snapshot.json")
    assert status == 2
    assert "loop.yaml: " in errors
    assert "symbolic link" in errors


def test_a_configuration_whose_link_leads_nowhere_is_not_passed_over(diff):
    Path(".kubedrift.yaml").unlink()
    Path(".kubedrift.yaml").symlink_to("gone")
    assert "cannot read the configuration .kubedrift.yaml" in diff("-f", "shop.yaml")[2]


def test_a_repeated_key_in_a_manifest_wins_with_a_note(diff, write):
    write("shop.yaml", SHOP + "  currency: USD\n")
    status, changes, errors = diff("-f", "shop.yaml")
    assert (status, changes) == (1, [*CHANGES, "data.currency"])
    assert "the key on line 41 repeats" in errors


@pytest.mark.parametrize(
    ("name", "old", "new", "line"),
    [
        (".kubedrift.yaml", "ignore:", "ignore: []\nignore:", 3),
        ("snapshot.json", '"cluster":', '"cluster": "a",\n"cluster":', 7),
        ("dump.yaml", "    currency: EUR", "    currency: USD\n    currency: EUR", 6),
    ],
)
def test_a_repeated_key_anywhere_else_is_refused(diff, write, name, old, new, line):
    write(name, FILES[name].replace(old, new))
    status, _, errors = diff("-f", "shop.yaml", live="dump.yaml" if name == "dump.yaml" else "snapshot.json")
    assert status == 2
    assert f"{name}:{line}: duplicate key" in errors


@pytest.mark.parametrize("output", ["text", "json", "unified", "markdown", "github", "html"])
def test_a_c_locale_changes_no_report(write, output):
    file = write("café.yaml", SHOP.replace("EUR", "€"))
    ascii_only = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    done = command("diff", "-f", file, "--live", SNAPSHOT, "-o", output, env=ascii_only)
    text = json.dumps(json.loads(done.stdout), ensure_ascii=False) if output == "json" else done.stdout
    assert done.returncode == 1, done.stderr
    assert "€" in text
    assert output == "unified" or "café.yaml" in text


def test_a_file_name_that_is_not_utf8_breaks_no_report(diff, capsys):
    shutil.copy("shop.yaml", name := os.fsdecode(b"caf\xe9.yaml"))
    for output in ("text", "json", "unified", "markdown", "github", "html"):
        assert main(["diff", "-f", name, "--live", "snapshot.json", "-o", output]) == 1, capsys.readouterr().err


def test_a_closed_pipe_ends_the_run_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = command("diff", "-f", MANIFESTS, "--live", SNAPSHOT, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, "")


@pytest.mark.parametrize(
    ("redirection", "status", "errors"),
    [
        (">/dev/full", 2, "error: No space left on device\n"),
        (">/dev/full 2>&1", 2, ""),
        (">&-", 2, "error: standard output is closed\n"),
        ("2>&-", 1, ""),
    ],
)
def test_a_report_that_was_not_written_never_passes_for_one_that_was(redirection, status, errors):
    done = command("diff", "-f", MANIFESTS, "--live", SNAPSHOT, shell=redirection)
    assert (done.returncode, done.stderr) == (status, errors)
