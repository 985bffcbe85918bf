"""What the commands that write have in common: the flags of consent, the question, and the log of an apply."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from kubedrift.apply.changeset import ChangeSet, check_dependents
from kubedrift.apply.outcome import outcome_document
from kubedrift.apply.runner import ApplyResult, WriteResult, apply
from kubedrift.apply.waiting import Rollout
from kubedrift.apply.writes import ApplyOptions
from kubedrift.cli.output import FORMATS, print_plan, print_summary
from kubedrift.cli.signals import signals_as_interrupt
from kubedrift.cli.switches import add_switch
from kubedrift.cluster.interface import Resource
from kubedrift.cluster.live import LiveCluster
from kubedrift.errors import KubedriftError
from kubedrift.objects import ObjectId
from kubedrift.report.json_report import render_json
from kubedrift.report.progress import progress_bar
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
    add_switch(
        group, "--force-conflicts", help="also overwrite values that a controller, autoscaler or unknown manager holds"
    )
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


def run_apply(
    changes: ChangeSet,
    cluster: LiveCluster,
    args: argparse.Namespace,
    *,
    stdin_is_taken: bool,
    wait: float | None = None,
    note_if_written: str | None = None,
) -> int:
    """Shows the plan, applies the change set, waits up to `wait` seconds for it, and returns the exit status."""
    where = cluster.name if cluster.name == cluster.server else f"{cluster.name} ({cluster.server})"
    _show(changes, where, args)
    log = _Log(changes.options.restoring is None, note_if_written, changes.shown)
    rollout = None if wait is None or args.dry_run else Rollout(changes, cluster, wait)

    def may_prune() -> bool:
        if rollout is None:
            return True
        _wait(rollout, rollout.applied, "ready", cluster)
        if not rollout.errors:
            check_dependents(changes, cluster)  # The wait may have been long.
        return not rollout.errors

    with ExitStack() as stack:

        def confirm() -> bool:
            agreed = args.yes or agrees(f"{_tally(changes).capitalize()} on {where}?", stdin_is_taken=stdin_is_taken)
            if agreed and not args.yes:  # The question may have been open for a long time.
                check_dependents(changes, cluster)
            # A cancelled CI job gets SIGTERM, and its log should say how far the writes got.
            stack.enter_context(signals_as_interrupt("SIGTERM"))
            return agreed

        try:
            log.result = result = apply(changes, cluster, confirm, may_prune, log)
            if rollout and result.status in ("complete", "nothing-to-write"):
                _wait(rollout, rollout.applied, "ready", cluster)
                _wait(rollout, rollout.deleted, "gone", cluster)
        finally:
            if args.output == "json":
                outcome = outcome_document(changes, log.result, rollout)
                sys.stdout.write(render_json(changes.plan.masked(), show_kept=args.show_kept, applied=outcome))
    return _conclude(changes, result, is_ready=not (rollout and rollout.errors))


def _conclude(changes: ChangeSet, result: ApplyResult, *, is_ready: bool) -> int:
    """Says how the apply ended, and returns the exit status."""
    for obstacle in result.obstacles:
        say(f"error: {changes.shown(obstacle)}")
    if result.status == "refused":
        raise KubedriftError("nothing was written")
    endings = {
        "nothing-to-write": "nothing to write",
        "dry-run": f"dry run: would {_tally(changes)}; nothing was written",
        "declined": "nothing was written",
    }
    if result.status in endings:
        say(endings[result.status])
    if changes.skipped and result.status in ("complete", "nothing-to-write"):
        say(f"{plural(len(changes.skipped), 'difference')} left, so the cluster does not match yet")
    if not is_ready:
        if result.backup and any(item.state == "written" for item in result.writes):
            say(f"the writes stay in place; `kubedrift undo {result.backup.stem}` takes them back")
        return 2
    return {"declined": DECLINED, "incomplete": 2}.get(result.status, 0)


def _show(changes: ChangeSet, where: str, args: argparse.Namespace) -> None:
    plan = changes.plan.masked()
    if args.output != "json":
        print_plan(plan, args)
    else:
        # The JSON report comes last, since it says what became of each write. A user who is asked needs the plan now.
        if not (args.yes or args.dry_run):
            with redirect_stdout(sys.stderr):
                sys.stderr.write(FORMATS["text"](plan, args))
        print_summary(plan)
    say(f"cluster: {where}")
    for object_id, path, reason in changes.skipped:
        say(changes.shown(f"left as it is: {object_id}{' ' if path else ''}{path}: {reason}"))
    for warning in changes.warnings:
        say(f"warning: {changes.shown(warning)}")


def _wait(rollout: Rollout, objects: Mapping[ObjectId, Resource], until: str, cluster: LiveCluster) -> None:
    """Waits for the objects, unless that has been done."""
    if objects.keys() <= rollout.states.keys():
        return
    say(f"waiting for {plural(len(objects), 'object')} to be {until}")
    cluster.refresh()  # The apply may have added or changed CRDs.
    with progress_bar() as progress:
        rollout.wait_for(objects, progress)
    for error in rollout.errors:
        say(f"error: {error}")
    if not rollout.errors:
        say(f"{plural(len(objects), 'object')} {until}")


def _tally(changes: ChangeSet) -> str:
    counts = Counter(write.action for write in changes.writes)
    verbs = {"transfer": "finish the ownership hand-over of"}
    return ", ".join(f"{verbs.get(action, action)} {plural(count, 'object')}" for action, count in counts.items())


@dataclass
class _Log:
    """Prints the course of an apply to stderr, and keeps its result."""

    can_be_undone: bool
    note_if_written: str | None
    shown: Callable[[str], str]  # It masks the names that come from a Secret.
    result: ApplyResult | None = None

    def backed_up(self, path: Path) -> None:
        say(f"backup: {path}")

    def tried(self, result: WriteResult) -> None:
        write, state, error = result
        if error:
            say(f"error: {self.shown(str(write.object_id))}: {error}")
        else:
            verb = _PAST_TENSE[write.action] if state == "written" else "already done by someone else:"
            say(f"{verb} {self.shown(str(write.object_id))}")

    def ended(self, result: ApplyResult) -> None:
        self.result = result
        written = [write for write, state, _ in result.writes if state == "written"]
        if self.note_if_written and any(write.action != "transfer" for write in written):
            say(f"note: {self.note_if_written}")
        if result.status == "complete":
            # A transfer of ownership is in no backup. If nothing else was written, undo would revert an earlier apply.
            undoable = self.can_be_undone and any(write.action != "transfer" for write in written)
            say(f"{plural(len(written), 'object')} written{'; `kubedrift undo` takes that back' if undoable else ''}")
            return
        for write, state, _ in result.writes:
            if state == "interrupted" and write.action == "recreate":
                say(f"may be deleted, and not yet created again: {self.shown(str(write.object_id))}")
            elif state == "interrupted":
                say(f"may or may not be written: {self.shown(str(write.object_id))}")
            elif state == "not-tried":
                say(f"not {'pruned' if write.action == 'delete' else 'written'}: {self.shown(str(write.object_id))}")
        first = "once the errors are mended, " if any(item.error for item in result.writes) else ""
        count = f"{len(written)} of {plural(len(result.writes), 'object')}"
        say(f"{count} written; {first}running it again finishes the job")
