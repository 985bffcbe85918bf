"""Reads the file or folder that `--argocd` names."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.fields.values import canonical
from kubedrift.knowledge.argocd import CONFIGURATION_MARKS, OWN_KINDS, SKIP_FILE
from kubedrift.knowledge.marks import first_mark
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Source, kind_of
from kubedrift.sources.argocd.builder import Builder, has_chart, has_kustomization
from kubedrift.sources.argocd.directory import MANIFEST_SUFFIXES
from kubedrift.sources.argocd.settings import Settings, is_settings
from kubedrift.sources.gitops.kustomize import Build
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.manifest_set import Entries

_OWN_KIND = re.compile(rb"""\bkind["']?\s*:\s*["']?(Application|ApplicationSet|AppProject)\b""")


class Given(NamedTuple):
    entries: Entries
    # A folder may also hold what Applications deploy, whose namespace and cluster only those Applications tell.
    others: list[Manifest]


def read_given(path: str, builder: Builder) -> Given:
    """Takes all of a file or a kustomization. Of any other folder, it takes only Argo CD's own objects."""
    tree, start = builder.repositories.work_tree, Path(os.path.realpath(path))
    if not start.is_dir():
        return Given(list(parse(tree.read(start), tree.shown(start))), [])
    if has_kustomization(start):
        return Given(_built(tree, start, builder), [])
    if has_chart(start):
        raise KubedriftError(f"{tree.shown(start)} is a Helm chart; name the file of the Application that deploys it")
    given = Given([], [])
    for entry in _nested(tree, start, builder):
        if isinstance(entry, Manifest) and not _is_own(entry):
            given.others.append(entry)
        else:
            given.entries.append(entry)
    return given


def joined(parts: Iterable[Given]) -> Given:
    """Joins what several paths hold. What an earlier path has given is not taken again."""

    def key(entry: Manifest | Failure) -> object:
        return canonical(entry.body) if isinstance(entry, Manifest) else (entry.source, entry.message)

    whole = Given([], [])
    for part in parts:
        seen, seen_others = set(map(key, whole.entries)), set(map(key, whole.others))
        whole.entries.extend(entry for entry in part.entries if key(entry) not in seen)
        whole.others.extend(entry for entry in part.others if key(entry) not in seen_others)
    return whole


def _is_own(manifest: Manifest) -> bool:
    body = manifest.body
    is_configuration = body["kind"] in ("ConfigMap", "Secret") and first_mark(body, CONFIGURATION_MARKS)
    return bool(kind_of(body) in OWN_KINDS or is_settings(body) or is_configuration)


def _built(tree: Tree, folder: Path, builder: Builder) -> Entries:
    return builder.kustomized(Build(tree, folder, lambda original: original or {}), Settings("", None))


def _nested(tree: Tree, start: Path, builder: Builder) -> Iterator[Manifest | Failure]:
    """Yields the objects of a folder and all below it. A kustomization with Argo CD's kinds is built; no chart is."""
    built = set()
    for path in tree.files(start, recursive=True):
        folders = [start / parent for parent in reversed(path.relative_to(start).parents)]
        if not path.name.endswith(MANIFEST_SUFFIXES) or any(map(has_chart, folders)):
            continue
        if SKIP_FILE in (data := tree.read(path)):
            continue
        names_own_kind = b"argoproj.io/" in data and _OWN_KIND.search(data)
        if not (unit := next(filter(has_kustomization, folders), None)):
            # Values and other YAML may lie here too, so a fault counts only in a file that is meant for Argo CD.
            yield from (item for item in parse(data, tree.shown(path)) if names_own_kind or isinstance(item, Manifest))
        elif names_own_kind and unit not in built:
            built.add(unit)
            try:
                yield from _built(tree, unit, builder)
            except KubedriftError as error:
                yield Failure(Source(tree.shown(unit)), str(error))
