"""A reverse proxy on loopback that records what passes. It streams answers, and leaves Host and Origin alone."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .loopback import TIMEOUT_SECONDS

HOP_BY_HOP = {"connection", "keep-alive", "transfer-encoding"}


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str
    bearer: str | None
    request: bytes
    status: int
    response: bytearray = field(default_factory=bytearray)


@dataclass
class Proxy:
    upstream_port: int
    #: Stripped from each path. A path without it gets 404, unless `routes_well_known` covers it.
    prefix: str = ""
    routes_well_known: bool = False
    #: Added to each request, for a client that cannot send one.
    bearer: str | None = None
    #: Spoiled on the way, so that the server itself refuses them as it would after their hour.
    expired_bearers: set[str] = field(default_factory=set)
    exchanges: list[Exchange] = field(default_factory=list)

    def upstream_path(self, path: str) -> str | None:
        if path.startswith(f"{self.prefix}/"):
            return path.removeprefix(self.prefix)
        return path if self.routes_well_known and path.startswith("/.well-known/") else None

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Gives the public URL, prefix included."""
        with _Server(self) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}{self.prefix}"
            finally:
                server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, proxy: Proxy) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.proxy = proxy


class _Relay(BaseHTTPRequestHandler):
    """Answers in HTTP/1.0, where closing the connection ends a body of unknown length."""

    server: _Server

    def do_GET(self) -> None:
        proxy = self.server.proxy
        body = self._read_body()
        path = proxy.upstream_path(self.path)
        if path is None:
            self.send_error(404)
            return
        bearer = self.headers.get("Authorization", "").partition("Bearer ")[2] or None
        if replacement := (f"{bearer}-expired" if bearer in proxy.expired_bearers else proxy.bearer):
            del self.headers["Authorization"]
            self.headers["Authorization"] = f"Bearer {replacement}"
        with closing(HTTPConnection("127.0.0.1", proxy.upstream_port, timeout=TIMEOUT_SECONDS)) as upstream:
            headers = {name: value for name, value in self.headers.items() if name.lower() not in HOP_BY_HOP}
            upstream.request(self.command, path, body or None, headers)
            response = upstream.getresponse()
            exchange = Exchange(self.command, self.path.partition("?")[0], bearer, body, response.status)
            proxy.exchanges.append(exchange)
            # A client may hang up on a stream.
            with suppress(ConnectionError):
                self._answer(response, exchange)

    do_POST = do_DELETE = do_OPTIONS = do_GET  # noqa: N815 (the base class looks these names up)

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def _answer(self, response: HTTPResponse, exchange: Exchange) -> None:
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in HOP_BY_HOP:
                self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        while chunk := response.read1():
            exchange.response.extend(chunk)
            self.wfile.write(chunk)
