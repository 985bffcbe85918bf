"""The source for `--helmfile`: each release as the user's own helmfile renders it, against the same cluster."""

import json
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.endpoint import resolve
from kubedrift.concurrency import Once, parallel_map
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import HELMFILE_ERROR
from kubedrift.manifests.helm_storage import find_release
from kubedrift.objects import Object, dig
from kubedrift.sources.helm_chart import helm_environment, kubeconfig_for, server_template_flags, split_template
from kubedrift.sources.helm_crds import CrdFile
from kubedrift.sources.helm_release import Release
from kubedrift.sources.helm_revision import in_revision
from kubedrift.sources.manifest_set import LocalPath, ManifestSet, SourceContext, attempt
from kubedrift.sources.programs import render
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents

_SELECTOR, _ENVIRONMENT = "--selector=", "--environment="
_FOLDER_OF_A_RELEASE = "{{ .OutputDir }}/{{ .Release.Namespace }}_{{ .Release.Name }}"
_ONE_AT_A_TIME = threading.Lock()  # Helmfile's commands update repositories and charts' dependencies on disk.


class Helmfile(NamedTuple):
    path: str
    flags: Sequence[str] = ()  # Each is one word, as in `--environment=prod`.
    skip_crds: bool = False

    @property
    def name(self) -> str:
        return f"helmfile {self.path}"

    def load(self, context: SourceContext) -> Iterator[ManifestSet]:
        """Yields a set for each release that is enabled, is to be installed, and is meant for this cluster."""
        connection = context.cluster.connection
        if connection is None and not context.options.offline:
            raise KubedriftError("--helmfile needs a cluster; with --live, pipe `helmfile template` to -f -")
        if self.path == "-":
            raise KubedriftError("--helmfile takes a file or a folder, and not standard input")
        read = (
            self._replace(path=context.local(self.path), flags=in_revision(self.flags, context))
            if context.revision
            else self
        )
        if context.revision and not Path(read.path).exists():
            return  # The change adds it.
        if connection is None:  # An empty kubeconfig keeps helm from reaching any cluster.
            yield from _Run(self, _Program(read, Connection(kubeconfig=os.devnull), context), context).sets(None)
            return
        with kubeconfig_for(connection) as where:
            yield from _Run(self, _Program(read, where, context), context).sets(resolve(connection).context)

    def local_paths(self) -> list[LocalPath]:
        return [LocalPath(str(Path(self.path).parent), recursive=True)]


class _Listed(NamedTuple):
    """A release, as the helmfile describes it."""

    name: str
    namespace: str  # It is empty if the helmfile names none.
    kube_context: str
    helm: str  # The program that renders it.
    is_installed: bool


