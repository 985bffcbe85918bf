import os

import pytest

from tests.support.command import run
from tests.support.programs import helm_bin, install

CHART = """
{{- range $name, $value := .Values.maps }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
data: {k: {{ $value | quote }}}
{{- end }}
"""


@pytest.fixture
def run_helm(request, namespace, tmp_path, monkeypatch, write):
    """Runs Helm 4, or the major version given as a parameter. `./chart` has a ConfigMap for each key of `maps`."""
    folder = install("helm-3", ["kubernetes-helm=3"]) if getattr(request, "param", 4) == 3 else helm_bin()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
    write("chart/templates/maps.yaml", CHART)

    def call(*args):
        done = run(folder / "helm", *args, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call
