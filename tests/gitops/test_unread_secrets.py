"""A user who may not read Flux's Secrets sees none of their values, also where no manifest has the variable now."""

from functools import partial

import pytest

from tests.gitops.flux_staging import FLUX, Layout, reading
from tests.gitops.helm_staging import Fleet, config_map
from tests.gitops.marked import deployment, env

PIN = "made-up-otter"
FORMATS = ["text", "unified", "json", "markdown", "github", "html"]
SHOWN_OR_NOT = pytest.mark.parametrize("flags", [(), ("--show-secrets",)])


def sides(done):
    return {change["path"]: (change.get("live"), change.get("desired")) for change in done.changes}


@pytest.fixture
def flux(repository, namespace, controllers):
    """Flux has substituted PIN into `web`. A merged commit drops the variable, and is not deployed yet."""
    made = Layout(repository, namespace)
    controllers.write([made.secret("secret", PIN=PIN)], "vault", "create")
    apps = made.add("apps", postBuild=reading("secret"))
    plain = made.add("plain", made.config_map("plain", mode="second mode"))
    controllers.kustomization("flux-system", *made.bootstrap(), apps, plain)
    controllers.kustomization("plain", made.config_map("plain", mode="first mode"))
    controllers.kustomization("apps", made.config_map("web", pin=PIN, gone=f"x:{PIN}", size="2", title="old title"))
    made.write("apps/web.yaml", made.config_map("web", pin="from a file", size="3", title="old title"))
    repository.commit()
    return made


@pytest.mark.parametrize("base", [(), ("--base=HEAD",)])
def test_no_report_shows_a_value_whose_variable_was_replaced(flux, in_process, no_secrets, base):
    for output in FORMATS:
        done = in_process("diff", *FLUX, *base, "-o", output, *no_secrets)
        assert (done.returncode, "from a file" in done.stdout, "otter" in done.output) == (1, True, False), output


def test_only_what_flux_may_have_substituted_is_masked(flux, in_process, no_secrets, kubectl):
    kubectl("patch", "configmap", "web", "-p", '{"data": {"debug": "added by hand"}}')
    flux.write("apps/web.yaml", flux.config_map("web", pin="from a file", size="3", title="new title"))
    expected = {
        "data.pin": ("***", "from a file"),
        "data.gone": ("***", None),
        "data.size": ("2", "3"),
        "data.debug": ("added by hand", None),
        "data.mode": ("first mode", "second mode"),
    }
    done = in_process("diff", *FLUX, "-o", "json", *no_secrets)
    assert sides(done) == expected | {"data.title": ("***", "new title")}
    assert [item["name"] for item in done.report["objects"] if "may not read" in str(item["notes"])] == ["web"]
    with_base = in_process("diff", *FLUX, "--base=HEAD", "-o", "json", *no_secrets)
    assert sides(with_base) == expected | {"data.title": ("old title", "new title")}
    shown = in_process("diff", *FLUX, "--show-secrets", "-o", "json", *no_secrets)
    assert sides(shown)["data.pin"] == (PIN, "from a file")


def test_a_snapshot_lacks_the_value_and_still_shows_the_difference(flux, in_process, no_secrets, tmp_path):
    saved = tmp_path / "saved.json"
    in_process("snapshot", *FLUX, f"--output-file={saved}", *no_secrets)
    assert "otter" not in saved.read_text()
    assert sides(in_process("diff", *FLUX, f"--live={saved}", "-o", "json"))["data.pin"] == ("***", "from a file")


def test_a_generated_config_map_that_is_replaced_is_masked(flux, controllers, in_process, no_secrets):
    controllers.kustomization("apps", flux.config_map("app-b2h4c6d8f9", pin=PIN))
    generator = {"name": "app", "namespace": flux.namespace, "literals": ["pin=from a file"]}
    flux.write("apps/kustomization.yaml", {"configMapGenerator": [generator]})
    done = in_process("diff", *FLUX, "--prune", "-o", "unified", *no_secrets)
    assert ("app-b2h4c6d8f9" in done.stdout, "otter" in done.output) == (True, False)


@pytest.mark.parametrize("deleted", [None, "charts/web/templates/a.yaml", "cluster/release.yaml"])
def test_what_a_chart_made_of_a_variable_is_masked(repository, namespace, controllers, in_process, no_secrets, deleted):
    fleet = Fleet(repository, namespace)
    forms = config_map("a", plain=".Values.pin", coded=".Values.pin | b32enc")
    fleet.chart(files={"templates/a.yaml": forms})
    fleet.root[1]["spec"]["postBuild"] = reading("secret")
    fleet.deploy(controllers, values={"pin": PIN})
    fleet.set_status(controllers, inventory={"entries": [{"id": f"{namespace}_a__ConfigMap", "v": "v1"}]})
    fleet.write(values={"pin": "from a file"})
    if deleted:
        (repository.root / deleted).unlink()
    done = in_process("diff", *FLUX, "--prune", "-o", "unified", *no_secrets)
    assert ("-  coded:" in done.stdout, "otter" in done.output, "NVQWIZJN" in done.output) == (True, False, False)


