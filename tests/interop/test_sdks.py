"""The official SDKs do the main job, knowing only the MCP URL."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from support import libreoffice, prerequisites, python_sdk, typescript_sdk
from support.demo import Demo, demo_behind, start_demo
from support.loopback import free_port
from support.proxy import Proxy
from support.sdk import Connect, Mode, SdkClient

VERSIONS: dict[Mode, str] = {"legacy": "2025-11-25", "auto": "2026-07-28"}
OLD_WORDING = "courts located in San Francisco, California"
NEW_WORDING = "courts located in Wilmington, Delaware"
PREFIX = "/tools/m365"

pytestmark = pytest.mark.parametrize(
    "connect", [python_sdk.connect, typescript_sdk.connect], ids=["python", "typescript"]
)
in_both_eras = pytest.mark.parametrize("mode", VERSIONS, ids=VERSIONS.values())


@pytest.fixture
def library(tmp_path: Path) -> str:
    shutil.copy(prerequisites.contract(), tmp_path)
    return str(tmp_path)


@pytest.fixture
def demo(library: str) -> Iterator[Demo]:
    with start_demo("--library", library) as started:
        yield started


def contract_url(demo: Demo) -> str:
    return f"{demo.library_url}/{prerequisites.contract().name}"


def succeed(client: SdkClient, tool: str, **arguments: object) -> str:
    outcome = client.call(tool, arguments)
    assert not outcome.is_error, outcome.text
    return outcome.text


def open_and_edit(client: SdkClient, url: str) -> None:
    succeed(client, "sp_open", url=url)
    succeed(client, "sp_edit", url=url, edits=[{"op": "replace", "find": OLD_WORDING, "text": NEW_WORDING}])


def grants(proxy: Proxy) -> list[tuple[dict[str, str], dict[str, str]]]:
    """Each request to the token endpoint, with its answer."""
    exchanges = [exchange for exchange in proxy.exchanges if exchange.path == f"{proxy.prefix}/token"]
    return [(dict(parse_qsl(each.request.decode())), json.loads(each.response)) for each in exchanges]


def expire_access_token(proxy: Proxy) -> None:
    proxy.expired_bearers.add(grants(proxy)[-1][1]["access_token"])


def assert_signed_in_once_and_refreshed(proxy: Proxy) -> None:
    answered = [(exchange.path, exchange.status) for exchange in proxy.exchanges]
    assert answered[0] == (f"{proxy.prefix}/mcp", 401)
    assert any("/.well-known/oauth-protected-resource" in path and status == 200 for path, status in answered)
    assert answered.count((f"{proxy.prefix}/register", 201)) == 1
    assert answered.count((f"{proxy.prefix}/authorize", 200)) == 1

    (code_request, first), (refresh_request, second) = grants(proxy)
    assert code_request["grant_type"] == "authorization_code"
    assert refresh_request["grant_type"] == "refresh_token"
    assert refresh_request["refresh_token"] == first["refresh_token"]
    assert second["access_token"] != first["access_token"]
    assert second["refresh_token"] != first["refresh_token"]
    last_call = [exchange for exchange in proxy.exchanges if b'"tools/call"' in exchange.request][-1]
    assert (last_call.bearer, last_call.status) == (second["access_token"], 200)


@in_both_eras
def test_signs_in_refreshes_and_revises_the_contract(connect: Connect, mode: Mode, library: str) -> None:
    proxy = Proxy(free_port())
    with demo_behind(proxy, "--library", library) as demo, connect(demo.mcp_url, mode) as client:
        url = contract_url(demo)
        assert client.protocol_version() == VERSIONS[mode]
        assert {"sp_read", "sp_open", "sp_edit", "sp_save", "sp_release"} <= set(client.tool_names())
        assert OLD_WORDING in succeed(client, "sp_read", url=url)
        before = demo.publication(url)

        open_and_edit(client, url)
        expire_access_token(proxy)
        report = succeed(client, "sp_save", url=url, comment="Move the venue to Delaware")

        after, saved = demo.publication(url), demo.content(url)
    assert_signed_in_once_and_refreshed(proxy)
    assert after["level"] != "checkout"
    assert after["versionId"] != before["versionId"]
    assert f"version {after['versionId']}" in report

    original = libreoffice.text_after("reject", prerequisites.contract().read_bytes())
    assert original.count(OLD_WORDING) == 1
    assert libreoffice.text_after("reject", saved) == original
    assert libreoffice.text_after("accept", saved) == original.replace(OLD_WORDING, NEW_WORDING)


@pytest.mark.parametrize("routes_well_known", [True, False], ids=["with-root-well-known", "prefix-only"])
def test_signs_in_and_refreshes_under_a_path_prefix(connect: Connect, routes_well_known: bool) -> None:
    proxy = Proxy(free_port(), prefix=PREFIX, routes_well_known=routes_well_known)
    with demo_behind(proxy) as demo, connect(demo.mcp_url, "auto") as client:
        expire_access_token(proxy)
        assert "Travel and Expenses Policy.docx" in succeed(client, "sp_list", url=demo.library_url)
    assert_signed_in_once_and_refreshed(proxy)


def test_release_drops_edits_once_the_person_accepts(connect: Connect, demo: Demo) -> None:
    url = contract_url(demo)
    before = demo.publication(url)
    with connect(demo.mcp_url, "auto") as client:
        open_and_edit(client, url)
        outcome = client.call("sp_release", {"url": url}, answer="accept")
        assert not outcome.is_error, outcome.text
        [question] = outcome.questions
        assert "contract-nda.docx would drop your 1 " in question
        assert OLD_WORDING in succeed(client, "sp_read", url=url)
    assert demo.publication(url) == before
    assert demo.content(url) == prerequisites.contract().read_bytes()


def test_release_keeps_edits_when_the_person_declines(connect: Connect, demo: Demo) -> None:
    url = contract_url(demo)
    with connect(demo.mcp_url, "auto") as client:
        open_and_edit(client, url)
        outcome = client.call("sp_release", {"url": url}, answer="decline")
        assert outcome.is_error
        assert len(outcome.questions) == 1
        assert "Wilmington" in succeed(client, "sp_read", url=url)
    assert demo.publication(url)["level"] == "checkout"


def test_release_takes_confirm_where_the_person_cannot_be_asked(connect: Connect, demo: Demo) -> None:
    url = contract_url(demo)
    with connect(demo.mcp_url, "legacy") as client:
        open_and_edit(client, url)
        preview = client.call("sp_release", {"url": url}, answer="accept")
        assert preview.questions == []
        assert "confirm" in preview.text
        assert demo.publication(url)["level"] == "checkout"
        succeed(client, "sp_release", url=url, confirm=True)
    assert demo.publication(url)["level"] != "checkout"
