"""A change moves a Secret's value to where a report might print it, through a real Flux repository."""

import base64
import hashlib
import json

import pytest
import yaml

from tests.gitops.marked import config_map, deployment, env
from tests.gitops.staging import URL, custom
from tests.test_secret_markers import MARKER, holds
from tests.tools.test_sops import encrypt, give_key  # noqa: F401
from tests.watch.running import Watch

# Each way takes its own piece, which is too short to search for, so that one way cannot cover for another.
# An error that quotes a source or a path is only searched, so those ways take one character more.
PIECES = [f"qz{number:02}x" for number in range(26)]
PASSWORD, PIN = f"{''.join(PIECES)}-{MARKER}-Pass.1", "73914"
PARTS = (*PIECES, PIN, hashlib.sha256(PASSWORD.encode()).hexdigest()[:8])
DISGUISES = (*PARTS, base64.b32encode(PASSWORD.encode()).decode()[:8].lower())
FLUX = ("--flux", "cluster")
CHART = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  %s\n"


def kustomization(name, namespace, **spec):
    source = {"kind": "GitRepository", "name": "fleet"}
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "login"}]}
    usual = {"path": name, "sourceRef": source, "targetNamespace": namespace, "postBuild": post_build}
    return custom("Kustomization", name, namespace, **usual | spec)


def release(name, namespace, **spec):
    chart = {"spec": {"chart": f"charts/{name}", "sourceRef": {"kind": "GitRepository", "name": "fleet"}}}
    values = [{"kind": "Secret", "name": "login", "valuesKey": "P", "targetPath": "p"}]
    return custom("HelmRelease", name, namespace, **{"chart": chart, "valuesFrom": values} | spec)


def with_metadata(name, **metadata):
    return config_map(name) | {"metadata": {"name": name, **metadata}}


def objects(namespace):
    """The content of one Kustomization for each way."""
    child = {"path": "plain", "postBuild": {}}
    patch = [{"op": "add", "path": "/data/b", "value": "${P:0:5}"}]
    return {
        "name": [config_map("${P/Pass/pass}"), config_map("a-${P:5:5}"), config_map("pin-${PIN}")],
        "kind": [config_map() | {"kind": "${P:10:5}"}, config_map("b") | {"apiVersion": "${P:15:5}/v1"}],
        "label": [with_metadata("label", labels={"a": "${P:20:5}"}, annotations={"${P:25:5}": "a", "b": "x${PIN}"})],
        "key": [config_map("key", **{"${P}": "a"}), config_map("short-key", **{"a${P:30:5}": "a"})],
        "field": [deployment("field") | {"${P:35:5}": "a"}],
        "number": [deployment("number", replicas="${PIN}"), deployment("text", replicas="${P}")],
        "item": [deployment("item", env=env(**{"${P:40:5}": "${P:5}"}), args=["${P/Pass/x}", "${P^^}"])],
        "yaml": [config_map("yaml", a="${P/-/: [}")],
        "document": [config_map("document", a="${P/-/\n---\nkind: }")],
        "path": [
            kustomization("to-path", namespace, path="${P}"),
            kustomization("to-part", namespace, path="${P:45:6}"),
        ],
        "source": [kustomization("to-source", namespace, sourceRef={"kind": "GitRepository", "name": "${P:50:6}"})],
        "url": [
            custom("GitRepository", "other", namespace, url="https://127.0.0.1:1/${P}/${P:55:6}"),
            kustomization("to-url", namespace, sourceRef={"kind": "GitRepository", "name": "other"}),
        ],
        "child": [kustomization("named-${P:60:5}", namespace, **child, namePrefix="a-")],
        "prefix": [kustomization("to-prefix", namespace, **child, namePrefix="${P:65:5}-")],
        "patch": [
            kustomization(
                "to-patch",
                namespace,
                **child,
                namePrefix="b-",
                patches=[{"target": {"kind": "ConfigMap"}, "patch": json.dumps(patch)}],
            )
        ],
        "variable": [kustomization("to-variable", namespace, path="uses", postBuild={"substitute": {"V": "${P}"}})],
        "values": [release("inline", namespace, valuesFrom=[], values={"p": "${P}"})],
    }


TEMPLATES = {
    "inline": CHART % ("inline", "a: {{ .Values.p | b32enc }}"),
    "prints": CHART % ("prints", "a: {{ .Values.p | substr 70 75 }}\n  b: '{{ sha256sum .Values.p }}'"),
    "in-key": CHART % ("in-key", "{{ .Values.p | substr 75 80 }}: a"),
    "in-name": CHART % ("n-{{ .Values.p | substr 80 85 }}", "a: b"),
    "fails": "{{ fail (.Values.p | b32enc) }}",
    "requires": "{{ required (.Values.p | substr 85 90) .Values.none }}",
    "breaks": "{{ .Values.p | substr 90 95 }}: [",
    "twice": "---\n".join([CHART % ("t-{{ .Values.p | substr 100 105 }}", "a: b")] * 2),
    "calls": "{{ include (.Values.p | substr 105 110) . }}",
}


def write_base(repository, namespace):
    login = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login", "namespace": namespace}}
    source = custom("GitRepository", "fleet", namespace, url=URL, ref={"branch": "main"})
    repository.write("cluster/base.yaml", source, login | {"stringData": {"P": PASSWORD, "PIN": PIN}})
    repository.commit()


def leaks(text):
    return [line[:400] for line in text.splitlines() if any(part in line.lower() for part in DISGUISES) or holds(line)]


