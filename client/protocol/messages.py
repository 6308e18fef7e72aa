"""What clients send, over REST and over the stream. The server validates with these models."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    TypeAdapter,
    ValidationError,
)

from ...core import describe_validation_error
from ...inference import SEEDS
from ...planner import Command, EngineName, Push, Sampling
from ...planner.command import whole_floats_as_ints
from .errors import ServiceError

PROTOCOL = "motionserve.v1"
"""The WebSocket subprotocol."""
TOKEN_PREFIX = "token."
"""Browsers cannot set a WebSocket's headers, so they offer the token as a second subprotocol."""
MAX_MESSAGE_BYTES = 16 * 2**10
IK_PATH = "/v1/ik"
RIG_PATH = "/v1/rig"
MAX_RIG_BYTES, MAX_RIG_JOINTS = 2**18, 1000
INBETWEEN_PATH, EXPORT_PATH, SIMULATE_PATH = "/v1/inbetween", "/v1/export", "/v1/simulate"
MAX_IK_BYTES, MAX_IK_FRAMES = 2**20, 1000
MAX_INBETWEEN_BYTES, MAX_INBETWEEN_SECONDS = 2**20, 30
MAX_EXPORT_BYTES = 2**20  # four minutes
MAX_CLIP_BYTES, MAX_CLIP_SECONDS, MAX_CLIPS = 8 * 2**20, 10, 4
"""Of a file that is given to a session, of what is kept of it, and of one session."""
MAX_NAME = 24
LOBBY = "lobby"

MAX_COUNT = 2**53 - 1  # what JavaScript counts exactly
Count = Annotated[int, Field(ge=0, le=MAX_COUNT, strict=True)]
_Seed = Annotated[int, Field(ge=0, lt=SEEDS, strict=True), BeforeValidator(whole_floats_as_ints)]


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class NewSession(_Message):
    """The options of a session."""

    seed: _Seed = 0
    sampling: Sampling = Field(default="argmax", description="With gumbel, seeds vary the motion.")
    foot_lock: StrictBool = Field(default=True, description="Whether planted feet are held still.")
    engine: EngineName | None = Field(default=None, description="By default, the server's.")
    fallback: StrictBool = Field(
        default=True, description="Whether a stream may go on from the motion graph."
    )


class Credentials(BaseModel):
    """A session's name, and the secret that opens it."""

    id: str
    token: str = Field(repr=False, description="Send it as `Authorization: Bearer TOKEN`.")


class Advance(_Message):
    """How many frames to count as played."""

    frames: Count


class Context(_Message):
    """Frames to go on from."""

    qpos: list[list[StrictFloat]] = Field(
        description="Four frames of MuJoCo qpos, 36 numbers each."
    )


_Position = Annotated[list[StrictFloat], Field(min_length=3, max_length=3)]
_Quaternion = Annotated[list[StrictFloat], Field(min_length=4, max_length=4)]


class Tracking(_Message):
    """Head, pelvis, left and right wrist, left and right ankle. A lost tracker is null."""

    positions: list[list[_Position | None]] = Field(
        max_length=MAX_IK_FRAMES, description="Six for each frame, in metres, with Y up."
    )
    rotations_xyzw: list[list[_Quaternion | None]] = Field(
        max_length=MAX_IK_FRAMES, description="Six for each frame, in the world."
    )
    fps: StrictFloat = 30.0
    skeleton: str = "g1"
    height: StrictFloat | None = Field(default=None, description="The person's, in metres.")
    reach: StrictFloat | None = Field(
        default=None, description="Metres from wrist to wrist in a T-pose."
    )
    floor: StrictFloat | None = Field(
        default=0.0, description="The height that the feet stay above."
    )


class Keys(_Message):
    """A request for motion through keyframes."""

    keys: list[dict[str, Any]] = Field(
        description="Keyframes, or Kimodo's constraints. A keyframe has `seconds` or `frame`, and "
        "any of a `position` (x, z) in metres, a `heading` in radians and a `pose` (qpos, a style)."
    )
    style: str = Field(default="walk", description="How it walks where keys are far apart.")
    seed: _Seed = 0
    foot_lock: StrictBool = True


