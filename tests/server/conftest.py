import pytest

from support.serving import api


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def client(store):
    with api(store) as opened:
        yield opened