class _Program:
    """Runs helmfile's commands."""

    def __init__(self, source: Helmfile, where: Connection, context: SourceContext) -> None:
        program = shutil.which("helmfile")
        if program is None:
            raise KubedriftError("--helmfile needs helmfile, which is not on PATH")
        self._source, self._show_secrets = source, context.options.show_secrets
        others = [flag for flag in source.flags if not flag.startswith(_SELECTOR)]
        self._command = [program, f"--file={source.path}", "--no-color", *others]
        self._selectors = [flag for flag in source.flags if flag.startswith(_SELECTOR)]
        # These go to helm as variables. As helmfile's flags they would override what each release says.
        self._environment = helm_environment() | {"HELM_NAMESPACE": context.cluster.default_namespace}
        if where.context:
            self._environment["HELM_KUBECONTEXT"] = where.context
        # Helmfile changes its working folder, so relative paths would break.
        files = [where.kubeconfig] if where.kubeconfig else os.environ.get("KUBECONFIG", "").split(os.pathsep)
        if any(files):
            self._environment["KUBECONFIG"] = os.pathsep.join(str(Path(file).absolute()) for file in files if file)

    def _run(self, verb: str, *flags: str, time_zone: str | None = None) -> bytes:
        with _ONE_AT_A_TIME:
            return render(
                f"helmfile {verb}",
                [*self._command, verb, *flags],
                show_secrets=self._show_secrets,
                public=[self._source.path],
                environment=self._environment | ({"TZ": time_zone} if time_zone else {}),
                own_error=_error_in,
            )

    def releases(self) -> list[_Listed]:
        """Returns the enabled releases. Only `list` evaluates conditions, and only `build` gives contexts."""
        try:
            listed = json.loads(self._run("list", "--skip-charts", "--output=json", *self._selectors))
            enabled = {(item["name"], item["namespace"]) for item in listed or () if item["enabled"]}
        except (ValueError, KeyError, TypeError):
            raise KubedriftError("helmfile list succeeded, but printed no list of releases") from None
        given = [flag.removeprefix(_ENVIRONMENT) for flag in self._command if flag.startswith(_ENVIRONMENT)]
        environment = given[-1] if given else os.environ.get("HELMFILE_ENVIRONMENT") or "default"
        releases: list[_Listed] = []
        for document in read_documents(self._run("build", *self._selectors), "<helmfile build>"):
            if isinstance(document, ReadError):
                raise KubedriftError(f"{document.source}: {document.reason}")
            releases += _releases_of(document.value, environment)
        if lost := enabled - {item[:2] for item in releases}:
            raise KubedriftError(f"helmfile lists the release {min(lost)[0]}, but its `build` does not describe it")
        return [item for item in releases if item[:2] in enabled]

    def template(self, releases: Sequence[_Listed], flags: Sequence[str], time_zone: str | None) -> dict[_Listed, str]:
        """Returns the text that `helm template` with `flags` gives for each release."""
        own = [f"name={item.name}" + (f",namespace={item.namespace}" if item.namespace else "") for item in releases]
        selectors = map("".join, product([f"{flag}," for flag in self._selectors] or [_SELECTOR], own))
        # Only a folder for each release keeps them apart. The folder is private, since the files hold Secrets.
        with TemporaryDirectory(prefix="kubedrift-") as folder:
            where = f"--output-dir={folder}", f"--output-dir-template={_FOLDER_OF_A_RELEASE}"
            passed_on = f"--args={' '.join(flags)}"
            self._run("template", "--include-crds", passed_on, *where, *selectors, time_zone=time_zone)
            return {item: _text_in(Path(folder, f"{item.namespace}_{item.name}")) for item in releases}


def _releases_of(state: object, environment: str) -> Iterator[_Listed]:
    default = dig(state, "environments", environment, "kubeContext") or dig(state, "helmDefaults", "kubeContext")
    for release in dig(state, "releases") or ():
        name, namespace, context = (str(dig(release, key) or "") for key in ("name", "namespace", "kubeContext"))
        helm = str(dig(state, "helmBinary") or "helm")
        yield _Listed(name, namespace, context or str(default or ""), helm, dig(release, "installed") is not False)


def _text_in(folder: Path) -> str:
    files = sorted(path for path in folder.glob("**/*") if path.is_file())
    return "\n---\n".join(path.read_text("utf-8", errors="replace") for path in files)


def _error_in(stderr: str) -> str:
    """Returns helm's own error, or else helmfile's, without the logs, commands and hooks' output around it."""
    if found := re.search(r"(?ms)^STDERR:\n.*?^ *(Error: .*?)(?=^COMBINED OUTPUT:|\Z)", stderr):
        lines = (line.strip() for line in found[1].splitlines())
        return "\n".join(line for line in lines if line and not line.startswith("Use --debug flag"))
    own = re.search(HELMFILE_ERROR, stderr)
    return f"error: {stderr[own.start() :]}" if own else f"error: its error is not recognised\n{stderr}"


