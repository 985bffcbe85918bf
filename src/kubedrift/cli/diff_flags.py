"""The flags that say what to compare and how. Each group is added by one function and read by another."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kubedrift.cli.connection_flags import add_connection_flags
from kubedrift.cli.switches import add_switch, record_value
from kubedrift.compare.selection import Selection, parse_selection
from kubedrift.config import load_config
from kubedrift.knowledge.managers import OUR_MANAGER
from kubedrift.manifests.load import split_inputs
from kubedrift.options import DiffOptions, Validation, parse_allowlist
from kubedrift.sources.manifest_set import SourceSpec
from kubedrift.sources.selection import SourceFlags, select_sources

_VALIDATION: dict[str, Validation] = {
    "strict": "strict", "true": "strict", "warn": "warn", "ignore": "ignore", "false": "ignore",
}  # fmt: skip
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
_HELMFILE_FLAGS = {
    "--environment": ("NAME", "its environment; this flag and those below go to helmfile"),
    "--helmfile-selector": ("LABELS", "only the releases with these labels, as helmfile's --selector; repeatable"),
    "--state-values-file": ("FILE", "a file of values for the helmfile's own templates"),
    "--state-values-set": ("KEY=VALUE", "a value for them"),
}
_PASSED_ON_AS = {"--helmfile-selector": "--selector"}
# Of each of these, the program uses only the last value.
_PASSED_ON_ONCE = ("--load-restrictor", "--version", "--repo", "--post-renderer", "--environment")


def add_input_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the flags that name the manifests, and returns their first group."""
    manifests = group = parser.add_argument_group("manifests (default: the `sources` of .kubedrift.yaml)")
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
    built = "a kustomization, built by kustomize or else by kubectl; repeatable"
    add("-k", "--kustomize", action="append", default=[], metavar="DIR", help=built)
    _pass_on(group, "kustomize_flags", _KUSTOMIZE_FLAGS)
    group = parser.add_argument_group("Helm")
    stored = "the manifest that this release last deployed; * matches any text; repeatable"
    group.add_argument("--helm-release", action="append", default=[], metavar="[NAMESPACE/]NAME", help=stored)
    add_switch(group, "--skip-crds", help="do not check the CRDs in charts' crds/ folders")
    group.add_argument("--chart", help="for one release, what `helm upgrade` to this chart would deploy")
    _pass_on(group, "helm_flags", _HELM_FLAGS)
    group = parser.add_argument_group("helmfile")
    rendered = "the releases of this file or folder, as helmfile renders them; repeatable"
    group.add_argument("--helmfile", action="append", default=[], metavar="PATH", help=rendered)
    _pass_on(group, "helmfile_flags", _HELMFILE_FLAGS)
    add = parser.add_argument_group("Flux and Argo CD").add_argument
    entry = "a cluster's folder, as given to `flux bootstrap --path`, and all that it deploys; repeatable"
    add("--flux", action="append", default=[], metavar="DIR", help=entry)
    applications = "a file or folder of Applications and ApplicationSets, and all that they deploy; repeatable"
    add("--argocd", action="append", default=[], metavar="PATH", help=applications)
    checkout = "read this repository or artifact from a local folder; repeatable"
    add("--checkout", action="append", default=[], metavar="URL=DIR", help=checkout)
    parser.set_defaults(applyset=None)  # Only the commands that can prune have this flag.
    return manifests


def sources_from(args: argparse.Namespace, files: Sequence[str] | None = None) -> list[SourceSpec]:
    """Reads the flags of `add_input_flags`. `files` replaces the values of -f."""
    return select_sources(source_flags_from(args, files), lambda: load_config(args.config))


def source_flags_from(args: argparse.Namespace, files: Sequence[str] | None = None) -> SourceFlags:
    return SourceFlags(
        files=split_inputs(args.filename) if files is None else files,
        recursive=args.recursive,
        kustomizations=args.kustomize,
        kustomize_flags=args.kustomize_flags,
        helm_releases=args.helm_release,
        chart=args.chart,
        helm_flags=args.helm_flags,
        skip_crds=args.skip_crds,
        helmfiles=args.helmfile,
        helmfile_flags=args.helmfile_flags,
        flux=args.flux,
        argocd=args.argocd,
        checkouts=args.checkout,
        applyset=args.applyset,
    )


class _PassOn(argparse.Action):
    """Collects another program's flags in their order, each as one word."""

    def __call__(self, _: object, args: argparse.Namespace, value: object, flag: str | None = None) -> None:
        name = _PASSED_ON_AS.get(str(flag), str(flag))
        if name in _PASSED_ON_ONCE:
            record_value(args, name, value)
        setattr(args, self.dest, (*getattr(args, self.dest), name if self.nargs == 0 else f"{name}={value}"))


def _pass_on(group: argparse._ArgumentGroup, dest: str, flags: Mapping[str, tuple[str | None, str]]) -> None:
    for flag, (metavar, text) in flags.items():
        nargs = None if metavar else 0
        group.add_argument(flag, action=_PassOn, dest=dest, default=(), nargs=nargs, metavar=metavar, help=text)


def add_comparison_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the flags that also apply where there are no manifests, as in `scan`."""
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


def comparison_options_from(args: argparse.Namespace) -> DiffOptions:
    """Reads the flags of `add_comparison_flags`."""
    return DiffOptions(
        config=load_config(args.config).ignoring(args.ignore),
        namespace=args.namespace,
        selector=(args.selector or "").strip(),
        strict=args.strict,
        show_secrets=args.show_secrets,
        field_manager=args.field_manager or OUR_MANAGER,
        concurrency=args.concurrency,
        warnings_as_errors=args.warnings_as_errors,
    )


def add_diff_flags(parser: argparse.ArgumentParser) -> None:
    """Adds all the flags of a command that compares manifests with a cluster."""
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


def diff_options_from(args: argparse.Namespace) -> DiffOptions:
    """Reads the options among the flags of `add_diff_flags`, and loads the configuration file."""
    return replace(
        comparison_options_from(args),
        engine=args.engine,
        validate=_VALIDATION[args.validate],
        prune=args.prune,
        prune_allowlist=parse_allowlist(args.prune_allowlist),
    )


def add_selection_flags(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--object", action="append", default=[], metavar="KIND[/NAMESPACE]/NAME", help="only this object; repeatable")
    add("--path", action="append", default=[], help="only the edits at or below this field; repeatable")


def selection_from(args: argparse.Namespace) -> Selection:
    return parse_selection(args.object, args.path)


def _concurrency(text: str) -> int:
    """Reads --concurrency. kubectl takes any whole number, so one below 1 means one request at a time."""
    if not text.removeprefix("-").isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number")
    return max(1, int(text))
