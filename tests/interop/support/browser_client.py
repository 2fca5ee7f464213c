"""A public OAuth client with a loopback redirect, for a real browser to come back to."""

import base64
import hashlib
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import requests

from .demo import Demo
from .loopback import LoopbackSession

LANDING_TEXT = "Back at the client"


class _Landing(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(LANDING_TEXT.encode())


@contextmanager
def redirect_listener() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Landing) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/callback"
        finally:
            server.shutdown()


class BrowserClient:
    def __init__(self, demo: Demo, name: str, redirect_uri: str) -> None:
        self.state = secrets.token_urlsafe()
        self._issuer = demo.issuer
        self._verifier = secrets.token_urlsafe()
        self._identity = {"client_id": demo.register_public_client(name, redirect_uri), "redirect_uri": redirect_uri}

    def authorization_url(self, **overrides: str) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self._verifier.encode()).digest()).decode().rstrip("=")
        request = {"response_type": "code", "state": self.state, **self._identity}
        proof = {"code_challenge": challenge, "code_challenge_method": "S256"}
        return f"{self._issuer}/authorize?{urlencode(request | proof | overrides)}"

    def redeem(self, code: str) -> requests.Response:
        grant = {"grant_type": "authorization_code", "code": code, "code_verifier": self._verifier}
        with LoopbackSession() as session:
            return session.post(f"{self._issuer}/token", data=grant | self._identity)
