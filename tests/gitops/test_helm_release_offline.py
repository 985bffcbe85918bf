"""How a HelmRelease is rendered: its names, values, chart and post-renderers. No cluster is used."""

import hashlib
import json

import pytest

from kubedrift.errors import KubedriftError
from kubedrift.sources.flux.helm_set_syntax import assign, assignments
from kubedrift.sources.flux.helm_spec import HelmSpec
from tests.gitops.chart_servers import serving_charts
from tests.gitops.git_servers import serving
from tests.gitops.helm_staging import ECHO, FLUX, Fleet, config_map, differences, rendered
from tests.gitops.staging import HELM, Repository, custom

CRD = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "as.b.c"}}


@pytest.fixture
def fleet(repository, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("KUBECACHEDIR", str(tmp_path_factory.mktemp("cache")))
    made = Fleet(repository, "apps")
    made.chart(files={"templates/echo.yaml": ECHO, "values.yaml": "{}"})
    return made


@pytest.fixture
def server():
    with serving_charts() as started:
        yield started


def values_seen(offline, *flags):
    return json.loads(rendered(offline("render", *FLUX, *flags))["echo"]["data"]["values"])


def spec_with(**fields):
    return HelmSpec(custom("HelmRelease", "web", "apps", chartRef={"kind": "HelmChart", "name": "web"}, **fields))


def test_names():
    assert spec_with().target == ("web", "apps", "apps")
    assert spec_with(targetNamespace="shop").target == ("shop-web", "shop", "apps")
    assert spec_with(releaseName="x" * 53, storageNamespace="helm").target == ("x" * 53, "apps", "helm")
    digest = hashlib.sha256(f"{'n' * 50}-web".encode()).hexdigest()
    assert spec_with(targetNamespace="n" * 50).target.name == f"{'n' * 40}-{digest[:12]}"


def test_the_digest_of_post_renderers_is_that_of_gos_json():
    given = {
        "images": [{"newTag": "2", "name": "a"}],
        "patches": [{"target": {"name": "b", "kind": "C"}, "patch": "<"}],
    }
    text = r'[{"kustomize":{"patches":[{"patch":"\u003c","target":{"kind":"C","name":"b"}}],'
    text += '"images":[{"name":"a","newTag":"2"}]}}]\n'
    digests = spec_with(postRenderers=[{"kustomize": given}]).post_rendering.digests()
    assert digests == (f"sha256:{hashlib.sha256(text.encode()).hexdigest()}", "")


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.b", "12", {"a": {"b": 12}}),
        ("a", "'12'", {"a": "12"}),
        ("a", "012", {"a": "012"}),
        ("a", "1.5", {"a": "1.5"}),
        ("a", "TRUE", {"a": True}),
        ("a", "", {"a": ""}),
        ("a", "{x,2}", {"a": ["x", 2]}),
        ("a", r"x\,y=z", {"a": "x,y=z"}),
        ("a", "x,b=null", {"a": "x", "b": None}),
        (r"a\.b[1].c", "x\n", {"a.b": [None, {"c": "x\n"}]}),
    ],
)
def test_a_target_path_is_read_like_set(path, text, expected):
    values = {}
    for place, value in assignments(path, text, is_literal=False):
        assign(values, place, value)
    assert json.dumps(values) == json.dumps(expected)


def test_a_comma_needs_literal():
    assert list(assignments("a", "made,otter", is_literal=True)) == [(("a",), "made,otter")]
    with pytest.raises(KubedriftError, match=r"^it is read like `--set`, so a comma or a leading brace needs `literal"):
        list(assignments("a", "made,otter", is_literal=False))


