"""Diff a bundled example against a snapshot of a real cluster in which it was edited by hand. Needs no cluster."""

import argparse
import contextlib
import sys
from pathlib import Path

from kubedrift.cli.output import add_output_flags, print_plan
from kubedrift.config import load_config
from kubedrift.options import DiffOptions
from kubedrift.plan.planner import plan
from kubedrift.saved.cluster import SavedCluster
from kubedrift.sources.files import Files

EXAMPLES = {
    "demo": "See a report",
    "demo -o html > report.html": "The same as a web page",
}
EXAMPLE = Path(__file__).parent.parent / "example"


def configure(parser: argparse.ArgumentParser) -> None:
    add_output_flags(parser)


def run(args: argparse.Namespace) -> int:
    print("$ kubedrift diff -f shop.yaml --live snapshot.json", file=sys.stderr)
    sources = [Files(["shop.yaml"])]
    with contextlib.chdir(EXAMPLE):
        options = DiffOptions(config=load_config("kubedrift.yaml"))
        result = plan(sources, SavedCluster(["snapshot.json"], None), options).masked()
    print_plan(result, args)
    return 0 if result.exit_status < 2 else 2  # The demo is meant to find differences, so they are no failure.
