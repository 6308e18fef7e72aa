"""`/openapi.json`: what FastAPI derives from the routes' types, and what those cannot say."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from starlette.routing import compile_path

from ...client.protocol import STATUS
from ...inference import SEEDS
from ...planner.command import MAX_PATH_POINTS, MAX_VECTOR
from ...styles import DURATIONS, MAX_SPEED
from ..settings import Settings
from .answers import Refusal

DESCRIPTION = """Real-time motion for the Unitree G1.

1. `POST /v1/sessions` answers with an `id` and a `token`.
2. Send the token as `Authorization: Bearer TOKEN`; on this page, press **Authorize**.
3. `POST /v1/sessions/{session_id}/plan` with a command answers with a second or two of motion.
4. Play it up to `replan_at`, `advance` by as many frames, and plan again.

Lengths are metres, angles radians and speeds m/s, at 30 frames a second. Commands are on the ground
of a world with Y up: (0, 1) is forward at the start, and (1, 0) is left. Poses are MuJoCo qpos.

For live control, open a WebSocket to `/v1/sessions/{session_id}/stream`. OpenAPI cannot describe
it; the manual's page on the protocol does.
"""
REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "A refusal."},
    "5XX": {"model": Refusal, "description": "A fault, or no room now."},
}
"""The errors of every route. They take the place of FastAPI's own."""

_BYTES = {"type": "string", "format": "binary"}
_STICK = {"prefixItems": [{"type": "number", "minimum": -MAX_VECTOR, "maximum": MAX_VECTOR}] * 2}
_COMMAND_RANGES = {  # `Command` checks these itself, for callers that are not served too
    "move": _STICK,
    "face": _STICK,
    "speed": {"minimum": 0, "maximum": MAX_SPEED},
    "seed": {"minimum": 0, "maximum": SEEDS - 1},
    "durations": {"minItems": 1, "items": {"type": "integer", "enum": DURATIONS}},
    "blend_weight": {"minimum": 0, "maximum": 1},
    "go_to": {"minItems": 2, "maxItems": 3},
    "path": {"minItems": 1, "maxItems": MAX_PATH_POINTS},
}


def takes_json(schema: Mapping[str, Any], example: Any) -> dict[str, Any]:
    """The `openapi_extra` of a route whose JSON body a job worker parses."""
    content = {"application/json": {"schema": schema, "example": example}}
    return {"requestBody": {"required": True, "content": content}}


def takes_bytes(description: str) -> dict[str, Any]:
    """The `openapi_extra` of a route whose body is a file or raw numbers."""
    content = {"application/octet-stream": {"schema": _BYTES}}
    return {"requestBody": {"required": True, "description": description, "content": content}}


def gives_bytes(description: str, *media_types: str, **more: Any) -> dict[int | str, Any]:
    """The `responses` of a route that answers with bytes."""
    content = {each: {"schema": _BYTES} for each in media_types}
    return {200: {"description": description, "content": content, **more}}


def complete_schema(app: FastAPI, settings: Settings) -> None:
    """Have `app` describe itself fully, when it is first asked to."""
    derive = app.openapi

    def describe() -> dict[str, Any]:
        if app.openapi_schema is None:
            app.openapi_schema = _completed(derive(), has_key=settings.api_key is not None)
        return app.openapi_schema

    app.openapi = describe


def allowed_methods(app: FastAPI, path: str) -> list[str]:
    """The methods of every route at a request's `path`. Starlette would name the first one's."""
    paths = app.openapi()["paths"]
    return [
        method.upper()
        for each in paths
        if compile_path(each)[0].match(path)
        for method in paths[each]
    ]


def _completed(schema: dict[str, Any], *, has_key: bool) -> dict[str, Any]:
    types = schema["components"]["schemas"]
    types["NewSession"]["properties"]["seed"]["exclusiveMaximum"] = SEEDS  # FastAPI rounds it
    command = types["Command"]["properties"]
    for name, limits in _COMMAND_RANGES.items():
        command[name].get("anyOf", [command[name]])[0].update(limits)

    links = {}
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            security, responses = operation.get("security", []), operation["responses"]
            if {"apiKey": []} in security and not has_key:
                security.append({})
            for kind in "45":
                codes = (
                    f"`{c}` ({status})" for c, status in STATUS.items() if str(status)[0] == kind
                )
                responses[f"{kind}XX"]["description"] += f" The codes are {', '.join(codes)}."
            if "{session_id}" in path:
                name, session = operation["operationId"], {"session_id": "$response.body#/id"}
                links[name] = {"operationId": name, "parameters": session}
    schema["paths"]["/v1/sessions"]["post"]["responses"]["201"]["links"] = links
    return schema
