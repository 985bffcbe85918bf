"""A marker is planted wherever a secret value can be, and sought in all that each command prints or leaves behind."""

import base64
import gzip
import io
import json
import logging
import os
import pickle
import re
import sys
import tempfile
import traceback
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

import kubedrift as library
from kubedrift.apply.backups import backup_files
from kubedrift.cli import github_action, stand_in
from kubedrift.cli.main import guarded, main
from kubedrift.cli.output import FORMATS
from tests.diff.samples import DENY, config_map, stream, thing
from tests.support.command import Result, run
from tests.watch.running import Watch

MARKER = "xq7swordfish"
LABELS = {"app": "shop"}
HEAD = "apiVersion: v1\nkind: Secret\nmetadata: {name: one}\n"
TYPED = "apiVersion: v1\nkind: Secret\n"
BROKEN = [
    *(HEAD + text for text in (
        "data: {password: MARKER!}", "data: MARKER", "data: [MARKER]", "stringData: {password: [MARKER]}",
        "stringData: {password: {MARKER}}", "stringData: {password: {MARKER: a, MARKER: b}}",
        "stringdata: {password: MARKER}", "password: MARKER", "spec: {password: MARKER}", "immutable: MARKER",
        "stringData: {password:MARKER}", "stringData: {password=MARKER}", "data: {password MARKER}",
        "stringData:\n  password:MARKER", "stringData:\n  a: b\n  password:MARKER", "stringData:\npassword=MARKER: a",
        'stringData:\n  password: "MARKER', 'stringData:\n  password: "\\MARKER\\q"', "stringData:\n\tpassword: MARKER",
        "stringData:\n  password: *MARKER", "stringData:\n  password: !!int MARKER", "stringData:\n  password: @MARKER",
        "stringData:\n  password: a: MARKER", "stringData:\n  password: {{ MARKER }}",
        "stringData:\n  password: |MARKER",
        "stringData:\n  password: MARKER\x01", "stringData:\n  password: !!binary MARKER!", "stringData: {<<: MARKER}",
        "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: MARKER}",
        "type: kubernetes.io/tls\nstringData: {password: MARKER}",
    )),
    TYPED + "metadata: {name: one, annotations: {copy: [MARKER]}}",
    TYPED + "metadata: {name: one, annotations: {copy:MARKER}}",
    TYPED + "metadata: {name: one, stringData: {password: MARKER}}",
    TYPED + "stringData: {password: MARKER}",
    *(HEAD.replace(*typo) + "stringData: {password: MARKER}" for typo in (("Secret", "secret"), ("v1", "v2"))),
    '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "one"}, "stringData": {"password": "MARKER"}',
    "PASSWORD=MARKER",
]  # fmt: skip


