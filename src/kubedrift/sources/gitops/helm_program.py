"""Runs `helm` on untrusted input: with no cluster, no plugins and a limit on its time."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.processes import run_limited
from kubedrift.sources.helm_chart import helm_environment
from kubedrift.sources.programs import output_of, without_credentials

RENDER_SECONDS = 60
DOWNLOAD_SECONDS = 180
_MAX_REASON_LENGTH = 300


class Helm:
    """Safe to call from many threads. It makes no folder and starts no process until it is used."""

    def __init__(self, *, show_secrets: bool) -> None:
        self._show_secrets, self._once = show_secrets, Once()
        self._scratch: TemporaryDirectory[str] | None = None

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def new_folder(self) -> Path:
        """Returns an empty, private folder, which lasts until `close`."""
        self._scratch = self._once.get("scratch", lambda: TemporaryDirectory(prefix="kubedrift-"))
        return Path(mkdtemp(dir=self._scratch.name))

    def run(
        self,
        arguments: Sequence[str],
        *,
        public: Collection[str] = (),
        is_fixed_text: Callable[[str], bool] = lambda _: False,
        time_zone: str | None = None,
    ) -> str:
        """Returns what helm prints. Its error is redacted as `programs.render` describes."""
        done = self._start(arguments, RENDER_SECONDS, time_zone)
        output = output_of("helm", done, self._show_secrets, public, is_fixed_text, _without_advice)
        return output.decode(errors="replace")

    def download(self, arguments: Sequence[str]) -> str:
        """Returns all that helm prints. No values are passed to such a command, so its error loses only logins."""
        done = self._start(arguments, DOWNLOAD_SECONDS, None)
        printed = b"\n".join((done.stdout, done.stderr)).decode(errors="replace")
        if done.returncode == 0:
            return printed
        # `helm repo update` prints the cause on a line of its own, and its error then names only the repository.
        found = re.search(r"(?m)chart repository \(.*\):\n\t(.*)|^Error: (.*)", printed)
        reason = (found[1] or found[2]) if found else f"helm failed with exit status {done.returncode}"
        reason = reason.replace(" in source index. (try 'helm repo update')", "")
        reason = re.sub(r'^(?:failed to perform "\w+" on source: )?(?:Get|Head) "[^"]*": ', "", reason)
        raise KubedriftError(without_credentials(reason)[:_MAX_REASON_LENGTH])

    def _start(
        self, arguments: Sequence[str], seconds: int, time_zone: str | None
    ) -> subprocess.CompletedProcess[bytes]:
        if (helm := shutil.which("helm")) is None:
            raise KubedriftError("a chart needs helm, which is not on PATH")
        if any("\0" in argument for argument in arguments):
            raise KubedriftError("an argument for helm has a null character in it")
        empty = self._once.get("empty", self.new_folder)
        # An index can give a chart a URL of any scheme, for which helm would start a plugin.
        variables = {"KUBECONFIG": os.devnull, "HELM_PLUGINS": str(empty), **({"TZ": time_zone} if time_zone else {})}
        return run_limited("helm", [helm, *arguments], seconds, helm_environment() | variables)


def _without_advice(stderr: str) -> str:
    return stderr.partition("\nUse --debug flag")[0].strip()
