"""A web server on loopback, whose answers a test sets and whose requests it reads."""

import ssl
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from types import SimpleNamespace


class Site(ThreadingHTTPServer):
    def __init__(self, host, tls):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        self.answers, self.requests, self.stopped = {}, [], Event()

    def serve(self, path, body="", status=200, **headers):
        """A body that is a function gives the parts to send. Returns the path's address."""
        self.answers[path] = status, {name.replace("_", "-"): value for name, value in headers.items()}, body
        return self.url + path

    def paths(self):
        return [request.path for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=sent))
        status, headers, body = self.server.answers.get(self.path.partition("?")[0], (404, {}, ""))
        if "etag" in headers and self.headers.get("If-None-Match") == headers["etag"]:
            status, body = 304, ""
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # the client may give up
            self.end_headers()
            for part in body() if callable(body) else [body]:
                self.wfile.write(part.encode() if isinstance(part, str) else part)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def self_signed(folder):
    """A certificate for localhost, and a server's context that shows it."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return SimpleNamespace(context=context, certificate=certificate)


@contextmanager
def mock_site(host="127.0.0.1", tls=None):
    with Site(host, tls) as site:
        Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.stopped.set()
            site.shutdown()
