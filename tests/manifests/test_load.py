import io
from pathlib import Path

import pytest

from kubedrift.manifests.load import load, split_inputs
from kubedrift.manifests.model import Failure


def config_map(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n"


@pytest.fixture(autouse=True)
def _tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("app/a.yaml", "app/b/deep.yml", "app/c é.YAML", "app/notes.txt", "top/only/below.json"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(config_map(Path(name).stem.split()[0]))
    Path("app/.kubedrift.yaml").write_text("ignore: []\n")


def read(*inputs, recursive=False):
    found = load(inputs, recursive=recursive)
    return [each.message if isinstance(each, Failure) else each.body["metadata"]["name"] for each in found]


def test_folders_are_read_in_name_order():
    assert read("app") == ["a", "c"]
    assert read("app", recursive=True) == ["a", "deep", "c"]


def test_a_named_file_is_read_whatever_its_extension():
    [manifest] = load(["app/notes.txt"], recursive=False)
    assert (str(manifest.source), manifest.editable) == ("app/notes.txt:1", True)


def test_patterns():
    assert read("app/[^.]*.y*ml", "*/b") == ["a", "deep"]
    assert read("*.yaml") == ["no file matches this pattern"]
    Path("[x].yaml").write_text(config_map("literal"))
    assert read("[x].yaml") == ["literal"]


def test_a_file_reached_twice_is_read_once():
    Path("link.yaml").symlink_to("app/a.yaml")
    assert read("app/a.yaml", "./app/", "link.yaml", "app") == ["a", "c"]


def test_what_cannot_be_read_hides_nothing_else():
    Path("empty").mkdir()
    assert read("gone.yaml", "top", "empty", "", "app/a.yaml") == [
        "no such file or folder",
        "the folder holds no .yaml, .yml or .json file, but its subfolders do; add -R to read them",
        "the folder holds no .yaml, .yml or .json file",
        "the file name is empty",
        "a",
    ]


def test_links_that_loop_or_dangle():
    Path("top/again").symlink_to(".", target_is_directory=True)
    Path("top/loop.yaml").symlink_to("loop.yaml")
    Path("top/lost.yaml").symlink_to("nowhere")
    assert read("top", recursive=True) == ["the symbolic links form a loop", "the symbolic link leads nowhere", "below"]


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr("kubedrift.manifests.files.MAX_BYTES", 10)
    assert "larger than the limit" in read("app/a.yaml")[0]


def test_stdin_is_read_once_as_bytes(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(config_map("in").encode("utf-16")), "ascii"))
    [manifest] = load(["-", "-"], recursive=False)
    assert (str(manifest.source), manifest.editable) == ("<stdin>:1", False)


def test_files_are_read_as_they_are_asked_for():
    found = load(["app/a.yaml", "later.yaml"], recursive=False)
    next(found)
    Path("later.yaml").write_text(config_map("later"))
    assert next(found).body["metadata"]["name"] == "later"


@pytest.mark.parametrize(
    ("values", "inputs"),
    [
        (["a,b", "-"], ["a", "b", "-"]),
        (['"a,b",c'], ["a,b", "c"]),
        (["https://h/a,b"], ["https://h/a", "b"]),
        (["a,https://h/a?t=x,y,https://u:p,w@h/b"], ["a", "https://h/a?t=x,y", "https://u:p,w@h/b"]),
    ],
)
def test_commas_separate_inputs(values, inputs):
    assert split_inputs(values) == inputs
