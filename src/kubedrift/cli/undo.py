"""Show and restore the objects that an apply changed or deleted, and delete those that it created.

Exits with 0 once that is done, 1 if the answer was no, and 2 if it was refused or a write failed.
"""

import argparse

from kubedrift.apply.backups import expire_backups, mark_undone
from kubedrift.apply.changeset import changeset
from kubedrift.apply.undo import choose_backup, plan_undo, readable_backups
from kubedrift.cli.connection_flags import add_connection_flags, connection_from
from kubedrift.cli.output import add_output_flags
from kubedrift.cli.switches import add_switch, reword
from kubedrift.cli.writing import add_consent_flags, apply_options_from, run_apply, say
from kubedrift.cluster.identity import cluster_id
from kubedrift.cluster.live import connect
from kubedrift.config import Config, load_config
from kubedrift.options import DiffOptions
from kubedrift.report.terminal import escape
from kubedrift.report.wording import BACKUP, plural

EXAMPLES = {
    "undo": "Take back the last apply",
    "undo --list": "List the backups that can be restored",
}
_STATES = {"written": "written", "started": "may or may not be written"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "backup", nargs="?", metavar="BACKUP", help="a name from --list, or a path (default: the latest not yet undone)"
    )
    add_switch(parser, "--list", help="list the backups")
    parser.add_argument("--config", metavar="FILE", help="manager classes (default: the nearest .kubedrift.yaml)")
    add_switch(parser, "--show-secrets", help="print the values of Secrets")
    add_consent_flags(parser)
    add_output_flags(parser)
    add_connection_flags(parser)
    parser.set_defaults(basis=BACKUP)
    reword(parser, {"--namespace": argparse.SUPPRESS})  # A backup names the namespace of each object.
    reword(parser, {"--force-conflicts": "also take back values that someone has written again since the apply"})


def run(args: argparse.Namespace) -> int:
    if args.backup is None:  # A backup that the user names is restored however old it is, so nothing expires then.
        expire_backups()
    if args.list:
        return _list_backups()
    with connect(connection_from(args)) as cluster:
        backup = choose_backup(args.backup, cluster_id(cluster), _warn)
        say(f"undoing the {backup.command} of {backup.made_at}, from {backup.path}")
        options = DiffOptions(
            # A saved object is complete, so the configuration's `ignore` and `partial` do not apply to it.
            config=Config(managers=load_config(args.config).managers),
            show_secrets=args.show_secrets,
            field_manager=backup.field_manager,
            overwrite_held=args.force_conflicts,
            warnings_as_errors=args.warnings_as_errors,
        )
        apply_options = apply_options_from(args)._replace(restoring=backup.saved_objects, encrypted=backup.encrypted)
        changes = changeset(plan_undo(backup, cluster, options), apply_options, cluster)
        status = run_apply(changes, cluster, args, stdin_is_taken=False)
    if status == 0 and not args.dry_run:
        mark_undone(backup)
        if not args.force_conflicts and (changes.skipped or changes.plan.pruning.notes):
            again = f"kubedrift undo {backup.path.stem} --force-conflicts"
            say(f"note: `{again}` takes back what is left; without that name, undo goes on to an earlier apply")
    return status


def _warn(text: str) -> None:
    say(f"warning: {text}")


def _list_backups() -> int:
    for backup in readable_backups(_warn):
        extent = f"{len(backup.touched)} of {plural(len(backup.entries), 'object')}"
        columns = [backup.path.stem, backup.command, backup.cluster.name, extent, "undone" if backup.undone else ""]
        print(escape("   ".join(columns).rstrip()))
        # If an apply was killed, this list is the only way to learn how far it got.
        if any(entry.state != "written" for entry in backup.entries):
            for entry in backup.entries:
                named = backup.secrets.object_id(entry.object_id) if backup.secrets else entry.object_id
                print(escape(f"    {_STATES.get(entry.state, 'not written')}: {named}"))
    return 0
