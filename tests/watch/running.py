"""A running `kubedrift watch`, as its user sees it. Every wait is for a condition, with a generous limit."""

import json
import os
import queue
import re
import subprocess
import threading
import time

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from tests.support.command import SCRIPTS
from tests.support.waiting import PATIENCE


def config_map(name, value, namespace=None, **metadata):
    place = {"namespace": namespace} if namespace else {}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, **place, **metadata},
        "data": {"k": value},
    }


def documents(*bodies):
    return "".join(f"---\n{json.dumps(body)}\n" for body in bodies)


def token_kubeconfig(plane, token_file, namespace):
    """As in a pod, the token is in a file that is rotated."""
    path = plane.kubeconfig_for("viewer", namespace)
    config = json.loads(path.read_text())
    config["users"][0]["user"] = {"tokenFile": str(token_file)}
    path.write_text(json.dumps(config))
    return path


class Watch:
    def __init__(self, arguments, cwd, log, env=None, stdin=""):
        self.lines, self._unread, self._log = [], queue.Queue(), log
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [SCRIPTS / "kubedrift", *map(str, arguments), "--listen=127.0.0.1:0"],
                cwd=cwd,
                env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                encoding="utf-8",
            )
        with self.process.stdin as pipe:
            pipe.write(stdin)
        threading.Thread(target=self._read, daemon=True).start()
        self.url = re.search(r"(http://\S+)/metrics", self.line("serving"))[1]

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.append(line)
                self._unread.put(line)
        self._unread.put(None)

    def close(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    def line(self, *texts):
        """The next line that holds all the texts."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                line = self._unread.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                line = None
            assert line, f"no line with {texts}:\n{''.join(self.lines[-20:])}{self.log[-2000:]}"
            if all(text in line for text in texts):
                return line

    def event(self, kind, name=None):
        return json.loads(self.line(f'"type": "{kind}"', *([f'"name": "{name}"'] if name else [])))

    def events(self, kind):
        return [event for event in map(json.loads, list(self.lines)) if event["type"] == kind]

    def get(self, route):
        return urllib3.request("GET", self.url + route, retries=False, timeout=PATIENCE)

    def metrics(self):
        families = text_string_to_metric_families(self.get("/metrics").data.decode())
        samples = (sample for family in families for sample in family.samples)
        return {":".join([s.name.removeprefix("kubedrift_"), *s.labels.values()]): s.value for s in samples}

    def assert_blind(self):
        metrics = self.metrics()
        assert (metrics["cluster_visible"], metrics["objects:unchanged"]) == (0, 0)
        assert metrics["objects:error"] > 0
        assert (self.get("/healthz").status, self.get("/livez").status) == (503, 200)
