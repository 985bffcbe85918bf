"""Builds of a repository's kustomizations, with the real kustomize."""

import base64
import json
import shutil
import tempfile
from pathlib import Path

import pytest
import yaml

from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops import kustomize
from kubedrift.sources.gitops.kustomize import Build, Kustomize
from kubedrift.sources.gitops.repositories import Repositories
from kubedrift.sources.gitops.tree import Tree
from tests.gitops.git_servers import new_context, serving
from tests.gitops.staging import URL, Repository
from tests.support.command import run
from tests.support.programs import kubernetes_program

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def temporary(tmp_path_factory, monkeypatch):
    """The folder for temporary files, which every build must leave empty."""
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("temporary")))
    yield folder
    assert list(folder.iterdir()) == []


@pytest.fixture(params=[("kustomize", "build"), ("kubectl", "kustomize")], ids=" ".join)
def builder(request, repository, monkeypatch, tmp_path_factory):
    """Leaves only one of the two programs that can build on PATH, and returns its command."""
    folder, name = tmp_path_factory.mktemp("bin"), request.param[0]
    for program in (name, "git", "helm"):
        (folder / program).symlink_to(kubernetes_program(program) if program == "kubectl" else shutil.which(program))
    monkeypatch.setenv("PATH", str(folder))
    return request.param


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def builtin(kind, **fields):
    return {"apiVersion": "builtin", "kind": kind, "metadata": {"name": "plugin"}, **fields}


def build(folder="app", edits=(), **options):
    tree = Tree(Path.cwd())
    with Kustomize(new_context()) as builder:
        return builder.build(Build(tree, tree.root / folder, lambda found: {**(found or {}), **dict(edits)}, **options))


def bodies(built):
    return {entry.body["metadata"]["name"]: entry.body for entry in built.entries}


def error_of(*args, **options):
    with pytest.raises(KubedriftError) as raised:
        build(*args, **options)
    assert not any(text in str(raised.value) for text in (SECRET, ".kubedrift-", tempfile.tempdir))
    return str(raised.value)


def test_a_build_prints_what_kustomize_prints_in_the_work_tree(repository, builder):
    repository.write("shared/a.yaml", config_map("a", k="1"))
    repository.write("shared/patch.yaml", config_map("b", k="2"))
    repository.write("shared/vars.env", "A=1\n")
    repository.write(
        "shared/plugin.yaml", builtin("PatchTransformer", path="../shared/second.yaml", metadata={"name": "second"})
    )
    repository.write("shared/second.yaml", config_map("a", more="x"))
    repository.write("deep/base/kustomization.yml", {"Resources": ["b.yaml", "../c.yaml"]})
    repository.write("deep/base/b.yaml", config_map("b"))
    repository.write("deep/c.yaml", config_map("c"))
    repository.write("plugins/kustomization.yaml", {"resources": ["../shared/plugin.yaml"]})
    generator = {
        "name": "g",
        "files": ["kustomization.yaml", "key=link.env", "link.env"],
        "envs": ["../shared/vars.env"],
    }
    content = {
        "resources": ["../shared/a.yaml", "base"],
        "patches": [{"path": "../shared/patch.yaml"}],
        "configMapGenerator": [generator],
        "transformers": [
            "../plugins",
            yaml.safe_dump(builtin("PatchTransformer", patch=json.dumps(config_map("a", more="y")))),
        ],
        "commonAnnotations": {"on": "yes", "when": "2001-01-01", "emoji": "🙂"},
    }
    repository.write("app/kustomization.yaml", content)
    Path("app/base").symlink_to("../deep/base")
    Path("app/link.env").symlink_to("../shared/vars.env")
    repository.commit()
    expected = run(*builder, "--load-restrictor=LoadRestrictionsNone", "app", cwd=repository.root)
    built = build()
    assert (len(built.entries), "---\n".join(built.texts.values())) == (4, expected.stdout)
    assert repository.git("status", "--porcelain") == ""


