"""--flux keeps a Secret's value out of reports and requests, also when a change stops using it."""

import pytest

from tests.gitops.chart_servers import serving_charts
from tests.gitops.flux_staging import FLUX, Layout, reading
from tests.gitops.helm_staging import Fleet, config_map, differences
from tests.gitops.staging import custom

LOGIN = [{"kind": "Secret", "name": "login"}]
PIN = "made-up-otter"
CODED = "{{ .Values.pin | b32enc | lower | replace `=` `` }}"
FORMS = {"templates/a.yaml": config_map("a", plain=".Values.pin", coded=".Values.pin | b32enc")}


def leaks(done):
    return [form for form in ("otter", "nvqwizjn") if form in done.output.lower()]


@pytest.fixture
def fleet(repository, namespace):
    return Fleet(repository, namespace)


@pytest.fixture
def offline_fleet(repository):
    made = Fleet(repository, "apps")
    made.add("Secret", "login", **{"values.yaml": f"{{pin: {PIN}, user: admin}}"})
    return made


def test_a_helm_release_that_leaves_shows_none_of_its_secrets(fleet, controllers, kubectl, in_process, repository):
    fleet.chart(files=FORMS)
    kubectl("create", "secret", "generic", "login", f"--from-literal=values.yaml=pin: {PIN}")
    fleet.deploy(controllers, {"pin": PIN}, valuesFrom=LOGIN)
    (repository.root / "cluster/release.yaml").unlink()
    done = in_process("diff", *FLUX, "--prune", "-o", "unified")
    assert ("coded:" in done.stdout, leaks(done)) == (True, [])
    # The HelmRelease belongs to a Kustomization that leaves too, and a plain manifest takes its object over.
    inner = custom("Kustomization", "inner", fleet.namespace, **fleet.root[1]["spec"] | {"path": "./inner"})
    controllers.kustomization("fleet", *fleet.root, inner)
    controllers.kustomization("inner", custom("HelmRelease", "web", fleet.namespace, **fleet.spec))
    repository.write("cluster/a.yaml", Layout(repository, fleet.namespace).config_map("a", plain="x", coded="x"))
    done = in_process("diff", *FLUX, "-o", "json")
    assert {"data.plain", "data.coded"} <= {change["path"] for change in done.changes}
    assert leaks(done) == []


def test_what_a_chart_made_of_a_variable_stays_hidden_when_that_is_dropped(fleet, controllers, kubectl, in_process):
    fleet.chart(files=FORMS)
    kubectl("create", "secret", "generic", "secret", f"--from-literal=PIN={PIN}")
    fleet.root[1]["spec"]["postBuild"] = reading("secret")
    fleet.deploy(controllers, values={"pin": PIN})
    del fleet.root[1]["spec"]["postBuild"]
    fleet.write(values={"pin": "none"})
    done = in_process("diff", *FLUX, "-o", "json")
    assert (set(differences(done)), leaks(done)) == ({"a.data.plain", "a.data.coded"}, [])


def test_an_object_that_moves_keeps_its_secret_hidden(repository, namespace, controllers, in_process):
    flux = Layout(repository, namespace)
    controllers.write([flux.secret("secret", PIN=PIN)], "vault", "create")
    controllers.kustomization("flux-system", *flux.bootstrap(), flux.kustomization("old", postBuild=reading("secret")))
    controllers.kustomization("old", flux.config_map("web", pin=PIN))
    flux.add("new", flux.config_map("web", pin="none"))
    done = in_process("diff", *FLUX, "-o", "json")
    assert ("data.pin" in {change["path"] for change in done.changes}, leaks(done)) == (True, [])


