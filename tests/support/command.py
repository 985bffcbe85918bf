"""Runs the installed commands as a user would."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))
TIMEOUT = 180


class Result(subprocess.CompletedProcess):
    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def report(self):
        """The document that `-o json` printed."""
        assert self.stdout, f"no report; exit {self.returncode}: {self.stderr}"
        return json.loads(self.stdout)

    @property
    def changes(self):
        """The report's changes, of all objects."""
        return [change for item in self.report["objects"] for change in item["changes"]]


def run(*command, cwd, stdin=None, env=None):
    """Run a command. `env` adds to the environment, and a value of None unsets a variable."""
    merged = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=merged,
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT,
    )
    return Result(done.args, done.returncode, done.stdout, done.stderr)