def encoded(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


def holds(data, marker=MARKER, depth=4):
    """Plain, or inside base64 at any alignment and gzip, one within another as in Helm's records."""
    data = data.encode() if isinstance(data, str) else data
    if marker.encode() in data.lower():
        return True
    inner = []
    for word in set(re.findall(rb"[A-Za-z0-9+/]{16,}", data)) if depth else ():
        inner += [base64.b64decode(word[start:] + b"A" * (-len(word[start:]) % 4)) for start in range(4)]
    for start in re.finditer(b"\x1f\x8b\x08", data):
        with suppress(zlib.error):
            inner.append(zlib.decompressobj(31).decompress(data[start.start() :]))
    return bool(inner) and holds(b"\n".join(inner), marker, depth - 1)


def secret(name, version, labels=None, **fields):
    value = f"{MARKER}-{version}"
    metadata = {"labels": LABELS | (labels or {}), "annotations": {"copy": value}}
    data = {"data": {"password": encoded(value), "same": encoded(MARKER)}, "stringData": {"text": f"a\n{value}\n"}}
    return thing("Secret", name, metadata=metadata, **data, **fields)


class Search:
    """Runs commands in this process, with every request logged, and searches what they print."""

    def __init__(self, capfd, token):
        self._capfd, self._token = capfd, token

    def unchecked(self, *args, entry=main):
        self._capfd.readouterr()
        logging.getLogger("kubedrift.requests").handlers.clear()
        done = Result(args, entry([*args, "-v", "9"]), *self._capfd.readouterr())
        assert "internal error" not in done.output, args
        return done

    def __call__(self, *args, status, entry=main):
        done = self.unchecked(*args, entry=entry)
        assert done.returncode == status, (args, done.stderr)
        self.check(done.output)
        return done

    def check(self, data):
        assert not holds(data), data[-3000:]
        assert not holds(data, self._token)

    def every_format(self, *args, status):
        return "".join(self(*args, "-o", form, "--show-kept", status=status).output for form in FORMATS)


@pytest.fixture
def search(control_plane, namespace, tmp_path, tmp_path_factory, monkeypatch, capfd):
    """At the end it searches the home folder, which has the cache, and the temporary one. Backups must be private."""
    temporary = tmp_path_factory.mktemp("temporary")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KUBECACHEDIR")
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield (found := Search(capfd, control_plane.admin_token))
    for path in (
        *Path.home().glob(".kube/cache/kubedrift/**/*"),
        *Path.home().glob(".[!k]*/**/*"),
        *temporary.rglob("*"),
    ):
        if path in backup_files():
            assert os.name == "nt" or not (path.stat().st_mode | path.parent.stat().st_mode) & 0o077
        elif path.is_file():
            found.check(path.read_bytes())


@pytest.fixture
def planted(kubectl, write):
    """Secrets that are changed, edited by hand, immutable, new and to be pruned. Last-applied copies each."""
    near = config_map("near", labels=LABELS)
    old = [secret("changed", 1), secret("edited", 1), near, secret("frozen", 1, immutable=True), secret("pruned", 1)]
    kubectl("apply", "-f", "-", stdin=stream(*old))
    edit = {"stringData": {"password": f"{MARKER}-3", "extra": MARKER}}
    edit["metadata"] = {"labels": {"team": "a"}, "annotations": {"note": MARKER}}
    kubectl("patch", "secret/edited", "-p", json.dumps(edit))
    kubectl("patch", "configmap/near", "-p", '{"data": {"key": "edited"}}')
    kubectl("annotate", "secret/changed", f"theirs={MARKER}", "--field-manager=stranger")
    new = [secret("changed", 2), secret("edited", 1), near, secret("frozen", 2, immutable=True), secret("new", 2)]
    write("m.yaml", stream(*new))
    return ("-f", "m.yaml", "--prune", "-l", "app=shop", "--prune-allowlist=core/v1/Secret")


def test_the_search_finds_every_disguise():
    for padding in ("", "a", "ab"):
        text = f"{padding}{MARKER}!"
        packed = encoded(encoded(gzip.compress(text.encode())))
        assert all(holds(f"key{lead}{form}") for form in (text, encoded(text), packed) for lead in (": ", "", "x"))
    assert not holds(encoded("nothing of the kind, however long"))


def test_reports(search, planted, monkeypatch, tmp_path):
    said = search.every_format("diff", *planted, "--strict", status=1)
    assert all(word in said for word in ("data.password", "pruned", "theirs", "dryRun=All"))
    search("diff", *planted, "-ojson", "--engine=local", status=1)
    assert "extra" in search.every_format("scan", "--kind=Secret", "--strict", status=1)
    for form in ("text", "json"):
        assert "password" in search("diff", *planted, "--contexts=admin", "-o", form, status=1).stdout

    for form in FORMATS:
        shown = search.unchecked("diff", *planted, "-o", form, "--show-secrets").stdout
        assert holds(shown), form
    assert holds(search.unchecked("scan", "--kind=Secret", "--show-secrets").stdout)

    monkeypatch.setenv("KUBECTL_EXTERNAL_DIFF", "diff -N -U999")  # Prints the whole of each file in the folders.
    assert "same:" in search("diff", *planted, status=1).stdout
    assert holds(search.unchecked("diff", *planted, "--show-secrets").stdout)

    monkeypatch.setenv("INPUT_ARGS", "\n".join(planted))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path(tempfile.gettempdir(), "summary")))
    for name in ("RUNNER_TEMP", "GITHUB_OUTPUT"):
        monkeypatch.delenv(name, raising=False)
    search(status=1, entry=lambda _: guarded(github_action.run))


