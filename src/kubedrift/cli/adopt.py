"""Write edits made in the cluster back into the manifest files. It shows the edit and asks.

Exits with 0 if the files took all that was chosen, 1 if the answer was no or some of it is left to you, and 2 if
something could not be checked or written.
"""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubedrift.adopt.files import ManifestFile
from kubedrift.adopt.proposal import Patch, Proposal, propose
from kubedrift.adopt.selection import Choice
from kubedrift.cli.connection_flags import connection_from
from kubedrift.cli.diff_flags import (
    add_diff_flags,
    add_selection_flags,
    diff_options_from,
    selection_from,
    sources_from,
)
from kubedrift.cli.switches import add_switch, reword
from kubedrift.cli.writing import DECLINED, agrees, say
from kubedrift.cluster.live import connect
from kubedrift.fields.edits import find_edits
from kubedrift.plan.planner import plan
from kubedrift.report.progress import progress_bar
from kubedrift.report.terminal import Paint, defuse, escape, use_colour
from kubedrift.report.unified import hunk_lines
from kubedrift.report.wording import plural
from kubedrift.sources.manifest_set import reads_stdin
from kubedrift.yamlio.writer import dump

EXAMPLES = {
    "adopt -R -f deploy": "Write all hand edits into the files",
    "adopt -R -f deploy --object Deployment/api --path spec.replicas": "Keep one fix",
}


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("adopting")
    add_selection_flags(group)
    add_switch(group, "--include-unknown", help="also adopt changes of unknown cause, such as unrecorded deletions")
    add_switch(group, "-y", "--yes", help="do not ask")
    add_switch(group, "--dry-run", help="show the edit, and write nothing")
    add_diff_flags(parser)
    reword(parser, dict.fromkeys(("--prune", "--prune-allowlist", "--show-secrets"), argparse.SUPPRESS))


def run(args: argparse.Namespace) -> int:
    # These two flags are accepted and have no effect, so that the command line of a diff can be reused as it is.
    options = replace(diff_options_from(args), prune=False, show_secrets=False)
    sources = sources_from(args)
    choice = Choice(selection_from(args), include_unknown=args.include_unknown)
    with connect(connection_from(args)) as cluster:
        with progress_bar() as progress:
            planned = plan(sources, cluster, options, progress=progress)
        proposal = propose(planned, choice, cluster)
    files = proposal.edited
    _show(proposal, planned.masked().notes)
    status = 2 if proposal.errors else int(not proposal.is_complete)
    if not files:
        say("nothing was written" if status else "nothing to adopt")
        return status
    for file in files:
        file.check()
    tally = f"{plural(proposal.changes, 'change')} into {plural(len(files), 'file')}"
    if args.dry_run:
        say(f"dry run: would adopt {tally}; nothing was written")
        return status
    if not args.yes and not agrees(f"Adopt {tally}?", stdin_is_taken=reads_stdin(sources)):
        say("nothing was written")
        return max(status, DECLINED)
    for file in files:  # A file may have changed while the user was deciding, and then none is written.
        file.check()
    for file in files:
        file.write()
        say(f"wrote {file.name}")
    say(f"adopted {tally}")
    return status


def _show(proposal: Proposal, notes: Sequence[str]) -> None:
    paint = Paint(use_colour(sys.stdout))
    text = "".join(f"{line}\n" for file in proposal.edited for line in _file_diff(file, paint))
    text += "".join(map(_kustomize_patch, proposal.patches))
    sys.stdout.write(defuse(text) if os.environ.get("GITHUB_ACTIONS") else text)
    sys.stdout.flush()
    for note in (*notes, *proposal.notes):
        say(f"note: {note}")
    for patch in proposal.patches:
        say(f"not written, but printed as a patch: {patch.object_id}: {patch.reason}")
    for object_id, path, reason, _ in proposal.left:
        say(f"not adopted: {object_id}{' ' if path else ''}{path}: {reason}")
    for error in proposal.errors:
        say(f"error: {error}")


def _file_diff(file: ManifestFile, paint: Paint) -> Iterator[str]:
    old, new = (_lines(text) for text in (file.text_before, file.text))
    yield paint(f"--- {escape(file.name)}", "bold")
    yield paint(f"+++ {escape(file.name)}", "bold")
    if not file.secret_lines:
        yield from hunk_lines(old, new, paint)
    elif all(file.secret_lines.isdisjoint(range(edit.old_start, edit.old_end)) for edit in find_edits(old, new)):
        yield from hunk_lines(old, new, paint, context=0)
    else:
        yield "# not shown: the edit shares lines with a Secret; `kubedrift diff` lists the changes"


def _lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n").split("\n")


def _kustomize_patch(patch: Patch) -> str:
    entry = {"target": patch.target, "patch": dump(patch.operations, sort_keys=False)}
    return f"# {escape(str(patch.object_id))}\n{dump([entry], sort_keys=False)}"
