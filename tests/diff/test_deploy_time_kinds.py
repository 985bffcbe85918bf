"""Custom kinds that bear on how an input is read or pruned, and the search of a user with few permissions."""

from tests.diff.samples import config_map, definition, thing, widget

CIPHERTEXT = "ENC[AES256_GCM,data:bWFkZS11cA==,iv:aXY=,tag:dGFn,type:str]"
FREE = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def test_a_kind_with_a_sops_field_is_applied_as_it_is(diff, install, in_process, kubectl, namespace):
    crd = definition(group := f"{namespace}.example", {"v1": {"password": {"type": "string"}}})
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["sops"] = FREE
    install(crd)
    diff(of=[{**widget(group, password=CIPHERTEXT), "sops": {"version": "3.9.0"}}])
    assert in_process("apply", "-f", "m.yaml", "--yes").returncode == 0
    assert kubectl("get", f"widgets.{group}", "one", "-o", "jsonpath={.spec.password}") == CIPHERTEXT


def test_variables_are_literal_under_a_kustomization_without_post_build(diff, deploy, install, kubectl, namespace):
    crd = definition(group := "kustomize.toolkit.fluxcd.io", {"v1": {"postBuild": FREE}})
    crd["metadata"]["name"] = f"kustomizations.{group}"
    crd["spec"]["names"] = {"kind": "Kustomization", "plural": "kustomizations"}
    install(crd)
    try:
        labels = {f"{group}/name": "shop", f"{group}/namespace": namespace}
        for spec, status in (({}, 1), ({"postBuild": {"substitute": {"HOME": "/root"}}}, 0)):
            kustomization = thing("Kustomization", "shop", f"{group}/v1", spec=spec)
            deploy(kustomization, config_map("script", {"run": "cd /root"}, labels=labels))
            assert diff(of=[config_map("script", {"run": "cd ${HOME}"})]).returncode == status
    finally:
        kubectl("delete", "crd", crd["metadata"]["name"])


def test_an_applyset_gains_one_kind_and_loses_another_in_one_apply(diff, install, in_process, kubectl, namespace):
    install(definition(group := f"{namespace}.example", {"v1": {}}))
    for member in (widget(group), config_map("new")):
        diff(of=[member])
        applied = in_process("apply", "-f", "m.yaml", "--prune", "--applyset=shop", "--yes")
        assert applied.returncode == 0, applied.stderr
    kinds = r"jsonpath={.metadata.annotations.applyset\.kubernetes\.io/contains-group-kinds}"
    assert kubectl("get", "secret", "shop", "-o", kinds) == "ConfigMap"


def test_a_tanka_prune_says_when_it_may_not_search_every_namespace(diff, deploy, user_who_may, namespace):
    stays, left = (config_map(name, labels={"tanka.dev/environment": namespace}) for name in ("stays", "left"))
    deploy(stays, left)
    found = diff(
        "--prune", "--prune-allowlist=core/v1/ConfigMap", user_who_may(["get", "list"], ["configmaps"]), of=[stays]
    )
    assert (found.returncode, "/left" in found.stdout, "in all namespaces" in found.stderr) == (1, True, True)
