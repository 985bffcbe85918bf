"""How one Application's sources are rendered: directories, Helm and kustomize. No cluster is needed."""

import json

import pytest
import yaml

from kubedrift.sources.argocd.kustomize import edited
from kubedrift.sources.gitops.tree import Tree
from tests.gitops.applications import application, config_map, rendered, settings
from tests.gitops.chart_servers import serving_charts
from tests.gitops.staging import URL
from tests.support.command import run

VALUES = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: values}
data:
  values: {{ toJson .Values | quote }}
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  version: {{ .Capabilities.KubeVersion.Version }}
  widgets: {{ .Capabilities.APIVersions.Has "example.com/v1" | quote }}
"""
CRD = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a.b.io"}}


@pytest.fixture
def render(repository, offline):
    def call(source=None, *others, **spec):
        repository.write("app.yaml", application("web", source=source, **spec), *others)
        return offline("render", "--argocd", "app.yaml")

    return call


@pytest.fixture
def chart(repository):
    repository.write("web/Chart.yaml", {"apiVersion": "v2", "name": "web", "version": "1.0.0"})
    repository.write("web/values.yaml", {"kept": "chart", "dropped": "chart"})
    repository.write("web/templates/values.yaml", VALUES)


def values_of(result):
    return json.loads(rendered(result)["values"]["data"]["values"])


def test_a_directory_gives_its_manifests_and_nothing_else(repository, render):
    repository.write("web/list.yml", {"apiVersion": "v1", "kind": "List", "items": [config_map("a"), config_map("b")]})
    repository.write("web/c.json", json.dumps(config_map("c", {"namespace": "own"})))
    repository.write("web/values.yaml", "replicas: 2\n")
    repository.write("web/broken.yaml", "{{ not yaml\n")
    repository.write("web/skipped.yaml", f"# +argocd:skip-file-rendering\n{yaml.dump(config_map('skipped'))}")
    repository.write("web/below/d.yaml", config_map("d"))
    repository.write("web/below/drafts/e.yaml", config_map("e"))
    (repository.root / "web/dangling.yaml").symlink_to("nowhere")
    objects = rendered(render())
    assert {name: item["metadata"]["namespace"] for name, item in objects.items()} == {
        "web": "argocd", "a": "shop", "b": "shop", "c": "own",
    }  # fmt: skip
    directory = {"recurse": True, "include": "{*d.yaml,*e.yaml,*.json}", "exclude": "*/drafts/*"}
    assert set(rendered(render({"directory": directory}))) == {"web", "c", "d"}


def test_a_broken_manifest_and_jsonnet_are_named_and_the_rest_goes_on(repository, render):
    repository.write("web/a.yaml", config_map("a"))
    repository.write("web/b.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: [\n")
    repository.write("web/main.jsonnet", "{}")
    result = render()
    assert set(rendered(result, 2)) == {"web", "a"}
    assert "web/b.yaml:" in result.stderr
    assert "web/main.jsonnet" in result.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"plugin": {}}, "needs a plugin"),
        ({"plugin": {"name": "cue"}}, "the plugin cue"),
        ({"path": "absent"}, "absent does not exist"),
        ({"path": "../.."}, "outside the repository"),
        ({"path": "/etc"}, "is absolute"),
        ({"path": 3}, "spec.source.path: expected text"),
        ({"helm": {"valueFiles": "a"}}, "spec.source.helm.valueFiles: expected a list"),
        ({"helm": {"releaseName": "a"}, "directory": {"recurse": True}}, "both `helm` and `directory`"),
        ({"kustomize": {"namePrefix": "a"}}, "has no kustomization"),
        ({"helm": {"valueFiles": ["absent.yaml"]}}, "web/absent.yaml cannot be read"),
        ({"helm": {"valueFiles": ["env/*.yaml"]}}, "no file matches"),
        ({"helm": {"valueFiles": ["../../outside.yaml"]}}, "outside the repository"),
        ({"helm": {"valueFiles": ["link"], "ignoreMissingValueFiles": True}}, "outside the repository"),
        ({"helm": {"valueFiles": ["file:///outside.yaml"]}}, "the scheme file"),
        ({"helm": {"valueFiles": ["$values/a.yaml"]}}, "no source has `ref: values`"),
        ({"helm": {"values": "- a"}}, "must be a map"),
        ({"helm": {"fileParameters": [{"name": "a", "path": "link"}]}}, "outside the repository"),
        ({"helm": {"fileParameters": [{"name": "a=link,b", "path": "values.yaml"}]}}, "may not hold"),
        ({"helm": {"parameters": [{"name": "a", "value": "\0"}]}}, "null character"),
        ({"repoURL": "oci://127.0.0.1/manifests", "path": "a"}, "--checkout"),
    ],
)
@pytest.mark.usefixtures("chart")
def test_a_source_that_cannot_be_built_is_a_named_error(repository, render, tmp_path_factory, source, message):
    (outside := tmp_path_factory.mktemp("outside") / "values.yaml").write_text("word: private")
    (repository.root / "web/link").symlink_to(outside)
    result = render(source)
    assert set(rendered(result, 2)) == {"web"}
    assert "Application argocd/web" in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"destination": {"namespace": "a/../b"}}, "spec.destination.namespace is not"),
        ({"destination": []}, "spec.destination: expected a map"),
        ({"syncPolicy": {"automated": True}}, "spec.syncPolicy.automated: expected a map"),
        ({"sources": []}, "neither source nor sources"),
        ({"sources": [{"repoURL": URL, "ref": "a", "chart": "a"}]}, "cannot have `chart`"),
    ],
)
def test_a_wrong_spec_is_an_error_that_names_the_field(render, spec, message):
    result = render(**spec)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_a_link_in_a_directory_may_not_lead_outside(repository, render, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "a.yaml").write_text(yaml.dump(config_map("private")))
    repository.write("web/b.yaml", config_map("b"))
    (repository.root / "web/a.yaml").symlink_to(outside)
    result = render()
    assert "private" not in rendered(result, 2)
    assert "outside the repository" in result.stderr


@pytest.mark.usefixtures("chart")
def test_values_take_effect_in_argo_cds_order(repository, render):
    repository.write("web/env/a.yaml", {"a": "a", "ab": "a", "named": "a"})
    repository.write("web/env/b.yaml", {"ab": "b", "root": "b", "named": "b"})
    repository.write("web/env/0.yaml", {"named": "0"})
    repository.write("shared/web.yaml", {"root": "root", "inline": "root"})
    repository.write("web/a,b.txt", "x,y\n")
    helm = {
        "valueFiles": ["env/*.yaml", "env/0.yaml", "absent.yaml", "/shared/$ARGOCD_APP_NAME.yaml"],
        "ignoreMissingValueFiles": True,
        "values": "replaced: whole",
        "valuesObject": {"inline": "inline", "number": "inline", "dropped": None},
        "parameters": [
            {"name": "number", "value": "3"},
            {"name": "text", "value": "3", "forceString": True},
            {"name": "commas", "value": "a,b=c\\,d"},
            {"name": "list", "value": "{a,b}"},
            {"name": "--dotted\\.key", "value": "${ARGOCD_APP_NAMESPACE}-$HOME-$$HOME"},
        ],
        "fileParameters": [{"name": "file", "path": "a,b.txt"}],
    }
    assert values_of(render({"helm": helm})) == {
        "kept": "chart", "a": "a", "ab": "b", "named": "0", "root": "root", "inline": "inline", "number": 3,
        "text": "3", "commas": "a,b=c,d", "list": ["a", "b"], "--dotted.key": "shop--$HOME", "file": "x,y\n",
    }  # fmt: skip


@pytest.mark.usefixtures("chart")
def test_a_chart_gets_its_release_capabilities_and_crds(repository, render):
    repository.write("web/crds/a.yaml", CRD)
    repository.write("web/templates/hook.yaml", config_map("hook", {"annotations": {"helm.sh/hook": "test"}}))
    objects = rendered(render({"directory": {"recurse": False}}))
    assert set(objects) == {"web", "values", "a.b.io"}
    assert objects["a.b.io"]["metadata"] == CRD["metadata"]
    assert objects["values"]["data"]["release"] == "shop/web"
    helm = {"releaseName": "r", "namespace": "n1", "kubeVersion": "1.29.1+k3s", "apiVersions": ["example.com/v1"]}
    objects = rendered(render({"helm": helm | {"skipCrds": True, "skipTests": True}}))
    assert set(objects) == {"web", "values"}
    assert objects["values"]["metadata"]["namespace"] == "shop"
    assert objects["values"]["data"].items() >= {"release": "n1/r", "version": "v1.29.1", "widgets": "true"}.items()


@pytest.mark.usefixtures("chart")
def test_override_files_patch_the_source_but_not_its_path(repository, render):
    repository.write("web/.argocd-source.yaml", {"path": "other", "helm": {"valuesObject": {"a": 1, "b": 1}}})
    repository.write("web/.argocd-source-web.yaml", {"helm": {"valuesObject": {"b": 2, "c": None}}})
    repository.write("web/.argocd-source-other.yaml", {"helm": {"valuesObject": {"a": 9}}})
    values = values_of(render({"helm": {"valuesObject": {"c": 3, "d": 4}}}))
    assert values == {"kept": "chart", "dropped": "chart", "a": 1, "b": 2, "d": 4}


@pytest.mark.usefixtures("chart")
def test_an_override_file_may_spell_a_field_in_any_case(repository, render):
    helm = {"parameters": [{"name": "tag", "value": "1234567", "forcestring": True}], "valuesobject": {"Name": "a"}}
    repository.write("web/.argocd-source-web.yaml", {"Path": "other", "helm": helm})
    assert values_of(render({"helm": {}})) == {"kept": "chart", "dropped": "chart", "tag": "1234567", "Name": "a"}


def test_several_sources_share_values_and_the_last_duplicate_wins(repository, render):
    repository.write("env/prod.yaml", {"env": "prod"})
    repository.write("extra/settings.yaml", config_map("twice", source="extra"))
    more = {"templates/values.yaml": VALUES, "own.yaml": "own: 1", "templates/a.yaml": yaml.dump(config_map("twice"))}
    with serving_charts() as server:
        server.publish(more=more)
        server.pages["/remote.yaml"] = b"remote: 1"
        files = ["own.yaml", "$values/env/prod.yaml", server.url.replace("/charts", "/remote.yaml")]
        sources = [
            {"repoURL": server.url, "chart": "web", "targetRevision": "1.*", "helm": {"valueFiles": files}},
            {"repoURL": URL, "ref": "values"},
            {"repoURL": URL, "path": "extra"},
        ]
        result = render(sources=sources)
    assert values_of(result) == {"mode": "default", "own": 1, "env": "prod", "remote": 1}
    assert rendered(result)["twice"]["data"] == {"source": "extra"}
    assert "ConfigMap twice more than once" in result.stderr


def test_a_registry_is_written_with_or_without_its_scheme(render):
    with serving_charts() as server:
        server.publish(more={"templates/values.yaml": VALUES})
        for source in (
            {"repoURL": server.oci.removeprefix("oci://"), "chart": "web", "path": ""},
            {"repoURL": f"{server.oci}/web", "path": "."},
        ):
            assert values_of(render(source | {"targetRevision": "1.0.0"})) == {"mode": "default"}


def test_the_hydrators_dry_source_is_rendered(repository, render):
    repository.write("dry/a.yaml", config_map("a"))
    hydrator = {"drySource": {"repoURL": URL, "path": "dry"}, "syncSource": {"targetBranch": "prod", "path": "wet"}}
    assert set(rendered(render(sourceHydrator=hydrator))) == {"web", "a"}


@pytest.mark.usefixtures("chart")
def test_what_a_chart_makes_anew_each_time_is_no_change(repository, render, offline):
    repository.write("web/templates/a.yaml", yaml.dump(config_map("a", token="{{ randAlpha 9 }}", mode="one")))
    repository.write("web/templates/b.yaml", yaml.dump(config_map("once-{{ randNumeric 9 }}")))
    assert "ConfigMap once… is not compared" in render().stderr
    repository.commit()
    repository.write("web/templates/a.yaml", yaml.dump(config_map("a", token="{{ randAlpha 9 }}", mode="two")))
    result = offline("diff", "--argocd", "app.yaml", "--base", "HEAD", "-o", "json")
    assert [change["path"] for change in result.changes] == ["data.mode"]


KUSTOMIZATION = {
    "commonLabels": {"team": "a"},
    "labels": [{"pairs": {"tier": "web"}}],
    "replicas": [{"name": "web", "count": 1}, {"name": "db", "count": 1}],
    "images": [{"name": name, "newName": f"mirror/{name}", "newTag": "1"} for name in ("one", "two", "three", "four")],
}
IMAGES = ["one:2", "two=*:2", "three=other:*", "four=r:5000/four", "r:5000/five:2@sha256:aa", "six=*@sha256:bb"]


@pytest.mark.parametrize(
    ("edits", "commands"),
    [
        ({"images": IMAGES}, [["set", "image", *IMAGES]]),
        ({"replicas": [{"name": "web", "count": "3"}]}, [["set", "replicas", "web=3"]]),
        ({"commonLabels": {"team": "b"}, "forceCommonLabels": True}, [["add", "label", "--force", "team:b"]]),
        ({"commonLabels": {"a": "b"}, "labelWithoutSelector": True}, [["add", "label", "--without-selector", "a:b"]]),
        (
            {"commonLabels": {"a": "b"}, "labelWithoutSelector": True, "labelIncludeTemplates": True},
            [["add", "label", "--without-selector", "--include-templates", "a:b"]],
        ),
        (
            {"commonAnnotations": {"a": '"$b"'}, "namePrefix": "p-", "namespace": "shop"},
            [["add", "annotation", 'a:"$b"'], ["set", "nameprefix", "p-"], ["set", "namespace", "shop"]],
        ),
    ],
)
def test_each_edit_is_the_one_that_kustomize_makes(tmp_path, edits, commands):
    original = {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", **KUSTOMIZATION}
    (file := tmp_path / "kustomization.yaml").write_text(yaml.dump(original))
    for command in commands:
        assert run("kustomize", "edit", *command, cwd=tmp_path).returncode == 0
    assert edited(Tree(tmp_path), tmp_path, edits, {}, original) == yaml.safe_load(file.read_text())


@pytest.mark.usefixtures("chart")
def test_a_kustomization_outranks_a_chart_and_takes_patches_and_components(repository, render):
    repository.write("web/kustomization.yaml", {"resources": ["a.yaml"], "commonLabels": {"team": "a"}})
    repository.write("web/a.yaml", config_map("a", mode="one"))
    repository.write("part/kustomization.yaml", {"kind": "Component", "resources": ["b.yaml"]})
    repository.write("part/b.yaml", config_map("b"))
    assert set(rendered(render())) == {"web", "a"}
    edits = {
        "patches": [{"patch": yaml.dump(config_map("a", mode="two"))}],
        "components": ["../part", "../absent"],
        "ignoreMissingComponents": True,
        "commonLabels": {"app": "$ARGOCD_APP_NAME"},
    }
    objects = rendered(render({"kustomize": edits}))
    assert objects["a"]["data"] == {"mode": "two"}
    assert objects["b"]["metadata"]["labels"] == {"team": "a", "app": "web"}
    assert "forceCommonLabels" in render({"kustomize": {"commonLabels": {"team": "b"}}}).stderr


def test_only_harmless_build_options_are_taken_from_the_settings(repository, render):
    repository.write("web/kustomization.yaml", {"resources": ["../a.yaml"]})
    repository.write("a.yaml", config_map("a"))
    assert "a" not in rendered(render(None, settings({})), 2)
    options = "--load-restrictor=LoadRestrictionsNone --enable-alpha-plugins --enable-exec --output=written"
    allowing = settings({"kustomize.buildOptions": options})
    assert "a" in rendered(render(None, allowing))
    repository.write("web/run.sh", "#!/bin/sh\ntouch $0.ran\n").chmod(0o755)
    function = {"annotations": {"config.kubernetes.io/function": "exec: {path: ./run.sh}"}, "name": "run"}
    repository.write("web/generator.yaml", {"apiVersion": "example.com/v1", "kind": "Run", "metadata": function})
    repository.write("web/kustomization.yaml", {"generators": ["generator.yaml"]})
    assert render(None, allowing).returncode == 2
    assert not [*repository.root.glob("**/*.ran"), *repository.root.glob("**/written")]


@pytest.mark.usefixtures("chart")
def test_settings_that_an_application_deploys_can_enable_helm_for_another(repository, render):
    inflation = {"helmGlobals": {"chartHome": "charts"}, "helmCharts": [{"name": "web", "releaseName": "r"}]}
    repository.write("inflated/kustomization.yaml", inflation)
    (repository.root / "inflated/charts").mkdir()
    (repository.root / "web").rename(repository.root / "inflated/charts/web")
    assert "values" not in rendered(render({"path": "inflated"}, settings({})), 2)
    repository.write("own/settings.yaml", settings({"kustomize.buildOptions": "--enable-helm"}))
    assert "values" in rendered(render({"path": "inflated"}, settings({}), application("own")))
