"""A background process that ends with its parent, even if the parent is killed."""

import subprocess
import sys

# The parent holds the write end of the keeper's stdin, and the system closes it however the parent ends.
KEEPER = """
import os, subprocess, sys, threading
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
threading.Thread(target=lambda: (os.read(0, 1), child.kill()), daemon=True).start()
os._exit(child.wait() % 256)
"""


class Daemon:
    def __init__(self, command, folder):
        self.name = command[0].name
        self._log = folder / f"{self.name}.log"
        with self._log.open("ab") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", KEEPER, *map(str, command)],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def running(self):
        return self._keeper.poll() is None

    def log_tail(self):
        return f"--- {self.name}\n{self._log.read_text(errors='replace')[-2000:]}"

    def stop(self):
        self._keeper.stdin.close()
        self._keeper.wait()
