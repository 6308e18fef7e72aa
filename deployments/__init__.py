"""The service on Ray Serve. Importing this package does not import Ray, which reads its settings
from the environment at import."""

from pathlib import Path
from typing import Any

__all__ = ["build"]

_CHOSEN_BY_RAY = ("host", "port", "address")


def build(args: dict[str, Any]) -> Any:
    """The application for `serve run motionserve.deployments:build`.

    `args` are its settings, and `config` among them names a YAML file of more.
    """
    from ..core import InputError
    from .settings import load_settings

    values = dict(args)
    if ignored := [name for name in _CHOSEN_BY_RAY if name in values]:
        raise InputError(
            f"Here Ray Serve chooses the {ignored[0]}: give it in its `http_options`, or to "
            "`serve run --address`."
        )
    file = values.pop("config", None)
    settings = load_settings(values, Path(file) if file else None)
    if settings.model not in ("starter", "g1"):  # replicas run in another folder
        settings = settings.model_copy(update={"model": str(Path(settings.model).absolute())})

    from .application import build_application

    return build_application(settings)