def test_edits_replace_the_folders_own_values_and_do_not_reach_other_builds(repository):
    repository.write("base/kustomization.yaml", {"resources": ["a.yaml"], "namePrefix": "own-"})
    repository.write("base/a.yaml", config_map("a"))
    repository.write("app/readme", "")
    tree = Tree(repository.root)
    with Kustomize(new_context()) as builder:
        edited = builder.build(Build(tree, tree.path("base"), lambda found: found.update(namePrefix="new-") or found))
        above = builder.build(Build(tree, tree.path("app"), lambda found: found or {"resources": ["../base"]}))
    assert (list(bodies(edited)), list(bodies(above))) == (["new-a"], ["own-a"])
    assert build().entries == []


def test_a_users_own_origin_annotations_name_the_repositorys_files(repository):
    repository.write("a.yaml", config_map("a"))
    repository.write("app/kustomization.yaml", {"resources": ["../a.yaml"], "buildMetadata": ["originAnnotations"]})
    assert bodies(build())["a"]["metadata"]["annotations"] == {"config.kubernetes.io/origin": "path: ../a.yaml\n"}


def test_only_the_inputs_of_secrets_and_patches_are_replaced(repository):
    repository.write("app/x.env", "A=encrypted\n")
    generators = [{"name": "x", "envs": ["x.env"], "options": {"disableNameSuffixHash": True}}]
    built = build(
        edits={"secretGenerator": generators, "configMapGenerator": generators}, replace_input=lambda _: b"A=1"
    )
    data = {entry.body["kind"]: entry.body["data"]["A"] for entry in built.entries}
    assert data == {"Secret": base64.b64encode(b"1").decode(), "ConfigMap": "encrypted"}


def test_exclusions_and_load_restrictions(repository):
    repository.write("a.yaml", config_map("a"))
    repository.write("app/kustomization.yaml", "resources:\n- ../a.yaml\n")
    assert error_of(is_excluded=lambda path: path.name == "a.yaml").startswith(
        "app/kustomization.yaml:2: a.yaml is left"
    )
    assert "a.yaml is outside the kustomization's folder" in error_of(root_only=True)


NAMING_A_FILE = [
    *({field: ["PATH"]} for field in ("resources", "ReSources", "bases", "components", "crds", "configurations")),
    *({field: ["PATH"]} for field in ("patchesStrategicMerge", "generators", "transformers", "validators")),
    *({field: [{"path": "PATH"}]} for field in ("patches", "patchesJson6902", "replacements")),
    {"openapi": {"path": "PATH"}},
    {"configMapGenerator": [{"name": "a", "files": ["key=PATH"]}]},
    {"secretGenerator": [{"name": "a", "envs": ["PATH"]}]},
    {"secretGenerator": [{"name": "a", "env": "PATH"}]},
    {"generators": [json.dumps(builtin("ConfigMapGenerator", files=["PATH"]))]},
    {
        "transformers": [
            json.dumps({"kind": "List", "items": [builtin("PatchStrategicMergeTransformer", paths=["PATH"])]})
        ]
    },
    {"helmCharts": [{"name": "a", "valuesFile": "PATH"}]},
    {"helmCharts": [{"name": "a"}], "helmGlobals": {"chartHome": "PATH"}},
]


@pytest.mark.parametrize("content", NAMING_A_FILE, ids=str)
def test_no_field_leads_out_of_the_repository(tmp_path, monkeypatch, content):
    (outside := tmp_path / "outside.yaml").write_text(yaml.safe_dump(config_map("a", k=SECRET)))
    (app := tmp_path / "repository" / "app").mkdir(parents=True)
    (app / "link.yaml").symlink_to(outside)
    monkeypatch.chdir(app.parent)
    for path in ("../../outside.yaml", str(outside), "link.yaml", "../.git/config"):
        (app / "kustomization.yaml").write_text(json.dumps(content).replace("PATH", path))
        assert "outside the repository" in error_of(enable_helm=True)


