"""Objects that the server will not take as they are: it lacks something in the input, or a field is immutable."""

import pytest

from tests.diff.samples import API, DENY, config_map, definition, thing, widget

TEXT = {"type": "string"}
RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture
def group(namespace):
    return f"{namespace}.example.com"


def statuses(done):
    return [item["status"] for item in done.report["objects"]]


def pod(**spec):
    return thing("Pod", "one", spec={"containers": [{"name": "app", "image": "app:1"}], **spec})


@pytest.mark.parametrize("engine", ["auto", "server", "local"])
def test_a_namespace_and_a_definition_in_the_input_give_create(diff, namespace, group, engine):
    new = f"{namespace}-new"
    objects = [config_map("one", namespace=new), widget(group, size="s"), thing("Namespace", new)]
    done = diff("-ojson", "--engine", engine, of=[*objects, definition(group, {"v1": {"size": TEXT}})])
    assert statuses(done) == ["create"] * 4
    assert (f"no dry run is possible until Namespace {new} exists" in done.stderr) == (engine != "local")


def test_a_definition_in_the_input_finds_a_misspelt_field(diff, group):
    done = diff("-ojson", of=[definition(group, {"v1": {"size": TEXT}}), widget(group, sise="s")])
    assert statuses(done) == ["create", "error"]
    assert 'did you mean "size"?' in done.stderr


def test_what_a_pod_needs_may_be_in_the_input(diff, namespace):
    needs = {
        "serviceAccountName": thing("ServiceAccount", namespace),
        "priorityClassName": thing("PriorityClass", namespace, "scheduling.k8s.io/v1", value=1),
        "runtimeClassName": thing("RuntimeClass", namespace, "node.k8s.io/v1", handler="a"),
    }
    for field, needed in needs.items():
        assert statuses(diff("-ojson", of=[pod(**{field: namespace}), needed])) == ["create", "create"], field
        assert diff(of=[pod(**{field: namespace})]).returncode == 2, field


def test_a_binding_may_name_a_role_in_the_input(diff, user_who_may):
    user = user_who_may(["get", "create"], ["configmaps", "roles", "rolebindings"])
    role = thing("Role", "reader", RBAC, rules=[{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}])
    binding = thing("RoleBinding", "readers", RBAC, roleRef={"kind": "Role", "name": "reader"})
    assert statuses(diff("-ojson", user, of=[role, binding])) == ["create", "create"]


def test_a_denial_is_not_taken_for_something_missing(policies, diff):
    denied = config_map("one", labels={DENY: "Forbidden"}, annotations={"says": "Secret two not found"})
    assert statuses(diff("-ojson", of=[denied, thing("Secret", "two")])) == ["error", "create"]


def test_a_definition_may_grow_in_the_same_input(diff, install, deploy, group):
    size = {"size": {"type": "string", "enum": ["s"]}}
    install(definition(group, {"v1": size}))
    deploy(widget(group, size="s"))
    for versions, item, expected in [
        ({"v1": size | {"colour": TEXT}}, widget(group, size="s", colour="red"), "changed"),
        ({"v1": {"size": TEXT}}, widget(group, size="xl"), "changed"),
        ({"v1": size, "v2": size}, widget(group, "v2", size="s"), "unchanged"),
        ({"v1": size, "v2": size | {"colour": TEXT}}, widget(group, "v2", size="s", colour="red"), "changed"),
        ({"v1": size | {"colour": TEXT}}, widget(group, size="s", color="red"), "error"),
        ({"v1": size, "v2": size}, widget(group, size="xl"), "error"),
    ]:
        done = diff("-ojson", of=[definition(group, versions), item])
        assert statuses(done) == ["changed", expected], (item, done.stderr)
        assert not done.report["objects"][1]["needsRecreate"]


@pytest.mark.parametrize("engine", ["auto", "local"])
def test_an_immutable_field_needs_recreating(diff, deploy, engine):
    deploy(API)
    done = diff("-ojson", "--engine", engine, of=[API.replace("{app: api}", "{app: web}")])
    assert (done.returncode, done.report["objects"][0]["needsRecreate"]) == (1, True)
    assert [change["path"] for change in done.changes if change["immutable"]] == ["spec.selector.matchLabels.app"]
    assert diff("--engine", engine).stdout.startswith("! Deployment")


def test_a_rule_in_a_definition_makes_a_field_immutable(diff, install, deploy, group):
    def ruled(rule):
        return {"type": "string", "maxLength": 9, "x-kubernetes-validations": [{"rule": rule}]}

    fields = {"zone": ruled("self == oldSelf"), "id": ruled("self.lowerAscii() == oldSelf.lowerAscii()"), "idea": TEXT}
    install(definition(group, {"v1": fields}))
    deploy(widget(group, zone="a", id="a", idea="a"))
    for engine, field in (("auto", "zone"), ("local", "zone"), ("auto", "id")):
        changed = widget(group, **{"zone": "a", "id": "a", "idea": "b", field: "b"})
        done = diff("-ojson", "--engine", engine, of=[changed])
        assert (done.returncode, done.report["objects"][0]["needsRecreate"]) == (1, True)
        assert [change["path"] for change in done.changes if change["immutable"]] == [f"spec.{field}"]


def test_an_invalid_change_is_an_error_and_not_a_recreation(diff, deploy):
    deploy(API)
    (item,) = diff("-ojson", of=[API.replace("replicas: 0", "replicas: -1")]).report["objects"]
    assert (item["status"], item["needsRecreate"]) == ("error", False)
    assert "spec.replicas" in item["error"]


@pytest.mark.parametrize("words", ["not here", "exceeded quota"])
def test_a_denial_behind_an_immutable_field_is_found(policies, diff, deploy, words):
    deploy(config_map("one") | {"immutable": True})
    denied = config_map("one", {"key": "new"}, labels={DENY: "Invalid"}, annotations={"says": words})
    done = diff(of=[denied | {"immutable": True}])
    assert done.returncode == 2
    assert "could not be created again: denied by admission" in done.stderr
    assert words in done.stderr
