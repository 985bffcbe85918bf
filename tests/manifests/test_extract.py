import pytest

from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure
from kubedrift.objects import Source

HEAD = "apiVersion: v1\nkind: ConfigMap\n"
NESTED = """\
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: SecretList
  items:
  - metadata:
      name: a
    type: x
    type: y
  - metadata: {}
- apiVersion: v1
  kind: Service
  metadata:
    name: b
"""


def test_lists_are_flattened_and_items_keep_their_lines():
    secret, nameless, service = parse(NESTED, "f")
    assert (secret.body["apiVersion"], secret.body["kind"], secret.source) == ("v1", "Secret", Source("f", 7))
    assert nameless == Failure(Source("f", 11), "the object has no metadata.name")
    assert (service.source.line, service.locate(["metadata", "name"]).line, service.editable) == (12, 15, False)
    assert (secret.duplicate_keys, service.duplicate_keys) == ([("type", 10)], [])


@pytest.mark.parametrize("items", ["[]", "null"])
def test_an_empty_list_holds_nothing(items):
    assert list(parse(f"apiVersion: v1\nkind: List\nitems: {items}", "f")) == []


@pytest.mark.parametrize("rest", ["spec: {}", "items: [10.0.0.1]", "items: [{name: x}]", "items: []"])
def test_a_kind_that_merely_ends_in_list_is_an_object(rest):
    [manifest] = parse(f"apiVersion: example.com/v1\nkind: AllowList\nmetadata: {{name: a}}\n{rest}", "f")
    assert manifest.body["kind"] == "AllowList"


@pytest.mark.parametrize(
    ("file", "text", "line", "cause"),
    [
        ("f", "- a\n", 1, "found a list"),
        ("f", "apiVersion: v1\nmetadata: {name: a}\n", 1, "has no kind"),
        ("f", "apiVersion: 1\nkind: A\n", 1, "apiVersion is a number"),
        ("f", HEAD + "metadata: []\n", 3, "metadata is a list"),
        ("f", HEAD + "metadata:\n  name: 1234\n", 4, "put it in quotes"),
        ("f", HEAD + "metadata:\n  name: a\n  namespace: no\n", 5, "namespace is a boolean"),
        ("f", HEAD + "metadata:\n  name: a/status\n", 4, "contain '/'"),
        ("f", HEAD + "metadata:\n  generateName: a-\n", 4, "set metadata.name"),
        ("f", HEAD + "metadata:\n  name: '{{ .Release.Name }}'\n", 4, "unrendered template"),
        ("f", "apiVersion: v1\nkind: List\nitems: {}\n", 3, "items is a map"),
        ("f", "apiVersion: v1\nkind: List\nitems: [a]\nitems: []\n", 4, "duplicate key"),
        ("app/values-prod.yaml", "replicas: 2\n", 1, "Helm values"),
        ("app/Chart.yaml", "apiVersion: v2\nname: app\n", 1, "Helm chart"),
        ("app/kustomization.yaml", "resources: [a.yaml]\n", 1, "use -k"),
        ("f", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", 1, "use -k"),
    ],
)
def test_what_is_no_object_names_the_cause(file, text, line, cause):
    [failure] = parse(text, file)
    assert failure.source == Source(file, line)
    assert cause in failure.message


def test_a_manifest_prints_without_its_body():
    [manifest] = parse("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {k: marker}", "f")
    assert repr(manifest) == "<Manifest Secret a at f:1>"
