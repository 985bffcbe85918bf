"""Runs the user's `git`. Nothing here writes into a work tree, and no hook or filter of a repository runs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.processes import run_limited
from kubedrift.sources.programs import without_credentials

_SECONDS = 300
# Git sets these for a hook. They would point every command at the hook's repository.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY", "NAMESPACE", "PREFIX")
)
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
}
_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "safe.bareRepository=all")
_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"


class GitError(KubedriftError):
    """Git ran and failed. The message is its own, without the login or query of any URL."""


def run_git(folder: Path, *arguments: str, variables: Mapping[str, str] = {}, seconds: float | None = None) -> str:
    """Runs a Git command in `folder`, and returns its output without the last newline."""
    environment = {**_environment(), **variables}
    done = run_limited(f"git {arguments[0]}", _command(folder, *arguments), seconds or _SECONDS, environment)
    if done.returncode:
        raise GitError(_reason(done.stderr) or f"git {arguments[0]} failed with exit status {done.returncode}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def _command(folder: Path, *arguments: str) -> list[str]:
    return ["git", "-C", str(folder), *_OPTIONS, *arguments]


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES} | _VARIABLES


def _reason(stderr: bytes) -> str:
    """Returns the first line that is no warning, since later ones only give general advice."""
    lines = stderr.decode(errors="replace").splitlines()
    line = next((line for line in lines if line.strip() and not line.lower().startswith(("warning:", "hint:"))), "")
    return without_credentials(re.sub("^(?:fatal|error): ", "", line.strip()))[:300]


def work_tree_of(path: str) -> Path | None:
    """Returns the resolved root of the work tree that holds `path`, which need not exist.

    A repository's own files cannot move the root. A link that leads out of a work tree is not followed, and Git is not
    started in a subfolder, where committed files could pose as a repository.
    """
    root, reached = None, Path()
    for part in Path(path).absolute().parts:
        reached = Path(os.path.realpath(reached / part))
        # A home folder may be a work tree of settings, with the user's own links in it.
        if root and part != ".." and not reached.is_relative_to(root) and root != Path.home():
            break
        root = next((folder for folder in (reached, *reached.parents) if os.path.lexists(folder / ".git")), None)
    try:
        return root and Path(run_git(root, "rev-parse", "--show-toplevel"))
    except GitError as error:
        if re.search("not a git repository|must be run in a work tree", str(error)):
            return None
        raise KubedriftError(f"Git cannot read the repository of {path}: {error}") from None


def commit_of(repository: Path, revision: str) -> str | None:
    """Returns the commit that a revision names, or None if the repository has none such."""
    if not revision.isprintable() or revision.startswith(("-", "^")):
        return None
    try:
        return run_git(repository, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    except GitError:
        return None


def is_missing_from_head(repository: Path, commit: str) -> bool:
    """Tells whether HEAD certainly does not descend from a commit. A shallow clone cannot tell."""
    try:
        is_shallow = run_git(repository, "rev-parse", "--is-shallow-repository") == "true"
        return not is_shallow and bool(run_git(repository, "rev-list", "--max-count=1", commit, "^HEAD", "--"))
    except GitError:  # A new branch has no commit yet.
        return False


def settings_of(repository: Path, pattern: str, *options: str) -> list[tuple[str, str]]:
    """Returns the name and value of each setting whose name matches a regular expression."""
    try:
        output = run_git(repository, "config", "--null", *options, "--get-regexp", pattern)
    except GitError:  # Git also fails when nothing matches.
        return []
    parts = (entry.partition("\n") for entry in output.split("\0") if entry)
    return [(name, value if has_value else "true") for name, has_value, value in parts]


class _Entry(NamedTuple):
    mode: str
    object_id: str
    name: str


def export(repository: Path, commit: str, into: Path) -> None:
    """Writes a commit's files into an empty folder, with its symbolic links as they are.

    It reads the stored content, since `git archive` and `git checkout` obey .gitattributes. A submodule's files are
    included if the work tree has that submodule, with the commit that is needed.
    """
    entries = []
    for line in filter(None, run_git(repository, "ls-tree", "-r", "-z", "--full-tree", commit).split("\0")):
        details, _, name = line.partition("\t")
        mode, _, object_id = details.split()
        if any(part.lower() in ("", ".", "..", ".git") for part in name.split("/")):
            raise KubedriftError(f"commit {commit[:12]} has a file with the forbidden name {name!r}")
        entries.append(_Entry(mode, object_id, name))
    try:
        # Every folder is made before any link, and no file is overwritten, so nothing is written through a link.
        for folder in {entry.name if entry.mode == _SUBMODULE else entry.name.rpartition("/")[0] for entry in entries}:
            (into / folder).mkdir(parents=True, exist_ok=True)
        _write_files(repository, [entry for entry in entries if entry.mode != _SUBMODULE], into)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "a link has an invalid target"
        raise KubedriftError(f"the files of commit {commit[:12]} cannot be written: {reason}") from None
    for mode, object_id, name in entries:
        if mode == _SUBMODULE:
            module = repository.resolve() / name
            if work_tree_of(str(module)) == module and commit_of(module, object_id):
                export(module, object_id, into / name)


def _write_files(repository: Path, entries: Sequence[_Entry], into: Path) -> None:
    with tempfile.TemporaryFile() as requests:
        requests.write("".join(f"{entry.object_id}\n" for entry in entries).encode())
        requests.seek(0)
        with subprocess.Popen(
            _command(repository, "cat-file", "--batch", "--buffer"),
            stdin=requests,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_environment(),
            start_new_session=True,
        ) as process:
            assert process.stdout
            for entry in entries:
                header = process.stdout.readline().split()  # It has the object's ID, type and size.
                if len(header) != 3 or len(content := process.stdout.read(int(header[2]) + 1)) <= int(header[2]):
                    raise KubedriftError(f"the Git repository lacks the content of {entry.name}")
                _write_file(into / entry.name, entry.mode, content[:-1])


def _write_file(path: Path, mode: str, content: bytes) -> None:
    if mode == _LINK:
        path.symlink_to(os.fsdecode(content))
        return
    with path.open("xb") as file:
        file.write(content)
    if mode == _EXECUTABLE:
        path.chmod(0o700)
