"""Describes one kustomize build: what a controller asks for, and the kustomizations and files that go into it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object
from kubedrift.sources.gitops.kustomize_remotes import RemoteName
from kubedrift.sources.gitops.tree import Tree
from kubedrift.yamlio.document import Document

Steps = tuple[str | int, ...]


class Build(NamedTuple):
    tree: Tree
    folder: Path
    # This gets the folder's kustomization, or None if it has none, and returns the one to build.
    edit: Callable[[Object | None], Object]
    owner: Manifest | None = None  # The Kustomization or Application that makes the edits, for source lines.
    is_excluded: Callable[[Path], bool] | None = None  # Tells which files the controller's artifact would lack.
    # This is asked for each file of `secretGenerator` and `patches`, and may give other content, such as decrypted.
    replace_input: Callable[[Path], bytes | None] | None = None
    root_only: bool = False  # kustomize's default load restrictions hold, as in Argo CD.
    enable_helm: bool = False


class Input(NamedTuple):
    """A file that a build reads. It is either in a tree, or else a download or inline text."""

    shown: str
    tree: Tree | None = None
    path: Path = Path()
    data: bytes = b""
    remote: RemoteName | None = None  # Set if it is not of the built repository. Its path is the file's.

    def read(self) -> bytes:
        return self.tree.read(self.path) if self.tree else self.data


@dataclass(eq=False)
class Layer:
    """One kustomization of a build."""

    tree: Tree
    folder: Path
    copy: Path  # The folder's place in the copy that kustomize reads.
    document: Document | None  # Its file, if it has one.
    content: Object  # This includes the controller's edits.
    # These have what each field names, by the field's path in `content`.
    bases: dict[Steps, "Layer"] = field(default_factory=dict)
    inputs: dict[Steps, Input] = field(default_factory=dict)
    size: int = 1  # How many kustomizations it builds. A base counts each time that it is included.


def find(value: Any, *pattern: str) -> Iterator[tuple[Steps, Any]]:
    """Yields the path and value of each matching field. `*` matches each item of a list. Like Go, it ignores case."""
    if not pattern:
        yield (), value
        return
    keys: list[Any] = []
    if isinstance(value, list) and pattern[0] == "*":
        keys = list(range(len(value)))
    elif isinstance(value, dict):
        keys = [key for key in value if key.casefold() == pattern[0].casefold()]
    for key in keys:
        for steps, found in find(value[key], *pattern[1:]):
            yield (key, *steps), found


def text_at(value: Any, *pattern: str) -> str:
    """Returns the first matching field as text, or an empty string."""
    return next((str(found) for _, found in find(value, *pattern) if found), "")


def values_along(value: Any, path: Steps) -> list[Any]:
    """Returns the value itself and the one at each step, for as far as the path exists."""
    values = [value]
    for step in path:
        if not (step in value if isinstance(value, dict) else isinstance(value, list) and step in range(len(value))):
            break
        values.append(value := value[step])
    return values
