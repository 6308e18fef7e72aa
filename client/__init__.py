"""The Python client of a motionserve service, and the messages that the two exchange."""

from .async_client import AsyncAgent, AsyncClient
from .buffer import Frame
from .client import Client, RemoteAgent
from .protocol.errors import ServiceError
from .protocol.messages import Credentials
from .stream import AsyncStream, Stream

__all__ = [
    "AsyncAgent",
    "AsyncClient",
    "AsyncStream",
    "Client",
    "Credentials",
    "Frame",
    "RemoteAgent",
    "ServiceError",
    "Stream",
]