class _Run:
    """Loads the releases of one helmfile. All that can be are rendered by one command."""

    def __init__(self, source: Helmfile, program: _Program, context: SourceContext) -> None:
        self._source, self._program, self._context = source, program, context
        self._releases: dict[_Listed, Release] = {}
        self._once = Once()

    def sets(self, kube_context: str | None) -> list[ManifestSet]:
        """Offline there is no `kube_context`, and the releases of every context count."""
        listed = self._program.releases()
        elsewhere = [
            item for item in listed if kube_context is not None and item.kube_context not in ("", kube_context)
        ]
        notes = [f"skipped {self._title(item)}, whose kubeContext is {item.kube_context}" for item in elsewhere]
        sets: list[ManifestSet] = []
        here = [item for item in listed if item not in elsewhere]
        for found in parallel_map(partial(self._look_up, listed), here, self._context.options.concurrency):
            sets += found
        notes += [
            f"{self._title(item)} is installed, though the helmfile says `installed: false`"
            for item, release in self._releases.items()
            if release.is_installed and not item.is_installed
        ]
        self._releases = {item: self._releases[item] for item in here if item in self._releases and item.is_installed}
        for found in parallel_map(self._load, self._releases, self._context.options.concurrency):
            sets += found
        if not sets:
            raise KubedriftError("; ".join([f"{self._source.name} has no release to install in this cluster", *notes]))
        return [sets[0]._replace(source_notes=tuple(notes)), *sets[1:]]

    def _title(self, item: _Listed) -> str:
        return f"helmfile release {item.namespace or self._context.cluster.default_namespace}/{item.name}"

    def _look_up(self, listed: list[_Listed], item: _Listed) -> list[ManifestSet]:
        """Reads what Helm has stored for a release. Returns a failed set if that fails, and else nothing."""

        def look_up() -> list[ManifestSet]:
            if item.is_installed and sum(other[:2] == item[:2] and other.is_installed for other in listed) > 1:
                raise KubedriftError(f"{self._title(item)} is defined twice; choose one with --helmfile-selector")
            context, skip_crds = self._context, self._source.skip_crds
            namespace = item.namespace or context.cluster.default_namespace
            stored = find_release(context.cluster, namespace, item.name)
            title = self._title(item)
            self._releases[item] = Release(namespace, item.name, stored, context, skip_crds=skip_crds, title=title)
            return []

        return attempt(self._title(item), look_up)

    def _load(self, item: _Listed) -> list[ManifestSet]:
        return attempt(self._title(item), lambda: [self._releases[item].upgraded(_Chart(self, item))])

    def text_of(self, item: _Listed, rendering: int, time_zone: str | None) -> str:
        """Renders a release together with its like. If that fails, rendering it alone shows whether it is the cause."""
        key = self._way_to_render(item)
        flags: list[str] = []
        if not self._context.options.offline:
            flags = self._once.get(key, lambda: server_template_flags(item.helm, is_upgrade=key[1]))
        group = [other for other in self._releases if self._way_to_render(other) == key]
        if len(group) > 1:
            with suppress(KubedriftError):
                template = partial(self._program.template, group, flags, time_zone)
                return self._once.get((key, rendering, time_zone), template)[item]
        return self._program.template([item], flags, time_zone)[item]

    def _way_to_render(self, item: _Listed) -> tuple[str, bool]:
        return item.helm, self._releases[item].is_installed

    def offline_text_of(self, item: _Listed) -> str:
        return self._program.template([item], (), None)[item]


class _Chart:
    """Renders one release of a helmfile, in the way that `Release.upgraded` expects."""

    def __init__(self, run: _Run, item: _Listed) -> None:
        self._run, self._item, self._renderings = run, item, count()
        self._crd_files: list[CrdFile] = []

    def render(self, time_zone: str | None) -> Object:
        release, self._crd_files = split_template(self._run.text_of(self._item, next(self._renderings), time_zone))
        return release

    def crd_files(self, release: Object) -> list[CrdFile]:
        return self._crd_files

    def crd_files_without_cluster(self) -> list[CrdFile]:
        return split_template(self._run.offline_text_of(self._item))[1]
