"""A HelmRelease against a release that the real helm has installed."""

import json

import pytest

from kubedrift.sources.gitops.helm_program import Helm
from tests.gitops.chart_servers import serving_charts
from tests.gitops.helm_staging import FLUX, Fleet, config_map, differences
from tests.gitops.staging import HELM, custom

LOGIN = [{"kind": "Secret", "name": "login"}]


@pytest.fixture
def fleet(repository, namespace):
    made = Fleet(repository, namespace)
    made.chart()
    return made


@pytest.fixture
def diff(in_process):
    return lambda *flags: in_process("diff", *FLUX, "-o", "json", *flags)


@pytest.fixture
def helm_runs(monkeypatch):
    """Lists each command that kubedrift gives to helm."""
    commands, start = [], Helm._start
    monkeypatch.setattr(
        Helm, "_start", lambda self, words, *rest: commands.append(words[0]) or start(self, words, *rest)
    )
    return commands


def edit(kubectl, name, **data):
    kubectl("patch", "configmap", name, "--type=merge", "-p", json.dumps({"data": data}))


def test_a_range_stays_at_the_version_that_flux_chose(fleet, controllers, diff, kubectl, helm_runs):
    with serving_charts() as server:
        for version in ("1.0.0", "1.1.0"):
            server.publish("web", version)
        fleet.from_repository(server.url, "1.x")
        fleet.deploy(controllers, {"mode": "a"})
        assert set(differences(diff())) == {"web-web.data.mode"}  # The release has other values than the HelmRelease.
        controllers.kustomization("fleet", *fleet.write(values={"mode": "a"}))
        fleet.set_status(controllers)
        edit(kubectl, "web-web", mode="by-hand")
        helm_runs.clear()
        fleet.write(interval="1h", suspend=True)
        done = diff()
        assert ({key: item["cause"] for key, item in differences(done).items()}, helm_runs) == (
            {"web-web.data.mode": "drift"},
            [],
        )
        assert "it is suspended" in done.stdout
        fleet.set_status(controllers, ready="False", lastAttemptedRevision="1.1.0")
        assert set(differences(diff())) == {"web-web.data.mode", "web-web.data.version"}
        fleet.set_status(controllers, lastAttemptedRevision="1.0.0")
        fleet.others[0]["spec"]["url"] += "/moved"
        fleet.write()
        assert "cannot download chart web 1.x" in diff().stdout


def test_a_chart_that_the_live_spec_names_may_not_be_deployed(fleet, controllers, diff, helm_runs):
    with serving_charts() as server:
        server.publish("shop", "1.0.0")
        fleet.from_repository(server.url, "1.0.0")
        fleet.deploy(controllers)
        chart = fleet.spec["chart"]["spec"]
        chart["version"] = "2.0.0"
        controllers.kustomization("fleet", *fleet.write())
        fleet.set_status(controllers, ready="False", lastAttemptedRevision="2.0.0")
        chart["version"] = "1.0.0"
        fleet.write()
        assert (differences(diff()), helm_runs) == ({}, [])
        chart["chart"] = "shop"
        controllers.kustomization("fleet", *fleet.write())
        fleet.set_status(controllers, ready="False", lastAttemptedRevision="1.0.0")
        assert set(differences(diff())) == {"web-shop:create"}


def test_the_digest_in_an_oci_charts_version_is_no_change(fleet, controllers, diff, helm_runs):
    with serving_charts() as server:
        digest, newer = (server.publish("web", version) for version in ("1.0.0", "1.1.0"))
        source = custom("OCIRepository", "web", fleet.namespace, url=f"{server.oci}/web", ref={"tag": "1.0.0"})
        source["spec"]["insecure"] = True
        fleet.others.append(source)
        fleet.chart(version=f"1.0.0+{digest[7:19]}")
        fleet.deploy(controllers, chart=None, chartRef={"kind": "OCIRepository", "name": "web"})
        assert (differences(diff()), helm_runs) == ({}, [])
        fleet.write(values={"mode": "new"})
        assert set(differences(diff())) == {"web-web.data.mode"}
        fleet.write(values=None)
        artifact = {"observedGeneration": 2, "artifact": {"revision": f"1.0.0@{newer}"}}  # The tag has moved.
        controllers.set_status("OCIRepository", "web", "source-controller", artifact)
        assert differences(diff())["web-web.data.version"]["desired"] == f"1.1.0+{newer[7:19]}"