class Rig(_Message):
    """A character's skeleton in its rest pose. Parents come before their children."""

    names: list[Annotated[str, Field(max_length=200)]] = Field(max_length=MAX_RIG_JOINTS)
    parents: list[Annotated[int, Field(ge=-1, lt=MAX_RIG_JOINTS)]] = Field(
        description="Each joint's parent; -1 for joint 0, the root."
    )
    positions: list[_Position] = Field(description="In the world, with Y up, in any one unit.")
    skinned: list[int] = Field(default=[], description="The joints that carry skin weights.")
    bones: dict[str, int] = Field(default={}, description="The joint of each VRM 1.0 bone.")


class FittedRig(BaseModel):
    """A character in the same pose as a G1, from which a client can follow any other qpos."""

    qpos: list[float] = Field(description="The G1's pose: standing at the origin, facing +Z.")
    scale: float = Field(description="The character's travel for each metre of the G1's.")
    parts: dict[str, int] = Field(description="The joint of each body part, such as left_knee.")
    spine: list[int] = Field(description="The joints that bend the back, up to the chest.")
    positions: list[_Position] = Field(description="Each joint in that pose, in the rig's unit.")
    rotations_xyzw: list[_Quaternion] = Field(description="World rotations from the rest pose.")


class AckMessage(_Message):
    """Acknowledges the server's messages, and asks for nothing."""

    type: Literal["ack"] = "ack"
    ack: Count
    """How many messages the client has received on this connection."""


class ResetMessage(_Message):
    """Asks to stand at the origin again."""

    type: Literal["reset"] = "reset"
    ack: Count
    sequence: Count


class SteerMessage(_Message):
    """Asks for a plan, if the command has changed or one is due."""

    type: Literal["steer"] = "steer"
    ack: Count
    sequence: Count
    frame: Count
    """Where a new plan is to start: just ahead of the client's playhead."""
    command: Command
    underruns: Annotated[int, Field(ge=0, le=100)] = 0
    """How often the client ran out of frames since it last said."""
    context: list[list[float]] | None = None
    """The qpos [4, 36] from `frame` on, from a client that has played a stop of its own."""


class PushMessage(_Message):
    """Asks to move and turn the rest of the plan."""

    type: Literal["push"] = "push"
    ack: Count
    sequence: Count
    frame: Count
    """The first frame that is moved."""
    push: Push


class JoinMessage(_Message):
    """Shows the session's robot to the others in a room, while this stream is open."""

    type: Literal["join"] = "join"
    ack: Count
    room: Annotated[str, Field(min_length=1, max_length=64)] = LOBBY
    name: Annotated[
        str,
        Field(min_length=1, max_length=MAX_NAME, pattern=r"^[^\p{Cc}\u202a-\u202e\u2066-\u2069]+$"),
    ]
    spot: Annotated[int, Field(ge=0, le=1000)] | None = None
    """The starting spot that it had before it lost the connection. By default a free one."""
    frame: Count | None = None
    """The frame that the client plays now. By default that of its last request."""
    paused_qpos: list[float] | None = None
    """The pose [36] in which a paused robot is shown, until a join without one."""


Request = ResetMessage | PushMessage | SteerMessage
"""The messages that are numbered, and answered with a chunk."""
StreamMessage = AckMessage | JoinMessage | Request
_STREAM_MESSAGE = TypeAdapter(Annotated[StreamMessage, Field(discriminator="type")])


def parse_stream_message(text: str | bytes) -> StreamMessage:
    """A stream's JSON message. Raises `ServiceError` if it is too large or invalid."""
    if len(text if isinstance(text, bytes) else text.encode(errors="replace")) > MAX_MESSAGE_BYTES:
        raise too_large()
    try:
        return _STREAM_MESSAGE.validate_json(text)
    except ValidationError as error:
        raise ServiceError("bad_request", f"{describe_validation_error(error):.300}.") from None


def too_large(limit: int = MAX_MESSAGE_BYTES) -> ServiceError:
    """The refusal of a message that is over `limit` bytes."""
    return ServiceError("too_large", f"A message is at most {limit >> 10} KiB.")
