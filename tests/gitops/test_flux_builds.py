"""What --flux builds from a repository, with no cluster."""

import json
import sys

import pytest

from tests.gitops.flux_staging import FLUX, Layout, Sops, config_maps, printed, reading
from tests.gitops.staging import KUSTOMIZE, URL, Repository, custom


@pytest.fixture
def flux(repository):
    layout = Layout(repository)
    layout.bootstrap()
    return layout


@pytest.fixture
def render(offline):
    return lambda *flags: offline("render", *FLUX, *flags)


def pod(name, image):
    spec = {"containers": [{"name": "app", "image": image}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def test_a_generated_kustomization_takes_yaml_at_any_depth(flux, render):
    flux.add("apps")
    for name in ("deep/er/taken.yml", "exported.json", ".github/flow.yaml", "own/listed.yaml", "own/unlisted.yaml"):
        flux.write(f"apps/{name}", json.dumps(flux.config_map(name.split("/")[-1].split(".")[0])))
    flux.write("apps/own/kustomization.yaml", {"resources": ["listed.yaml"]})
    flux.write("apps/.sops.yaml", "creation_rules: []")
    assert set(config_maps(render())) == {"taken", "listed"}


def test_a_generated_kustomization_leaves_out_what_git_ignores(flux, render):
    flux.add("apps", flux.config_map("taken"))
    flux.write(".gitignore", "*.clear.yaml")
    flux.write("apps/local.clear.yaml", flux.config_map("local"))
    assert set(config_maps(render())) == {"taken"}


def test_a_file_that_is_not_checked_out_is_an_error_and_no_removal(flux, render, repository):
    flux.add("apps", flux.config_map("here"))
    flux.write("apps/eu/a.yaml", flux.config_map("sparse"))
    repository.commit()
    repository.git("sparse-checkout", "set", "--no-cone", "/*", "!/apps/eu")
    done = render()
    assert (done.returncode, "apps/eu is in Git and is not checked out" in done.stderr) == (2, True)


@pytest.mark.parametrize("recurse", [False, True])
def test_an_empty_submodule_is_an_error_only_if_flux_would_fetch_it(flux, render, repository, recurse):
    flux.bootstrap(source={"recurseSubmodules": recurse})
    flux.add("apps", flux.config_map("here"))
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{repository.commit()},apps/module")
    flux.write(".gitmodules", '[submodule "one"]\n\tpath = apps/module\n')
    (repository.root / "apps/module").mkdir()
    assert render().returncode == (2 if recurse else 0)


def test_one_ignore_pattern_turns_the_defaults_off_and_the_last_match_decides(flux, render):
    flux.bootstrap(source={"ignore": "!/apps/drafts/back.yaml"})
    flux.add("apps")
    flux.write(".sourceignore", "/apps/drafts/*\nlocal.yaml")
    flux.write("apps/eu/.sourceignore", "!local.yaml")
    files = ("drafts/back", "drafts/deep/idea", "local", "eu/local", ".github/flow")
    for name in files:
        flux.write(f"apps/{name}.yaml", flux.config_map(name.strip(".").replace("/", "-")))
    assert set(config_maps(render())) == {"drafts-back", "eu-local", "github-flow"}


def test_the_spec_edits_the_folders_kustomization(flux, render):
    images = [{"name": "web", "newName": "mirror/web", "digest": "sha256:abc"}]
    own = {
        "resources": ["objects.yaml"],
        "namePrefix": "own-",
        "nameSuffix": "-a",
        "namespace": "own",
        "images": images,
    }
    flux.write("apps/kustomization.yaml", own | {"commonAnnotations": {"team": "own"}})
    flux.write("part/kustomization.yaml", {"kind": "Component", "labels": [{"pairs": {"part": "in"}}]})
    flux.add(
        "apps",
        pod("web", "web:1"),
        targetNamespace="shop",
        namePrefix="eu-",
        images=[{"name": "web", "newTag": "2"}],
        components=["../part", "../absent"],
        ignoreMissingComponents=True,
        commonMetadata={"annotations": {"team": "shop"}},
        patchesJson6902=[
            {"target": {"kind": "Pod", "name": ".*"}, "patch": [{"op": "add", "path": "/spec/hostname", "value": "h"}]}
        ],
    )
    built = printed(render())["Pod/eu-web-a"]
    assert built["spec"] == {"containers": [{"name": "app", "image": "mirror/web:2"}], "hostname": "h"}
    assert built["metadata"] == {
        "name": "eu-web-a",
        "namespace": "shop",
        "annotations": {"team": "shop"},
        "labels": {"part": "in", f"{KUSTOMIZE}/name": "apps", f"{KUSTOMIZE}/namespace": "flux-system"},
    }


def test_substitution_works_on_text_so_types_change(flux, render):
    spec = {"count": "${N}", "text": "${QUOTED}", "list": "${LIST}", "lines": "a: ${N}\n${LINES}\n", "none": "${E}"}
    thing = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "${HOST//./-}"}, "spec": spec}
    flux.add("apps", thing, postBuild=reading(N="2", QUOTED='"2"', LIST="[a, b]", LINES="x\ny", E="", HOST="a.b.c"))
    expected = {"count": 2, "text": "2", "list": ["a", "b"], "lines": "a: 2\nxy\n", "none": None}
    assert printed(render())["Thing/a-b-c"]["spec"] == expected