def test_any_edit_of_a_local_chart_shows(fleet, controllers, diff, repository, helm_runs):
    files = {
        "templates/motd.yaml": config_map("motd", text='.Files.Get "motd"'),
        "motd": "hello",
        ".helmignore": "*.md",
    }
    fleet.chart(files=files)
    fleet.deploy(controllers)
    repository.write("charts/web/README.md", "Helm ignores this.")
    repository.write("charts/web/icon.png", "Flux leaves this out.")
    assert (differences(diff("--prune")), helm_runs) == ({}, [])
    for path, text, expected in [
        ("values.yaml", "mode: other", "web-web.data.mode"),
        ("motd", "goodbye", "motd.data.text"),
        ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.1}", "web-web.data.version"),
        ("templates/motd.yaml", None, "motd:prune"),
    ]:
        repository.write(f"charts/web/{path}", text) if text else (repository.root / "charts/web" / path).unlink()
        done = diff("--prune")
        assert set(differences(done)) == {expected}
        assert ("only once the version in Chart.yaml changes" in done.stdout) == (path != "Chart.yaml")
        repository.git("restore", ".")
    assert "Flux deletes it when it upgrades HelmRelease" in done.stdout


def test_an_edited_or_deleted_subchart_shows(fleet, controllers, diff, repository):
    template = (
        config_map("a", n=".Release.Revision") + "  plain: yes\n  date: 2020-01-02\n  folded: >\n    a\n\n    b\n"
    )
    fleet.chart("charts/web/charts/db", "db", files={"templates/a.yaml": template})
    fleet.deploy(controllers)
    assert differences(diff()) == {}
    repository.write("charts/web/charts/db/values.yaml", "mode: other")
    assert set(differences(diff())) == {"web-db.data.mode"}
    repository.git("rm", "-rf", "charts/web/charts")
    assert set(differences(diff("--prune"))) == {"web-db:prune", "a:prune"}


def test_a_post_renderer_that_is_not_deployed_yet_shows(fleet, controllers, diff):
    fleet.deploy(controllers)
    patch = {"target": {"kind": "ConfigMap"}, "patch": '[{"op": "add", "path": "/data/added", "value": "x"}]'}
    controllers.kustomization("fleet", *fleet.write(postRenderers=[{"kustomize": {"patches": [patch]}}]))
    assert set(differences(diff())) == {"web-web.data.added"}
    fleet.set_status(controllers, ready="False")
    assert set(differences(diff())) == {"web-web.data.added"}
    fleet.deploy(controllers, post_renderer={"patches": [patch]})
    controllers.kustomization("fleet", *fleet.write(postRenderers=None))
    fleet.set_status(controllers, observedPostRenderersDigest="sha256:0")
    assert set(differences(diff())) == {"web-web.data.added"}


def test_what_only_a_cluster_knows_is_no_change(fleet, controllers, diff, kubectl, repository):
    kubectl("create", "configmap", "other", "--from-literal=zone=north")
    zone = '(lookup "v1" "ConfigMap" .Release.Namespace "other").data | default dict | toJson'
    fields = {"zone": zone, "password": "randAlphaNum 20", "old": '.Capabilities.APIVersions.Has "policy/v1beta1"'}
    fleet.chart(files={"templates/a.yaml": config_map("a", version=".Capabilities.KubeVersion.Version", **fields)})
    fleet.deploy(controllers)
    edit(kubectl, "a", zone="by-hand")
    fleet.write(values={"mode": "new"})
    found = differences(diff("--base", "HEAD"))
    assert {key: item["inChange"] for key, item in found.items()} == {"web-web.data.mode": True, "a.data.zone": False}
    repository.write("charts/web/templates/b.yaml", config_map("b", zone=zone))
    assert "north" not in json.dumps(differences(diff())["b:create"])