def test_snapshots_and_saved_objects(search, planted, kubectl, write, tmp_path):
    search("snapshot", "-f", "m.yaml", "--output-file", "without.json", status=0)
    search.check((tmp_path / "without.json").read_bytes())
    search("snapshot", "-f", "m.yaml", "--output-file", "with.json", "--show-secrets", status=0)
    assert holds((tmp_path / "with.json").read_bytes())
    assert os.name == "nt" or not (tmp_path / "with.json").stat().st_mode & 0o077
    write("got.yaml", kubectl("get", "secrets,configmaps", "-oyaml", "--show-managed-fields"))
    for saved in ("without.json", "with.json", "got.yaml"):
        search.every_format("diff", "-f", "m.yaml", "--live", saved, status=1)


def test_adopt_apply_and_undo(search, planted, tmp_path):
    shown = search.unchecked("adopt", "-f", "m.yaml", "--dry-run")
    search.check(shown.output)
    assert "edited" in shown.stdout
    search.check(search.unchecked("adopt", "-f", "m.yaml", "--yes").output)
    assert not holds((tmp_path / "m.yaml").read_bytes(), f"{MARKER}-3")
    assert [path.name for path in tmp_path.iterdir()] == ["m.yaml"]

    search("apply", *planted, "--yes", status=2)
    consent = ("--yes", "--recreate", "--allow-data-loss")
    search.every_format("apply", *planted, *consent, "--dry-run", status=0)
    assert "deleted Secret" in search("apply", *planted, *consent, status=0).stderr
    assert holds(backup_files()[0].read_bytes())
    search("undo", "--list", status=0)
    search.every_format("undo", *consent, "--dry-run", status=0)
    assert "created Secret" in search("undo", *consent, status=0).stderr
    backup_files()[0].write_text(backup_files()[0].read_text().partition("\n")[0][:-9])
    search("undo", backup_files()[0].name, "--yes", status=2)


def test_tanka_stand_in(search, planted, monkeypatch, tmp_path):
    def entry(arguments):
        monkeypatch.setattr(sys, "argv", ["kubedrift-kubectl", *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(manifests))))
        return stand_in.main()

    manifests = (tmp_path / "m.yaml").read_bytes()
    assert "password" in search("diff", "-f", "-", status=1, entry=entry).stdout
    search("apply", "-f", "-", status=2, entry=entry)
    monkeypatch.setenv("KUBEDRIFT_KUBECTL_ALLOW_DATA_LOSS", "1")
    search("apply", "-f", "-", "--force", status=0, entry=entry)


@pytest.mark.parametrize("form", ["text", "json"])
def test_watch_and_its_metrics(form, search, planted, kubectl, write, tmp_path):
    write("broken.yaml", BROKEN[0].replace("MARKER", MARKER))
    arguments = ["watch", *planted, "-f", "broken.yaml", "-o", form, "--engine=auto", "-v", "9"]
    watch = Watch(arguments, tmp_path, tmp_path / "log")
    try:
        watch.line("ready")
        kubectl("patch", "secret/changed", "-p", json.dumps({"stringData": {"later": MARKER}}))
        watch.line("later")
        pages = [watch.get(route).data.decode() for route in ("/metrics", "/healthz", "/")]
    finally:
        watch.close()
    assert "kubedrift_objects" in pages[0]
    search.check("".join([*watch.lines, watch.log, *pages]))


