"""A backup that comes of age while it is in use."""

import os

from tests.apply.samples import settings


def test_an_undo_does_not_expire_the_backup_that_it_restores(apply, backups, undo):
    apply(of=[settings(key="1")])
    [backup] = backups.iterdir()
    undo(backup.stem, meanwhile=lambda: os.utime(backup, (0, 0)))
    listed = undo("--list")
    assert "damaged" not in listed.output
    assert listed.stdout.count("undone") == 1
