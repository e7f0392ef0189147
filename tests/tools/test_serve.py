import socket

import pytest

from tumordet.core.errors import UsageError
from tumordet.server.routes.guard import is_loopback
from tumordet.tools.serve import TOKEN_VARIABLE, access_token, archive_url, command


def test_off_loopback_there_is_always_a_token(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "")
    assert [access_token(is_loopback(host)) for host in ("127.0.0.1", "localhost", "::1")] == [None] * 3
    made = {access_token(is_loopback(host)) for host in ("0.0.0.0", "", "::", "192.0.2.7", "scanner.example")}
    assert len(made) == 5
    assert min(map(len, made)) >= 32


def test_the_users_own_token_holds_on_loopback_too_but_not_a_short_one(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "a-token-of-some-length")
    assert access_token(on_loopback=True) == "a-token-of-some-length"
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(UsageError, match="at least 16"):
        access_token(on_loopback=False)


@pytest.mark.parametrize(("given", "pixels"), [("folder", False), ("https://127.0.0.1/cases", False), (None, True)])
def test_an_archive_must_be_a_bucket(given, pixels):
    with pytest.raises(UsageError, match="--archive"):
        archive_url(given, pixels)


def test_a_port_in_use_is_a_usage_error_and_makes_no_store(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="another --port"):
        command(port=taken.getsockname()[1], store=tmp_path / "store")
    assert not (tmp_path / "store").exists()
