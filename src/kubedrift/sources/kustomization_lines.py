"""Points the objects that `-k` has built at the files that a person would edit, for a pull request's annotations."""

from pathlib import Path
from tempfile import TemporaryDirectory

from kubedrift.errors import KubedriftError
from kubedrift.manifests.model import Manifest
from kubedrift.sources.gitops.git import work_tree_of
from kubedrift.sources.gitops.kustomize_inputs import Inputs
from kubedrift.sources.gitops.kustomize_layers import Build
from kubedrift.sources.gitops.kustomize_lines import Lines
from kubedrift.sources.gitops.kustomize_remotes import RemoteName, Remotes
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.manifest_set import Entries, SourceContext


class _NoDownloads(Remotes):
    """The build has fetched what it needs. A line is not worth doing that again."""

    def file(self, url: str) -> bytes:
        raise KubedriftError("it is remote")

    def repository(self, name: RemoteName) -> Tree:
        raise KubedriftError("it is remote")


def with_lines(entries: Entries, folder: str, context: SourceContext) -> Entries:
    """Returns the entries as they are if the build reads anything but the work tree's files, or runs a plugin."""
    if not Path(folder).is_dir() or (root := work_tree_of(folder)) is None:
        return entries
    build = Build(Tree(root), Path(folder).absolute(), lambda content: content or {}, enable_helm=True)
    try:
        with TemporaryDirectory(prefix="kubedrift-") as copy:
            inputs = Inputs(build, Path(copy), _NoDownloads(context, None), context.once)
    except (KubedriftError, OSError):
        return entries
    lines = Lines(inputs.top, None, context.once)
    return [item.with_locator(lines.locator(item.body)) if isinstance(item, Manifest) else item for item in entries]
