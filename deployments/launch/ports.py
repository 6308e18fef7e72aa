"""Opening the service's port."""

import socket

from ...core import MotionServeError


def bind(host: str, port: int, *, shared: bool = False) -> socket.socket:
    """A listening socket, on a port that other replicas may use too if it is `shared`.

    Raises `MotionServeError` if the port is taken or the host is not this machine's.
    """
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        family = socket.AF_INET if host == "localhost" else family
        return socket.create_server((host, port), family=family, reuse_port=shared, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        remedy = "Choose another --port or --host."
        raise MotionServeError(f"Cannot listen on {host} port {port}: {cause}. {remedy}") from None
