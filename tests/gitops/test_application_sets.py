"""The Applications that an ApplicationSet generates."""

import pytest
import yaml

from kubedrift.concurrency import Once
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure
from kubedrift.options import DiffOptions
from kubedrift.saved.offline import NoCluster
from kubedrift.sources.argocd import set_templates
from kubedrift.sources.argocd.application_sets import generate
from kubedrift.sources.gitops.repositories import Repositories
from kubedrift.sources.manifest_set import SourceContext
from tests.gitops.staging import URL, custom

STRICT = {"goTemplate": True, "goTemplateOptions": ["missingkey=error"]}


def elements(*items, **more):
    return {"list": {"elements": list(items), **more}}


def git(**fields):
    return {"git": {"repoURL": URL, "revision": "HEAD", **fields}}


def matrix(*generators):
    return {"matrix": {"generators": list(generators)}}


def merge(keys, *generators):
    return {"merge": {"mergeKeys": keys, "generators": list(generators)}}


def paths(*included, without=()):
    return [*({"path": path, "exclude": True} for path in without), *({"path": path} for path in included)]


@pytest.fixture
def evaluate(repository):
    """Returns the set for some generators. `texts` are templates, which become each Application's annotations."""

    def call(*generators, name="{{name}}", texts=(), template=None, **spec):
        metadata = {"name": name, "annotations": {str(index): text for index, text in enumerate(texts)}}
        template = template or {"metadata": metadata, "spec": {}}
        body = custom("ApplicationSet", "shops", "argocd", generators=list(generators), template=template, **spec)
        [manifest] = parse(repository.write("set.yaml", body).read_text(), "set.yaml")
        context = SourceContext(NoCluster("default"), DiffOptions(offline=True), Once())
        return generate(manifest, Repositories(str(repository.root), (), context), context)

    return call


def bodies(result):
    assert result.error is None
    return [manifest.body for manifest in result.manifests]


def names(result):
    return [body["metadata"]["name"] for body in bodies(result)]


def filled(result):
    return [list(body["metadata"]["annotations"].values()) for body in bodies(result)]


def test_an_application_is_in_the_sets_namespace_and_in_the_controllers_form(evaluate):
    spec = {
        "source": {"repoURL": URL, "path": "{{name}}", "chart": "", "directory": {"recurse": False}},
        "destination": {"server": "{{ values.url }}", "namespace": "{{unknown}}"},
        "syncPolicy": {"automated": {"prune": False}, "syncOptions": []},
        "revisionHistoryLimit": 0,
        "info": [{"name": "owner", "value": ""}],
    }
    metadata = {"name": "{{name}}", "namespace": "other", "labels": {"{{name}}": "yes"}, "annotations": {}}
    element = {"name": "north", "values": {"url": "https://north"}}
    result = evaluate(elements(element), template={"metadata": metadata, "spec": spec})
    assert (result.name, result.controller) == ("ApplicationSet argocd/shops", "Argo CD")
    assert bodies(result) == [
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": "north", "namespace": "argocd", "labels": {"north": "yes"}},
            "spec": {
                "project": "default",
                "source": {"repoURL": URL, "path": "north"},
                "destination": {"server": "https://north", "namespace": "{{unknown}}"},
                "syncPolicy": {"automated": {}},
                "revisionHistoryLimit": 0,
                "info": [{"name": "owner", "value": ""}],
            },
        }
    ]


PARAMETERS = {
    "name": "a", "branch": "Feature/ABC_12.new thing", "small": 3, "big": 1234567, "half": 0.5, "on": True,
    "null": None, "list": ["x", {"k": 1}], "map": {"b": "2", "a": 1}, "yaml": "k: [1]",
}  # fmt: skip
PLAIN = {
    "{{ .small }} {{.big}} {{ .half }} {{ .on }}": "3 1.234567e+06 0.5 true",
    "{{ .list }} {{ .map }} {{ index .list 0 }}": "[x map[k:1]] map[a:1 b:2] x",
    "{{ .null }} {{ .missing }} {{ .missing.deeper }} {{ .map.missing }}": " ".join(["<no value>"] * 4),
}
COMPUTED = {
    "{{ .branch | normalize }} {{ normalize .name }}": "feature-abc-12.new-thing a",
    "{{ slugify .branch }} {{ .branch | slugify 13 }}": "feature-abc-12-new-thing feature-abc",
    "{{ .branch | slugify 13 false }} {{ .branch | slugify 4 }}": "feature-abc-1 feat",
    '{{ .missing.deeper | default "d" }} {{ dig "map" "b" "" . }}': "d 2",
    "{{- range $k, $v := .map }} {{ $k }}={{ $v }}{{ $.name }}{{ end -}}": " a=1a b=2a",
    "{{ toYaml .map }}|{{ (fromYaml .yaml).k }}|{{ fromYamlArray `[p]` }}": 'a: 1\nb: "2"|[1]|[p]',
    '{{ "}} .a normalize lookup" }}{{/* "now" }} */}} .a now': "}} .a normalize lookup .a now",
    '{{ $parts := split "/" .branch }}{{ $parts._0 }} {{ fromJson "[1]" }} {{ 1.5 }}': "Feature [1] 1.5",
    '{{ tpl "{{ .name }}" . }}{{ "" }}': "a",
}


