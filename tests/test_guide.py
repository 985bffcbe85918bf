"""Runs every command of docs/guide.md against a control plane of its own, and compares the output."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.support.command import run
from tests.support.control_plane import ControlPlane, free_ports
from tests.support.waiting import until

GUIDE = Path(__file__).parents[1] / "docs/guide.md"
# A block of YAML is saved under the last file name that the paragraph before it has.
BLOCK = re.compile(
    r"(?s)`(?P<file>[\w./]+\.yaml)`(?:(?!\n\n).)*\n\n```yaml\n(?P<text>.*?)```|```console\n(?P<log>.*?)```"
)
VARYING = {
    r"just now|\d+ min ago": "just now",
    r"127\.0\.0\.1:(?!9847)\d+": "127.0.0.1:6443",
    r"\S+/backups/": "~/.local/state/kubedrift/backups/",
    r"\d{4}-\d\d-\d\dT[\d:.]+Z": "2026-01-05T10:00:00.000Z",
}
BACKUP_NAME = re.compile(r"\d{8}T\d{6}\S*?(?=\.jsonl|\s)")


class Terminal:
    """Runs commands in one folder. `watch` is left running, and its output is read at the end."""

    def __init__(self, folder, stack):
        self._folder, self._stack, self._status = folder, stack, 0
        self._address, self._watch_log = f"127.0.0.1:{free_ports(1)[0]}", folder / ".git/watch.log"

    def call(self, command):
        """Returns a function that gives the command's output so far."""
        if command == "kubedrift watch":
            log = self._stack.enter_context(self._watch_log.open("w"))
            words = [*command.split(), f"--listen={self._address}"]
            watch = self._stack.enter_context(subprocess.Popen(words, cwd=self._folder, stdout=log, stderr=log))
            self._stack.callback(watch.terminate)
            self._await(" ready ")
            return lambda: self._steady(self._await(" recovered "))
        if command.startswith("curl"):
            self._await(" drifted ")
        command = command.replace("127.0.0.1:9847", self._address)
        done = run("bash", "-c", f"exec 2>&1; (exit {self._status}); {command}", cwd=self._folder)
        self._status = done.returncode
        return lambda: self._steady(done.stdout)

    def _await(self, word):
        return until(lambda: word in (text := self._watch_log.read_text()) and text)

    def _steady(self, text):
        text = text.replace(self._address, "127.0.0.1:9847")
        for pattern, replacement in VARYING.items():
            text = re.sub(pattern, replacement, text)
        return text


def followed(guide, folder):
    """Returns the guide with the output that its commands give now."""
    with ExitStack() as stack:
        terminal, outputs = Terminal(folder, stack), []
        for block in BLOCK.finditer(guide):
            if block["file"]:
                (folder / block["file"]).parent.mkdir(exist_ok=True)
                (folder / block["file"]).write_text(block["text"])
            else:
                outputs.append([(line, terminal.call(line)) for line in re.findall(r"(?m)^\$ (.*)", block["log"])])
        logs = ("".join(f"$ {command}\n{output()}" for command, output in block) for block in outputs)
        return with_steady_backup_names(
            re.sub(r"(?s)```console\n.*?```", lambda _: f"```console\n{next(logs)}```", guide)
        )


def with_steady_backup_names(text):
    """Gives each backup a fixed name of its own, a minute after the one before."""
    names = list(dict.fromkeys(BACKUP_NAME.findall(text)))
    return BACKUP_NAME.sub(lambda name: f"20260105T10{names.index(name[0]):02}00Z", text)


def test_the_guide_shows_what_its_commands_print(tmp_path, monkeypatch):
    """With REWRITE_GUIDE=1, the new output is written into the guide, and the test still fails if it differs."""
    guide = GUIDE.read_text(encoding="utf-8")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    with ControlPlane() as plane:  # It is not the shared one, since `scan -A` would find the other tests' objects.
        monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))
        monkeypatch.setenv("PATH", str(plane.bin), prepend=os.pathsep)
        monkeypatch.setenv("COLUMNS", "110")
        now = followed(guide, tmp_path)
    if os.environ.get("REWRITE_GUIDE"):
        GUIDE.write_text(now, encoding="utf-8")
    assert now == guide
