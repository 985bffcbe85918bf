import json

import pytest

from tests.watch.running import Watch


@pytest.fixture
def start(tmp_path, tmp_path_factory):
    """Starts kubedrift with these arguments, and ends it after the test."""
    started = []

    def call(*arguments, cwd=tmp_path, **options):
        started.append(Watch(arguments, cwd, tmp_path_factory.mktemp("log") / "stderr", **options))
        return started[-1]

    yield call
    for running in started:
        running.close()


@pytest.fixture
def watch(start):
    """Starts a watcher that prints JSON and logs its requests, and waits for its first full check."""

    def call(*arguments, **options):
        running = start("watch", "-o", "json", "-v", "6", *arguments, **options)
        running.event("ready")
        return running

    return call


@pytest.fixture
def edit(kubectl):
    """Changes a ConfigMap by hand."""
    return lambda name, value, *flags: kubectl(
        "patch", "configmap", name, "-p", json.dumps({"data": {"k": value}}), *flags
    )
