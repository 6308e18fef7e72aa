"""The JSON answers of the routes, as `/openapi.json` describes them.

Large answers are made without these models, for speed. Tests hold them to the description.
"""

from dataclasses import fields
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from ...client.protocol import Code
from ...motion import g1
from ...motion.physics import SimulationReport
from ...planner import Command, EngineName
from ...planner.plan import ActionProgress
from ..metrics import SessionStatus

Vector = Annotated[list[float], Field(min_length=3, max_length=3)]
Quaternion = Annotated[list[float], Field(min_length=4, max_length=4)]
Qpos = Annotated[
    list[float],
    Field(
        min_length=g1.QPOS_WIDTH,
        max_length=g1.QPOS_WIDTH,
        description="MuJoCo qpos: the pelvis's place in metres with X forward and Z up, its WXYZ "
        "quaternion, and 29 hinges in radians.",
    ),
]
Contacts = Annotated[
    list[Literal[0, 1]],
    Field(min_length=4, max_length=4, description="Left ankle, left toe, right ankle, right toe."),
]
Notes = Annotated[list[str], Field(description="What had to be assumed or changed.")]


class _Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Animation(_Answer):
    """One of a GLB's animations."""

    name: str
    seconds: float


class ErrorDetails(_Answer):
    """What a program needs to mend its request."""

    animations: list[Animation] = []
    """Those of an uploaded GLB. Send it again, and name one as `animation`."""


class Error(_Answer):
    """Why a request was refused. A refused request changes nothing."""

    code: Code
    """For programs."""
    message: str
    """For people."""
    retry_after: float | None
    """Seconds after which the same request may succeed; null if repeating it cannot help."""
    details: ErrorDetails = ErrorDetails()


class Refusal(_Answer):
    """The body of every error."""

    error: Error


class Chunk(_Answer):
    """A session's current plan at 30 FPS, and where the session is in it."""

    type: Literal["chunk"]
    version: Literal[1]
    sequence: int
    """Of the last numbered request that was applied."""
    take: int
    """Changes when the motion breaks off, at a reset or a new context."""
    start: int
    """The number of the plan's frame 0, counted from the last reset or context."""
    cursor: int
    """The session is at frame `start + cursor`."""
    replan_at: int | None
    """The frame at which the next plan is due; null when the robot stays at rest."""
    lasts: int | None
    """Frames from `start` to the next plan; null if this one ends a go_to, a path or an action."""
    progress: float
    """The metres of the path that are behind."""
    seconds_left: float = 0
    """How long the rest of the path takes at the command's pace."""
    source: str = ""
    """What made the frames: `networks`, `stride`, `transition`, `action` or `graph`."""
    action: ActionProgress | None = None
    """Absent before an action has begun, and for a command without one."""
    avoids: bool = False
    """Whether a prop or another visitor of the session's room changed the plan."""
    clips: list[str]
    """The names of the session's own clips."""
    command: Command | None
    """What was planned for, with its defaults; null before the first plan."""
    stored: bool
    """Whether the store has confirmed that it holds this state."""
    fallback: bool
    """Whether the plan is from the motion graph, because the networks did not answer."""
    milliseconds: dict[str, float]
    """What root, pose and vq took, if they made a plan for this request."""
    qpos: list[Qpos]
    """The plan's frames."""
    target_qpos: list[Qpos]
    """The four key poses that the plan aims at."""
    contacts: list[Contacts]
    """For each frame."""


class ListedSession(_Answer):
    """A session, as the operator sees it."""

    id: str
    expires_in: int
    """Seconds, unless it is used."""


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
    notes: Notes


class Joint(_Answer):
    """A joint of the robot. Its local rotation is `mount_xyzw` times the turn about `axis`."""

    name: str
    parent: int
    """-1 for the root."""
    offset: Vector
    """From its parent, in metres, with Y up and Z forward."""
    column: int | None = None
    """Of its hinge in qpos, if it has one."""
    axis: Vector | None = None
    mount_xyzw: Quaternion | None = None
    limits: tuple[float, float] | None = None
    """The hinge's range in radians."""


class Skeleton(_Answer):
    """The robot's joints, parents first."""

    name: str
    joints: list[Joint]


class Model(_Answer):
    """What the server plans with, and what it offers."""

    name: str
    source: str
    licence: str
    identity: str
    """A hash of the weights. A session goes on only under the model that it began with."""
    parameters: int
    fps: int
    protocol: int
    """The version of chunks and of the stream."""
    engine: EngineName
    """Of a session that does not choose."""
    skeleton: Skeleton
    top_speed: dict[Literal["forward", "backward", "sideways"], float] | None
    """In m/s; null until the server has measured it."""
    stages: dict[str, dict[str, Any] | None]
    """The device, precision, threads and provider of root, pose and vq; null if one is down."""
    limits: dict[str, float]
    """Each name ends in its unit, or is a count."""
    meshes: bool
    """Whether `/static/meshes` has Unitree's meshes."""
    rooms: bool
    """Whether visitors may see each other."""
    props: dict[Literal["obstacles", "objects"], list[dict[str, Any]]]
    """What stands in every room, as a scene file has it, in the room's coordinates."""
    simulation: bool
    """Whether `/v1/simulate` is available."""


class Health(_Answer):
    """The state of each part of the service."""

    status: Literal["ok", "degraded", "unavailable"]
    """`degraded` means that plans are made, but that the store or the jobs are not `ok`."""
    stages: dict[str, Literal["ok", "no answer"]]
    store: Literal["ok", "down"] | None
    """A store that is full or read-only is down. Null while the directory restarts."""
    jobs: Literal["ok", "full", "no answer"]
    """Of the replica that answered."""
    sessions: SessionStatus | None
    """Null unless the caller may see metrics."""


class TrackedMotion(_Answer):
    """Full-body motion, in metres with Y up."""

    skeleton: str
    joint_names: list[str]
    parents: list[int]
    offsets: list[Vector]
    """Of each joint from its parent."""
    fps: float
    root_translation: list[Vector]
    local_rotation_xyzw: list[list[Quaternion]]
    """For each frame and joint."""
    qpos: list[Qpos] | None
    """Null unless the skeleton is the G1's."""
    position_errors: list[list[float | None]]
    """Metres by which each tracker was missed in each frame; null where it was lost."""
    notes: Notes


class KeyedMotion(_Answer):
    """Motion through keyframes."""

    fps: int
    qpos: list[Qpos]
    contacts: list[Contacts]
    frames: list[int]
    """The frame of each key."""
    misses: list[float]
    """Metres by which the root missed each key, before that was spread out."""
    notes: Notes


class _SimulatedMotion(_Answer):
    fps: int
    qpos: list[Qpos]
    """What the physical robot did, frame for frame."""
    followed: bool
    """Whether it stayed up, and every error is within its limit."""
    fell: bool
    reasons: list[str]
    """Why the take does not count as followed."""


_REPORT: dict[str, Any] = {each.name: (each.type, ...) for each in fields(SimulationReport)}
SimulatedTake = create_model(
    "SimulatedTake",
    __base__=_SimulatedMotion,
    __doc__="What a physical G1 did, and its errors: in metres, unless their names say degrees.",
    **_REPORT,
)