def test_admission_that_echoes_values(policies, search, kubectl, write):
    kubectl("apply", "-f", "-", stdin=stream(secret("changed", 1), secret("frozen", 1, immutable=True)))
    for answer, status in (("Forbidden", 2), ("Invalid", 2), ("Warn", 1)):
        labels = {DENY: answer}
        frozen = secret("frozen", 2, labels, immutable=True)
        write("m.yaml", stream(secret("changed", 2, labels), secret("new", 2, labels), frozen))
        search.every_format("diff", "-f", "m.yaml", status=status)
        search("diff", "-f", "m.yaml", "--warnings-as-errors", status=2)
        assert holds(search.unchecked("diff", "-f", "m.yaml", "--show-secrets").stderr)
        search("apply", "-f", "m.yaml", "--yes", "--recreate", "--allow-data-loss", status=2 if status == 2 else 0)
    # With no dry run in the plan, the refusal comes to apply itself.
    write("m.yaml", stream(secret("changed", 3, {DENY: "Invalid"})))
    assert "denied" in search("apply", "-f", "m.yaml", "--yes", "--engine=local", status=2).stderr


def test_broken_manifests(search, write):
    for number, text in enumerate(BROKEN):
        write(f"broken/{number:02}.yaml", text.replace("name: one", f"name: n{number}").replace("MARKER", MARKER))
    write("broken/latin.yaml", "").write_bytes(f"{HEAD}stringData: {{a: {MARKER}\xe9}}".encode("latin-1"))
    report = search("diff", "-f", "broken", "-ojson", status=2).report
    assert [item["status"] for item in report["objects"]] == ["error"] * (len(BROKEN) + 1)
    search.every_format("diff", "-f", "broken", status=2)
    for flags in (("--validate=warn",), ("--validate=ignore",), ("--engine=local",), ("--live", "broken")):
        search("diff", "-f", "broken", "-ojson", *flags, status=2)
    for command in (("apply", "--yes"), ("adopt", "--yes"), ("snapshot",)):
        search(*command, "-f", "broken", status=2)
    search.check(pickle.dumps(library.diff("broken")))


def test_helm(search, write, kubectl, tmp_path):
    write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
    write("web/values.yaml", f"password: {MARKER}-1\nfail: ''")
    write("web/templates/NOTES.txt", "Log in with {{ .Values.password }}")
    template = write("web/templates/secret.yaml", HEAD + "stringData:\n  password: {{ .Values.password }}\n")
    assert run("helm", "install", "web", "web", cwd=tmp_path).returncode == 0
    record = kubectl("get", "secret/sh.helm.release.v1.web.v1", "-ojson")
    assert holds(record)
    kubectl("patch", "secret/one", "-p", json.dumps({"stringData": {"password": f"{MARKER}-2"}}))
    kubectl("label", "secret/sh.helm.release.v1.web.v1", "edited=yes")
    release = ("--helm-release", "web")
    search.every_format("diff", *release, status=1)
    search.every_format("scan", "--kind=Secret", status=1)
    search("snapshot", *release, status=0)
    search("snapshot", "-f", str(write("record.json", record)), status=0)

    chart = ("diff", *release, "--chart", "web", "--as=admin", "--as-group=system:masters", "-ojson")
    search(*chart, f"--set=password={MARKER}-3", status=1)
    for flag in (f"--set=password=a: {MARKER}", f"--set=password=a,{MARKER}", f"--set-json=password={MARKER}"):
        search(*chart, flag, status=2)
    template.write_text("{{ fail .Values.password }}")
    search(*chart, status=2)
    assert holds(search.unchecked(*chart, "--show-secrets").stderr)


