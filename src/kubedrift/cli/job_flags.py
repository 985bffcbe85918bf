"""The flags that say what to compare and how, shared by the commands that make a Plan."""

import argparse

from kubedrift.cli.connection_flags import add_connection_flags, connection_from, start_request_log
from kubedrift.cli.switches import add_switch
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.load import split_inputs
from kubedrift.plan.job import Job

_VALIDATION = {"strict": "strict", "true": "strict", "warn": "warn", "ignore": "ignore", "false": "ignore"}
# Flags that go to the program that renders: the name of the value, if it takes one, and the help.
_KUSTOMIZE_FLAGS = {
    "--enable-helm": (None, "let the kustomization inflate Helm charts"),
    "--load-restrictor": ("MODE", "LoadRestrictionsNone lets it read files outside its folder"),
}
_HELM_FLAGS = {
    "--values": ("FILE", "a file of values; this flag and those below go to helm"),
    "--set": ("KEY=VALUE", "a value"),
    "--set-string": ("KEY=VALUE", "a value that stays text"),
    "--set-literal": ("KEY=VALUE", "a value taken as it is written"),
    "--set-json": ("KEY=JSON", "a value in JSON"),
    "--set-file": ("KEY=FILE", "a value read from a file"),
    "--reuse-values": (None, "start from the release's values"),
    "--reset-values": (None, "start from the chart's values"),
    "--reset-then-reuse-values": (None, "start from the chart's values, then the release's"),
    "--version": ("VERSION", "the chart's version"),
    "--devel": (None, "allow a development version of the chart"),
    "--repo": ("URL", "the chart's repository"),
    "--post-renderer": ("NAME", "the post-renderer that upgrades use"),
    "--post-renderer-args": ("ARG", "an argument for it"),
}


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("manifests")
    add = group.add_argument
    add(
        "-f",
        "--filename",
        action="append",
        default=[],
        metavar="PATH",
        help="a file, folder or URL, or - for standard input; repeat it or use commas",
    )
    add_switch(group, "-R", "--recursive", help="read folders within folders too")
    add("-l", "--selector", metavar="LABELS", help="only the objects with these labels, such as app=shop")
    add("-k", "--kustomize", metavar="DIR", help="a kustomization, built by kustomize or else by kubectl")
    _pass_on(group, "kustomize_flags", _KUSTOMIZE_FLAGS)
    group = parser.add_argument_group("Helm")
    group.add_argument("--helm-release", metavar="NAME", help="the manifest that this release last deployed")
    group.add_argument("--chart", help="in its place, what `helm upgrade` to this chart would deploy")
    _pass_on(group, "helm_flags", _HELM_FLAGS)


class _PassOn(argparse.Action):
    """Collects another program's flags in their order, each as one word."""

    def __call__(self, _: object, args: argparse.Namespace, value: object, flag: str | None = None) -> None:
        setattr(args, self.dest, (*getattr(args, self.dest), flag if self.nargs == 0 else f"{flag}={value}"))


def _pass_on(group: argparse._ArgumentGroup, dest: str, flags: dict[str, tuple[str | None, str]]) -> None:
    for flag, (metavar, text) in flags.items():
        nargs = None if metavar else 0
        group.add_argument(flag, action=_PassOn, dest=dest, default=(), nargs=nargs, metavar=metavar, help=text)


def add_comparison_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Those that need no manifests."""
    group = parser.add_argument_group("comparison")
    add = group.add_argument
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="PATH",
        help="a field to leave out, such as spec.replicas; repeatable",
    )
    add("--config", metavar="FILE", help="ignore rules and manager classes (default: the nearest .kubedrift.yaml)")
    add_switch(group, "--strict", help="count fields of unknown managers as changes")
    manager = "the name for dry runs; it counts as a deploy tool (default: %(default)s)"
    add("--field-manager", default=OUR_MANAGER, metavar="NAME", help=manager)
    add("--concurrency", type=_concurrency, default=8, metavar="N", help="requests at a time (default: 8)")
    add_switch(group, "--show-secrets", help="print the values of Secrets")
    return group


def add_job_flags(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser)
    group = add_comparison_flags(parser)
    add = group.add_argument
    add(
        "--engine",
        choices=("auto", "server", "local"),
        default="auto",
        help="server dry-runs every object, local none, and auto those not proved clean (default: auto)",
    )
    add(
        "--validate",
        choices=_VALIDATION,
        nargs="?",
        const="strict",
        default="strict",
        metavar="MODE",
        help="an unknown field is an error (strict, the default), a note (warn) or dropped (ignore)",
    )
    group = parser.add_argument_group("pruning")
    add_switch(group, "--prune", help="also list objects that left the manifests; -l or --applyset gives the scope")
    group.add_argument("--applyset", metavar="[RESOURCE/]NAME", help="the ApplySet that the objects belong to")
    group.add_argument(
        "--prune-allowlist",
        action="append",
        default=[],
        metavar="GROUP/VERSION/KIND",
        help="prune only this kind, such as apps/v1/Deployment; repeatable",
    )
    add_connection_flags(parser)


def job_from(args: argparse.Namespace) -> Job:
    """A flag that the command lacks has its default."""
    start_request_log(args)
    given = {name: getattr(args, name) for name in Job._fields if hasattr(args, name)}
    given |= {"files": split_inputs(args.filename), "connection": connection_from(args)}
    given["field_manager"] = given.get("field_manager") or OUR_MANAGER
    if "validate" in given:
        given["validate"] = _VALIDATION[given["validate"]]
    return Job(**given)


def _concurrency(text: str) -> int:
    """kubectl takes any whole number, so one below 1 means one at a time."""
    if not text.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number")
    return max(1, int(text))