def test_a_chart_sees_the_clusters_version_and_kinds(fleet, controllers, diff, kubectl):
    names = {"old": "policy/v1beta1", "custom": f"{HELM}/v2/HelmRelease"}
    fields = {key: f'.Capabilities.APIVersions.Has "{name}"' for key, name in names.items()}
    fields |= {"version": ".Capabilities.KubeVersion.Version", "random": "randAlphaNum 9", "n": ".Release.Revision"}
    fleet.chart(files={"templates/a.yaml": config_map("a", upgrade=".Release.IsUpgrade", **fields)})
    fleet.deploy(controllers)
    fleet.write(values={"mode": "new"})
    found = differences(diff("--base", "HEAD"))
    expected = {"web-web.data.mode": "new", "a.data.n": "2", "a.data.upgrade": "true"}
    assert {key: item["desired"] for key, item in found.items()} == expected


def test_old_and_derived_secrets_stay_hidden(fleet, controllers, diff, kubectl):
    forms = {"plain": ".Values.pin", "coded": ".Values.pin | toString | b32enc", "short": ".Values.code"}
    fleet.chart(files={"templates/a.yaml": config_map("a", **forms)})
    kubectl("create", "secret", "generic", "login", "--from-literal=values.yaml={pin: made-up-otter, code: zq7}")
    fleet.deploy(
        controllers, {"pin": "made-up-otter", "code": "zq7", "mode": "a"}, valuesFrom=LOGIN, values={"mode": "a"}
    )
    hidden = ("otter", "NVQWIZJN", "zq7")
    edit(kubectl, "a", coded="x", short="y")
    done = diff()
    assert set(differences(done)) == {"a.data.coded", "a.data.short"}
    assert not [text for text in hidden if text in done.output]
    fleet.deploy(controllers, {"pin": "made-up-otter", "code": "zq7", "mode": "a"})
    fleet.write(valuesFrom=None, values={"mode": "b"})
    done = diff()
    assert set(differences(done)) == {"a.data.plain", "a.data.coded", "a.data.short", "web-web.data.mode"}
    assert not [text for text in hidden if text in done.output]
    assert differences(done)["web-web.data.mode"]["live"] == "a"


def test_unknown_values_come_from_the_release_or_are_not_checked(fleet, controllers, diff, monkeypatch, no_secrets):
    monkeypatch.setenv("HELM_DRIVER", "configmap")  # The user may read those, but no Secret.
    fleet.chart(files={"templates/a.yaml": config_map("a", pin=".Values.pin")})
    fleet.spec["values"] = {"mode": "a"}
    fleet.deploy(controllers, {"pin": "made-up-otter", "mode": "a"}, valuesFrom=LOGIN)
    fleet.write(values=None)
    done = diff(*no_secrets)
    assert set(differences(done)) == {"web-web.data.mode"}
    assert "its values of the last deploy are used" in done.stdout
    fleet.write(valuesFrom=[{"kind": "Secret", "name": "other"}])
    done = diff(*no_secrets)
    assert (done.returncode, "its values are not all known" in done.stdout) == (2, True)