def test_a_path_that_only_a_patch_puts_into_a_generator_is_not_read(repository, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "file").write_text(SECRET)
    repository.write("app/plugins/generator.yaml", builtin("ConfigMapGenerator"))
    patch = {"patch": json.dumps(builtin("ConfigMapGenerator", files=[str(outside)]))}
    repository.write("app/plugins/kustomization.yaml", {"resources": ["generator.yaml"], "patches": [patch]})
    assert "names a file outside its folder" in error_of(edits={"generators": ["plugins"]})


def test_no_plugin_runs(repository):
    function = {"config.kubernetes.io/function": "exec:\n  path: ./run\n"}
    repository.write("app/run", f"#!/bin/sh\ntouch {repository.root}/ran\n").chmod(0o755)
    repository.write(
        "app/f.yaml", {"apiVersion": "x/v1", "kind": "Run", "metadata": {"name": "f", "annotations": function}}
    )
    assert "app/f.yaml needs the kustomize plugin Run" in error_of(edits={"generators": ["f.yaml"]})
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "chart",
    [{"releaseName": "--post-renderer=x"}, {"name": "../a"}, {"repo": "file:///a"}, {"nameTemplate": '{{ env "A" }}'}],
)
def test_a_chart_cannot_give_helm_other_orders(repository, chart):
    repository.write("app/kustomization.yaml", {"helmCharts": [{"name": "a", **chart}]})
    assert f"whose {next(iter(chart))} is not safe" in error_of(enable_helm=True)


def test_a_local_chart_is_built_only_if_helm_is_enabled(repository, builder):
    repository.write("charts/a/Chart.yaml", {"apiVersion": "v2", "name": "a", "version": "1.0.0"})
    repository.write("charts/a/values.yaml", {"k": "own"})
    repository.write("charts/a/templates/a.yaml", config_map("a", k="{{ .Values.k }}"))
    repository.write("values.yaml", {"k": "given"})
    charts = [{"name": "a", "releaseName": "a", "valuesFile": "../values.yaml"}]
    repository.write("app/kustomization.yaml", {"helmCharts": charts, "helmGlobals": {"chartHome": "../charts"}})
    assert bodies(build(enable_helm=True))["a"]["data"] == {"k": "given"}
    assert "only with --enable-helm" in error_of()


def test_cycles_and_runaway_bases_end(repository):
    repository.write("app/kustomization.yaml", {"resources": ["../b"]})
    repository.write("b/kustomization.yaml", {"resources": ["../app"]})
    assert error_of() == "b/kustomization.yaml:2: bases form a cycle: app -> b -> app"
    for level in range(20):
        repository.write(f"{level}/kustomization.yaml", {"resources": [f"../{level + 1}"] * 2 * (level < 19)})
    assert "more than 5,000 times" in error_of("0")