@pytest.mark.parametrize(
    "guard", ["", '{{ if eq .Values.user "admin" }}', '{{ if eq .Values.user "admin" | ternary 1 "" | required "" }}']
)
def test_a_kind_or_a_name_that_is_made_from_a_secret_is_masked(offline_fleet, offline, guard):
    objects = [config_map(f'"a-{CODED}"', a="1"), config_map("public", a="1")]
    objects.append(config_map("b", a="1").replace("ConfigMap", f"K{CODED}"))
    offline_fleet.chart(files={"templates/a.yaml": f"{guard}\n" + "---\n".join(objects) + "{{ end }}" * bool(guard)})
    offline_fleet.write(valuesFrom=LOGIN)
    done = offline("render", *FLUX)
    assert ("name: public" in done.stdout, leaks(done)) == (True, []), done.stderr


def test_a_short_secret_in_a_post_renderer_is_masked(offline_fleet, offline):
    offline_fleet.chart()
    offline_fleet.add("Secret", "secret", CODE="zq7")
    offline_fleet.root[1]["spec"]["postBuild"] = reading("secret")
    patch = {"target": {"kind": "ConfigMap"}, "patch": "- {op: add, path: /data/code, value: '${CODE}'}"}
    offline_fleet.write(postRenderers=[{"kustomize": {"patches": [patch]}}])
    done = offline("render", *FLUX)
    assert ("\n  code: '***'" in done.stdout, "zq7" in done.output) == (True, False), done.stderr


@pytest.mark.parametrize("field", ["url", "chart"])
def test_a_secret_is_not_sent_to_a_server_that_a_change_names(offline_fleet, offline, field):
    offline_fleet.add("Secret", "secret", PIN=PIN)
    offline_fleet.root[1]["spec"]["postBuild"] = reading("secret")
    with serving_charts() as server:
        offline_fleet.from_repository(server.oci + "/${PIN}" * (field == "url"), "1.0.0", insecure=True)
        offline_fleet.spec["chart"]["spec"]["chart"] = "${PIN}" if field == "chart" else "web"
        offline_fleet.write()
        done = offline("render", *FLUX)
        assert (server.requests, leaks(done)) == ([], [])
    assert f"{field} has a value from a Secret" in done.stderr


def test_an_address_with_a_secret_is_used_if_flux_uses_it_already(fleet, controllers, kubectl, in_process):
    fleet.chart()
    with serving_charts() as server:
        server.publish("web", "1.1.0")
        kubectl("create", "secret", "generic", "secret", f"--from-literal=URL={server.url}")
        fleet.root[1]["spec"]["postBuild"] = reading("secret")
        fleet.from_repository(server.url, "1.1.0")
        controllers.kustomization("fleet", *fleet.write())
        fleet.others[0]["spec"]["url"] = "${URL}"
        fleet.write()
        assert set(differences(in_process("diff", *FLUX, "-o", "json"))) == {"web-web:create"}


def test_objects_that_leave_are_masked_whole_if_the_secrets_cannot_be_read(
    fleet, controllers, in_process, repository, no_secrets
):
    flux = Layout(repository, fleet.namespace)
    fleet.chart(files=FORMS)
    apps = flux.kustomization("apps", sourceRef=fleet.root[1]["spec"]["sourceRef"], postBuild=reading("secret"))
    fleet.others.append(apps)
    fleet.deploy(controllers, {"pin": PIN}, valuesFrom=LOGIN)
    fleet.set_status(controllers, inventory={"entries": [{"id": f"{fleet.namespace}_a__ConfigMap", "v": "v1"}]})
    pinned = (flux.config_map(name, pin=PIN) for name in ("gone", "moved"))
    controllers.kustomization("apps", flux.config_map("stays", mode="before"), *pinned)
    (repository.root / "cluster/release.yaml").unlink()
    flux.write("apps/stays.yaml", flux.config_map("stays", mode="after"))
    flux.write("cluster/moved.yaml", flux.config_map("moved", pin="none"))
    done = in_process("diff", *FLUX, "--prune", "-o", "unified", *no_secrets)
    assert (done.stdout.count("-  pin: '***"), "-  coded: '***'" in done.stdout, leaks(done)) == (2, True, [])
    assert "-  mode: '***'\n+  mode: after" in done.stdout
