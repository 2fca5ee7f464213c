"""HTTP that stays on this computer."""

import socket
from typing import Any
from urllib.parse import urlsplit

import requests

TIMEOUT_SECONDS = 60


class LoopbackSession(requests.Session):
    """Refuses any other host, also as the target of a redirect."""

    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if urlsplit(request.url or "").hostname != "127.0.0.1":
            raise AssertionError(f"{request.url} is not on loopback")
        options["timeout"] = options.get("timeout") or TIMEOUT_SECONDS
        return super().send(request, **options)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