def test_without_variables_nothing_is_substituted_unless_always(flux, render):
    flux.add("idle", flux.config_map("idle", a="${A:=b} $$"), postBuild={})
    flux.add("always", flux.config_map("always", a="${A:=b} $$"), postBuild={"substituteStrategy": "Always"})
    assert config_maps(render()) == {"idle": {"a": "${A:=b} $$"}, "always": {"a": "b $"}}


@pytest.mark.parametrize(
    ("container", "is_strict"),
    [
        (None, True),
        ({"image": "fluxcd/kustomize-controller:v1.8.2"}, False),
        ({"image": "fluxcd/kustomize-controller:v1.10.0"}, True),
        (
            {"image": "kustomize-controller:v1.9.0", "args": ["--feature-gates=StrictPostBuildSubstitutions=false"]},
            False,
        ),
    ],
)
def test_the_controllers_release_decides_about_unset_variables(flux, render, container, is_strict):
    flux.add("apps", flux.config_map("web", a="x${TYPO}"), postBuild=reading(A="b"))
    if container:
        metadata = {"name": "kustomize-controller", "namespace": "flux-system"}
        spec = {"template": {"spec": {"containers": [{"name": "manager", **container}]}}}
        flux.write(
            "cluster/own.yaml", {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
        )
    done = render()
    assert "TYPO" in done.stderr
    assert config_maps(done, 2 if is_strict else 0) == ({} if is_strict else {"web": {"a": "x"}})


def test_variables_and_sources_may_be_defined_later_or_by_their_reader(flux, render):
    late = {"kind": "GitRepository", "name": "late"}
    flux.add("a", flux.config_map("web", host="${HOST}"), postBuild=reading("first", "second"), sourceRef=late)
    flux.add("b", flux.config_map("first", HOST="lost"), flux.kustomization("deep", postBuild=reading("second")))
    flux.write("deep/all.yaml", flux.config_map("second", ZONE="eu", HOST="${ZONE}.shop"), flux.source("late"))
    assert config_maps(render())["web"] == {"host": "eu.shop"}


def test_the_root_is_built_with_the_patches_that_its_own_folder_gives_it(flux, render):
    patch = json.dumps([{"op": "add", "path": "/spec/postBuild", "value": reading(A="b")}])
    patches = [{"target": {"kind": "Kustomization"}, "patch": patch}]
    flux.write("cluster/kustomization.yaml", {"resources": ["sync.yaml", "web.yaml"], "patches": patches})
    flux.write("cluster/web.yaml", flux.config_map("web", a="${A}"))
    assert config_maps(render()) == {"web": {"a": "b"}}


def test_without_a_root_the_bootstrap_source_is_the_work_tree(repository, render):
    flux = Layout(repository)
    flux.add("apps", flux.config_map("web"))
    flux.add("empty")
    flux.write("empty/README.md", "")
    found = printed(render())
    assert "labels" not in found["Kustomization/apps"]["metadata"]
    assert found["ConfigMap/web"]["metadata"]["labels"][f"{KUSTOMIZE}/name"] == "apps"


def test_each_thing_that_is_not_built_is_named_and_the_rest_is_printed(flux, render):
    flux.add("fine", flux.config_map("web"))
    flux.add("remote", kubeConfig={"secretRef": {"name": "edge"}})
    flux.add("packed", sourceRef={"kind": "OCIRepository", "name": "packed"})
    flux.add("typed", patches="none")
    flux.add("outside", path="../..")
    flux.add("missing")
    sets = {"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet", "metadata": {"name": "tenants"}}
    flux.write("cluster/more.yaml", sets, custom("OCIRepository", "packed", "flux-system", url="oci://localhost/a"))
    done = render()
    assert set(config_maps(done, 2)) == {"web"}
    for text in (
        "left out 1 whose kubeConfig names another cluster: Kustomization flux-system/remote",
        "--checkout oci://localhost/a=DIR",
        "invalid spec.patches: expected a list",
        "leads outside the repository",
        "its path, missing, is not a folder",
        "ResourceSet tenants is compared itself",
    ):
        assert text in done.stderr


def test_sources_with_includes_generators_pins_and_checkouts(flux, render, tmp_path_factory):
    other = Repository(tmp_path_factory.mktemp("other"), None)
    other.write("base/included.yaml", flux.config_map("included"))
    other.write("packed/objects.yaml", flux.config_map("packed"))
    flux.write("pinned/objects.yaml", flux.config_map("pinned", at="tag"))
    flux.repository.git("tag", "v1", flux.repository.commit())
    flux.add("pinned", flux.config_map("pinned", at="head"), sourceRef={"kind": "GitRepository", "name": "pinned"})
    flux.add("both", flux.config_map("own"), sourceRef={"kind": "GitRepository", "name": "both"})
    flux.add("packed", sourceRef={"kind": "Bucket", "name": "undefined"})
    flux.add("made", path="eu", sourceRef={"kind": "ExternalArtifact", "name": "made"})
    flux.write("parts/a/copied.yaml", flux.config_map("copied"))
    flux.write("parts/a/skipped.yaml", flux.config_map("skipped"))
    spec = {
        "sources": [{"alias": "all", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "made", "copy": [{"from": "@all/parts/**", "to": "@artifact/eu/", "exclude": ["sk*"]}]}],
    }
    generator = flux.source("x") | {
        "apiVersion": "source.extensions.fluxcd.io/v1beta1",
        "kind": "ArtifactGenerator",
        "spec": spec,
    }
    include = [{"repository": {"name": "other"}, "fromPath": "base", "toPath": "both/base"}]
    sources = flux.source("pinned", ref={"tag": "v1"}), flux.source("other", url="https://localhost/other")
    flux.write("cluster/sources.yaml", *sources, flux.source("both", include=include), generator)
    checkouts = (
        f"--checkout={url}={other.root}" for url in ("https://localhost/other", "Bucket/flux-system/undefined")
    )
    found = config_maps(render(*checkouts))
    assert set(found) == {"pinned", "own", "included", "packed", "copied"}
    assert found["pinned"] == {"at": "tag"}


@pytest.mark.parametrize("fault", ["defines", "renames", "variables", "dependsOn"])
def test_a_cycle_ends_with_an_error(flux, render, fault):
    if fault == "defines":
        flux.write("b/back.yaml", flux.add("a", flux.kustomization("b")))
    elif fault == "renames":
        flux.add(
            "a", flux.kustomization("again", "a", namePrefix="x"), flux.kustomization("twice", "a", namePrefix="y")
        )
    elif fault == "variables":
        flux.add("a", flux.config_map("grows", A="${A:=a}a"), postBuild=reading("grows"))
    else:
        flux.add("a", flux.config_map("a"), dependsOn=[{"name": "b"}])
        flux.add("b", flux.config_map("b"), dependsOn=[{"name": "a"}])
    done = render()
    assert done.returncode == 2
    assert "cycle" in done.stderr


def test_an_object_may_be_shared_if_only_its_owner_differs(flux, render):
    flux.add("a", flux.config_map("alike"), flux.config_map("unlike", by="a"), commonMetadata={"labels": {"by": "a"}})
    flux.add("b", flux.config_map("alike"), flux.config_map("unlike", by="b"))
    done = render()
    assert set(config_maps(done, 2)) == {"alike"}
    assert "alike is also in Kustomization flux-system/b" in done.stderr
    assert "unlike: defined 2 times" in done.stderr


def test_a_secrets_value_stays_hidden_when_it_is_transformed_or_inherited(flux, render):
    flux.write("cluster/secret.yaml", flux.secret("secret", WORD="made-up-tapir", PIN="7", BAD="*made-up-ibex: ["))
    patch = json.dumps([{"op": "add", "path": "/data/patched", "value": "pin ${PIN}"}])
    child = flux.kustomization(
        "child",
        postBuild=reading("relay", INLINE="x${WORD^^}"),
        patches=[{"target": {"kind": "ConfigMap"}, "patch": patch}],
    )
    flux.add("parent", child, flux.config_map("relay", RELAYED="${WORD//-/_}"), postBuild=reading("secret"))
    flux.write("child/web.yaml", flux.config_map("web", a="${INLINE:9}", b="${RELAYED^}", open="plain"))
    flux.add("broken", flux.config_map("broken", a="${BAD}"), postBuild=reading("secret"))
    flux.add("loses", flux.kustomization("lost", "${WORD}"), postBuild=reading("secret"))
    done = render()
    assert config_maps(done, 2)["web"] == {"a": "***", "b": "***", "patched": "***", "open": "plain"}
    assert "broken is not checked: after its variables are substituted" in done.stderr
    assert not [word for word in ("tapir", "ibex") if word in done.output.lower()]
    shown = {"a": "TAPIR", "b": "Made_up_tapir", "patched": "pin 7", "open": "plain"}
    assert config_maps(render("--show-secrets"), 2)["web"] == shown


def test_a_variable_that_only_the_cluster_has_gives_no_false_change(flux, offline):
    def write(zone, image):
        flux.write("cluster/known.yaml", flux.config_map("known", ZONE=zone))
        workload = pod("web", image)
        workload["spec"] |= {"priority": "${PRIORITY}", "hostname": "${ZONE}", "subdomain": "${SUB:=shop}"}
        child = flux.kustomization("child", postBuild=reading(HOST="${ZONE}.${DOMAIN}"))
        flux.add("apps", workload, child, postBuild=reading("known", "elsewhere"), targetNamespace="flux-system")
        flux.write("child/web.yaml", flux.config_map("web", host="${HOST}", upper="${HOST^^}"))

    write("eu", "${REGISTRY}/web:1")
    flux.repository.commit()
    write("us", "${REGISTRY}/web:2")
    done = offline("diff", *FLUX, "--base=HEAD", "-o", "json")
    assert done.returncode == 1, done.output
    assert {change["path"]: change["desired"] for change in done.changes} == {
        "data.ZONE": "us",
        "data.host": "us.${DOMAIN}",
        "spec.hostname": "us",
        "spec.containers[name=app].image": "${REGISTRY}/web:2",
        "spec.postBuild.substitute.HOST": "us.${DOMAIN}",
    }


def test_a_name_that_needs_an_unknown_variable_is_not_checked(flux, render):
    flux.add("apps", flux.config_map("${DOMAIN/./-}-tls"), flux.config_map("web"), postBuild=reading("elsewhere"))
    done = render()
    assert set(config_maps(done, 2)) == {"web"}
    assert "its name needs ${DOMAIN/./-}, but ConfigMap flux-system/elsewhere is not in the repository" in done.stderr


def test_sops_covers_objects_generator_inputs_and_patches(flux, render, monkeypatch):
    sops = Sops(flux.repository.root, monkeypatch)
    flux.write("apps/secret.yaml", flux.secret("secret", WORD="made-up-$$-vole"))
    flux.write("apps/web.yaml", flux.config_map("web", word="${WORD}", open="plain"))
    flux.write("apps/patch.yaml", flux.config_map("web", patched="made-up-newt"))
    flux.write("apps/login.env", "PASSWORD=made-up-wren\n")
    for name in ("secret.yaml", "patch.yaml", "login.env"):
        sops.encrypt(f"apps/{name}", **{"only": ""} if name.endswith("env") else {})
    generator = {"name": "login", "envs": ["login.env"], "options": {"disableNameSuffixHash": True}}
    own = {
        "resources": ["secret.yaml", "web.yaml"],
        "patches": [{"path": "patch.yaml"}],
        "secretGenerator": [generator],
    }
    flux.write("apps/kustomization.yaml", own)
    flux.add("apps", decryption={"provider": "sops"}, postBuild=reading("secret"))
    assert set(config_maps(render())["web"]) == {"word", "open", "patched"}
    sops.give_key()
    found = printed(render("--show-secrets"))
    assert found["ConfigMap/web"]["data"] == {"word": "made-up-$-vole", "patched": "made-up-newt", "open": "plain"}
    assert found["Secret/login"]["data"] == {"PASSWORD": "bWFkZS11cC13cmVu"}
    assert config_maps(render())["web"] == {"word": "***", "patched": "***", "open": "plain"}
    flux.add("apps")
    assert "Flux refuses it, since its Kustomization has no spec.decryption" in render().stderr


def test_a_remote_base_in_this_repository_is_the_work_tree(flux, render):
    flux.write("base/web.yaml", flux.config_map("web", a="not committed"))
    flux.write("base/kustomization.yaml", {"resources": ["web.yaml"]})
    flux.write("apps/kustomization.yaml", {"resources": [f"{URL}//base?ref=main"]})
    flux.add("apps")
    assert config_maps(render()) == {"web": {"a": "not committed"}}


def test_the_spec_cannot_name_a_file_or_a_remote_component(flux, render):
    patch = {"patch": json.dumps(flux.config_map("web", a="inline")), "path": "patch.txt"}
    flux.add("apps", flux.config_map("web", a="plain"), patches=[patch])
    flux.add("remote", flux.config_map("other"), components=["git+ssh://127.0.0.1:9/a/b"])
    done = render()
    assert config_maps(done, 2) == {"web": {"a": "inline"}}
    assert "must be a local path" in done.stderr


def test_a_change_points_at_its_own_file_through_a_copy_and_a_renamed_namespace(flux, offline):
    def write(value):
        flux.write("base/web.yaml", flux.config_map("web", a=value))
        for name in ("one", "two"):
            metadata = {"name": "_", "labels": {"a": value}}
            flux.write(f"base/{name}/space.yaml", {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
            flux.write(f"base/{name}/kustomization.yaml", {"namespace": name, "resources": ["space.yaml"]})

    include = [{"repository": {"name": "flux-system"}, "fromPath": "base", "toPath": "copy"}]
    flux.write("cluster/both.yaml", flux.source("both", include=include))
    flux.add("copy", sourceRef={"kind": "GitRepository", "name": "both"})
    write("old")
    flux.repository.commit()
    write("new")
    (flux.repository.root / "python").symlink_to(sys.executable)
    done = offline("diff", *FLUX, "--base", "HEAD", "-o", "json")
    assert sorted((change["source"]["file"], change["source"]["line"]) for change in done.changes) == [
        ("base/one/space.yaml", 6),
        ("base/two/space.yaml", 6),
        ("base/web.yaml", 7),
    ]


def test_offline_the_objects_of_a_removed_kustomization_are_not_said_to_be_deleted(flux, offline, repository):
    flux.add("apps", flux.config_map("web"))
    repository.commit()
    (repository.root / "cluster/apps.yaml").unlink()
    notes = {item["name"]: item["notes"] for item in offline("diff", *FLUX, "--base=HEAD", "-o=json").report["objects"]}
    assert notes["web"] == [
        "Kustomization flux-system/apps leaves too; --prune on the cluster says whether Flux then deletes it"
    ]