def test_a_user_who_may_not_read_the_release_gets_a_rendering(fleet, controllers, diff, kubectl, no_secrets):
    fleet.deploy(controllers)
    edit(kubectl, "web-web", mode="by-hand")
    assert set(differences(diff(*no_secrets))) == {"web-web.data.mode"}
    assert "would delete is not checked" in diff("--prune", *no_secrets).stdout
    entry = {"id": f"{fleet.namespace}_web-web__ConfigMap", "v": "v1"}
    fleet.set_status(controllers, inventory={"entries": [entry]})
    fleet.chart(files={"templates/settings.yaml": ""})
    assert set(differences(diff("--prune", *no_secrets))) == {"web-web:prune"}


def test_ignore_rules_hide_drift_but_not_what_an_upgrade_writes(fleet, controllers, diff, kubectl):
    marked = config_map("marked", a="1").replace("}", f", labels: {{{HELM}/driftDetection: disabled}}}}", 1)
    fleet.chart(files={"templates/marked.yaml": marked})
    fleet.deploy(controllers, driftDetection={"ignore": [{"paths": ["/data/mode", "/data/version"]}]})
    edit(kubectl, "web-web", mode="by-hand", version="by-hand")
    edit(kubectl, "marked", a="by-hand")
    assert differences(diff()) == {}
    fleet.write(values={"mode": "new"})
    assert set(differences(diff())) == {"web-web.data.mode"}


def test_the_empty_pointer_exempts_an_object_even_if_it_is_deleted(fleet, controllers, diff, kubectl, namespace):
    fleet.chart(files={"templates/exempt.yaml": config_map("exempt", a="1")})
    rule = {"paths": [""], "target": {"name": "exempt", "namespace": namespace}}
    fleet.deploy(controllers, driftDetection={"ignore": [rule]})
    kubectl("delete", "configmap", "exempt", "web-web")
    assert set(differences(diff())) == {"web-web:create"}


def test_a_renamed_release_is_uninstalled(fleet, controllers, diff):
    fleet.deploy(controllers)
    fleet.write(releaseName="shop")
    assert set(differences(diff("--prune"))) == {"web-web:prune", "shop-web:create"}


def test_a_helm_release_that_leaves_takes_its_objects_along(fleet, controllers, diff, repository):
    fleet.deploy(controllers)
    (repository.root / "cluster/release.yaml").unlink()
    pruned = {item["name"]: item["notes"] for item in diff("--prune").report["objects"] if item["status"] == "prune"}
    assert set(pruned) == {"web", "web-web"}
    assert f"Flux deletes it when HelmRelease {fleet.namespace}/web is deleted" in pruned["web-web"]


def test_crds_follow_the_policy(fleet, controllers, diff, kubectl, namespace):
    def definition(*fields):
        schema = {"openAPIV3Schema": {"type": "object", "properties": dict.fromkeys(fields, {"type": "string"})}}  # noqa: RUF024
        version = {"name": "v1", "served": True, "storage": True, "schema": schema}
        spec = {"group": f"{namespace}.example", "scope": "Cluster", "names": {"kind": "Part", "plural": "parts"}}
        head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name}}
        return {"crds/part.yaml": json.dumps({**head, "spec": {**spec, "versions": [version]}})}

    name = f"parts.{namespace}.example"
    fleet.chart(files=definition("a"))
    fleet.deploy(controllers)
    fleet.chart(files=definition("b"))
    assert differences(diff()) == {}
    fleet.write(upgrade={"crds": "CreateReplace"})
    assert any(key.startswith(f"{name}.spec.versions") for key in differences(diff()))
    kubectl("delete", "crd", name)
    fleet.write(upgrade={"crds": "Skip"})
    assert differences(diff()) == {}
    fleet.write(upgrade=None)
    assert set(differences(diff())) == {f"{name}:create"}


def test_a_first_install_may_create_its_namespace(fleet, controllers, diff, namespace):
    controllers.kustomization("fleet", *fleet.write(releaseName="web", install={"createNamespace": True}))
    assert set(differences(diff())) == {"web-web:create"}
    fleet.write(targetNamespace=f"{namespace}-new")
    assert set(differences(diff())) == {"web-web:create", f"{namespace}-new:create"}
