"""Why the service refuses a request. The same error is raised on the server and in the client."""

from typing import Any, Literal

from ...core import InputError, MotionServeError, describe_validation_error

NOTES_HEADER = "X-Motionserve-Notes"
"""With a file in an answer: a JSON list of what had to be assumed or changed to make it."""

Code = Literal[
    "bad_request",
    "unauthorized",
    "forbidden_host",
    "forbidden_origin",
    "no_session",
    "no_clip",
    "not_offered",
    "stale",
    "other_model",
    "no_room",
    "too_large",
    "too_fast",
    "too_many_sessions",
    "internal",
    "full",
    "unavailable",
]
STATUS: dict[Code, int] = {
    "bad_request": 422,
    "unauthorized": 401,
    "forbidden_host": 403,
    "forbidden_origin": 403,
    "no_session": 404,
    "no_clip": 404,
    "not_offered": 404,
    "stale": 409,
    "other_model": 409,
    "no_room": 409,
    "too_large": 413,
    "too_fast": 429,
    "too_many_sessions": 429,
    "internal": 500,
    "full": 503,
    "unavailable": 503,
}


class ServiceError(MotionServeError):
    """A request that the service refused or could not answer.

    `code` is for programs and `message` for people. After `retry_after` seconds the same request
    may succeed; None means that repeating it cannot help. `details` are further JSON fields, such
    as the `animations` to choose from.
    """

    def __init__(
        self,
        code: Code,
        message: str,
        retry_after: float | None = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(code, message, retry_after, details)
        self.code: Code = code
        self.message = message
        self.retry_after = retry_after
        self.details = details or {}

    def __str__(self) -> str:
        return self.message

    @property
    def status(self) -> int:
        return STATUS.get(self.code, 500)

    def to_json(self) -> dict[str, Any]:
        fields = {"code": self.code, "message": self.message, "retry_after": self.retry_after}
        return fields | ({"details": self.details} if self.details else {})

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "ServiceError":
        kind = RefusedInputError if fields["code"] == "bad_request" else ServiceError
        return kind(
            fields["code"], fields["message"], fields.get("retry_after"), fields.get("details")
        )


class RefusedInputError(ServiceError, InputError):
    """What an agent in this process would have raised as an `InputError`."""


def bad_request(error: Exception) -> ServiceError:
    """The refusal for an error of ours, or for one of pydantic's, which lists its `errors`."""
    message = (
        f"{describe_validation_error(error):.300}." if hasattr(error, "errors") else str(error)
    )
    return ServiceError("bad_request", message)
