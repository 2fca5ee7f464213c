import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def bypass_system_proxy(monkeypatch: pytest.MonkeyPatch) -> None:
    """The SDKs would send their loopback requests to a developer's HTTP_PROXY."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1,localhost")
