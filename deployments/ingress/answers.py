"""The JSON answers of the routes, as `/openapi.json` describes them."""

from pydantic import BaseModel, ConfigDict


class _Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class AddedClip(_Answer):
    """A clip that a session has been given."""

    name: str
    """What commands call it."""
    seconds: float
    """The length that was kept."""
    speed: float
    """Its pace as a style, in m/s."""
    replaced: bool
    """Whether it took the place of other motion of that name."""
    notes: list[str]
    """What had to be assumed or changed."""
