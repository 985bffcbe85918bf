"""The cluster goes out of sight, something drifts meanwhile, and nothing is lost."""

import select
import signal
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.support.control_plane import ControlPlane
from tests.support.relays import Relay
from tests.support.waiting import until
from tests.watch.running import config_map, documents, token_kubeconfig


class Swallowing(socketserver.BaseRequestHandler):
    """While the relay is dark, connections stay open and carry nothing, as after a lost NAT entry."""

    def handle(self):
        port = urlsplit(self.server.plane.server).port
        with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
            other = {self.request: upstream, upstream: self.request}
            while (ends := select.select(list(other), [], [])[0]) and not self.server.dark.is_set():
                if not (data := ends[0].recv(65536)):
                    return
                other[ends[0]].sendall(data)
            while self.request.recv(65536):
                pass


def test_a_restart_and_an_expired_resource_version(watch, write):
    maps = "/api/v1/namespaces/default/configmaps"
    write("m.yaml", documents(config_map("a", "1"), config_map("b", "1")))
    with ControlPlane(controllers=False) as plane:
        for name in "ab":
            plane.request("POST", f"{maps}?fieldManager=kubectl-create", config_map(name, "1"))
        awake, asleep = (watch("-f", "m.yaml", env={"KUBECONFIG": plane.kubeconfig_for("viewer")}) for _ in range(2))
        asleep.process.send_signal(signal.SIGSTOP)
        plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": "unseen"}})
        restart = threading.Thread(target=plane.restart_api_server)
        restart.start()
        awake.event("lost")
        awake.process.send_signal(signal.SIGSTOP)
        restart.join()
        plane.request("PUT", f"{maps}/a?fieldManager=kubectl-edit", config_map("a", "2"))
        plane.request("DELETE", f"{maps}/b")
        for running in (awake, asleep):
            running.process.send_signal(signal.SIGCONT)
            assert {running.event("drifted")["object"]["status"] for _ in "ab"} == {"changed", "create"}
            until(lambda running=running: running.get("/healthz").status == 200)
        # It resumed where it was, and a new server's history does not reach back so far.
        assert f"WATCH {maps}: 410" in asleep.log
        awake.event("restored")
    awake.event("lost")
    awake.assert_blind()


def test_a_token_is_revoked_and_replaced(watch, write, kubectl, edit, control_plane, namespace):
    def issue(name):
        kubectl("create", "secret", "generic", name)
        return kubectl("create", "token", "default", "--bound-object-kind=Secret", f"--bound-object-name={name}")

    kubectl("create", "rolebinding", "read", "--clusterrole=read-all", f"--serviceaccount={namespace}:default")
    kubectl("apply", "-f", write("m.yaml", documents(config_map("a", "1"))))
    login = token_kubeconfig(control_plane, write("token", issue("first")), namespace)
    running = watch("-f", "m.yaml", "--request-timeout=4s", env={"KUBECONFIG": login})
    kubectl("delete", "secret", "first")
    running.line('"type": "lost"', "401 Unauthorized")
    running.assert_blind()
    last_good = running.metrics()["last_success_timestamp_seconds"]
    edit("a", "2")
    assert running.metrics()["last_success_timestamp_seconds"] == last_good
    write("token", issue("second"))
    running.event("drifted", "a")
    running.event("restored")
    until(lambda: running.metrics()["last_success_timestamp_seconds"] > last_good)


def test_a_silent_connection_is_noticed(start, write, kubectl, edit, control_plane):
    kubectl("apply", "-f", write("m.yaml", documents(config_map("a", "1"))))
    with Relay(Swallowing, control_plane) as relay:
        relay.dark = threading.Event()
        running = start(
            "watch", "-f", "m.yaml", "-o", "json", "--request-timeout=2s", f"--server=https://{relay.address}"
        )
        running.event("ready")
        relay.dark.set()
        edit("a", "2")
        running.event("lost")
        running.assert_blind()
        relay.dark.clear()
        running.event("drifted", "a")
        running.event("restored")


def test_a_cluster_that_is_down_at_the_start_is_waited_for(start, write, control_plane, namespace):
    write("m.yaml", documents(config_map("a", "1")))
    login = token_kubeconfig(control_plane, write("token", "expired"), namespace)
    running = start("watch", "-f", "m.yaml", "-o", "json", env={"KUBECONFIG": login})
    running.event("lost")
    running.assert_blind()
    write("token", control_plane.viewer_token)
    assert running.event("ready")["message"] == "1 object: 1 to create"
