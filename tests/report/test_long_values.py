"""A change inside a long text points at its own line of the file."""

import json
import re

import pytest

from kubedrift.cli.main import main
from tests.diff.samples import config_map

LINES = [f"setting_{number} = {number}" for number in range(400)]
HEAD = "# The settings.\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: app, namespace: shop}\ndata:\n"
BLOCK = HEAD + "  app.conf: |\n" + "".join(f"    {line}\n" for line in LINES)  # setting_N is on line N + 7.


@pytest.fixture
def diff(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(manifest, live_lines, output):
        (tmp_path / "m.yaml").write_bytes(manifest if isinstance(manifest, bytes) else manifest.encode())
        live = config_map("app", {"app.conf": "".join(f"{line}\n" for line in live_lines)}, namespace="shop")
        (tmp_path / "live.json").write_text(json.dumps(live))
        assert main(["diff", "-f", "m.yaml", "--live=live.json", "-o", output]) == 1
        return capsys.readouterr().out

    return call


def line_in(report):
    return json.loads(report)["objects"][0]["changes"][0]["source"]["line"]


def test_every_format_has_the_line(diff):
    edited = [*LINES[:321], "setting_321 = off", "extra", *LINES[322:350], *LINES[351:]]
    assert line_in(diff(BLOCK, edited, "json")) == 328
    assert "file=m.yaml,line=328," in diff(BLOCK, edited, "github")
    page = diff(BLOCK, edited, "html")
    assert ("m.yaml:328" in page, '<ins data-line="328">setting_321' in page) == (True, True)
    for output in ("text", "markdown"):
        report = diff(BLOCK, edited, output)
        numbered = re.findall(r"│ +(\d+) [+ ] setting_(\d+)", report)
        assert [(int(line), int(name) + 7) for line, name in numbered] == [
            (line, line) for line in (*range(326, 331), *range(355, 360))
        ]
        assert "│     - setting_321 = off\n" in report


@pytest.mark.parametrize(
    "manifest", [BLOCK.replace("\n", "\r\n").encode(), BLOCK.encode("utf-16"), BLOCK.encode("utf-8-sig")]
)
def test_files_as_people_save_them(diff, manifest):
    assert line_in(diff(manifest, LINES[1:], "json")) == 7


def test_lines_that_only_the_cluster_has_point_at_the_last(diff):
    assert line_in(diff(BLOCK, [*LINES, "extra"], "json")) == 406


def test_a_quoted_text_has_one_line(diff):
    manifest = HEAD + "  app.conf: " + json.dumps("".join(f"{line}\n" for line in LINES)) + "\n" * 500
    assert line_in(diff(manifest, LINES[:-1], "json")) == 6
    assert "│ + setting_399" in diff(manifest, LINES[:-1], "text")
