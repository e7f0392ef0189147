import functools

import pytest

from support.baselines import train


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """From a config's name to its model's folder. Each is trained once."""
    return functools.cache(lambda name: train(tmp_path_factory.mktemp(name), name))
