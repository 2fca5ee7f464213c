"""Microsoft's own token library gets on with the simulated Entra, so the simulator does not suit only our server."""

from collections.abc import Iterator
from typing import Any

import msal
import pytest
import requests

from support.demo import Demo, start_demo
from support.loopback import LoopbackSession

AUTHORITY_ORIGIN = "https://login.simulated.invalid"
# Only the name of the token's audience: nothing is sent there.
GRAPH_SCOPES = ["https://graph.microsoft.com/.default"]


class MappedAuthority(LoopbackSession):
    """MSAL insists on https, so it is shown a made-up origin in place of the simulator's."""

    def __init__(self, login_url: str) -> None:
        super().__init__()
        self._login_url = login_url
        self.token_requests = 0

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        url = request.url or ""
        if not url.startswith(f"{AUTHORITY_ORIGIN}/"):
            raise AssertionError(f"MSAL tried to reach {url}")
        request.url = self._login_url + url.removeprefix(AUTHORITY_ORIGIN)
        self.token_requests += request.method == "POST"
        response = super().send(request, **options)
        response._content = response.content.replace(self._login_url.encode(), AUTHORITY_ORIGIN.encode())
        return response


@pytest.fixture(scope="module")
def tenant() -> Iterator[Demo]:
    with start_demo("--tenant-only") as started:
        yield started


@pytest.fixture
def authority(tenant: Demo) -> Iterator[MappedAuthority]:
    with MappedAuthority(tenant.env["MS365_MCP_LOGIN_URL"]) as session:
        yield session


def application(tenant: Demo, authority: MappedAuthority, secret: str | None = None) -> Any:
    return msal.ConfidentialClientApplication(
        tenant.env["MS365_MCP_CLIENT_ID"],
        client_credential=secret or tenant.env["MS365_MCP_CLIENT_SECRET"],
        authority=f"{AUTHORITY_ORIGIN}/{tenant.env['MS365_MCP_TENANT_ID']}",
        instance_discovery=False,
        azure_region=False,
        http_client=authority,
    )


def owner_of(tenant: Demo, result: dict[str, Any]) -> str:
    assert "access_token" in result, result
    me = tenant.graph_get("/me", result["access_token"])
    assert me.status_code == 200, me.text
    return str(me.json()["userPrincipalName"])


def test_each_person_gets_their_own_graph_token(tenant: Demo, authority: MappedAuthority) -> None:
    app = application(tenant, authority)
    owners = [owner_of(tenant, app.acquire_token_on_behalf_of(each.token, GRAPH_SCOPES)) for each in tenant.people]
    assert len(owners) >= 2
    assert owners == [person.upn for person in tenant.people]


def test_the_exchanged_token_can_be_refreshed(tenant: Demo, authority: MappedAuthority) -> None:
    app, person = application(tenant, authority), tenant.people[0]
    first = app.acquire_token_on_behalf_of(person.token, GRAPH_SCOPES)
    [account] = app.get_accounts(username=person.upn)
    second = app.acquire_token_silent_with_error(GRAPH_SCOPES, account, force_refresh=True)
    assert owner_of(tenant, second) == person.upn
    assert second["access_token"] != first["access_token"]
    assert authority.token_requests == 2


def test_graph_refuses_the_token_that_was_not_exchanged(tenant: Demo) -> None:
    assert tenant.graph_get("/me", tenant.people[0].token).status_code == 401


def test_a_graph_token_is_no_assertion(tenant: Demo, authority: MappedAuthority) -> None:
    result = application(tenant, authority).acquire_token_on_behalf_of(tenant.people[0].graph_token, GRAPH_SCOPES)
    assert (result["error"], result["error_codes"]) == ("invalid_grant", [50013])


def test_a_wrong_secret_is_refused(tenant: Demo, authority: MappedAuthority) -> None:
    app = application(tenant, authority, secret="not the secret")
    result = app.acquire_token_on_behalf_of(tenant.people[0].token, GRAPH_SCOPES)
    assert (result["error"], result["error_codes"]) == ("invalid_client", [7000215])