def test_values_are_merged_as_flux_does(fleet, offline):
    fleet.add("ConfigMap", "files", **{"values.yaml": "{a: 1, b: 1, made: {x: 1}}", "more": "b: 2", "one": "set"})
    one = {"kind": "ConfigMap", "name": "files", "valuesKey": "one"}
    fleet.write(
        valuesFrom=[
            {"kind": "ConfigMap", "name": "files"},
            {**one, "valuesKey": "more"},
            {**one, "valuesKey": "absent", "optional": True},
            *({**one, "targetPath": path} for path in ("own.x", "top", "made.x")),
        ],
        values={"a": "inline", "top": "inline", "own": {"x": "inline"}, "made": {"x": "inline"}},
    )
    assert values_seen(offline) == {
        "a": "inline",
        "b": 2,
        "top": "inline",
        "own": {"x": "set"},
        "made": {"x": "inline"},
    }


def test_a_large_integer_of_a_target_path_is_no_float(fleet, offline):
    fleet.chart(files={"templates/a.yaml": config_map("a", id=".Values.id", pin=".Values.pin")})
    for kind in ("ConfigMap", "Secret"):
        fleet.add(kind, "numbers", n="12345678")
    entries = [("ConfigMap", "id"), ("Secret", "pin")]
    fleet.write(valuesFrom=[{"kind": k, "name": "numbers", "valuesKey": "n", "targetPath": p} for k, p in entries])
    assert rendered(offline("render", *FLUX, "--show-secrets"))["a"]["data"] == {"id": "12345678", "pin": "12345678"}


def test_values_that_only_the_cluster_has_are_placeholders(fleet, offline):
    fleet.write(valuesFrom=[{"kind": "Secret", "name": "login", "targetPath": "a"}, {"kind": "Secret", "name": "all"}])
    done = offline("render", *FLUX)
    assert rendered(done)["echo"]["data"] == {"values": '{"a":"placeholder"}'}
    assert "some values are placeholders, or are left out: Secret apps/login is not in the repository" in done.stderr


def test_a_field_that_depends_on_a_secret_is_masked_in_any_form(fleet, offline):
    forms = {"hash": ".Values.pin | sha256sum", "coded": ".Values.pin | b32enc", "plain": ".Values.pin"}
    fleet.chart(files={"templates/echo.yaml": config_map("a", host=".Values.host", **forms)})
    fleet.add("Secret", "login", **{"values.yaml": "pin: abc"})
    fleet.write(valuesFrom=[{"kind": "Secret", "name": "login"}], values={"host": "db"})
    assert rendered(offline("render", *FLUX))["a"]["data"] == {"host": "db", **dict.fromkeys(forms, "***")}


def test_only_the_substituted_values_are_secret(fleet, offline):
    fields = {name: f".Values.{name} | sha256sum | trunc 4" for name in ("inline", "shared", "plain")}
    fleet.chart(files={"templates/echo.yaml": config_map("a", **fields)})
    fleet.add("Secret", "variables", PIN="made-up-otter")
    fleet.add("ConfigMap", "shared", **{"values.yaml": "shared: ${PIN}\nplain: a\n"})
    fleet.root[1]["spec"]["postBuild"] = {"substituteFrom": [{"kind": "Secret", "name": "variables"}]}
    fleet.write(valuesFrom=[{"kind": "ConfigMap", "name": "shared"}], values={"inline": "${PIN}"})
    assert rendered(offline("render", *FLUX))["a"]["data"] == {"inline": "***", "shared": "***", "plain": "ca97"}


def test_a_random_value_is_no_change_between_revisions(fleet, offline, repository):
    fleet.chart(files={"templates/echo.yaml": config_map("a", token="randAlphaNum 9", mode=".Values.mode")})
    fleet.write()
    repository.commit()
    fleet.write(values={"mode": "new"})
    assert set(differences(offline("diff", *FLUX, "--base", "HEAD", "-o", "json"))) == {
        "a.data.mode",
        "web-web.data.mode",
    }


def test_a_name_or_a_key_that_is_made_from_a_secret_is_masked(fleet, offline):
    coded = '{{ .Values.pin | b32enc | lower | trimAll "=" }}'
    named, keyed = config_map(f'"a-{coded}"', a="1"), config_map("b", **{f"key-{coded}": "1"})
    fleet.chart(files={"templates/echo.yaml": f"{named}---\n{keyed}".replace(coded, coded.replace('"', "`"))})
    fleet.add("Secret", "login", **{"values.yaml": "pin: made-up-otter"})
    fleet.write(valuesFrom=[{"kind": "Secret", "name": "login"}])
    assert offline("render", *FLUX, "--show-secrets").stdout.count("nvqwizjn") == 2
    done = offline("render", *FLUX)
    assert (done.returncode, "nvqwizjn" in done.output) == (0, False)


