"""The credentials of the routes. Each is a dependency that checks a request, and that FastAPI
lists in `/openapi.json`."""

from fastapi import Depends
from fastapi.security import APIKeyHeader, HTTPBearer
from starlette.requests import HTTPConnection

from ...client import ServiceError
from . import access


class _Token(HTTPBearer):
    async def __call__(self, request: HTTPConnection) -> None:
        access.require_token(request, request.path_params["session_id"])


class _ApiKey(APIKeyHeader):
    async def __call__(self, request: HTTPConnection) -> None:
        access.require_api_key(request, request.app.state.settings)


class _AdminKey(HTTPBearer):
    async def __call__(self, request: HTTPConnection) -> None:
        if not access.is_operator(request, request.app.state.settings):
            raise ServiceError("unauthorized", "Give the server's admin_key as the bearer token.")


TOKEN = Depends(
    _Token(scheme_name="token", description="The `token` with which the session was created.")
)
API_KEY = Depends(
    _ApiKey(name="X-API-Key", scheme_name="apiKey", description="The server's, if it has one.")
)
ADMIN_KEY = Depends(_AdminKey(scheme_name="adminKey", description="The operator's `admin_key`."))
