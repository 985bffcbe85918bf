import gzip
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import trustme

from kubedrift.manifests import fetch
from kubedrift.manifests.load import load, public_url

BODY = b"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        url = urlsplit(self.path)
        if url.path == "/silent":
            self.rfile.read()  # Until the client hangs up.
            return
        status, headers, body = {
            "/ok": (200, {}, BODY),
            "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(BODY)),
            "/cut": (200, {"Content-Length": len(BODY) + 9}, BODY),
            "/page": (200, {}, b"\n<!DOCTYPE html><html></html>"),
            "/busy": (503, {}, b"") if len(self.server.requests) == 1 else (200, {}, BODY),
            "/to": (302, {"Location": url.query}, b""),
            "/loop": (302, {"Location": "/loop"}, b""),
        }.get(url.path, (404, {}, b""))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    def start(authority=None):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.requests, server.host = [], f"127.0.0.1:{server.server_port}"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


def get(url):
    [found] = load([url], recursive=False)
    return found


@pytest.mark.parametrize("path", ["/ok", "/packed", "/busy"])
def test_a_url_is_read_and_named_without_its_credentials(serve, path):
    server = serve()
    manifest = get(f"http://user:p%40ss@{server.host}{path}?token=marker")
    assert (str(manifest.source), manifest.editable) == (f"http://{server.host}{path}:1", False)
    target, headers = server.requests[-1]
    assert (target, headers["Authorization"]) == (f"{path}?token=marker", "Basic dXNlcjpwQHNz")


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/gone", "404"), ("/cut", "broke"), ("/page", "web page"), ("/loop", "redirects more"), ("/silent", "in time")],
)
def test_failures_name_the_cause_and_no_credential(serve, monkeypatch, path, cause):
    if path == "/silent":
        monkeypatch.setattr(fetch, "READ_SECONDS", 0.05)
    failure = get(f"http://user:marker@{serve().host}{path}?token=marker")
    assert cause in failure.message
    assert "marker" not in repr(failure)


@pytest.mark.parametrize(("limit", "cause"), [("MAX_BYTES", "larger than"), ("TOTAL_SECONDS", "takes longer")])
def test_a_download_has_limits(serve, monkeypatch, limit, cause):
    monkeypatch.setattr(fetch, limit, -1)
    assert cause in get(f"http://{serve().host}/ok").message


def test_a_login_does_not_follow_a_redirect_to_another_host(serve):
    first, second = serve(), serve()
    assert get(f"http://user:pass@{first.host}/to?http://{second.host}/ok").body["kind"] == "ConfigMap"
    assert "Authorization" not in second.requests[0][1]


def test_proxy_variables(serve, monkeypatch):
    monkeypatch.setattr("kubedrift.cluster.proxies.is_loopback", lambda _: False)
    proxy, origin = serve(), serve()
    monkeypatch.setenv("http_proxy", f"user:p%40ss@{proxy.host}")
    get(f"http://{origin.host}/ok")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    get(f"http://{origin.host}/ok")
    [(target, headers)] = proxy.requests
    assert (target, headers["Proxy-Authorization"]) == (f"http://{origin.host}/ok", "Basic dXNlcjpwQHNz")
    assert len(origin.requests) == 1


def test_a_download_follows_the_proxy_rules_of_the_cluster(serve, monkeypatch):
    proxy, origin = serve(), serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.host)
    get(f"http://{origin.host}/ok")
    monkeypatch.setattr("kubedrift.cluster.proxies.is_loopback", lambda _: False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
    get(f"http://{origin.host}/ok")
    assert (len(proxy.requests), len(origin.requests)) == (0, 2)
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.setenv("HTTP_PROXY", f"ftp://user:marker@{proxy.host}")
    message = get(f"http://{origin.host}/ok").message
    assert message == "cannot download: HTTP_PROXY must be an http, https or socks5 URL"


def test_https_is_verified_and_never_downgraded(serve, monkeypatch, tmp_path):
    authority = trustme.CA()
    secure, plain = serve(authority), serve()
    assert "TLS failed" in get(f"https://{secure.host}/ok").message
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert get(f"https://{secure.host}/ok").body["kind"] == "ConfigMap"
    assert "not https" in get(f"https://{secure.host}/to?http://{plain.host}/ok").message
    assert plain.requests == []


@pytest.mark.parametrize("login", ["", "token@", "u:p@", "u:p@ss@", "u:p/ss@", "u:p?ss@", "u:1#ss@"])
def test_a_public_url_has_no_login_and_no_query(login):
    assert public_url(f"https://{login}host:8443/a.yaml?t=x#f") == "https://host:8443/a.yaml"


def test_a_public_url_keeps_an_at_sign_in_its_path():
    assert public_url("https://host/app@v1/a.yaml?u=a@b") == "https://host/app@v1/a.yaml"