def test_an_error_holds_no_secret_in_any_form(fleet, offline):
    fleet.chart(files={"templates/echo.yaml": '{{ include (.Values.pin | replace "t" "T-") . }}'})
    fleet.add("Secret", "login", **{"values.yaml": "pin: madeupotter"})
    fleet.write(valuesFrom=[{"kind": "Secret", "name": "login"}])
    done = offline("render", *FLUX)
    assert (done.returncode, "templates/echo.yaml" in done.stderr, "madeup" in done.output) == (2, True, False)


def test_post_renderers_come_before_common_metadata_and_origin_labels(fleet, offline):
    hook = "{apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: test}}}"
    fleet.chart(files={"templates/hook.yaml": hook, "crds/a.yaml": json.dumps(CRD)})
    merged = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "echo", "labels": {"team": "patch"}}}
    moved = [{"op": "move", "from": "/data/a", "path": "/data/b"}]
    fleet.write(
        targetNamespace="shop",
        postRenderers=[
            {"kustomize": {"patchesStrategicMerge": [merged | {"data": {"a": "x", "values": None}}]}},
            {"kustomize": {"patches": [{"target": {"name": "echo"}, "patch": json.dumps(moved)}]}},
        ],
        commonMetadata={"labels": {"team": "common", f"{HELM}/name": "other"}, "annotations": {"owner": "shop"}},
    )
    objects, origin = rendered(offline("render", *FLUX)), {f"{HELM}/name": "web", f"{HELM}/namespace": "apps"}
    assert set(objects) == {"as.b.c", "echo", "shop-web-web"}
    assert objects["as.b.c"]["metadata"]["labels"] == origin
    echo, release = objects["echo"], {"meta.helm.sh/release-name": "shop-web", "meta.helm.sh/release-namespace": "shop"}
    assert (echo["data"], echo["metadata"]["namespace"]) == ({"b": "x"}, "shop")
    assert echo["metadata"]["labels"] == {"team": "common", "app.kubernetes.io/managed-by": "Helm", **origin}
    assert echo["metadata"]["annotations"] == {"owner": "shop", **release}
    fleet.write(install={"crds": "Skip"})
    assert "as.b.c" not in rendered(offline("render", *FLUX))


def test_values_files_replace_the_defaults_and_flux_adds_to_the_version(fleet, offline, repository):
    fleet.chart(files={"values.yaml": "{dropped: 1}"})
    repository.write("environments/prod.yaml", "mode: prod")
    files = {"valuesFiles": ["./environments/prod.yaml", "absent.yaml"], "reconcileStrategy": "Revision"}
    fleet.spec["chart"]["spec"] |= files
    fleet.write()
    commit = repository.commit()
    assert "absent.yaml, which is one of its valuesFiles, does not exist" in offline("render", *FLUX).stderr
    fleet.spec["chart"]["spec"]["ignoreMissingValuesFiles"] = True
    fleet.write()
    objects = rendered(offline("render", *FLUX))
    assert objects["web-web"]["data"] == {"mode": "prod", "version": f"1.0.0+{commit[:12]}.1"}
    assert objects["echo"]["data"] == {"values": '{"mode":"prod"}'}
    base, _ = repository.commit(), repository.commit()
    assert offline("diff", *FLUX, "--base", base).returncode == 0


