"""A built value points at the line that a person would edit. Each such line is marked here with a comment."""

from pathlib import Path

import pytest

from kubedrift.manifests.load import parse
from kubedrift.objects import Source
from kubedrift.sources.gitops.kustomize import Build, Kustomize
from kubedrift.sources.gitops.tree import Tree
from tests.gitops.git_servers import new_context

FILES = {
    "base/kustomization.yaml": """\
resources: [all.yaml, list.json]
configMapGenerator:
- name: settings  # generator
  literals:
  - A=1  # literal
  - B=1
  files: [app.conf]
  envs: [app.env]
""",
    "base/app.conf": "# file\n",
    "base/app.env": "X=1\nY=2 # env\n",
    "base/list.json": '{"kind": "List", "apiVersion": "v1", "items": [\n'
    '{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "annotations": {"a": "# list"}}}]}',
    "base/all.yaml": """\
apiVersion: v1  # renamed
kind: ServiceAccount
metadata:
  name: old
---
# The shop.
apiVersion: apps/v1  # start
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1  # own replicas
  template:
    spec:
      containers:
      - name: web
        image: web:1  # own image
        env:  # own list
        - name: KEPT
          value: "1"  # kept
        - name: PATCHED
          value: "1"
      - name: proxy
        image: proxy:1
""",
    "component/kustomization.yaml": """\
kind: Component
patches:
- target: {kind: Deployment, name: w.b}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/env/-
      value:
        name: ADDED
        value: "1"  # json patch
- target: {kind: ServiceAccount}
  patch: '[{"op": "replace", "path": "/metadata/name", "value": "new"}]'
""",
    "one/kustomization.yaml": """\
namePrefix: one-
resources: [../base]
components: [../component]
patches:
- path: patch.yaml
- target: {kind: Deployment, name: other}
  path: unused.yaml
images:
- name: web
  newTag: "2"  # image
replicas:
- name: web
  count: 3  # replicas
labels:
- pairs:
    team: shop  # label
configMapGenerator:
- name: settings
  behavior: merge
  literals: [B=2]  # merged
""",
    "one/patch.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: web
        resources:  # added map
          limits: {cpu: 1}
        env:
        - name: PATCHED
          value: "2"  # patch
""",
    "one/unused.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {minReadySeconds: 9}\n",
    "two/kustomization.yaml": "namePrefix: two-\nresources: [../base]\n",
    "app/kustomization.yaml": "resources: [../one, ../two]\n",
    "owner.yaml": """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: app
spec:
  targetNamespace: shop  # namespace
  images:
  - name: other
    newTag: "3"
  - name: proxy
    newTag: "3"  # owner's image
  patches:
  - target: {kind: Deployment}
    patch: |
      kind: Deployment
      metadata:
        name: any
      spec:
        minReadySeconds: 5  # owner's patch
""",
}
CONTAINERS = ("spec", "template", "spec", "containers")


@pytest.fixture
def built(repository):
    for name, text in FILES.items():
        repository.write(name, text)
    (owner,) = parse(FILES["owner.yaml"], "owner.yaml")
    spec = owner.body["spec"]
    edits = {"namespace": spec["targetNamespace"], "images": spec["images"], "patches": spec["patches"]}
    tree = Tree(repository.root)
    with Kustomize(new_context()) as builder:
        entries = builder.build(Build(tree, tree.path("app"), lambda found: found | edits, owner)).entries
    return {f"{item.body['kind']} {item.body['metadata']['name'][:12]}": item for item in entries}


def mark(source):
    return Path(source.file).read_text().splitlines()[source.line - 1].partition("# ")[2].rstrip('"}]')


def test_each_value_points_at_what_set_it_last(built):
    web = built["Deployment one-web"]
    env = [item["name"] for item in web.body["spec"]["template"]["spec"]["containers"][0]["env"]]
    expected = {
        "Deployment one-web": {
            (): "start",
            ("metadata", "namespace"): "namespace",
            ("metadata", "labels", "team"): "label",
            ("spec", "replicas"): "replicas",
            ("spec", "minReadySeconds"): "owner's patch",
            (*CONTAINERS, 0, "image"): "image",
            (*CONTAINERS, 1, "image"): "owner's image",
            (*CONTAINERS, 0, "resources"): "added map",
            (*CONTAINERS, 0, "env"): "own list",
            (*CONTAINERS, 0, "env", 99): "own list",
            (*CONTAINERS, 0, "env", env.index("KEPT"), "value"): "kept",
            (*CONTAINERS, 0, "env", env.index("PATCHED"), "value"): "patch",
            (*CONTAINERS, 0, "env", env.index("ADDED"), "value"): "json patch",
        },
        "Deployment two-web": {("spec", "replicas"): "own replicas", (*CONTAINERS, 0, "image"): "own image"},
        "ConfigMap one-settings": {
            (): "generator",
            ("data", "A"): "literal",
            ("data", "B"): "merged",
            ("data", "Y"): "env",
            ("data", "app.conf"): "file",
        },
        "Service one-web": {(): "list"},
        "ServiceAccount one-new": {(): "renamed"},
    }
    assert {
        name: {path: mark(built[name].locate(path)) for path in paths} for name, paths in expected.items()
    } == expected


def test_lines_outlive_a_new_body_and_the_files(built):
    web = built["Deployment one-web"]
    assert mark(web.with_body({}).locate(("spec", "replicas"))) == "replicas"
    assert mark(web.part("spec").locate(("replicas",))) == "replicas"
    Path("base/list.json").unlink()
    assert built["Service one-web"].locate(("metadata", "name")) == Source("base/list.json", 2)
