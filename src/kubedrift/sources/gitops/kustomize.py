"""Builds a folder of an untrusted repository with kustomize, after a controller's edits to its kustomization."""

import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.kustomize import FILE_IN_ERROR, KUSTOMIZATION_FILES
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, Source
from kubedrift.sources.gitops.kustomize_errors import explain, explain_build
from kubedrift.sources.gitops.kustomize_inputs import Inputs
from kubedrift.sources.gitops.kustomize_layers import Build
from kubedrift.sources.gitops.kustomize_lines import Lines
from kubedrift.sources.gitops.kustomize_remotes import Remotes
from kubedrift.sources.gitops.processes import run_limited
from kubedrift.sources.gitops.repositories import Repositories
from kubedrift.sources.kustomize import find_builder
from kubedrift.sources.manifest_set import Entries, SourceContext
from kubedrift.yamlio.writer import dump

__all__ = ["KUSTOMIZATION_FILES", "Build", "Built", "Kustomize", "with_valid_names"]

_NAME_LINE = re.compile(r"(?m)^  name(?:space)?: .*")
_SECONDS = 180
_RUNNING = threading.BoundedSemaphore(os.cpu_count() or 1)
# Before 5.8, kustomize refuses Helm 4 after asking for its version, although its other commands work with both.
_HELM = '#!/bin/sh\nif [ "$1" = version ]; then echo v3.0.0; else exec helm "$@"; fi\n'
# The groups are the annotation up to its path, and that path.
_ORIGIN = re.compile(r"(?m)^(    config\.kubernetes\.io/origin: \|\n      (?:path|configuredIn): )(.*)$")


class Built(NamedTuple):
    entries: Entries  # Each manifest's `locate` points at the file that a person would edit.
    texts: Mapping[Manifest, str]  # Each manifest as kustomize printed it.


class Kustomize:
    """Safe to call from many threads. Leaving the `with` block removes the files of builds that are still running."""

    def __init__(self, context: SourceContext, repositories: Repositories | None = None) -> None:
        """With `repositories`, a remote base may be read from the work tree or from a folder of --checkout."""
        self._show_secrets = context.options.show_secrets
        self._remotes = Remotes(context, repositories)
        self._parsed = Once()
        self._folders: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._folders.copy():
            shutil.rmtree(folder, ignore_errors=True)

    def build(self, build: Build) -> Built:
        with self._private_folder() as folder:
            inputs = Inputs(build, folder, self._remotes, self._parsed)
            done = _run(inputs.top.copy, folder, enable_helm=inputs.has_charts)
        output, stderr = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
        if done.returncode:
            reason = explain_build(stderr, inputs, show_secrets=self._show_secrets)
            raise KubedriftError(f"kustomize failed: {reason.replace(str(folder), '')}")
        shown = build.tree.shown(build.folder)
        lines = Lines(inputs.top, build.owner, self._parsed)
        entries: Entries = []
        texts = {}
        for text in re.split(r"(?m)^---\n", _with_real_origins(output, inputs)):
            for entry in parse(with_valid_names(text), shown):
                if isinstance(entry, Failure):
                    entries.append(Failure(Source(shown), f"in what kustomize built, {entry.message}"))
                else:
                    entries.append(manifest := entry.with_locator(lines.locator(entry.body)))
                    texts[manifest] = text
        return Built(entries, texts)

    def post_render(self, text: str, kustomization: Object, public: Collection[str] = ()) -> str:
        """Returns the objects of `text` after a kustomization's inline `patches` and `images`."""
        content = {key: kustomization[key] for key in ("patches", "images") if kustomization.get(key)}
        if isinstance(patches := content.get("patches"), list):  # A `path` could name a URL.
            content["patches"] = [_inline_only(patch) for patch in patches]
        with self._private_folder() as folder:
            (folder / "rendered.yaml").write_bytes(text.encode())
            (folder / KUSTOMIZATION_FILES[0]).write_bytes(dump({"resources": ["rendered.yaml"], **content}).encode())
            done = _run(folder, folder, enable_helm=False)
        if done.returncode:
            stderr = done.stderr.decode(errors="replace").replace(f"{folder}/", "")
            if file := re.search(FILE_IN_ERROR, stderr.strip(), re.DOTALL):
                stderr = file[2]
            raise KubedriftError(f"kustomize failed: {explain(stderr, public, show_secrets=self._show_secrets)}")
        return done.stdout.decode(errors="replace")

    @contextmanager
    def _private_folder(self) -> Iterator[Path]:
        try:
            with tempfile.TemporaryDirectory(prefix="kubedrift-") as folder:
                self._folders.add(folder)
                yield Path(folder).resolve()
            self._folders.discard(folder)
        except OSError as error:
            raise KubedriftError(f"the input of kustomize cannot be copied: {error.strerror}") from None


def _inline_only(patch: object) -> object:
    return (
        {key: patch[key] for key in ("patch", "target", "options") if key in patch}
        if isinstance(patch, dict)
        else patch
    )


def with_valid_names(text: str) -> str:
    """Puts _ for / and % in the variables of an object's name and namespace, as in ${HOST/./-}, so that it parses."""
    if "${" not in text:
        return text
    return re.sub(r"(?m)^metadata:\n(?: .*\n|\n)*", lambda block: _NAME_LINE.sub(_without_slashes, block[0]), text)


def _without_slashes(line: re.Match[str]) -> str:
    return re.sub(r"\$\{.*\}", lambda variables: re.sub("[/%]", "_", variables[0]), line[0])


def _run(folder: Path, temporary: Path, *, enable_helm: bool) -> subprocess.CompletedProcess[bytes]:
    name, start = find_builder("building a kustomization")
    command = [*start, str(folder)]
    if enable_helm:
        if not shutil.which("helm"):
            raise KubedriftError("a kustomization with Helm charts needs helm, which is not on PATH")
        (helm := temporary / "helm").write_text(_HELM)
        helm.chmod(0o700)
        command += ["--enable-helm", f"--helm-command={helm}"]
    # kustomize tries to clone a file that it cannot read, if the name looks like a URL.
    environment = {**os.environ, "GIT_ALLOW_PROTOCOL": "none", "TMPDIR": str(temporary)}
    with _RUNNING:
        return run_limited(name, command, _SECONDS, environment)


def _with_real_origins(output: str, inputs: Inputs) -> str:
    """Makes the annotations of `buildMetadata: [originAnnotations]` name the repository's files, and not the copies."""

    def real(origin: re.Match[str]) -> str:
        source = inputs.files.get(Path(os.path.normpath(inputs.top.copy / origin[2])))
        if source and (remote := source.remote):
            where = f"repo: {remote.repository}\n      " + (f"ref: {remote.ref}\n      " if remote.ref else "")
            if origin[1].endswith("path: "):
                return f"{origin[1]}{remote.path}\n      {where.rstrip()}"
            return origin[1].replace("configuredIn", f"{where}configuredIn") + remote.path
        return origin[1] + os.path.relpath(source.path, inputs.top.folder) if source and source.tree else origin[0]

    return _ORIGIN.sub(real, output) if inputs.top.content.get("buildMetadata") else output
