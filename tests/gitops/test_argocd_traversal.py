"""Which Applications --argocd finds and follows, and how it marks their objects. No cluster is needed."""

import pytest
import yaml

from tests.gitops.applications import IN_CLUSTER, TRACKING_ID, application, config_map, rendered, settings
from tests.gitops.staging import custom

ELSEWHERE = {"server": "https://edge.example.com", "namespace": "shop"}
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}


@pytest.fixture
def render(offline):
    return lambda path="argocd": offline("render", "--argocd", path)


def test_a_root_that_manages_itself_and_its_siblings_defines_each_once(repository, render):
    repository.write("argocd/root.yaml", application("root", "argocd", to="argocd"))
    repository.write("argocd/web.yaml", application("web", namespace=None))
    repository.write("web/a.yaml", config_map("a"))
    objects = rendered(render())
    assert {name: item["metadata"]["annotations"][TRACKING_ID] for name, item in objects.items()} == {
        "root": "root:argoproj.io/Application:argocd/root",
        "web": "root:argoproj.io/Application:argocd/web",
        "a": "web:/ConfigMap:shop/a",
    }


def test_the_managed_definition_is_the_one_that_is_followed(repository, render):
    patch = {"target": {"name": "web"}, "patch": "- {op: replace, path: /spec/source/path, value: next}"}
    root = application("root", "argocd", to="argocd", source={"kustomize": {"patches": [patch]}})
    repository.write("argocd/kustomization.yaml", {"resources": ["apps.yaml"]})
    repository.write("argocd/apps.yaml", root, application("web", "absent"))
    repository.write("next/a.yaml", config_map("a"))
    assert set(rendered(render())) == {"root", "web", "a"}


def test_a_folder_is_searched_to_any_depth_for_argo_cds_own_objects(repository, render):
    repository.write("apps/web/app.yaml", application("web", "apps/web/manifests"))
    repository.write("apps/web/manifests/a.yaml", config_map("a"))
    repository.write("apps/web/values.yaml", "replicas: 2\n")
    repository.write("apps/stray.yaml", config_map("stray"))
    repository.write("apps/chart/Chart.yaml", "name: chart\n")
    repository.write("apps/chart/templates/app.yaml", application("{{ .Values.name }}"))
    repository.write("apps/db/kustomization.yaml", {"resources": ["app.yaml"], "namePrefix": "my-"})
    repository.write("apps/db/app.yaml", application("db", destination=ELSEWHERE))
    result = render("apps")
    assert set(rendered(result)) == {"web", "a", "my-db"}
    assert "to deploy them: ConfigMap stray\n" in result.stderr


@pytest.mark.parametrize(("path", "message"), [("absent", "does not exist"), ("web", "holds no Application")])
def test_a_path_without_applications_is_an_error(repository, render, path, message):
    repository.write("web/a.yaml", config_map("a"))
    result = render(path)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_a_cycle_is_an_error_and_its_objects_are_still_there(repository, render):
    repository.write("argocd/one.yaml", application("one", to="argocd"))
    repository.write("one/two.yaml", application("two", "argocd", to="argocd"), config_map("a"))
    result = render()
    assert set(rendered(result, 2)) == {"one", "two", "a"}
    assert "cycle: Application argocd/" in result.stderr


def test_an_application_set_may_generate_the_application_that_deploys_it(repository, render):
    template = {key: application("{{name}}", to="argocd")[key] for key in ("metadata", "spec")}
    generators = [{"list": {"elements": [{"name": "argocd"}, {"name": "web"}]}}]
    repository.write("argocd/set.yaml", custom("ApplicationSet", "all", None, generators=generators, template=template))
    repository.write("web/a.yaml", config_map("a"))
    objects = rendered(render())
    assert set(objects) == {"all", "argocd", "web", "a"}
    assert objects["all"]["metadata"]["annotations"][TRACKING_ID].startswith("argocd:")


def test_a_chart_that_calls_itself_is_cut_short(repository, render):
    repository.write("argocd/web.yaml", application("web"))
    repository.write("web/Chart.yaml", {"apiVersion": "v2", "name": "web", "version": "1.0.0"})
    repository.write("web/templates/next.yaml", application("{{ .Release.Name }}x", "web"))
    result = render()
    assert len(rendered(result, 2)) == 5
    assert "without end" in result.stderr


def test_applications_for_other_clusters_are_counted_and_not_built(repository, render):
    names = {"name": "home", "server": IN_CLUSTER}
    metadata = {"name": "home", "labels": {"argocd.argoproj.io/secret-type": "cluster"}}
    repository.write(
        "argocd/apps.yaml",
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": names},
        application("web", destination={"name": "home", "namespace": "shop"}),
        application("far", destination=ELSEWHERE),
        application("named", destination={"name": "lab"}),
    )
    repository.write("web/a.yaml", config_map("a"))
    result = render()
    assert set(rendered(result)) == {"home", "web", "far", "named", "a"}
    assert "2 Applications for other clusters: 1 for https://edge.example.com, 1 for lab" in result.stderr


