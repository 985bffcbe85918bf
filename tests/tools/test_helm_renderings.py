"""Charts whose every rendering is different, and the errors of charts that cannot be rendered."""

import json

import pytest

from tests.support.command import run

CHART = ("--helm-release", "shop", "--chart", "shop")
DESCRIPTION = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"
OBJECTS = """
{{- $name := printf "once-%s" (randAlpha 8 | lower) }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  other: {{ $name }}
  rendered: {{ now | date "2006-01-02T15:04" | quote }}
  conf: |
    token = {{ randAlphaNum 20 }}
    mode = {{ .Values.mode }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}
data: {mode: {{ .Values.mode }}, token: {{ randAlpha 20 }}}
"""


def test_random_names_times_and_lines_are_left_and_the_rest_is_applied(in_process, kubectl, write, tmp_path):
    def settings():
        return json.loads(kubectl("get", "configmap", "settings", "-o", "jsonpath={.data}"))

    write("shop/Chart.yaml", DESCRIPTION)
    write("shop/templates/objects.yaml", OBJECTS)
    assert run("helm", "install", "shop", "./shop", "--set=mode=a", cwd=tmp_path).returncode == 0
    before = settings()
    clean = in_process("diff", *CHART, "--prune")
    assert (clean.returncode, "alters hooks" in clean.stderr) == (0, False), clean.output
    assert all(text in clean.stderr for text in ("data.conf", "data.rendered", before["other"]))

    applied = in_process("apply", *CHART, "--prune", "--set=mode=b", "--yes")
    assert "which apply never runs: ConfigMap hook" in applied.stderr
    assert settings() == {**before, "conf": before["conf"].replace("mode = a", "mode = b")}


@pytest.mark.parametrize(
    ("more", "template", "shown"),
    [
        ("dependencies: [{name: redis, version: 1.0.0}]", "", "helm dependency build"),
        ("", '{{ required "give a host" .Values.host }}', "give a host"),
        ("", "{{ .Values.database.host }}", "nil pointer evaluating"),
        ("", "{{ nosuch 1 }}", 'function "nosuch" not defined'),
    ],
)
def test_an_error_that_holds_no_value_is_shown_whole(in_process, write, more, template, shown):
    write("shop/Chart.yaml", DESCRIPTION + more)
    write("shop/templates/bad.yaml", template)
    failed = in_process("diff", *CHART)
    assert (failed.returncode, shown in failed.stderr, "--show-secrets" in failed.stderr) == (2, True, False), (
        failed.stderr
    )
