"""Diff a bundled example against a snapshot of a real cluster in which it was edited by hand. Needs no cluster."""

import argparse
import contextlib
import sys
from pathlib import Path

from kubedrift.cli.output import add_output_flags, print_plan
from kubedrift.plan.job import Job

EXAMPLE = Path(__file__).parent.parent / "example"


def configure(parser: argparse.ArgumentParser) -> None:
    add_output_flags(parser)


def run(args: argparse.Namespace) -> int:
    print("$ kubedrift diff -f shop.yaml --live snapshot.json", file=sys.stderr)
    job = Job(files=["shop.yaml"], live=["snapshot.json"], config="kubedrift.yaml")
    with contextlib.chdir(EXAMPLE), job.open() as reader:
        plan = job.draft(reader).plan
    print_plan(plan, args)
    return 0 if plan.exit_status < 2 else 2  # Differences are what the demo is for.
