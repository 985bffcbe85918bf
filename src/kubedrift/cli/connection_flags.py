"""Defines kubectl's global flags, and builds a Connection from them."""

import argparse
import dataclasses
import logging
import re

from kubedrift.cli.help_layout import mark_as_rare
from kubedrift.cli.switches import add_switch
from kubedrift.cluster.connection import Connection

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = r"(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)"
# These tune kubectl's own process. They are accepted so that a kubectl command line can be reused as it is.
_WITHOUT_EFFECT = ("--log-flush-frequency", "--profile", "--profile-output", "--vmodule")
_REQUEST_LOG_LEVEL = 6


def add_connection_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    others = "Its other flags, such as --as and --token, work too: `kubedrift help connection` lists them."
    group = parser.add_argument_group("connection, as in kubectl", others)
    add = group.add_argument
    add("--kubeconfig", metavar="FILE", help="the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)")
    add("--context", metavar="NAME", help="the kubeconfig context")
    add("-n", "--namespace", metavar="NAME", help="the namespace of objects that name none")
    common = len(group._group_actions)
    add("--cluster", metavar="NAME", help="the kubeconfig cluster")
    add("--user", metavar="NAME", help="the kubeconfig user")
    add("-s", "--server", metavar="URL", help="the API server's address")
    add("--token", help="a bearer token")
    add("--username", metavar="NAME", help="the user for basic authentication")
    add("--password", help="the password for basic authentication")
    add("--client-certificate", metavar="FILE", help="a client certificate")
    add("--client-key", metavar="FILE", help="the client certificate's key")
    add("--certificate-authority", metavar="FILE", help="the authority that signed the server's certificate")
    add_switch(group, "--insecure-skip-tls-verify", help="do not check the server's certificate")
    add("--tls-server-name", metavar="NAME", help="the name to expect in the server's certificate")
    add("--as", dest="as_user", metavar="USER", help="a user to impersonate")
    add("--as-group", dest="as_groups", action="append", metavar="GROUP", help="a group to impersonate; repeatable")
    add("--as-uid", metavar="UID", help="a UID to impersonate")
    add("--as-user-extra", action="append", metavar="KEY=VALUE", help="an extra to impersonate; repeatable")
    add("--kuberc", metavar="FILE", help="says which credential plugins may run (default: $KUBERC, or ~/.kube/kuberc)")
    add(
        "--request-timeout",
        type=duration,
        metavar="TIME",
        help="how long one request may take (default: 70s; in watch, 30s)",
    )
    add("--cache-dir", metavar="DIR", help="where schemas are cached (default: $KUBECACHEDIR, or ~/.kube/cache)")
    add_switch(group, "--disable-compression", help="do not ask for compressed replies")
    add_switch(group, "--warnings-as-errors", help="count a dry run's warning as an error")
    add("-v", "--v", dest="verbosity", type=int, default=0, metavar="LEVEL", help="from 6, log each request's URL")
    add_switch(group, "--match-server-version")
    add(*_WITHOUT_EFFECT, action="store", dest="without_effect", help=argparse.SUPPRESS)
    mark_as_rare(group._group_actions[common:])
    return group


def connection_from(args: argparse.Namespace) -> Connection:
    """Builds a Connection from the flags, ignoring empty ones. Also starts the request log if -v asks for it."""
    if args.verbosity >= _REQUEST_LOG_LEVEL:
        # The log has methods, URLs, statuses and times, and never a header or a body.
        log = logging.getLogger("kubedrift.requests")
        log.setLevel(logging.DEBUG)
        log.addHandler(logging.StreamHandler())
    given = {field.name: value for field in dataclasses.fields(Connection) if (value := getattr(args, field.name))}
    given.update(as_groups=tuple(args.as_groups or ()), as_user_extra=tuple(args.as_user_extra or ()))
    return Connection(**given)


def duration(text: str) -> float:
    """Converts a Go duration such as `1m30s`, or a bare number, to seconds."""
    if text.isdecimal():
        return float(text)
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise argparse.ArgumentTypeError("expected a time such as 30s, 2m or 1m30s")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_DURATION_PART, text))
