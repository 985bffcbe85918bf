"""Finds the files of a Flux source: those of a Git repository or a checkout, or a copy that is made of several."""

import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import NamedTuple

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.flux import ARTIFACT_GENERATOR, SOURCE_GROUP
from kubedrift.objects import Object, dig, id_of
from kubedrift.sources.flux.source_ignore import SourceIgnore
from kubedrift.sources.flux.specs import spec_of
from kubedrift.sources.gitops.git_files import GitFiles
from kubedrift.sources.gitops.repositories import GitRef, Repositories
from kubedrift.sources.gitops.tree import Tree

_DEEPEST_INCLUDE = 10
FindSource = Callable[[str, str, str], Object]


class Artifact(NamedTuple):
    """The files that a source offers. For the same source, Artifacts gives an equal value each time."""

    tree: Tree
    is_excluded: Callable[[Path], bool] = lambda _: False
    in_git: GitFiles | None = None  # Set for a GitRepository that is read in place.

    def files(self, path: Path) -> Iterator[Path]:
        """Yields the file at `path`, or all those below it."""
        found = self.tree.files(path, recursive=True) if path.is_dir() else [path] if path.is_file() else []
        if self.in_git and path.is_dir():
            found = filterfalse(partial(self.in_git.ignores, self.tree, path), found)
        return filterfalse(self.is_excluded, found)


class _Copy(NamedTuple):
    artifact: Artifact
    source: str
    target: str
    excluded: tuple[str, ...] = ()


class _CopiedTree(Tree):
    """Names and reads each file as the one that it was copied from, since source lines outlast the copy."""

    originals: Mapping[Path, tuple[Tree, Path]]

    def shown(self, path: Path) -> str:
        tree, original = self._original(path)
        return tree.shown(original)

    def read(self, path: Path) -> bytes:
        tree, original = self._original(path)
        return tree.read(original)

    def _original(self, path: Path) -> tuple[Tree, Path]:
        return self.originals.get(self.root / path) or (Tree(*self), path)


class Artifacts:
    """Safe to call from many threads. Copies are made below `scratch`."""

    def __init__(self, repositories: Repositories, scratch: Path) -> None:
        self._repositories, self._scratch, self._once = repositories, scratch, Once()

    def of(self, source: Object, find: FindSource, depth: int = 0) -> Artifact:
        """Returns a source's files. A GitRepository with an empty URL stands for the work tree."""
        object_id, spec = id_of(source), spec_of(source)
        if depth > _DEEPEST_INCLUDE:
            raise KubedriftError(f"{object_id} is part of a cycle of sources that include each other")

        def other(kind: str, reference: Object) -> Artifact:
            namespace = reference.get("namespace") or object_id.namespace
            return self.of(find(kind, namespace, reference["name"]), find, depth=depth + 1)

        if (name := _generator_of(spec)) and not self._repositories.checked_out(_address(source, spec)):
            generator = find(ARTIFACT_GENERATOR[1], object_id.namespace, name)
            return self._copy(str(object_id), list(_generated(generator, object_id.name, other)))
        tree, sparse = self._tree(source, spec), tuple(spec.get("sparseCheckout", ()))
        in_git = self._repositories.files(tree) if object_id.kind == "GitRepository" else None
        if in_git:
            # Unless the source asks for submodules, Flux finds their folders empty too.
            empty = () if spec.get("recurseSubmodules") else (f"{name}/" for name in in_git.submodules)
            tree = tree._replace(absent=in_git.absent.difference(empty))
        whole = self._filtered(tree, spec.get("ignore", ""), sparse)._replace(in_git=in_git)
        copies = [
            _Copy(other("GitRepository", item["repository"]), item.get("fromPath", ""), _target_of(item))
            for item in (spec.get("include", ()) if object_id.kind == "GitRepository" else ())
        ]
        if not copies:
            return whole
        # Flux applies the repository's ignore rules after it has copied the others into it.
        everything = self._filtered(tree, "!*", sparse)._replace(in_git=in_git)
        copied = self._copy(str(object_id), [_Copy(everything, "", ""), *copies])
        return self._filtered(copied.tree, spec.get("ignore", ""), ())

    def has_files_of(self, source: Object) -> bool:
        spec, kind, repositories = spec_of(source), source["kind"], self._repositories
        if kind == "GitRepository":
            return not spec["url"] or repositories.is_local(spec["url"])
        is_generated = _generator_of(spec) is not None
        return is_generated or (kind != "HelmRepository" and bool(repositories.checked_out(_address(source, spec))))

    def _tree(self, source: Object, spec: Object) -> Tree:
        if source["kind"] == "GitRepository":
            ref = {key: value for key, value in spec.get("ref", {}).items() if key in GitRef._fields}
            return self._repositories.git(spec["url"], GitRef(**ref)) if spec["url"] else self._repositories.work_tree
        if tree := self._repositories.checked_out(address := _address(source, spec)):
            return tree
        raise KubedriftError(
            f"the files of {id_of(source)} are not in Git; unpack them into a folder, and give --checkout {address}=DIR"
        )

    def _filtered(self, tree: Tree, patterns: str, sparse: tuple[str, ...]) -> Artifact:
        def make() -> Artifact:
            ignore, kept = SourceIgnore(tree, patterns), [tree.root / _relative(folder) for folder in sparse]

            def is_excluded(path: Path) -> bool:
                is_kept = not kept or any(path.is_relative_to(folder) or folder.is_relative_to(path) for folder in kept)
                return not is_kept or ignore.excludes(path)

            return Artifact(tree, is_excluded)

        return self._once.get((tree, patterns, sparse), make)

    def _copy(self, name: str, copies: Sequence[_Copy]) -> Artifact:
        def make() -> Artifact:
            tree = _CopiedTree(Path(mkdtemp(dir=self._scratch)).resolve(), name)
            tree.originals = originals = {}
            for artifact, source, target, excluded in copies:
                start = artifact.tree.path(_relative(source))
                if not start.exists():
                    raise KubedriftError(f"{name} copies {artifact.tree.shown(start)}, which does not exist")
                for file in artifact.files(start):
                    inside = file.relative_to(start)
                    is_left_out = _is_excluded(excluded, inside, file.relative_to(artifact.tree.root))
                    if is_left_out or _is_stray_link(artifact.tree, file):
                        continue
                    content, copy = artifact.tree.read(file), tree.path(_relative(target), inside)
                    try:
                        copy.parent.mkdir(parents=True, exist_ok=True)
                        copy.write_bytes(content)
                    except OSError as error:
                        raise KubedriftError(f"{tree.shown(copy)} cannot be written: {error.strerror}") from None
                    originals[copy] = artifact.tree, file
            return Artifact(tree)

        return self._once.get((name, *copies), make)


