"""Writes a bootstrapped Flux repository, whose entry folder is `cluster`."""

import os

import yaml

from tests.gitops.staging import URL, custom
from tests.support.command import run
from tests.support.programs import sops_bin

FLUX = ("--flux", "cluster")


class Layout:
    def __init__(self, repository, namespace="flux-system"):
        self.repository, self.write, self.namespace = repository, repository.write, namespace

    def bootstrap(self, source=None, **spec):
        objects = self.source("flux-system", **source or {}), self.kustomization("flux-system", "cluster", **spec)
        self.write("cluster/sync.yaml", *objects)
        return objects

    def source(self, name, **spec):
        return custom("GitRepository", name, self.namespace, **{"url": URL, "ref": {"branch": "main"}, **spec})

    def kustomization(self, name, path=None, **spec):
        spec = {"sourceRef": {"kind": "GitRepository", "name": "flux-system"}, "prune": True, **spec}
        return custom("Kustomization", name, self.namespace, path=f"./{path or name}", **spec)

    def add(self, name, /, *objects, **spec):
        """Adds a Kustomization to the entry folder, and its objects to the folder of its name."""
        self.write(f"cluster/{name}.yaml", body := self.kustomization(name, **spec))
        if objects:
            self.write(f"{name}/objects.yaml", *objects)
        return body

    def config_map(self, name, /, **data):
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}

    def secret(self, name, /, **data):
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def reading(*names, **inline):
    """A `postBuild` that reads ConfigMaps, and Secrets if their names say so."""
    references = [{"kind": "Secret" if "secret" in name else "ConfigMap", "name": name} for name in names]
    return {"substituteFrom": references, "substitute": inline}


def printed(done, status=0):
    """The objects that `render` printed, as KIND/NAME."""
    assert done.returncode == status, done.stderr
    return {f"{body['kind']}/{body['metadata']['name']}": body for body in yaml.safe_load_all(done.stdout)}


def config_maps(done, status=0):
    found = printed(done, status).values()
    return {body["metadata"]["name"]: body.get("data") for body in found if body["kind"] == "ConfigMap"}


class Sops:
    def __init__(self, root, monkeypatch):
        self._root, self._monkeypatch, self._key = root, monkeypatch, root / ".git/key.txt"
        monkeypatch.setenv("PATH", str(sops_bin()), prepend=os.pathsep)
        run("age-keygen", "-o", self._key, cwd=root)
        self._recipient = run("age-keygen", "-y", self._key, cwd=root).stdout.strip()

    def encrypt(self, name, only="^(data|stringData)$"):
        rule = [f"--encrypted-regex={only}"] if only else []
        done = run("sops", "--encrypt", "--in-place", f"--age={self._recipient}", *rule, name, cwd=self._root)
        assert done.returncode == 0, done.stderr

    def give_key(self):
        self._monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(self._key))
