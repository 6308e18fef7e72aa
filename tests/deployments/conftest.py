import pytest

from motionserve.client import Client
from support.redis_server import redis_server


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def redis():
    with redis_server() as server:
        yield server


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture
def agent(client):
    with client.agent() as agent:
        yield agent