def _is_stray_link(tree: Tree, file: Path) -> bool:
    """Tells whether a link leads to no file of the tree, as those in a virtual environment do. Flux leaves it out."""
    try:
        return file.is_symlink() and not tree.path(file).is_file()
    except KubedriftError:
        return True


def _address(source: Object, spec: Object) -> str:
    """Returns the name by which --checkout knows a source that is not in Git."""
    if source["kind"] == "Bucket":
        return f"{spec['endpoint']}/{spec['bucketName']}"
    return str(spec.get("url") or "{kind}/{namespace}/{name}".format(**id_of(source)._asdict()))


def _generator_of(spec: Object) -> str | None:
    """Returns the name of the ArtifactGenerator that makes an ExternalArtifact."""
    return str(dig(spec, "sourceRef", "name")) if dig(spec, "sourceRef", "kind") == ARTIFACT_GENERATOR[1] else None


def generated_artifacts(generator: Object) -> Iterator[Object]:
    """Yields the ExternalArtifacts that an ArtifactGenerator makes, with only the fields that are read here."""
    own, listed = id_of(generator), dig(generator, "spec", "artifacts")
    for name in (dig(item, "name") for item in listed) if isinstance(listed, list) else ():
        yield {
            "apiVersion": f"{SOURCE_GROUP}/v1",
            "kind": "ExternalArtifact",
            "metadata": {"namespace": own.namespace, "name": str(name)},
            "spec": {"sourceRef": {"kind": own.kind, "name": own.name}},
        }


def _relative(path: str) -> str:
    return path.lstrip("/")


def _target_of(include: Object) -> str:
    return str(include.get("toPath") or include["repository"]["name"])


def _generated(generator: Object, name: str, other: Callable[[str, Object], Artifact]) -> Iterator[_Copy]:
    """Yields the copies by which an ArtifactGenerator makes the artifact of this name."""
    spec = spec_of(generator)
    sources = {f"@{item['alias']}": item for item in spec["sources"]}
    checkout = f"--checkout ExternalArtifact/{id_of(generator).namespace}/{name}=DIR"
    if not (made := next((item for item in spec["artifacts"] if item["name"] == name), None)):
        raise KubedriftError(f"{id_of(generator)} lists no artifact {name}; if it makes one, give {checkout}")
    for step in made["copy"]:
        (alias, _, pattern), (start, _, target) = step["from"].partition("/"), step["to"].partition("/")
        if alias not in sources or start != "@artifact":
            raise KubedriftError(f"{id_of(generator)} must copy from @ALIAS/ of one of its sources, and to @artifact/")
        if step.get("strategy", "Overwrite") != "Overwrite":
            raise KubedriftError(f"the strategy {step['strategy']} of {id_of(generator)} is not built; give {checkout}")
        artifact, excluded = other(sources[alias]["kind"], sources[alias]), tuple(step.get("exclude", ()))
        for source, below in _matches(artifact, pattern, into_folder=step["to"].endswith("/")):
            yield _Copy(artifact, source, posixpath.join(target, below), excluded)


def _matches(artifact: Artifact, pattern: str, *, into_folder: bool) -> list[tuple[str, str]]:
    """Returns each path that a generator's `from` names, with where it goes below `to`."""
    if set("*?[]").isdisjoint(folder := pattern.removesuffix("**")) and folder != pattern and folder[-1:] in ("", "/"):
        return [(folder, "")]
    if set("*?[]").isdisjoint(pattern):
        keeps_name = into_folder or artifact.tree.path(_relative(pattern)).is_dir()
        return [(pattern, PurePosixPath(pattern).name if keeps_name else "")]
    steps, root = pattern.split("/"), artifact.tree.root
    files = (file.relative_to(root).parts for file in artifact.files(root))
    found = {"/".join(p[: len(steps)]) for p in files if len(p) >= len(steps) and all(map(fnmatchcase, p, steps))}
    if not found:
        raise KubedriftError(f"no file matches {pattern}, which an ArtifactGenerator copies")
    return [(path, path) for path in sorted(found)]


def _is_excluded(patterns: Sequence[str], *forms: Path) -> bool:
    """Tells whether a pattern of a generator's `exclude` matches a file or one of its folders."""
    paths = [path.parts for form in forms for path in (form, *form.parents) if path.parts] if patterns else []
    return any(
        _fits(pattern.split("/"), parts if "/" in pattern else parts[-1:]) for pattern in patterns for parts in paths
    )


def _fits(steps: Sequence[str], parts: Sequence[str]) -> bool:
    reached = {0}  # These are the numbers of parts that the steps so far can match.
    for step in steps:
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1)) if reached else reached
        else:
            reached = {count + 1 for count in reached if count < len(parts) and fnmatchcase(parts[count], step)}
    return len(parts) in reached