def test_offline_the_only_cluster_with_workloads_is_the_one_meant(repository, render):
    repository.write("argocd/apps.yaml", application("root", "argocd"), application("web", destination=ELSEWHERE))
    repository.write("web/a.yaml", config_map("a"))
    assert set(rendered(render())) == {"root", "web", "a"}


def test_settings_that_an_application_deploys_decide_the_marks_and_exclusions(repository, render):
    long_name = "w" * 57 + "-long"
    data = {
        "application.resourceTrackingMethod": "annotation+label",
        "application.instanceLabelKey": "example.com/app",
        "installationID": "one",
        "resource.exclusions": yaml.dump([{"apiGroups": [""], "kinds": ["Secret"]}, {"clusters": ["https://e*"]}]),
    }
    repository.write("argocd/a.yaml", application("own", to="argocd"), application(long_name, "web", namespace="team"))
    repository.write("own/settings.yaml", settings(data))
    repository.write("web/a.yaml", NAMESPACE, {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}})
    result = render()
    objects = rendered(result)
    assert objects["shop"]["metadata"] == {
        "name": "shop",
        "labels": {"example.com/app": f"team_{'w' * 57}"},
        "annotations": {
            TRACKING_ID: f"team_{long_name}:/Namespace:shop/shop",
            "argocd.argoproj.io/installation-id": "one",
        },
    }
    assert "key" not in objects
    assert "exclude the kind of Secret key" in result.stderr


def test_inclusions_leave_out_every_other_kind(repository, render):
    repository.write("argocd/a.yaml", application("web"), settings({"resource.inclusions": "- kinds: [Namespace]"}))
    repository.write("web/a.yaml", NAMESPACE, config_map("a"))
    assert set(rendered(render())) == {"web", "argocd-cm", "shop"}


def test_hooks_are_skipped_and_named(repository, render):
    job = {"generateName": "migrate-", "annotations": {"argocd.argoproj.io/hook": "PreSync"}}
    repository.write("argocd/web.yaml", application("web"))
    repository.write(
        "web/a.yaml",
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": job},
        config_map("skipped", {"annotations": {"argocd.argoproj.io/hook": "Skip"}}),
        config_map("local", {"annotations": {"config.kubernetes.io/local-config": "true"}}),
    )
    result = render()
    assert set(rendered(result)) == {"web", "local"}
    assert "skipped 2 Argo CD hooks: Job migrate-, ConfigMap skipped" in result.stderr


def test_applications_may_share_an_object_only_if_they_agree(repository, render):
    repository.write("argocd/a.yaml", application("one"), application("two"))
    repository.write("one/a.yaml", NAMESPACE, config_map("a", mode="one"))
    repository.write("two/a.yaml", NAMESPACE, config_map("a", mode="two"))
    result = render()
    assert set(rendered(result, 2)) == {"one", "two", "shop"}
    assert "defined 2 times" in result.stderr
    assert "it shares Namespace shop with Application argocd/one" in result.stderr


@pytest.mark.parametrize(
    ("options", "annotations", "note"),
    [
        ([], {}, "Argo CD would delete it"),
        (["Prune=false"], {}, "would not delete it by itself"),
        ([], {"argocd.argoproj.io/skip-reconcile": "true"}, "would not delete it, since its Application is marked"),
    ],
)
def test_offline_a_removal_says_what_argo_cd_would_do(repository, offline, options, annotations, note):
    web = application("web", syncPolicy={"automated": {"prune": True}, "syncOptions": options})
    web["metadata"]["annotations"] = annotations
    repository.write("argocd/web.yaml", web)
    repository.write("web/a.yaml", config_map("a"), config_map("old"))
    repository.commit()
    repository.write("web/a.yaml", config_map("a"))
    result = offline("diff", "--argocd", "argocd", "--base", "HEAD", "-o", "json")
    [removed] = [item for item in result.report["objects"] if item["status"] == "prune"]
    assert note in removed["notes"][0]


def test_several_paths_share_their_applications_and_settings(repository, offline):
    repository.write("root.yaml", application("root", "apps", to="argocd"))
    repository.write("apps/web.yaml", application("web"), settings({"application.resourceTrackingMethod": "label"}))
    repository.write("more/db.yaml", application("db"))
    for name in ("web", "db"):
        repository.write(f"{name}/a.yaml", config_map(f"in-{name}"))
    paths = ("apps/web.yaml", "root.yaml", "more", "more/db.yaml")
    objects = rendered(offline("render", *(f"--argocd={path}" for path in paths)))
    owners = {
        name: item["metadata"].get("labels", {}).get("app.kubernetes.io/instance") for name, item in objects.items()
    }
    assert owners == {"root": None, "db": None, "web": "root", "argocd-cm": "root", "in-web": "web", "in-db": "db"}
    assert "web holds no Application" in offline("render", "--argocd=root.yaml", "--argocd=web").stderr
