"""The report on a bump of a chart with 60 objects and large CRDs, deployed by the real Helm."""

import os
import re

from tests.support.command import run
from tests.support.programs import helm_bin

LABELS = 'labels: {helm.sh/chart: "shop-{{ $.Chart.Version }}", app.kubernetes.io/version: "{{ $.Chart.Version }}"}'
TEMPLATES = """
{{- $bumped := eq .Chart.Version "2.0.0" }}
{{- range $kind := list "cart" "order" "invoice" "refund" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: {{ $kind }}s.{{ $.Release.Namespace }}.example.com, LABELS}
spec:
  group: {{ $.Release.Namespace }}.example.com
  scope: Namespaced
  names: {kind: {{ title $kind }}, plural: {{ $kind }}s}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                {{ ternary "currency" "coupon" $bumped }}: {type: string}
                size: {type: integer, maximum: {{ ternary 9 5 $bumped }}}
                {{- range until (ternary 150 100 $bumped) }}
                option{{ . }}:
                  type: object
                  description: Option {{ . }} of version {{ $.Chart.Version }}.
                  properties: {name: {type: string}, weight: {type: integer}}
                {{- end }}
{{- end }}
{{- range until 52 }}
---
apiVersion: v1
kind: {{ ternary "ConfigMap" "ServiceAccount" (lt . 30) }}
metadata: {name: part-{{ . }}, LABELS}
{{- end }}
{{- range list "api" "web" "worker" "mailer" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ . }}, LABELS}
spec:
  replicas: 0
  selector: {matchLabels: {app: {{ . }}}}
  template:
    metadata: {labels: {app: {{ . }}}}
    spec:
      containers:
        - name: app
          image: {{ . }}:{{ $.Chart.Version }}
          livenessProbe: {httpGet: {path: /healthz, port: 8080}}
{{- end }}
""".replace("LABELS", LABELS)
NO_PROBE = '[{"op": "remove", "path": "/spec/template/spec/containers/0/livenessProbe"}]'


def test_a_bump_fits_in_100_lines_with_the_workloads_first(in_process, kubectl, write, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(helm_bin()), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "80")
    write("shop/templates/all.yaml", TEMPLATES)
    write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
    installed = run(helm_bin() / "helm", "install", "shop", "./shop", cwd=tmp_path)
    assert installed.returncode == 0, installed.stderr
    write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 2.0.0}")
    kubectl("patch", "deployment/worker", "--type=json", "-p", NO_PROBE)

    def bump(*flags):
        done = in_process("diff", "--helm-release", "shop", "--chart", "./shop", *flags)
        assert done.returncode == 1, done.stderr
        return done

    done = bump()
    lines, first_screen = done.stdout.splitlines(), "\n".join(done.stdout.splitlines()[:24])
    assert len(done.output.splitlines()) <= 100
    assert max(map(len, lines)) <= 80
    assert re.match(r"~ Deployment \S+/worker ", lines[0])
    assert all(f"{name}:1.0.0 → {name}:2.0.0" in first_screen for name in ("api", "web", "worker", "mailer"))
    assert first_screen.count("livenessProbe") == 1
    assert "60 objects share 2 changes" in done.stdout
    for summary in ("loses 1 field +spec.coupon", r"spec.size \(maximum 5 → 9\)", "gains 51 fields", "rewords 100"):
        assert len(re.findall(summary, done.stdout)) == 4

    full, as_json = bump("--full").stdout, bump("--stat", "-o", "json")
    assert len(full.splitlines()) > 1000
    assert full.count("shop-2.0.0") == as_json.stdout.count("shop-2.0.0") == 60
    assert "--stat has no effect on -o json" in as_json.stderr
    assert len(re.findall("^~ ", bump("--stat").stdout, re.M)) == 60
    kubectl("delete", "crd", "--selector=helm.sh/chart=shop-1.0.0", "--wait=false")