def test_a_kustomize_that_hangs_is_ended(repository, monkeypatch):
    repository.write("app/kustomize", "#!/bin/sh\nsleep 1000 &\nwait\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(repository.root / "app"), prepend=":")
    monkeypatch.setattr(kustomize, "_SECONDS", 0.1)
    assert error_of() == "kustomize build did not finish in 0.1 seconds, and was ended"


def test_remote_bases_and_files(repository, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as server:
        remote = Repository(server.root / "shop" / "apps", url=None)
        remote.write("base/kustomization.yaml", {"resources": ["a.yaml"]})
        remote.write("base/a.yaml", config_map("a", k="tagged"))
        remote.write("out/kustomization.yaml", {"resources": ["../../x"]})
        remote.commit()
        remote.git("tag", "v1")
        remote.write("base/a.yaml", config_map("a", k="head"))
        remote.commit()
        remote.write("b.yaml", config_map("b"))
        repository.write("app/readme", "")
        url = f"{server.url}/shop/apps"
        edits = {"resources": [f"{url}//base?ref=v1", f"{url}/b.yaml"], "buildMetadata": ["originAnnotations"]}
        built = build(edits=edits)
        assert [str(entry.source) for entry in built.entries] == [f"{url}@v1//base/a.yaml:1", f"{url}/b.yaml:1"]
        repository.write("plain/kustomization.yaml", edits)
        assert "---\n".join(built.texts.values()) == run("kustomize", "build", "plain", cwd=repository.root).stdout
        assert bodies(build(edits={"resources": [f"{url}/base"]}))["a"]["data"] == {"k": "head"}
        for name, message in {
            f"{url}//out": "outside the repository",
            f"{url}/none.yaml?token={SECRET}": "cannot be downloaded: the server answered with HTTP status 404",
            f"{server.url}/shop/none//base": "cannot be fetched",
            f"file://{remote.root}//base": "is not fetched",
        }.items():
            assert message in error_of(edits={"resources": [name]})


def test_a_remote_base_in_the_work_trees_own_repository_has_its_edits(repository):
    repository.write("base/kustomization.yaml", {"resources": ["a.yaml"]})
    repository.write("base/a.yaml", config_map("a"))
    repository.write("app/kustomization.yaml", {"resources": [f"{URL}//base?ref=main"]})
    repositories = Repositories(".", (), context := new_context())
    with Kustomize(context, repositories) as builder:
        built = builder.build(Build(repositories.work_tree, repository.root / "app", lambda found: found))
    assert [str(entry.source) for entry in built.entries] == ["base/a.yaml:1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"resources": ["none.yaml"]}, "base/kustomization.yaml:2: base/none.yaml does not exist"),
        ({"resources": ["../broken.yaml"]}, "broken.yaml:2: invalid YAML"),
        ({"resources": ["../unnamed.yaml"]}, "unnamed.yaml:8: generateName"),
        ({"resources": ["../a.yaml", "../a.yaml"]}, "a.yaml: ConfigMap.v1/a is defined twice"),
        ({"resource": [SECRET]}, "base/kustomization.yaml: the kustomization has an unknown field resource"),
        ({"resources": SECRET}, "the kustomization's resources cannot be a JSON string"),
        ({"patches": [{"path": "../a.yaml"}]}, "a patch is for ConfigMap.v1/a, which is not among the resources"),
        ({"patches": [{"patch": f"k: {SECRET}"}]}, "a patch is no valid"),
        (
            {
                "resources": ["../a.yaml"],
                "patches": [
                    {"patch": json.dumps([{"op": "replace", "path": "/x/y", "value": SECRET}]), "target": {"name": "a"}}
                ],
            },
            "a JSON patch cannot replace /x/y",
        ),
        ({"secretGenerator": [{"name": "s", "literals": [SECRET]}]}, "literal source"),
        ({"secretGenerator": [{"name": "s", "envs": ["../bad.env"]}]}, "base/kustomization.yaml: "),
        ({"secretGenerator": [{"name": "s", "behavior": "merge"}]}, "merges into or replaces Secret s"),
        ({"components": ["../component"]}, "component/kustomization.yaml: a patch is for ConfigMap.v1/a,"),
        ({"resources": ["../component"]}, "component is a Component"),
    ],
)
def test_errors_name_the_users_files_and_no_values(repository, content, message):
    repository.write("a.yaml", config_map("a", k=SECRET))
    repository.write("broken.yaml", f"k: 1\n{SECRET}: a: b\n")
    repository.write(
        "unnamed.yaml",
        {
            "data": {"k": SECRET, "l": "", "m": ""},
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"generateName": "a"},
        },
    )
    repository.write("bad.env", "").write_bytes(f"A={SECRET}".encode() + b"\xff")
    repository.write("component/kustomization.yaml", {"kind": "Component", "patches": [{"path": "../a.yaml"}]})
    repository.write("base/kustomization.yaml", content)
    repository.write("app/kustomization.yaml", {"resources": ["../base"]})
    assert message in error_of()


def test_post_rendering():
    text = yaml.safe_dump(config_map("a", k=SECRET))
    with Kustomize(new_context()) as builder:
        patched = builder.post_render(text, {"patches": [{"patch": json.dumps(config_map("a", k="new"))}]})
        assert yaml.safe_load(patched) == config_map("a", k="new")
        with pytest.raises(KubedriftError, match=r"^kustomize failed: ConfigMap\.v1/a is defined twice$"):
            builder.post_render(f"{text}---\n{text}", {})
