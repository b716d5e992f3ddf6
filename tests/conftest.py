import pytest
from hypothesis import settings

import mien
from tests.processes import RedisServer, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def analyzer():
    return mien.Analyzer()


@pytest.fixture(scope="session")
def server():
    """One worker with default settings, and sessions in its own memory."""
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as running:
        yield running


@pytest.fixture(scope="session")
def workers(redis_server):
    """Two servers that share one Redis."""
    with Server(redis_url=redis_server.url) as first, Server(redis_url=redis_server.url) as second:
        yield first, second


@pytest.fixture(params=["memory", "redis"])
def any_server(request):
    return (
        request.getfixturevalue("server")
        if request.param == "memory"
        else request.getfixturevalue("workers")[0]
    )