@pytest.mark.parametrize("kind", ["http", "oci", "OCIRepository", "HelmChart", "Bucket"])
def test_each_kind_of_source(fleet, offline, server, kind, tmp_path_factory):
    digest, flags, version = server.publish("web", "1.1.0"), (), "1.1.0"
    server.publish("web", "2.0.0")
    if kind == "OCIRepository":
        fleet.others.append(custom(kind, "web", "apps", url=f"{server.oci}/web", insecure=True, ref={"semver": "1.x"}))
        version += f"+{digest[7:19]}"
    elif kind == "Bucket":
        fleet.others.append(custom(kind, "web", "apps", endpoint="127.0.0.1:1", bucketName="charts"))
        fleet.spec["chart"]["spec"] = {"chart": "web", "sourceRef": {"kind": kind, "name": "web"}}
        fleet.chart((bucket := tmp_path_factory.mktemp("bucket")) / "web", version=version)
        flags = "--checkout", f"127.0.0.1:1/charts={bucket}"
    else:
        fleet.from_repository(*((server.oci, "1.x") if kind == "oci" else (server.url, "1.x")), insecure=True)
    if kind == "HelmChart":
        fleet.others.append(custom(kind, "web", "apps", **fleet.spec["chart"]["spec"]))
    fleet.write(**({"chart": None, "chartRef": {"kind": kind, "name": "web"}} if kind[0] in "OH" else {}))
    assert rendered(offline("render", *FLUX, *flags))["web-web"]["data"]["version"] == version


def test_a_chart_is_fetched_from_another_git_repository(fleet, offline, tmp_path_factory):
    other = Fleet(Repository(tmp_path_factory.mktemp("server") / "charts", None), "apps")
    other.chart(version="1.1.0")
    other.repository.git("tag", "v1", other.repository.commit())
    other.chart(version="2.0.0")
    other.repository.commit()
    with serving(other.repository.root.parent) as server:
        fleet.others.append(custom("GitRepository", "vendor", "apps", url=f"{server.url}/charts", ref={"tag": "v1"}))
        fleet.spec["chart"]["spec"]["sourceRef"] = {"kind": "GitRepository", "name": "vendor"}
        fleet.write()
        assert rendered(offline("render", *FLUX))["web-web"]["data"]["version"] == "1.1.0"


def test_a_changed_value_points_at_its_line(fleet, offline, repository):
    fields = {name: f".Values.{name}" for name in ("inline", "shared")}
    fleet.chart(files={"templates/echo.yaml": config_map("a", fixed='"one"', **fields)})
    fleet.write(valuesFrom=[{"kind": "ConfigMap", "name": "shared"}], values={"inline": "before"})
    shared = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: shared, namespace: apps}\ndata:\n  values.yaml: |\n"
    repository.write("cluster/shared.yaml", shared + "    other: 1\n    shared: earlier\n")
    base = repository.commit()
    fleet.chart(files={"templates/echo.yaml": config_map("a", fixed='"two"', **fields)})
    fleet.write(values={"inline": "after"})
    repository.write("cluster/shared.yaml", shared + "    other: 1\n    shared: later\n")
    [item] = [
        item for item in offline("diff", *FLUX, "--base", base, "-o", "json").report["objects"] if item["name"] == "a"
    ]
    line = (repository.root / "cluster/release.yaml").read_text().splitlines().index("    inline: after") + 1
    assert {change["path"]: change["source"] for change in item["changes"]} == {
        "data.fixed": {"file": "charts/web/templates/echo.yaml", "line": 1},
        "data.inline": {"file": "cluster/release.yaml", "line": line},
        "data.shared": {"file": "cluster/shared.yaml", "line": 7},
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"valuesFrom": [{"kind": "ConfigMap", "name": 1}]},
            "HelmRelease apps/web: it has an invalid spec.valuesFrom[0].name",
        ),
        ({"values": []}, "HelmRelease apps/web: it has an invalid spec.values: expected a map"),
        ({"chart": None}, "exactly one of spec.chart and spec.chartRef"),
        ({"valuesFrom": [{"kind": "ConfigMap", "name": "a"}]}, "valuesFrom[0], ConfigMap a: it has no key values.yaml"),
        ({"driftDetection": {"ignore": [{"paths": 1}]}}, "paths"),
    ],
)
def test_a_wrong_spec_is_named(fleet, offline, changes, message):
    fleet.add("ConfigMap", "a", other="")
    fleet.write(**changes)
    done = offline("render", *FLUX)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
