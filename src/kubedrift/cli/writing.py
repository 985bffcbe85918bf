"""What the commands that write have in common: the flags of consent, the question, and the log of an apply."""

import argparse
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from kubedrift.apply.changeset import ChangeSet
from kubedrift.apply.runner import ApplyResult, WriteResult, apply
from kubedrift.apply.writes import ApplyOptions
from kubedrift.cli.output import print_plan
from kubedrift.cli.signals import signals_as_interrupt
from kubedrift.cli.switches import add_switch
from kubedrift.cluster.live import LiveCluster
from kubedrift.errors import KubedriftError
from kubedrift.report.terminal import defuse, escape
from kubedrift.report.wording import plural

DECLINED = 1
_PAST_TENSE = {
    "create": "created",
    "update": "updated",
    "recreate": "recreated",
    "delete": "deleted",
    "transfer": "handed over the fields of",
}


def add_consent_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("writing")
    add_switch(group, "-y", "--yes", help="do not ask")
    add_switch(group, "--dry-run", help="try every write on the server, and make none")
    for value, is_dry in (("server", True), ("client", True), ("none", False)):  # These are kubectl's spellings.
        group.add_argument(
            f"--dry-run={value}", dest="dry_run", action="store_const", const=is_dry, help=argparse.SUPPRESS
        )
    add_switch(group, "--recreate", help="delete and create again what has an immutable change")
    add_switch(group, "--allow-data-loss", help="permit writes that destroy Secret keys, claims, volumes and the like")
    add_switch(group, "--force-conflicts", help="also overwrite values that a controller or autoscaler holds")
    return group


def apply_options_from(args: argparse.Namespace) -> ApplyOptions:
    return ApplyOptions(
        dry_run=args.dry_run,
        force_conflicts=args.force_conflicts,
        recreate=args.recreate,
        allow_data_loss=args.allow_data_loss,
    )


def say(text: str) -> None:
    print(defuse(escape(text)), file=sys.stderr, flush=True)


def agrees(question: str, *, stdin_is_taken: bool) -> bool:
    """Asks on the terminal. `stdin_is_taken` says that the manifests came from standard input."""
    if sys.stdin is not None and sys.stdin.isatty():
        keyboard = sys.stdin
    elif stdin_is_taken and sys.stderr.isatty():
        keyboard = Path("CON" if sys.platform == "win32" else "/dev/tty").open(encoding="locale")  # noqa: SIM115
    else:
        raise KubedriftError("nothing was written: there is no terminal to ask on; --yes agrees in advance")
    print(f"{escape(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return keyboard.readline().strip().lower() in ("y", "yes")


def run_apply(changes: ChangeSet, cluster: LiveCluster, args: argparse.Namespace, *, stdin_is_taken: bool) -> int:
    """Shows the plan, applies the change set, and returns the exit status."""
    where = cluster.name if cluster.name == cluster.server else f"{cluster.name} ({cluster.server})"
    print_plan(changes.plan.masked(), args)
    say(f"cluster: {where}")
    for object_id, path, reason in changes.skipped:
        say(f"left as it is: {object_id}{' ' if path else ''}{path}: {reason}")
    for warning in changes.warnings:
        say(f"warning: {warning}")
    with ExitStack() as stack:

        def confirm() -> bool:
            agreed = args.yes or agrees(f"{_tally(changes).capitalize()} on {where}?", stdin_is_taken=stdin_is_taken)
            # A cancelled CI job gets SIGTERM, and its log should say how far the writes got.
            stack.enter_context(signals_as_interrupt("SIGTERM"))
            return agreed

        result = apply(changes, cluster, confirm, _Log(can_be_undone=changes.options.restoring is None))
    for obstacle in result.obstacles:
        say(f"error: {obstacle}")
    if result.status == "refused":
        raise KubedriftError("nothing was written")
    endings = {
        "nothing-to-write": "nothing to write",
        "dry-run": f"dry run: would {_tally(changes)}; nothing was written",
        "declined": "nothing was written",
    }
    if result.status in endings:
        say(endings[result.status])
    return {"declined": DECLINED, "incomplete": 2}.get(result.status, 0)


def _tally(changes: ChangeSet) -> str:
    counts = Counter(write.action for write in changes.writes)
    verbs = {"transfer": "finish the ownership hand-over of"}
    return ", ".join(f"{verbs.get(action, action)} {plural(count, 'object')}" for action, count in counts.items())


class _Log(NamedTuple):
    """Prints the course of an apply to stderr."""

    can_be_undone: bool

    def backed_up(self, path: Path) -> None:
        say(f"backup: {path}")

    def tried(self, result: WriteResult) -> None:
        write, state, error = result
        if error:
            say(f"error: {write.object_id}: {error}")
        else:
            verb = _PAST_TENSE[write.action] if state == "written" else "already done by someone else:"
            say(f"{verb} {write.object_id}")

    def ended(self, result: ApplyResult) -> None:
        written = [write for write, state, _ in result.writes if state == "written"]
        if result.status == "complete":
            # A transfer of ownership is in no backup. If nothing else was written, undo would revert an earlier apply.
            undoable = self.can_be_undone and any(write.action != "transfer" for write in written)
            say(f"{plural(len(written), 'object')} written{'; `kubedrift undo` takes that back' if undoable else ''}")
            return
        for write, state, _ in result.writes:
            if state == "interrupted" and write.action == "recreate":
                say(f"may be deleted, and not yet created again: {write.object_id}")
            elif state == "interrupted":
                say(f"may or may not be written: {write.object_id}")
            elif state == "not-tried":
                say(f"not {'pruned' if write.action == 'delete' else 'written'}: {write.object_id}")
        first = "once the errors are mended, " if any(item.error for item in result.writes) else ""
        count = f"{len(written)} of {plural(len(result.writes), 'object')}"
        say(f"{count} written; {first}running it again finishes the job")