def test_a_long_text_is_counted_beside_the_masked_one(flux, in_process, no_secrets):
    flux.write("apps/web.yaml", flux.config_map("web", pin="first line\nsecond line\n"))
    assert "*** → (2 lines)" in in_process("diff", *FLUX, *no_secrets).stdout


@SHOWN_OR_NOT
def test_such_a_user_can_review_a_plan_for_one_who_reads_secrets(flux, in_process, no_secrets, tmp_path, flags):
    reviewed = tmp_path / "plan.json"
    reviewed.write_text(in_process("diff", *FLUX, "-o", "json", *no_secrets).stdout)
    flux.write("apps/web.yaml", flux.config_map("web", pin="not reviewed", size="3", title="old title"))
    refused = in_process("apply", *FLUX, f"--plan={reviewed}", "--yes", *flags)
    assert (refused.returncode, "replace data.pin" in refused.output) == (2, True), refused.output
    flux.write("apps/web.yaml", flux.config_map("web", pin="from a file", size="3", title="old title"))
    applied = in_process("apply", *FLUX, f"--plan={reviewed}", "--yes", *flags)
    assert (applied.returncode, in_process("diff", *FLUX).returncode) == (0, 0), applied.output


def test_apply_and_undo_show_such_a_user_no_value(flux, in_process, no_secrets, kubectl):
    kubectl("create", "role", "writer", "--verb=update,patch", "--resource=configmaps")
    kubectl("create", "rolebinding", "writer", "--role=writer", f"--user={flux.namespace}")
    for command in (("apply", *FLUX), ("undo",)):
        done = in_process(*command, "--yes", *no_secrets)
        assert (done.returncode, "data.pin" in done.output, "otter" in done.output) == (0, True, False), done.output
    assert kubectl("get", "configmap", "web", "-o", "jsonpath={.data.pin}") == PIN


@pytest.fixture
def stage(flux, controllers):
    """Deploys a Deployment with one container, and commits another. No other object differs."""

    def web(container):
        body = deployment(**container)
        return body | {"metadata": {"name": "web", "namespace": flux.namespace}}

    def call(deployed, committed):
        controllers.kustomization("apps", web(deployed))
        flux.write("apps/web.yaml", web(committed))
        flux.write("plain/objects.yaml", flux.config_map("plain", mode="first mode"))
        flux.repository.commit()
        return web

    return call


def test_the_value_is_masked_while_another_field_still_has_the_variable(stage, in_process, no_secrets):
    stage({"env": env(A=PIN, B=PIN)}, {"env": env(A="${PIN}", B="from a file")})
    assert list(sides(in_process("diff", *FLUX, "-o", "json", *no_secrets)).values()) == [("***", "from a file")]
    for command in (("diff", "-o", "unified"), ("diff", "-o", "html"), ("snapshot",)):
        done = in_process(*command, *FLUX, *no_secrets)
        assert ("web" in done.stdout, "otter" in done.output) == (True, False)


# `kubectl rollout undo` writes as plain `kubectl`.
@pytest.mark.parametrize(
    "manager", ["kubectl", "kubectl-client-side-apply", "kubectl-create", "velero-server", "before-first-apply"]
)
def test_a_restored_value_is_not_shown(stage, in_process, no_secrets, kubectl, manager):
    stage({}, {})
    kubectl("set", "env", "deployment/web", f"A={PIN}", f"--field-manager={manager}")
    done = in_process("diff", *FLUX, "-o", "json", *no_secrets)
    assert (len(done.changes), "otter" in done.output) == (1, False)


@pytest.mark.parametrize("source", [("-f", "apps/web.yaml"), ("-k", "apps")])
@pytest.mark.parametrize(
    ("deployed", "committed"),
    [
        ({"env": env(MODE="x", PASSWORD=PIN)}, {"env": env(NEW="${NEW}", MODE="x", PASSWORD="${PIN}")}),
        ({"args": ["-v", f"--a={PIN}"]}, {"args": ["--b=${PIN}", "-v"]}),
    ],
)
def test_the_value_is_masked_when_its_list_item_has_moved(stage, flux, in_process, source, deployed, committed):
    stage(deployed, committed)
    flux.write("apps/kustomization.yaml", {"resources": ["web.yaml"]})
    for command in (("diff", "-o", "unified"), ("diff", "-o", "json"), ("diff", "-o", "html"), ("snapshot",)):
        done = in_process(*command, *source)
        assert ("web" in done.stdout, "otter" in done.output) == (True, False), command


@pytest.fixture
def review(in_process, tmp_path):
    """Saves a report, and returns a function that applies it as the plan."""

    def call(*user):
        (reviewed := tmp_path / "plan.json").write_text(in_process("diff", *FLUX, "-o", "json", *user).stdout)
        return partial(in_process, "apply", *FLUX, f"--plan={reviewed}")

    return call


