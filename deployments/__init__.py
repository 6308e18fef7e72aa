"""The service on Ray Serve. Importing this package does not import Ray, which reads its settings
from the environment at import."""

from typing import Any

__all__ = ["build"]


def build(args: dict[str, Any]) -> Any:
    """The application for `serve run motionserve.deployments:build`; `args` are its settings."""
    from .application import build_application
    from .settings import load_settings

    return build_application(load_settings(args))