def test_no_way_prints_the_value(repository, offline):
    write_base(repository, "shop")
    ways = objects("shop")
    for name, content in ways.items():
        repository.write(f"{name}/objects.yaml", *content)
    repository.write("plain/objects.yaml", config_map("plain", a="readable"))
    repository.write("uses/objects.yaml", config_map("uses", a="${V:0:5}"))
    for name, template in TEMPLATES.items():
        repository.write(f"charts/{name}/Chart.yaml", {"apiVersion": "v2", "name": name, "version": "1.0.0"})
        repository.write(f"charts/{name}/templates/a.yaml", template)
    releases = (release(name, "shop") for name in TEMPLATES if name != "inline")
    repository.write("cluster/change.yaml", *(kustomization(name, "shop") for name in ways), *releases)
    said = offline("render", *FLUX).output + offline("diff", *FLUX, "--base=HEAD", "-ojson").output
    assert "internal error" not in said
    assert "readable" in said
    assert leaks(said) == []


def test_a_field_stays_masked_after_the_change_takes_the_variable_out(repository, controllers, in_process, namespace):
    """The live value is older than the Secret's, so only the base tells that it came from one."""
    write_base(repository, namespace)
    apps = kustomization("apps", namespace, prune=True)
    repository.write("cluster/apps.yaml", apps)
    repository.write("apps/objects.yaml", config_map("kept", a="${P}", b="one"), config_map("gone", a="${P}"))
    repository.commit()
    controllers.write([apps], "kustomize-controller", "apply", "--server-side")
    controllers.kustomization("apps", config_map("kept", a=MARKER, b="one"), config_map("gone", a=MARKER))
    repository.write("apps/objects.yaml", config_map("kept", a="plain", b="two"))
    said = "".join(
        in_process("diff", *FLUX, "--base=HEAD", "--prune", "-o", form).output for form in ("unified", "json")
    )
    assert "name: gone" in said
    assert "b: two" in said
    assert leaks(said) == []


def test_a_value_that_no_manifest_uses_any_more_is_masked(repository, controllers, in_process, namespace):
    write_base(repository, namespace)
    repository.write("cluster/apps.yaml", apps := kustomization("apps", namespace, prune=True))
    repository.write("apps/objects.yaml", config_map("kept", a="plain"))
    controllers.write([apps], "kustomize-controller", "apply", "--server-side")
    controllers.kustomization("apps", config_map("kept", a=PASSWORD), config_map("gone", a=PASSWORD))
    said = in_process("diff", *FLUX, "--prune", "-ounified").output
    assert "name: gone" in said
    assert leaks(said) == []


def test_watch(repository, controllers, namespace, tmp_path_factory):
    write_base(repository, namespace)
    repository.write("cluster/apps.yaml", apps := kustomization("apps", namespace))
    repository.write("apps/objects.yaml", config_map("a-${P:0:9}", a="${P}"))
    controllers.write([apps], "kustomize-controller", "apply", "--server-side")
    controllers.kustomization("apps", config_map(f"a-{PASSWORD[:9]}", a=MARKER))
    watch = Watch(["watch", *FLUX, "-ojson"], repository.root, tmp_path_factory.mktemp("watch") / "log")
    try:
        assert watch.event("drifted", "a-***")["object"]["changes"][0]["masked"]
        watch.line("ready")
        metrics = watch.get("/metrics").data.decode()
    finally:
        watch.close()
    assert leaks("".join([*watch.lines, watch.log, metrics])) == []


@pytest.mark.parametrize("has_key", [True, False])
def test_an_encrypted_workload(has_key, encrypt, give_key, repository, controllers, in_process, namespace):  # noqa: F811
    write_base(repository, namespace)
    repository.write("cluster/apps.yaml", apps := kustomization("apps", namespace, decryption={"provider": "sops"}))
    encrypt("apps/web.yaml", yaml.safe_dump(deployment(env=env(PIN=PIN, LEVEL="info"))), only="^value$")
    controllers.write([apps], "kustomize-controller", "apply", "--server-side")
    controllers.kustomization("apps", deployment(env=env(PIN=MARKER, LEVEL="info")))
    if has_key:
        give_key()
    saved = in_process("snapshot", *FLUX)
    repository.write("saved.json", saved.stdout)
    said = "".join(in_process(*words, *FLUX).output for words in (["diff", "-ounified"], ["render"], ["adopt", "-y"]))
    later = in_process("diff", *FLUX, "--live=saved.json", "-ojson")
    (web,) = (item for item in json.loads(later.stdout)["objects"] if item["name"] == "web")
    assert (web["status"], web["verified"]) == ("changed" if has_key else "unchanged", False)
    assert leaks(saved.output + said + later.output) == []


def test_plain_files_whose_variables_flux_fills_from_a_secret(repository, controllers, in_process, kubectl, namespace):
    controllers.write([kustomization("apps", namespace)], "kustomize-controller", "apply", "--server-side")
    controllers.kustomization("apps", config_map("a", url=f"db://{MARKER}", edited=f"{MARKER} 1", plain="old"))
    kubectl("patch", "configmap/a", "-p", json.dumps({"data": {"edited": f"{MARKER} 2"}}))
    repository.write("a.yaml", config_map("a", url="db://${P}", edited="${P} 1", plain="readable"))
    for output in ("text", "json", "unified", "html"):
        done = in_process("diff", "-f", "a.yaml", "-o", output)
        assert (done.returncode, leaks(done.output)) == (1, [])
        assert "readable" in done.stdout
