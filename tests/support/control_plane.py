"""A throwaway Kubernetes control plane on loopback. `python -m tests.support.control_plane` runs one."""

import argparse
import json
import os
import re
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import trustme
import urllib3

from tests.support.certificates import client_certificate, write_new_key
from tests.support.daemon import Daemon
from tests.support.programs import helm_bin, kubernetes_program

START_TIMEOUT = 180
FLAGS_BY_MINOR = {
    34: ["--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"],
}


class ControlPlane:
    """etcd, kube-apiserver and, with `controllers`, kube-controller-manager.

    The user "admin" may do anything, and "viewer" may only get, list and watch.
    """

    def __init__(self, controllers=True):
        self.controllers = controllers
        self.admin_token = secrets.token_hex(16)
        self.viewer_token = secrets.token_hex(16)
        self._daemons = {}

    def __enter__(self):
        self.bin = kubernetes_program("kubectl").parent
        version = subprocess.check_output([kubernetes_program("kube-apiserver"), "--version"], text=True)
        self.minor = int(re.search(r"v1\.(\d+)", version)[1])
        self.folder = Path(tempfile.mkdtemp(prefix="kubedrift-control-plane-"))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        while self._daemons:
            self._daemons.popitem()[1].stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def issue_client_certificate(self, user, groups=()):
        """The paths of a certificate that the API server accepts, and of its key."""
        certificate, key = self._new_path(".crt"), self._new_path(".key")
        certificate.write_bytes(client_certificate(self._authority, write_new_key(key), user, groups))
        return certificate, key

    def kubeconfig_for(self, user, namespace="default"):
        """A kubeconfig with this user's credentials alone. Any name will do: a new user has no roles."""
        return self._write_kubeconfig([user], namespace)

    def restart_api_server(self):
        """Kill the API server and start it again, with the same address and data."""
        self._daemons.pop("kube-apiserver").stop()
        self._start_api_server()

    def request(self, method, path, body=None):
        """One request as admin. Returns the decoded answer, and raises if it is an error."""
        response = self._http.request(method, self.server + path, json=body)
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {response.data.decode()}")
        return response.json()

    def wait_for(self, path):
        """Wait until a GET of `path` succeeds."""
        deadline = time.monotonic() + START_TIMEOUT
        while time.monotonic() < deadline and all(daemon.running for daemon in self._daemons.values()):
            with suppress(urllib3.exceptions.HTTPError):
                if self._http.request("GET", self.server + path).status == 200:
                    return
            time.sleep(0.05)
        logs = "\n".join(daemon.log_tail() for daemon in self._daemons.values())
        raise RuntimeError(f"the control plane never served {path}\n{logs}")

    def _start(self):
        client_port, peer_port, self._port = free_ports(3)
        self._etcd = f"http://127.0.0.1:{client_port}"
        self.server = f"https://127.0.0.1:{self._port}"
        self._write_credentials()
        headers = {"Authorization": f"Bearer {self.admin_token}"}
        self._http = urllib3.PoolManager(ca_certs=str(self.ca_file), headers=headers, retries=False, timeout=30)
        self._start_etcd(f"http://127.0.0.1:{peer_port}")
        self._start_api_server()
        self._let_viewer_read()
        if self.controllers:
            self._start_controllers()

    def _write_credentials(self):
        self._authority = trustme.CA()
        self.ca_file = self.folder / "ca.crt"
        self._authority.cert_pem.write_to_path(self.ca_file)
        serving = self._authority.issue_cert("127.0.0.1", "localhost", "kubernetes", "kubernetes.default.svc")
        serving.cert_chain_pems[0].write_to_path(self.folder / "server.crt")
        serving.private_key_pem.write_to_path(self.folder / "server.key")
        write_new_key(self.folder / "accounts.key")
        tokens = f"{self.admin_token},admin,1,system:masters\n{self.viewer_token},viewer,2\n"
        (self.folder / "tokens.csv").write_text(tokens)
        self.kubeconfig = self._write_kubeconfig(["admin", "viewer"], "default")

    def _write_kubeconfig(self, users, namespace):
        cluster = {"server": self.server, "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": users[0],
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": self._credentials(user)} for user in users],
            "contexts": [
                {"name": user, "context": {"cluster": "local", "user": user, "namespace": namespace}} for user in users
            ],
        }
        path = self._new_path(".kubeconfig")
        path.touch(mode=0o600)
        path.write_text(json.dumps(config, indent=2))
        return path

    def _credentials(self, user):
        if token := {"admin": self.admin_token, "viewer": self.viewer_token}.get(user):
            return {"token": token}
        certificate, key = self.issue_client_certificate(user)
        return {"client-certificate": str(certificate), "client-key": str(key)}

    def _new_path(self, suffix):
        return self.folder / (secrets.token_hex(6) + suffix)

    def _spawn(self, name, *flags):
        self._daemons[name] = Daemon([kubernetes_program(name), *flags], self.folder)

    def _start_etcd(self, peer):
        self._spawn(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self._etcd}",
            f"--advertise-client-urls={self._etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )

    def _start_api_server(self):
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            f"--secure-port={self._port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            *FLAGS_BY_MINOR.get(self.minor, []),
        )
        self.wait_for("/readyz")
        self.wait_for("/api/v1/namespaces/default")

    def _let_viewer_read(self):
        rbac = "/apis/rbac.authorization.k8s.io/v1"
        rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
        self.request("POST", f"{rbac}/clusterroles", {"metadata": {"name": "read-all"}, "rules": [rule]})
        binding = {
            "metadata": {"name": "viewer"},
            "roleRef": {"kind": "ClusterRole", "name": "read-all"},
            "subjects": [{"kind": "User", "name": "viewer"}],
        }
        self.request("POST", f"{rbac}/clusterrolebindings", binding)

    def _start_controllers(self):
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig_for('admin')}",
            "--secure-port=0",
            "--leader-elect=false",
            "--service-account-private-key-file=accounts.key",
            "--root-ca-file=ca.crt",
            "--flex-volume-plugin-dir=volume-plugins",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        )
        self.wait_for("/api/v1/namespaces/default/serviceaccounts/default")


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def main():
    parser = argparse.ArgumentParser(description="Run a throwaway Kubernetes control plane until interrupted.")
    parser.add_argument("--no-controllers", action="store_true", help="leave kube-controller-manager out")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ControlPlane(controllers=not options.no_controllers) as plane:
        programs = shlex.quote(f"{plane.bin}{os.pathsep}{helm_bin()}{os.pathsep}")
        print(f'export KUBECONFIG={shlex.quote(str(plane.kubeconfig))} PATH={programs}"$PATH"', flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
