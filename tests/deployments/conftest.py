import pytest

from support.redis_server import redis_server


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def redis():
    with redis_server() as server:
        yield server
