"""What must hold of each parser for any bytes. The fuzzer and the test suite both run these."""

import json
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from kubedrift.cluster.connection import Connection
from kubedrift.cluster.endpoint import resolve
from kubedrift.compare.changes import compare
from kubedrift.compare.managers import ManagerClasses
from kubedrift.compare.ownership import Ownership
from kubedrift.errors import KubedriftError
from kubedrift.fields.fieldsets import field_set_error, implied_schema, leaves_found, within
from kubedrift.fields.paths import Key, format_path
from kubedrift.fields.patterns import Pattern, PatternError, trail_of
from kubedrift.fields.quantity import canonical_quantity, same_quantity, smaller_quantity
from kubedrift.manifests.extract import extract
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents, read_one
from kubedrift.yamlio.writer import dump


class Target(NamedTuple):
    check: Callable[[bytes], None]
    samples: list[str]
    words: list[str]  # Pieces of its grammar.


def check_yaml(data):
    """Documents or errors, each with a line; and what was read survives being written."""
    for document in read_documents(data, "f"):
        assert document.source.line >= 1
        if isinstance(document, ReadError):
            continue
        assert document.line_of(["items", 0]) >= 1
        again = read_one(dump(document.value), "f").value
        assert json.dumps(again, sort_keys=True) == json.dumps(document.value, sort_keys=True)
        assert all(entry.source.line >= 1 for entry in extract(document, editable=False))


def check_path(data):
    """Any text is a pattern or a clear error, and any name, once printed, is a pattern for its own place."""
    text = data.decode(errors="replace")
    path = ("spec", text, Key((("name", text),)), 0)
    with suppress(PatternError):
        Pattern(text).covers(trail_of(path))
    assert Pattern(format_path(path)).covers(trail_of(path))


def check_quantity(data):
    """Respelling keeps the value, and a plain decimal is ordered as its fraction is."""
    text = data.decode(errors="replace")
    if (spelt := canonical_quantity(text)) is None:
        assert not same_quantity(text, text)
        return
    if not re.search(r"[eE][-+]?[0-9]{9}", text) and len(text) < 900:  # A respelling may pass what can be read.
        assert same_quantity(text, spelt)
        assert smaller_quantity(text, "1") + same_quantity(text, "1") + smaller_quantity("1", text) == 1
    if re.fullmatch(r"[0-9]{1,30}(\.[0-9]{1,9})?", text):
        assert smaller_quantity(text, "1500m") == (Fraction(text) < Fraction(3, 2))


_SPEC = {"ports": [{"port": 80, "protocol": "TCP"}, {"port": 81}, 7], "set": ["a", 1], "map": {"a": {"b": None}}}


def check_managed_fields(data):
    """Whatever the members of a field set say, every difference can be blamed."""
    try:
        fields = read_one(data, "f").value
    except ReadError:
        return
    if not isinstance(fields, dict) or field_set_error(fields):
        return
    entry = {"manager": "helm", "operation": "Apply", "apiVersion": "v0", "fieldsV1": {"f:spec": fields}}
    live = {"apiVersion": "v1", "kind": "A", "metadata": {"name": "a", "managedFields": [entry]}, "spec": _SPEC}
    wanted = {**live, "spec": {"ports": [{"port": 82}], "set": ["b"]}}
    schema = implied_schema([entry["fieldsV1"]])
    ownership = Ownership(live, wanted, schema, ManagerClasses())
    for difference in compare(live, wanted, schema).differences:
        assert {writer.name for writer in ownership.managers_of(difference)} <= {"helm"}
    assert all(leaves_found(within(fields, _SPEC), _SPEC))


def check_kubeconfig(data):
    """An endpoint or a clear error. Resolving makes no connection and runs no plugin."""
    if re.search(rb"(certificate|authority|key)(?!-data)", data.replace(b"certificate-authority", b"authority")):
        return  # It may name a file, and the fuzzer is to read none but its own.
    with tempfile.TemporaryDirectory() as folder, suppress(KubedriftError):
        Path(folder, "config").write_bytes(data)
        assert resolve(Connection(kubeconfig=Path(folder, "config"))).server.startswith(("http://", "https://"))


_YAML_WORDS = [
    "\n",
    "\n---\n",
    "\n...\n",
    "- ",
    ": ",
    "? ",
    "&a ",
    "*a",
    "<<: ",
    "!!int ",
    "!!binary ",
    "|+\n",
    ">2-\n",
]
_YAML_WORDS += [*"[]{},'\"#\t\r\\", "null", "0x", "1e3", ".inf", "\\ud800", "\\u0000", "\ufeff", "\x85", "\u2028"]
_KUBECONFIG = """\
current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: a}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:1/a", certificate-authority-data: YQ==}}]
users: [{name: a, user: {%s}}]
"""
_PLUGIN = "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: never-run, env: [{name: A, value: b}]}"

TARGETS = {
    "yaml": Target(
        check_yaml,
        [
            "a: &a {b: [1, 0o7, 1_0.5e3, yes, ~]}\nc:\n  <<: *a\n  1.10: |\n    text\n---\n- !!str 1\n- 'a''b'\n",
            '{"kind": "List", "items": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "\\u00e9"}}]}\n{}',
            "kind: AList\napiVersion: v1\nitems:\n- metadata: {name: a, name: b}\n",
        ],
        _YAML_WORDS,
    ),
    "path": Target(
        check_path,
        ['spec.ports[port=80,protocol="T*"].name', 'metadata.labels["a/b"]', "**.env[*][0]"],
        [*'.[]=,"*\\', "**", "\\u", "[]", "999999999"],
    ),
    "quantity": Target(check_quantity, ["1.5Gi", "500m", "-1e-3", "0.000000001"], [*"0159.+-eEmnkKMi", "000", "Ei"]),
    "managed-fields": Target(
        check_managed_fields,
        [
            'f:ports:\n  \'k:{"port":80,"protocol":"TCP"}\': {.: {}, \'f:port\': {}}\n  \'k:{"port":81}\': {}\n',
            "f:set:\n  'v:\"a\"': {}\n  'v:1': {}\n  'i:0': {}\nf:map:\n  f:a: {.: {}}\n",
        ],
        ["f:", "k:", "v:", "k:{}", '"":', "null", "NaN", "[]", *'.{}",'],
    ),
    "kubeconfig": Target(
        check_kubeconfig,
        [_KUBECONFIG % user for user in (_PLUGIN, "token: a, as: a, as-user-extra: {a: [b]}", "username: a")],
        [*_YAML_WORDS, "@", "://", "[::1]", "%"],
    ),
}