def test_kustomize(search, write, kubectl):
    def generate(source):
        write("app/kustomization.yaml", f"resources: [account.yaml]\nsecretGenerator: [{{name: login, {source}}}]")

    pod = {"spec": {"containers": [{"name": "a", "image": "a", "envFrom": [{"secretRef": {"name": "login"}}]}]}}
    job = {"template": {"spec": {**pod["spec"], "restartPolicy": "Never"}}}
    spec = {"schedule": "@yearly", "jobTemplate": {"spec": job}}
    write("app/account.yaml", stream(thing("CronJob", "user", "batch/v1", spec=spec)))
    generate(f"literals: [password={MARKER}-1]")
    kubectl("apply", "-k", "app")
    generate(f"literals: [password={MARKER}-2]")
    assert "data.password" in search("diff", "-k", "app", "-ojson", status=1).stdout
    search("diff", "-k", "app", "-ohtml", status=1)
    for source in (f"literals: [{MARKER}]", f"literals: [a={MARKER}, a={MARKER}]", f"literals: {{a: {MARKER}}}"):
        generate(source)
        search("diff", "-k", "app", status=2)
    generate(f"literals: [{MARKER}]")
    assert holds(search.unchecked("diff", "-k", "app", "--show-secrets").stderr)


def library_outcome(**options):
    """The Plan, or what a logger or an error tracker takes from the exception: its chain, attributes and pickle."""
    try:
        return pickle.dumps(library.diff("m.yaml", **options))
    except library.KubedriftError as error:
        assert str(pickle.loads(pickle.dumps(error))) == str(error)  # noqa: PT017
        chain, found = [error], [pickle.dumps(error), "".join(traceback.format_exception(error)).encode()]
    for link in chain:
        found.append(repr((link, link.args, vars(link))).encode())
        chain += [other for other in (link.__cause__, link.__context__) if other and other not in chain]
    return b"\n".join(found)


def test_library_results(search, planted):
    scope = {"prune": True, "selector": "app=shop", "prune_allowlist": ["core/v1/Secret"], "strict": True}
    plan = library.diff("m.yaml", connection=library.Connection(), **scope)
    assert {item.status for item in plan.objects} == {"changed", "create", "prune"}
    search.check(repr(plan).encode() + pickle.dumps(plan))
    assert holds(pickle.dumps(library.diff("m.yaml", show_secrets=True, **scope)))
    search.check(repr(library.Connection(token=MARKER, password=MARKER)))


def test_credentials(search, control_plane, write):
    write("m.yaml", stream(config_map("a")))
    cluster = {"server": control_plane.server, "certificate-authority": str(control_plane.ca_file)}
    head = (
        "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n"
        f"clusters: [{{name: a, cluster: {json.dumps(cluster)}}}]\nusers:\n- name: a\n  user:\n    "
    )
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "echo", "args": ["{token: MARKER"]}
    users = [
        *("token: MARKER", "token: [MARKER]", 'token: "a\\nMARKER"', 'token: "MARKER', "token:MARKER"),
        *("{token MARKER}", "tokn: MARKER", "token: MARKER\xe9", "{username: a, password: MARKER}"),
        f"{{client-certificate-data: {encoded(MARKER)}, client-key-data: {encoded(MARKER)}}}",
        "{client-certificate-data: MARKER!, client-key-data: MARKER!}",
        "auth-provider: {name: oidc, config: {id-token: MARKER}}",
        f"exec: {json.dumps(plugin)}",
    ]
    texts = [head + user for user in users]
    texts.append(head.replace("https://", "https://a:MARKER@") + "token: a")
    texts.append(head.replace('{"server"', '{"proxy-url": "ftp://a:MARKER@127.0.0.1", "server"') + "token: a")
    for text in texts:
        config = write("config", "")
        config.write_bytes(text.replace("MARKER", MARKER).encode("latin-1"))
        search("diff", "-f", "m.yaml", "--kubeconfig=config", status=2)
        search("diff", "-f", "m.yaml", "--kubeconfig=config", "--contexts=a", "-ojson", status=2)
        search.check(library_outcome(connection=library.Connection(kubeconfig=config)))
    for flags in ((f"--token={MARKER}",), (f"--tokn={MARKER}",), ("--tokn", MARKER)):
        search("diff", "-f", "m.yaml", *flags, status=2)
