"""Show and restore the objects that an apply changed or deleted, and delete those that it created.

Exits with 0 once that is done, 1 if the answer was no, and 2 if it was refused or a write failed.
"""

import argparse

from kubedrift.apply.agenda import agenda_for
from kubedrift.apply.backups import backup_files, cluster_id, expire_backups, mark_undone, read_backup
from kubedrift.apply.undo import choose_backup, draft_undo
from kubedrift.cli.carry_out import add_consent_flags, carry_out, policy_from, say
from kubedrift.cli.connection_flags import add_connection_flags, connection_from, start_request_log
from kubedrift.cli.output import add_output_flags
from kubedrift.cli.switches import add_switch, reword
from kubedrift.cluster.live import connect
from kubedrift.errors import KubedriftError
from kubedrift.plan.config import Config, load_config
from kubedrift.plan.settings import Settings
from kubedrift.report.terminal import escape
from kubedrift.report.wording import BACKUP, plural

_STATES = {"written": "written", "started": "may or may not be written"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "backup", nargs="?", metavar="BACKUP", help="a name from --list, or a path (default: the latest not yet undone)"
    )
    add_switch(parser, "--list", help="list the backups")
    parser.add_argument("--config", metavar="FILE", help="manager classes (default: the nearest .kubedrift.yaml)")
    add_switch(parser, "--show-secrets", help="print the values of Secrets")
    group = add_consent_flags(parser)
    add_switch(group, "--force-conflicts", help="also overwrite values that a controller or autoscaler holds")
    add_output_flags(parser)
    add_connection_flags(parser)
    parser.set_defaults(basis=BACKUP)
    reword(parser, {"--namespace": argparse.SUPPRESS})  # A backup names the namespace of each object.


def run(args: argparse.Namespace) -> int:
    if args.backup is None:  # One that is named is wanted, however old.
        expire_backups()
    if args.list:
        return _list_backups()
    start_request_log(args)
    with connect(connection_from(args)) as cluster:
        backup = choose_backup(args.backup, cluster_id(cluster))
        say(f"undoing the {backup.command} of {backup.made_at}, from {backup.path}")
        # A saved object is whole, so no ignore rule or `partial` applies to it.
        config = Config(managers=load_config(args.config).managers)
        settings = Settings(
            config,
            show_secrets=args.show_secrets,
            field_manager=backup.field_manager,
            warnings_as_errors=args.warnings_as_errors,
        )
        policy = policy_from(args)._replace(restoring={e.object_id: e.before for e in backup.touched if e.before})
        draft = draft_undo(backup, cluster, settings)
        status = carry_out("undo", draft, agenda_for(draft, policy), policy, args)
    if status == 0 and not args.dry_run:
        mark_undone(backup)
    return status


def _list_backups() -> int:
    for path in backup_files():
        try:
            backup = read_backup(path)
        except KubedriftError as error:
            say(f"warning: {error}")
            continue
        extent = f"{len(backup.touched)} of {plural(len(backup.entries), 'object')}"
        columns = [backup.path.stem, backup.command, backup.cluster.name, extent, "undone" if backup.undone else ""]
        print(escape("   ".join(columns).rstrip()))
        if any(entry.state != "written" for entry in backup.entries):  # After kill -9, only the journal can tell.
            for entry in backup.entries:
                print(escape(f"    {_STATES.get(entry.state, 'not written')}: {entry.object_id}"))
    return 0