def test_go_templates_give_the_same_with_and_without_helm(evaluate):
    through_helm = {text + '{{ "" }}': result for text, result in PLAIN.items()}
    expected = PLAIN | through_helm | COMPUTED
    result = evaluate(elements(PARAMETERS), name="{{ .name }}", texts=expected, goTemplate=True)
    assert dict(zip(expected, filled(result)[0], strict=True)) == expected


def test_plain_references_need_no_helm_and_others_say_that_they_do(evaluate, monkeypatch):
    monkeypatch.setattr("kubedrift.sources.argocd.go_templates.shutil.which", lambda _: None)
    assert names(evaluate(elements({"id": "a"}), name="{{ .id }}", goTemplate=True)) == ["a"]
    assert "helm, which is not on PATH" in str(evaluate(elements({"id": "a"}), name="{{ lower .id }}", **STRICT).error)


def test_a_missing_key_is_no_error_in_a_branch_that_is_not_taken(evaluate):
    texts = ['{{ if hasKey . "zone" }}{{ .zone.id }}{{ else }}none{{ end }}', '{{ index . "tier" | default "free" }}']
    result = evaluate(elements({"id": "a"}, {"id": "b", "zone": {"id": 1}}), name="{{ .id }}", texts=texts, **STRICT)
    assert filled(result) == [["none", "free"], ["1", "free"]]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{{ .map.c }}", 'map has no entry for key "c"'),
        ('{{ .map.c | default "d" }}', 'map has no entry for key "c"'),
        ("{{ .name.c }}", "can't evaluate field c"),
        ('{{ env "HOME" }}', 'function "env" not defined'),
        ('{{ lookup "v1" "Secret" "" "" }}', 'function "lookup" not defined'),
        ("{{ randAlpha 3 }}", "randAlpha gives another result each time"),
        ("{{ if .name }}", "unexpected EOF"),
    ],
)
def test_a_template_that_fails_is_named_with_the_cause(evaluate, text, reason):
    result = evaluate(elements(PARAMETERS), name="{{ .name }}", texts=["{{ upper .name }}", text], **STRICT)
    assert f"set.yaml:1: the template `{text}` fails: {reason}" in str(result.error)
    assert not result.entries


def test_a_templates_own_failure_is_reported(evaluate):
    result = evaluate(elements(PARAMETERS), name='{{ fail "no such shop" }}', **STRICT)
    assert str(result.error) == "set.yaml:1: its Go templates cannot be evaluated: no such shop"


def test_a_template_that_never_ends_is_stopped(evaluate, monkeypatch):
    monkeypatch.setattr(set_templates, "_MOST_SECONDS", 1)
    loops = "{{ $n := until 9999 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}"
    assert "did not finish" in str(evaluate(elements({"id": "a"}), name=loops, goTemplate=True).error)


def test_directories(evaluate, repository):
    for folder in ("apps/Cart_2/deep", "apps/old", "apps/.hidden", "other/web"):
        repository.write(f"{folder}/file", "")
    repository.write("apps/file", "")
    repository.write("apps/deleted/file", "")
    repository.commit()
    (repository.root / "apps/deleted/file").unlink()
    repository.write("apps/ignored/file", "")
    repository.write(".gitignore", "ignored/")
    (repository.root / "apps/empty").mkdir()
    (repository.root / "apps/link").symlink_to("../other/web")
    chosen = paths("apps/*", "other/**", without=["apps/o?d"])
    texts = ["{{path}} {{path[0]}} {{path.basename}} {{values.v}}"]
    old = evaluate(
        git(directories=chosen, values={"v": "{{path[1]}}!"}), name="{{path.basenameNormalized}}", texts=texts
    )
    assert names(old) == ["cart-2", "web"]
    assert filled(old) == [["apps/Cart_2 apps Cart_2 Cart_2!"], ["other/web other web web!"]]
    generator = git(directories=chosen, pathParamPrefix="p", values={"v": "{{ index .p.path.segments 1 }}!"})
    texts = ["{{.p.path.path}} {{index .p.path.segments 0}} {{.p.path.basename}} {{.values.v}}"]
    assert bodies(evaluate(generator, name="{{.p.path.basenameNormalized}}", texts=texts, **STRICT)) == bodies(old)


