"""What apply and undo share: the flags of consent, and the way from a shown Plan to the writes."""

import argparse
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kubedrift.apply.agenda import Agenda
from kubedrift.apply.backups import Journal, cluster_id
from kubedrift.apply.execution import Event, Execution
from kubedrift.apply.policy import Policy
from kubedrift.apply.steps import Step
from kubedrift.cli.output import print_plan
from kubedrift.cli.switches import add_switch
from kubedrift.cluster.live import LiveCluster
from kubedrift.errors import KubedriftError
from kubedrift.manifests.load import split_inputs
from kubedrift.plan.planner import Draft
from kubedrift.report.terminal import defuse, escape
from kubedrift.report.wording import plural

DECLINED = 1
_DONE = {
    "create": "created",
    "update": "updated",
    "recreate": "recreated",
    "delete": "deleted",
    "hand-over": "handed over the fields of",
}


def add_consent_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("writing")
    add_switch(group, "-y", "--yes", help="do not ask")
    add_switch(group, "--dry-run", help="try every write on the server, and make none")
    for value, is_dry in (("server", True), ("client", True), ("none", False)):  # As kubectl spells it.
        group.add_argument(
            f"--dry-run={value}", dest="dry_run", action="store_const", const=is_dry, help=argparse.SUPPRESS
        )
    add_switch(group, "--recreate", help="delete and create again what has an immutable change")
    add_switch(group, "--allow-data-loss", help="permit writes that destroy Secret keys, claims, volumes and the like")
    return group


def policy_from(args: argparse.Namespace) -> Policy:
    return Policy(**{name: getattr(args, name) for name in Policy._fields if hasattr(args, name)})


def say(text: str) -> None:
    print(defuse(escape(text)), file=sys.stderr, flush=True)


def carry_out(command: str, draft: Draft, agenda: Agenda, policy: Policy, args: argparse.Namespace) -> int:
    cluster = draft.context.cluster
    assert isinstance(cluster, LiveCluster)
    where = cluster.name if cluster.name == cluster.server else f"{cluster.name} ({cluster.server})"
    print_plan(draft.plan, args)
    say(f"cluster: {where}")
    for object_id, path, why in agenda.left:
        say(f"left as it is: {object_id}{' ' if path else ''}{path}: {why}")
    for warning in agenda.warnings:
        say(f"warning: {warning}")
    execution = Execution(draft.context, policy, agenda.steps)
    if obstacles := agenda.obstacles or [_failure(event) for event in execution.rehearse()]:
        for obstacle in obstacles:
            say(f"error: {obstacle}")
        raise KubedriftError("nothing was written")
    if not agenda.steps or args.dry_run:
        say(f"dry run: would {_tally(agenda.steps)}; nothing was written" if agenda.steps else "nothing to write")
        return 0
    if not args.yes and not agrees(f"{_tally(agenda.steps).capitalize()} on {where}?", args):
        say("nothing was written")
        return DECLINED
    journal = Journal(command, cluster_id(cluster), draft.context.settings.field_manager, agenda.steps)
    say(f"backup: {journal.path}")
    try:
        with _terminating_as_ctrl_c():
            execution.run(journal, lambda event: say(f"error: {_failure(event)}" if event.error else _success(event)))
    finally:
        _account(execution, agenda.steps, command)
    return 2 if execution.failed else 0


@contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """A cancelled CI job gets SIGTERM, and its log should say how far the writes got."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _failure(event: Event) -> str:
    return f"{event.step.object_id}: {event.error}"


def _success(event: Event) -> str:
    if event.was_needless:
        return f"already done by someone else: {event.step.object_id}"
    return f"{_DONE[event.step.action]} {event.step.object_id}"


def _tally(steps: list[Step]) -> str:
    counts = Counter(step.action for step in steps)
    verbs = {"hand-over": "finish the ownership hand-over of"}
    return ", ".join(f"{verbs.get(action, action)} {plural(count, 'object')}" for action, count in counts.items())


def agrees(question: str, args: argparse.Namespace) -> bool:
    if sys.stdin is not None and sys.stdin.isatty():
        keyboard = sys.stdin
    elif "-" in split_inputs(getattr(args, "filename", [])) and sys.stderr.isatty():
        # The manifests took standard input.
        keyboard = Path("CON" if sys.platform == "win32" else "/dev/tty").open(encoding="locale")  # noqa: SIM115
    else:
        raise KubedriftError("nothing was written: there is no terminal to ask on; --yes agrees in advance")
    print(f"{escape(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return keyboard.readline().strip().lower() in ("y", "yes")


def _account(execution: Execution, steps: list[Step], command: str) -> None:
    if len(execution.done) + len(execution.needless) == len(steps):
        # A hand-over is in no backup, so after nothing else undo would take back an earlier apply.
        undoable = command == "apply" and any(step.action != "hand-over" for step in execution.done)
        hint = "; `kubedrift undo` takes that back" if undoable else ""
        say(f"{plural(len(execution.done), 'object')} written{hint}")
        return
    tried = {step.object_id for step in (*execution.done, *execution.failed, *execution.needless)}
    for step in steps:
        if step is execution.in_flight and step.action == "recreate":
            say(f"may be deleted, and not yet created again: {step.object_id}")
        elif step is execution.in_flight:
            say(f"may or may not be written: {step.object_id}")
        elif step.object_id not in tried:
            say(f"not {'pruned' if step.action == 'delete' else 'written'}: {step.object_id}")
    then = "once the errors are mended, running it again" if execution.failed else "running it again"
    say(f"{len(execution.done)} of {plural(len(steps), 'object')} written; {then} finishes the job")
