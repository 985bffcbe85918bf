"""Charts from a repository's files, from an HTTP repository and from a registry, rendered by the real helm."""

import json
import os

import pytest

from kubedrift.concurrency import Once
from kubedrift.errors import KubedriftError
from kubedrift.objects import Source
from kubedrift.options import DiffOptions
from kubedrift.saved.offline import NoCluster
from kubedrift.sources.gitops import helm_program
from kubedrift.sources.gitops.chart_lines import StatedValues
from kubedrift.sources.gitops.charts import Charts, Rendering
from kubedrift.sources.gitops.tree import Tree
from kubedrift.sources.manifest_set import SourceContext
from tests.gitops.chart_servers import chart_files, packed, serving_charts
from tests.support.programs import install


def new_charts():
    return Charts(SourceContext(NoCluster("default"), DiffOptions(offline=True), Once()))


@pytest.fixture
def charts(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECACHEDIR", str(tmp_path / "cache"))
    with new_charts() as made:
        yield made


@pytest.fixture(params=["4", "3"])
def _either_helm(request, monkeypatch):
    if request.param == "3":
        monkeypatch.setenv("PATH", str(install("helm-3", ["kubernetes-helm=3"])), prepend=os.pathsep)


@pytest.fixture
def server():
    with serving_charts() as started:
        yield started


@pytest.fixture
def tree(tmp_path, monkeypatch):
    (root := tmp_path / "tree").mkdir()
    monkeypatch.chdir(root)
    return Tree(root.resolve())


def write(tree, folder, files):
    for name, text in files.items():
        (path := tree.root / folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tree.root / folder


def data_of(charts, chart, *values):
    entries = charts.template(chart, Rendering("shop", "default", values)).entries
    return {entry.body["metadata"]["name"]: entry.body["data"] for entry in entries}


def version_of(chart):
    return json.loads(chart.files["Chart.yaml"])["version"]


@pytest.mark.usefixtures("_either_helm")
def test_dependencies_are_added_to_a_copy(charts, tree, server):
    for version in ("1.0.0", "1.1.0"):
        server.publish("db", version)
    needed = [
        {"name": "db", "version": "1.x", "repository": server.url},
        {"name": "shared", "version": "*", "repository": "file://../shared", "alias": "other"},
        {"name": "packed", "version": "1.0.0", "repository": f"{server.url}/nowhere"},
    ]
    lock = json.dumps({"dependencies": [{**needed[0], "version": "1.0.0"}]})
    folder = write(tree, "web", chart_files(more={"Chart.lock": lock, "charts/.keep": ""}, dependencies=needed))
    write(tree, "shared", chart_files("shared", "2.0.0"))
    (folder / "charts/packed-1.0.0.tgz").write_bytes(packed(chart_files("packed"), "packed"))
    before = sorted(tree.root.rglob("*"))
    assert data_of(charts, charts.in_tree(tree, folder), {"mode": "a", "db": {"mode": "b"}}, {"mode": "c"}) == {
        "shop-web": {"version": "1.0.0", "mode": "c"},
        "shop-db": {"version": "1.0.0", "mode": "b"},
        "shop-other": {"version": "2.0.0", "mode": "default"},
        "shop-packed": {"version": "1.0.0", "mode": "default"},
    }
    assert sorted(tree.root.rglob("*")) == before


def test_links_within_the_tree_work_and_ignored_files_are_left_out(charts, tree):
    folder = write(tree, "web", chart_files(more={".helmignore": "*.md\n/notes/\n", "a.md": "", "notes/a": ""}))
    (folder / "shared").symlink_to(write(tree, "shared", {"motd": "hello", "b.md": ""}))
    assert {name for name in charts.in_tree(tree, folder).files if "yaml" not in name} == {".helmignore", "shared/motd"}


@pytest.mark.parametrize(
    ("link", "dependency", "message"),
    [
        ("../../outside", None, "leads outside the repository"),
        (".", None, "loop of symbolic links"),
        (None, "file://../../outside", "leads outside the repository"),
        (None, "file://.", "form a cycle"),
        (None, "s3://127.0.0.1/charts", "only http://, https:// and oci://"),
    ],
)
def test_a_chart_stays_within_its_tree(charts, tree, link, dependency, message):
    write(tree, "../outside", chart_files("db"))
    folder = write(tree, "web", chart_files(dependencies=dependency and [{"name": "db", "repository": dependency}]))
    if link:
        (folder / "link").symlink_to(link)
    with pytest.raises(KubedriftError, match=message):
        charts.in_tree(tree, folder)


def test_an_archive_cannot_write_outside_its_copy(charts, tree):
    (tree.root / "web.tgz").write_bytes(packed(chart_files(more={"../../escaped": ""})))
    with pytest.raises(KubedriftError, match="a path that leads outside it"):
        charts.in_tree(tree, tree.root / "web.tgz")


def test_a_schema_is_checked_unless_it_refers_to_another_file(charts, tree, tmp_path):
    (tmp_path / "strict.json").write_text(strict := json.dumps({"required": ["owner"]}))
    own = write(tree, "own", chart_files(more={"values.schema.json": strict}))
    with pytest.raises(KubedriftError, match="schema"):
        data_of(charts, charts.in_tree(tree, own))
    reference = json.dumps({"$ref": (tmp_path / "strict.json").as_uri()})
    other = write(tree, "other", chart_files(more={"values.schema.json": reference}))
    assert list(data_of(charts, charts.in_tree(tree, other))) == ["shop-web"]


@pytest.mark.usefixtures("_either_helm")
def test_an_exact_version_is_downloaded_once(charts, server):
    digests = {version: server.publish("web", version) for version in ("1.0.0", "1.2.0", "2.0.0")}
    assert version_of(charts.download(server.url, "web", "1.x")) == "1.2.0"
    assert version_of(charts.download(f"{server.url}/", "web", "1.0.0")) == "1.0.0"
    assert charts.download(server.oci, "web", "1.0.0", plain_http=True).digest == digests["1.0.0"]
    assert version_of(charts.download(server.oci, "web", digests["2.0.0"], plain_http=True)) == "2.0.0"
    assert server.requests.count("/charts/index.yaml") == 1
    server.requests.clear()
    with new_charts() as again:
        assert version_of(again.download(server.url, "web", "1.2.0")) == "1.2.0"
        assert again.download(server.oci, "web", "1.0.0", plain_http=True).digest == digests["1.0.0"]
    assert server.requests == []


def test_a_damaged_cache_is_filled_again(charts, server, tmp_path):
    server.publish()
    charts.download(server.url, "web", "1.0.0")
    [cached] = (tmp_path / "cache/kubedrift/charts").iterdir()
    cached.write_bytes(cached.read_bytes()[:60])
    with new_charts() as again:
        assert version_of(again.download(server.url, "web", "1.0.0")) == "1.0.0"
    assert server.requests.count("/charts/web-1.0.0.tgz") == 2


@pytest.mark.parametrize(
    ("wanted", "tag_filter", "version"),
    [("stable", "", "1.0.0"), ("1.x", "", "v1.1.0"), (">=0.0.0-0", "-rc", "0.9.0-rc.1")],
)
def test_a_registry_is_asked_for_tags(charts, server, wanted, tag_filter, version):
    server.publish("web", "1.0.0", tags=["stable"])
    for other in ("0.9.0-rc.1", "v1.1.0", "2.0.0"):
        server.publish("web", other)
    assert (
        version_of(charts.download(f"{server.oci}/web", "", wanted, plain_http=True, tag_filter=tag_filter)) == version
    )


def test_the_users_own_login_is_used_and_never_shown(charts, server, tmp_path, monkeypatch):
    server.publish()
    server.login = "reader:made-up-otter"
    with pytest.raises(KubedriftError, match=r"cannot download chart web 1\.0\.0 from http://127.*401") as refused:
        charts.download(server.url.replace("//", "//reader:wrong-otter@"), "web", "1.0.0")
    assert "otter" not in str(refused.value)
    entry = {"name": "mine", "url": server.url, "username": "reader", "password": "made-up-otter"}
    (tmp_path / "repositories.yaml").write_text(json.dumps({"repositories": [entry]}))
    monkeypatch.setenv("HELM_REPOSITORY_CONFIG", str(tmp_path / "repositories.yaml"))
    with new_charts() as logged_in:
        assert version_of(logged_in.download(server.url, "web", "1.0.0")) == "1.0.0"


@pytest.mark.usefixtures("_either_helm")
def test_an_index_cannot_start_a_downloader_plugin(charts, server, tmp_path, monkeypatch):
    plugin = {"name": "getter", "version": "1.0.0", "downloaders": [{"command": "get", "protocols": ["made-up"]}]}
    (folder := tmp_path / "plugins/getter").mkdir(parents=True)
    (folder / "plugin.yaml").write_text(json.dumps(plugin))
    (folder / "get").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (folder / "get").chmod(0o755)
    monkeypatch.setenv("HELM_PLUGINS", str(folder.parent))
    server.publish(url="made-up://127.0.0.1/web.tgz")
    with pytest.raises(KubedriftError, match="made-up"):
        charts.download(server.url, "web", "1.0.0")
    assert not (tmp_path / "ran").exists()


def test_a_missing_version_is_named(charts, server):
    server.publish()
    with pytest.raises(KubedriftError, match=r"cannot download chart web 9\.0\.0 from .*matching 9\.0\.0 not found"):
        charts.download(server.url, "web", "9.0.0")


@pytest.mark.parametrize(
    ("template", "message"),
    [("{{ fail .Values.mode }}", r"templates/bad\.yaml:1"), ('{{ required "set a host" .Values.host }}', "set a host")],
)
def test_an_error_quotes_no_value(charts, tree, template, message):
    chart = charts.in_tree(tree, write(tree, "web", chart_files(more={"templates/bad.yaml": template})))
    with pytest.raises(KubedriftError, match=message) as failure:
        data_of(charts, chart, {"mode": "made-up-otter"})
    assert "otter" not in str(failure.value)


def test_an_endless_template_is_ended(charts, tree, monkeypatch):
    monkeypatch.setattr(helm_program, "RENDER_SECONDS", 0.3)
    endless = "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"
    with pytest.raises(KubedriftError, match="did not finish"):
        data_of(charts, charts.in_tree(tree, write(tree, "web", chart_files(more={"templates/slow.yaml": endless}))))


def test_a_field_points_at_its_value_or_else_at_its_template(charts, tree):
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "a.b.c"}}
    chart = charts.in_tree(tree, write(tree, "web", chart_files(more={"crds/a.yaml": json.dumps(crd)})))
    stated = StatedValues({"mode": "careful"}, lambda path: Source("prod.yaml", {("mode",): 7}[tuple(path)]))
    [settings], [definition] = charts.template(chart, Rendering("shop", "default", [stated.values], stated=[stated]))
    assert settings.locate(("data", "mode")) == Source("prod.yaml", 7)
    assert settings.source.file == settings.locate(("data", "version")).file == "web/templates/settings.yaml"
    assert definition.source.file == "web/crds/a.yaml"