def test_files(evaluate, repository):
    repository.write("shops/eu/north/Shop_1.json", '{"name": "north", "size": {"tills": 2000000, "floors": [1, true]}}')
    repository.write("shops/us/Shop.yaml", "[{name: east, size: {tills: 1, floors: [0, x]}}]")
    repository.write("shops/us/Shop-draft.yaml", "not: [valid")
    generator = git(files=paths("./shops/*/Shop*", without=["*draft*"]))
    texts = ["{{size.tills}} {{size.floors.1}} {{path}} {{path.filename}} {{path.filenameNormalized}}"]
    old = evaluate(generator, texts=texts)
    assert filled(old) == [["2e+06 true shops/eu/north Shop_1.json shop-1.json"], ["1 x shops/us Shop.yaml shop.yaml"]]
    texts = ["{{.size.tills}} {{index .size.floors 1}} {{.path.path}} {{.path.filename}} {{.path.filenameNormalized}}"]
    assert bodies(evaluate(generator, name="{{.name}}", texts=texts, **STRICT)) == bodies(old)
    assert "shops/us/Shop-draft.yaml:" in str(evaluate(git(files=paths("shops"))).error)


def test_a_file_outside_the_repository_is_not_read(evaluate, repository, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "shop.yaml").write_text("name: private")
    (repository.root / "shop.yaml").symlink_to(outside)
    assert "outside the repository" in str(evaluate(git(files=paths("shop.yaml"))).error)
    assert "inside the repository" in str(evaluate(git(files=paths("../*/shop.yaml"))).error)


def test_a_matrix_passes_the_first_parameters_to_the_second_generator(evaluate, repository):
    repository.write("eu/shop.yaml", "tills: [{till: a}, {till: b}]\nsize: {kept: 1, both: second}")
    repository.write("us/shop.yaml", "tills: [{till: c}]\nsize: {kept: 2}")
    values = {"first": "{{ upper .region }}", "own": "{{ .path.filename }}"}
    shops = matrix(
        elements({"region": "eu", "size": {"both": "first"}}, {"region": "us", "size": {"both": ""}}),
        git(files=paths("{{ .region }}/shop.yaml"), values=values),
    )
    generator = matrix(shops, {"list": {"elementsYaml": "{{ toJson .tills }}"}})
    texts = ["{{ .size }} {{ .values.first }} {{ .values.own }}"]
    result = evaluate(generator, name="{{ .region }}-{{ .till }}", texts=texts, **STRICT)
    assert names(result) == ["eu-a", "eu-b", "us-c"]
    assert filled(result)[1:] == [["map[both:first kept:1] EU shop.yaml"], ["map[both: kept:2] US shop.yaml"]]


def test_a_merge_overrides_only_the_matching_results_of_its_first_generator(evaluate):
    base = elements({"name": "a", "values": {"x": "1", "z": "1"}}, {"name": "b", "values": {"x": "1", "z": "1"}})
    later = (
        elements({"name": "b", "values": {"x": "2"}}, {"name": "c"}),
        elements({"name": "b", "values": {"x": "3"}}),
    )
    generator = merge(["name"], base, *later)
    assert filled(evaluate(generator, texts=["{{values.x}}{{values.z}}"])) == [["11"], ["31"]]
    assert filled(evaluate(generator, name="{{.name}}", texts=["{{.values.x}}{{.values.z}}"], **STRICT)) == [
        ["11"],
        ["31"],
    ]


def test_selectors_filter_nested_parameters_at_every_level(evaluate):
    regions = elements(*({"r": r, "tags": {"open": r != "b"}} for r in "abc"))
    outer = {
        "matchExpressions": [{"key": "id", "operator": "NotIn", "values": ["2"]}, {"key": "r", "operator": "Exists"}]
    }
    generator = matrix(regions | {"selector": {"matchLabels": {"tags.open": "true"}}}, elements({"id": 1}, {"id": 2}))
    assert names(evaluate(generator | {"selector": outer}, name="{{.r}}{{.id}}", goTemplate=True)) == ["a1", "c1"]


