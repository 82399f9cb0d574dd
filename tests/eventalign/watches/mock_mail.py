"""A mail server on loopback, which keeps the messages that it is sent."""

import email
import email.policy
from contextlib import contextmanager
from socketserver import StreamRequestHandler, TCPServer
from threading import Thread


class _Handler(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(email.message_from_bytes(content, policy=email.policy.default))
            self.wfile.write(b"550 no such user\r\n" if b"nobody@" in line else b"250 done\r\n")


@contextmanager
def mock_mail():
    with TCPServer(("127.0.0.1", 0), _Handler) as server:
        server.messages = []
        server.url = f"mailto://127.0.0.1:{server.server_address[1]}?smtp=127.0.0.1&from=alerts@orra.example"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