def test_a_plan_with_masked_items_applies_unless_somebody_has_edited_since(
    stage, review, in_process, no_secrets, kubectl
):
    stage({"env": env(A="1", GONE="a plain value"), "args": ["--verbose"]}, {"env": env(A="1"), "image": "web:second"})
    apply = review(*no_secrets)
    assert "'***'" not in in_process("diff", *FLUX, "-o", "html", *no_secrets).stdout.replace("&#39;", "'")
    done = apply("--dry-run")
    assert done.returncode == 0, done.output
    kubectl("set", "image", "deployment/web", "app=web:hotfix")
    done = apply("--yes")
    assert (done.returncode, "replace spec.template.spec.containers[name=app].image" in done.output) == (2, True)


@SHOWN_OR_NOT
@pytest.mark.parametrize(("deployed", "committed"), [("1", "1"), (PIN, "${PIN}")])
def test_a_plan_does_not_remove_a_masked_item_that_was_edited_since(
    stage, review, no_secrets, kubectl, flags, deployed, committed
):
    stage({"env": env(A=deployed, GONE="a plain value")}, {"env": env(A=committed)})
    apply = review(*no_secrets)
    kubectl("set", "env", "deployment/web", "GONE=a hotfix")
    done = apply("--yes", *flags)
    assert (done.returncode, "remove spec.template.spec.containers[name=app].env" in done.stderr) == (2, True)
    done = review(*no_secrets)("--yes", *flags)
    assert done.returncode == 0, done.output


@SHOWN_OR_NOT
def test_a_plan_applies_if_a_masked_item_was_restored_before_the_review(stage, review, no_secrets, kubectl, flags):
    stage({"env": env(A="1", GONE="second value")}, {"env": env(A="1")})
    kubectl("set", "env", "deployment/web", "GONE=first value", "--field-manager=kubectl")
    done = review(*no_secrets)("--yes", *flags)
    assert done.returncode == 0, done.output


@SHOWN_OR_NOT
def test_a_plan_does_not_write_an_unreviewed_value_beside_a_mask(stage, flux, review, flags):
    web = stage({}, {})({})
    sidecar = {"name": "sidecar", "image": "sidecar:reviewed", "env": env(PASSWORD="${PIN}")}
    web["spec"]["template"]["spec"]["containers"].append(sidecar)
    flux.write("apps/web.yaml", web)
    apply = review()
    assert apply("--dry-run", *flags).returncode == 0
    sidecar["image"] = "sidecar:not-reviewed"
    flux.write("apps/web.yaml", web)
    done = apply("--yes", *flags)
    assert (done.returncode, "add spec.template.spec.containers[name=sidecar]" in done.stderr) == (2, True)


@pytest.mark.parametrize("reads_secrets", [False, True])
@pytest.mark.parametrize(
    ("deployed", "committed", "status"),
    [
        ({"env": env(A=PIN, B=f"pre-{PIN}")}, {"env": env(A="pre-${PIN}", B="pre-${PIN}")}, 1),
        ({"env": env(A=PIN)}, {"env": env(A="${PIN} ${PIN}")}, 1),  # The snapshot's own marker has a space in it.
        ({"args": [f"--b={PIN}", f"--a={PIN}"]}, {"args": ["--a=${PIN}", "--b=${PIN}"]}, 1),
        ({"env": env(A=f"pre-{PIN}"), "args": [f"--a={PIN}"]}, {"env": env(A="pre-${PIN}"), "args": ["--a=${PIN}"]}, 0),
    ],
)
def test_a_snapshot_remembers_whether_a_value_fits_its_variable(
    stage, in_process, no_secrets, tmp_path, reads_secrets, deployed, committed, status
):
    stage(deployed, committed)
    saved, user = tmp_path / "saved.json", () if reads_secrets else no_secrets
    in_process("snapshot", *FLUX, f"--output-file={saved}", *user)
    assert "otter" not in saved.read_text()
    now, later = (in_process("diff", *FLUX, "-o", "json", *flags) for flags in (user, [f"--live={saved}"]))
    assert (now.returncode, later.returncode) == (status, status)
    assert "env" not in committed or list(sides(later)) == list(sides(now))


def test_a_masked_item_that_the_base_has_removed_is_not_in_the_change(stage, flux, in_process, no_secrets):
    web = stage({"args": ["--old-flag", "--keep", "--level=info"]}, {"args": ["--keep", "--level=info"]})
    flux.write("apps/web.yaml", web({"args": ["--keep", "--level=debug"]}))
    done = in_process("diff", *FLUX, "--base=HEAD", "-o", "json", *no_secrets)
    assert {change["live"]: change["inChange"] for change in done.changes} == {"***": False, "--level=info": True}


def test_the_value_is_masked_if_the_kustomization_cannot_be_read_either(flux, in_process, kubectl):
    kubectl("create", "role", "reader", "--verb=get,list", "--resource=configmaps")
    kubectl("create", "rolebinding", "reader", "--role=reader", f"--user={flux.namespace}")
    found = sides(in_process("diff", *FLUX, "-o", "json", f"--as={flux.namespace}"))
    assert (found["data.pin"], found["data.mode"]) == (("***", "from a file"), ("first mode", "second mode"))