def test_a_generators_template_and_the_patch_outrank_the_sets_template(evaluate):
    source = {"repoURL": URL, "path": "base", "helm": {"valueFiles": ["a"], "valuesObject": {"a": 1}}}
    metadata = {"name": "{{ .name }}", "labels": {"a": "1", "gone": "1"}, "finalizers": ["example.com/a"]}
    own = {"metadata": {}, "spec": {"project": "", "source": {"path": "own", "helm": {"valuesObject": {"b": 0}}}}}
    patch = """
metadata: {labels: {gone: null}, finalizers: [example.com/b]}
spec:
  project: admin
  {{- if .auto }}
  syncPolicy: {automated: {prune: true}}
  source: {helm: {valueFiles: [b]}}
  {{- end }}
"""
    result = evaluate(
        elements({"name": "a", "auto": True}, template=own),
        elements({"name": "b", "auto": False}),
        template={"metadata": metadata, "spec": {"project": "shop", "source": source}},
        templatePatch=patch,
        **STRICT,
    )
    first, second = bodies(result)
    assert first["spec"] == {
        "project": "shop",
        "source": {"repoURL": URL, "path": "own", "helm": {"valueFiles": ["b"], "valuesObject": {"b": 0}}},
        "syncPolicy": {"automated": {"prune": True}},
    }
    assert second["spec"] == {"project": "shop", "source": source}
    assert second["metadata"]["labels"] == {"a": "1"}
    assert second["metadata"]["finalizers"] == ["example.com/b", "example.com/a"]


def test_lines_point_at_the_element_and_at_the_template_that_has_the_field(evaluate, repository):
    template = {"metadata": {"name": "{{name}}"}, "spec": {"source": {"repoURL": URL, "path": "base"}}}
    generator = elements({"name": "a"}, {"name": "b"}, template={"spec": {"source": {"path": "own"}}})
    manifest = evaluate(generator, template=template).manifests[1]
    lines = (repository.root / "set.yaml").read_text().splitlines()
    places = (manifest.source, *(manifest.locate(("spec", "source", field)) for field in ("path", "repoURL")))
    assert [lines[place.line - 1].strip() for place in places] == ["- name: b", "path: own", f"repoURL: {URL}"]


def test_other_generators_are_named_as_not_checked_and_nothing_is_pruned(evaluate):
    result = evaluate(elements({"name": "a"}), matrix({"clusters": {}}, elements({"x": "1"})))
    assert names(result) == ["a"]
    [failure] = [entry for entry in result.entries if isinstance(entry, Failure)]
    assert "the clusters generator of ApplicationSet argocd/shops are not checked" in failure.message
    assert result.prune_scope.members == frozenset()


def numbers(key, count):
    return {"list": {"elementsYaml": yaml.safe_dump([{key: str(number)} for number in range(count)])}}


ONE = elements({"name": "a"})


@pytest.mark.parametrize(
    ("generators", "message"),
    [
        ([ONE, ONE], "generates 2 Applications named a, from set.yaml:"),
        ([elements({"name": "Not valid"})], "named 'Not valid', which is not a valid name"),
        ([matrix(matrix(numbers("a", 60), numbers("b", 60)), numbers("c", 60))], "more than 5000 results"),
        ([matrix(ONE, elements({"name": "b"}))], "spec.generators[0].matrix: its generators disagree on 'name'"),
        ([matrix(ONE)], "needs exactly two generators"),
        ([matrix(ONE, matrix(ONE, matrix(ONE, ONE)))], "only one matrix or merge within another"),
        ([merge(["x"], elements({"name": "a"}, {"name": "b"}), ONE)], "two results of one generator have the same x"),
        ([elements({"name": 1})], "spec.generators[0].list.elements[0].name: expected text"),
        ([{"lists": {}}], "spec.generators[0] is none of list, git"),
        ([matrix(ONE, "git")], "spec.generators[0].matrix.generators[1]: expected a map"),
        ([git(directories=["a"])], "spec.generators[0].git.directories[0]: expected a map"),
        ([git()], "needs `directories` or `files`"),
        ([{"list": {"elementsYaml": "[a]"}}], "elementsYaml holds neither a map"),
    ],
)
def test_a_faulty_set_is_an_error_that_names_the_cause(evaluate, generators, message):
    result = evaluate(*generators)
    assert message in str(result.error)
    assert result.prune_scope is None
