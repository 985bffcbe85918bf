"""Builds a folder of an untrusted repository with kustomize, after a controller's edits to its kustomization."""

import os
import re
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kustomize import KUSTOMIZATION_FILES
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object
from kubedrift.sources.gitops.kustomize_inputs import Build, Inputs
from kubedrift.sources.gitops.kustomize_remotes import Remotes
from kubedrift.sources.gitops.processes import run_limited
from kubedrift.sources.kustomize import find_builder
from kubedrift.sources.manifest_set import Entries, SourceContext
from kubedrift.sources.programs import redact_error
from kubedrift.yamlio.writer import dump

__all__ = ["KUSTOMIZATION_FILES", "Build", "Built", "Kustomize"]

_SECONDS = 180
_RUNNING = threading.BoundedSemaphore(os.cpu_count() or 1)


class Built(NamedTuple):
    entries: Entries  # Each manifest's `locate` points at the file that a person would edit.
    texts: Mapping[Manifest, str]  # Each manifest as kustomize printed it, without what was added to find its file.


class _Refused(KubedriftError):
    """kustomize failed. The message is its own, and may quote secret values."""


class Kustomize:
    """Safe to call from many threads. Each build removes its temporary files as it ends."""

    def __init__(self, context: SourceContext) -> None:
        self._show_secrets = context.options.show_secrets
        self._remotes = Remotes(context)
        self._parsed = Once()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parsed = Once()

    def build(self, build: Build) -> Built:
        with _private_folder() as folder:
            inputs = Inputs(build, folder, self._remotes, self._parsed)
            inputs.write_top(with_origins=False)
            try:
                output = _run(inputs.top.copy, inputs.has_charts)
            except _Refused as error:
                raise KubedriftError(redact_error(str(error), (), lambda _: False)) from None
        entries: Entries = []
        texts = {}
        for text in re.split(r"(?m)^---\n", output):
            for entry in parse(text, build.tree.shown(build.folder)):
                entries.append(entry)
                if isinstance(entry, Manifest):
                    texts[entry] = text
        return Built(entries, texts)

    def post_render(self, text: str, kustomization: Object, public: Collection[str] = ()) -> str:
        """Returns the objects of `text` after a kustomization's inline `patches` and `images`."""
        with _private_folder() as folder:
            (folder / "rendered.yaml").write_bytes(text.encode())
            content = {key: kustomization[key] for key in ("patches", "images") if kustomization.get(key)}
            (folder / KUSTOMIZATION_FILES[0]).write_bytes(dump({"resources": ["rendered.yaml"], **content}).encode())
            try:
                return _run(folder, False)
            except _Refused as error:
                raise KubedriftError(redact_error(str(error), public, lambda _: False)) from None


@contextmanager
def _private_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="kubedrift-") as folder:
            yield Path(folder).resolve()
    except OSError as error:
        raise KubedriftError(f"the input of kustomize cannot be copied: {error.strerror}") from None


def _run(folder: Path, has_charts: bool) -> str:
    name, start = find_builder("building a kustomization")
    command = [*start, *(["--enable-helm"] if has_charts else []), str(folder)]
    with _RUNNING:
        done = run_limited(name, command, _SECONDS, {**os.environ, "GIT_ALLOW_PROTOCOL": "none"})
    if done.returncode:
        raise _Refused(done.stderr.decode(errors="replace"))
    return done.stdout.decode()
