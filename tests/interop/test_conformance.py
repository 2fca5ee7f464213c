"""The scenarios of the MCP conformance suite that fit a product server. The others need the suite's fixture tools."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from support import prerequisites
from support.demo import Demo, demo_behind, serve_on_simulated_tenant
from support.forms import approve_and_sign_in
from support.loopback import free_port
from support.process import running
from support.proxy import Proxy

SUITE = prerequisites.INTEROP / "node_modules" / ".bin" / "conformance"
IN_BOTH_ERAS = ["tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", *IN_BOTH_ERAS],
    "2026-07-28": [
        "server-stateless",
        "http-header-validation",
        "caching",
        "sep-2164-resource-not-found",
        *IN_BOTH_ERAS,
    ],
}
# A listed check that passes fails the test too, so the list cannot go stale.
EXPECTED_FAILURES = {
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability": "calls the fixture tool test_missing_capability",
        "sep-2575-missing-capability-http-400": "reads the HTTP status of that same call",
    },
}


@pytest.fixture(scope="module")
def mcp_url() -> Iterator[str]:
    """The suite cannot send a bearer, so a proxy adds one."""
    proxy = Proxy(free_port())
    with demo_behind(proxy, "--rate-limit", "0") as demo:
        proxy.bearer = demo.people[0].token
        yield demo.mcp_url


@pytest.fixture
def demo(tmp_path: Path) -> Iterator[Demo]:
    """The suite looks for client ID metadata documents, which `demo` turns off and `serve` offers."""
    with serve_on_simulated_tenant(tmp_path / "data") as started:
        yield started


def checks_in(results: Path) -> list[dict[str, Any]]:
    return [check for report in results.rglob("checks.json") for check in json.loads(report.read_text())]


@pytest.mark.parametrize(
    ("version", "scenario"), [(version, scenario) for version, names in SCENARIOS.items() for scenario in names]
)
def test_server_scenario(mcp_url: str, version: str, scenario: str, tmp_path: Path) -> None:
    options = ["--url", mcp_url, "--scenario", scenario, "--spec-version", version, "--output-dir", str(tmp_path)]
    with running(prerequisites.node(), SUITE, "server", *options) as suite:
        status = suite.finish()
    checks, expected = checks_in(tmp_path), EXPECTED_FAILURES.get(scenario, {})
    # The suite itself lets a warning pass, which is how it reports a broken SHOULD.
    faults = {check["id"]: check.get("errorMessage") for check in checks if check["status"] in ("FAILURE", "WARNING")}
    assert faults.keys() == expected.keys(), faults
    assert any(check["status"] == "SUCCESS" for check in checks)
    assert status == (1 if expected else 0)


def test_authorization_server_scenarios(demo: Demo, tmp_path: Path) -> None:
    """One run, because the code grant reads the metadata that the first scenario fetched."""
    port = free_port()
    client_id = demo.register_public_client("Conformance suite", f"http://127.0.0.1:{port}/callback")
    options = ["--url", demo.issuer, "--client-id", client_id, "--port", str(port), "--resource", demo.mcp_url]
    with running(prerequisites.node(), SUITE, "authorization", *options, "--output-dir", tmp_path) as suite:
        while not (line := suite.read_line()).startswith(f"{demo.issuer}/authorize?"):
            print(line, end="")
        approve_and_sign_in(line.strip())
        status = suite.finish()
    outcomes = {check["id"]: check["status"] for check in checks_in(tmp_path)}
    assert outcomes == {
        "authorization-server-metadata": "SUCCESS",
        "authorization-server-metadata-cimd": "SUCCESS",
        "authorization-code-grant": "SUCCESS",
    }
    assert status == 0
